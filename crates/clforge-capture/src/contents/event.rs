//! The event of a pending command, and what the driver says of it.

use std::ptr::null_mut;

use clforge_sys::*;

use crate::attach;
use crate::held::Held;

/// A reference to an event.
pub(super) struct Event {
    pub address: usize,
    /// The program has the event too.
    is_shared: bool,
    pub held: &'static Held,
}

impl Event {
    /// # Safety
    /// The event must be null or valid. Unless it `is_shared`, the caller gives up its reference.
    pub unsafe fn hold(event: cl_event, is_shared: bool, held: &'static Held) -> Option<Self> {
        // SAFETY: the caller vouches for the event.
        let is_held = !event.is_null() && (!is_shared || unsafe { held.share(event) });
        is_held.then(|| Self { address: event.expose_provenance(), is_shared, held })
    }

    pub fn raw(&self) -> cl_event {
        std::ptr::with_exposed_provenance_mut(self.address)
    }

    /// # Safety
    /// `T` must be the type of the answer.
    unsafe fn info<T>(&self, name: cl_event_info, mut value: T) -> T {
        if let Some(query) = attach::loader().and_then(|loader| loader.clGetEventInfo) {
            // SAFETY: the event is held, and the buffer has the size given.
            unsafe { query(self.raw(), name, size_of::<T>(), (&raw mut value).cast(), null_mut()) };
        }
        value
    }

    pub fn status(&self) -> cl_int {
        // SAFETY: a status is a `cl_int`.
        unsafe { self.info(CL_EVENT_COMMAND_EXECUTION_STATUS, CL_INVALID_EVENT) }
    }

    pub fn context(&self) -> cl_context {
        // SAFETY: the answer is a context.
        unsafe { self.info(CL_EVENT_CONTEXT, null_mut()) }
    }

    pub fn queue_if_in_order(&self) -> Option<cl_command_queue> {
        let query = attach::loader()?.clGetCommandQueueInfo?;
        // SAFETY: the answer is a queue.
        let queue: cl_command_queue = unsafe { self.info(CL_EVENT_COMMAND_QUEUE, null_mut()) };
        let mut properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        if !queue.is_null() {
            let (size, value) = (size_of_val(&properties), (&raw mut properties).cast());
            // SAFETY: the program is enqueuing on the queue, and the buffer has the size given.
            unsafe { query(queue, CL_QUEUE_PROPERTIES, size, value, null_mut()) };
        }
        (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0).then_some(queue)
    }

    pub fn flush(&self) {
        // SAFETY: the answer is a queue, which lives while it has a command that has not ended.
        unsafe {
            let queue: cl_command_queue = self.info(CL_EVENT_COMMAND_QUEUE, null_mut());
            if let Some(flush) = attach::loader().and_then(|loader| loader.clFlush) {
                flush(queue);
            }
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this reference is the tracer's own.
        unsafe { self.held.release([(self.address, self.is_shared)].into_iter()) };
    }
}
