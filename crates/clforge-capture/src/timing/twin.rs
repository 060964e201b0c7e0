//! Drivers disagree on what a queue that was made with an empty list tells of that list. So one is asked.

use std::ffi::c_void;
use std::ptr::null_mut;

use clforge_sys::{CL_QUEUE_CONTEXT, CL_QUEUE_DEVICE, CL_SUCCESS, cl_command_queue};
use clforge_trace::write::Undisturbed;

use crate::{Query, attach};

/// Puts the query to a new queue like `queue`, with an empty list.
///
/// # Safety
/// The queue must be valid, and the query's pointers null or valid.
pub unsafe fn ask_twin(queue: cl_command_queue, query: Query) -> Option<i32> {
    let _undisturbed = Undisturbed::new();
    let cl = attach::loader()?;
    let (info, release) = (cl.clGetCommandQueueInfo?, cl.clReleaseCommandQueue?);
    // SAFETY: the caller vouches for the queue and the query, each buffer has the size given, and only what was made
    // is released.
    unsafe {
        let handle = |name| {
            let mut handle: *mut c_void = null_mut();
            let status =
                info(queue, name, size_of_val(&handle), (&raw mut handle).cast(), null_mut());
            (status == CL_SUCCESS).then_some(handle)
        };
        let (context, device) = (handle(CL_QUEUE_CONTEXT)?.cast(), handle(CL_QUEUE_DEVICE)?.cast());
        let twin = cl.clCreateCommandQueueWithProperties?(context, device, &0, null_mut());
        if twin.is_null() {
            return None;
        }
        let status = info(twin, query.name, query.size, query.value, query.size_ret);
        release(twin);
        Some(status)
    }
}
