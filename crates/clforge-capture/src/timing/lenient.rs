//! Some drivers, such as rusticl and Oclgrind, give times for a queue without profiling. A program that relies
//! on that must still get them when the tracer hides profiling.

use std::ptr::null_mut;
use std::time::Duration;

use clforge_sys::{
    CL_CONTEXT_REFERENCE_COUNT, CL_EVENT_CONTEXT, CL_PROFILING_COMMAND_QUEUED, CL_SUCCESS,
    cl_context, cl_device_id, cl_event,
};
use clforge_trace::write::Undisturbed;

use crate::attach;
use crate::patience::Patience;

/// How long the marker gets to go away. A busy device may never come to it.
const PATIENCE: Duration = Duration::from_millis(200);

/// Asks about a marker on a plain queue of its own.
///
/// # Safety
/// The event and its device must be valid.
pub unsafe fn gives_times_unasked(event: cl_event, device: cl_device_id) -> Option<bool> {
    let _undisturbed = Undisturbed::new();
    let cl = attach::loader()?;
    let (mark, profile) = (cl.clEnqueueMarker?, cl.clGetEventProfilingInfo?);
    let (release_event, release_queue) = (cl.clReleaseEvent?, cl.clReleaseCommandQueue?);
    let (mut context, mut marker, mut time): (cl_context, cl_event, u64) =
        (null_mut(), null_mut(), 0);
    // SAFETY: the caller vouches for the handles, each buffer has the size given, and only what was made is released.
    unsafe {
        let place = (&raw mut context).cast();
        cl.clGetEventInfo?(event, CL_EVENT_CONTEXT, size_of::<cl_context>(), place, null_mut());
        let context_info = cl.clGetContextInfo?;
        let references = || {
            let mut count = 0_u32;
            context_info(
                context,
                CL_CONTEXT_REFERENCE_COUNT,
                4,
                (&raw mut count).cast(),
                null_mut(),
            );
            count
        };
        let before = references();
        let queue = cl.clCreateCommandQueue?(context, device, 0, null_mut());
        if queue.is_null() {
            return None;
        }
        let status = (mark(queue, &mut marker) == CL_SUCCESS).then(|| {
            let status =
                profile(marker, CL_PROFILING_COMMAND_QUEUED, 8, (&raw mut time).cast(), null_mut());
            release_event(marker);
            status
        });
        release_queue(queue);
        // Until the marker has ended, the program could see it in the context's count.
        let mut patience = Patience::default();
        while references() > before && patience.nap(PATIENCE) {}
        Some(status? == CL_SUCCESS)
    }
}
