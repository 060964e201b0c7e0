//! The event of a pending command, and what the driver says of it.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use clforge_sys::*;
use clforge_trace::write::Mutex;

use super::State;
use super::prompt::Prompt;
use crate::held::Held;
use crate::patience::Patience;
use crate::quirks::Quirks;
use crate::reference::{Reference, event_info};
use crate::{Call, attach};

/// It may be due on this very thread.
const PATIENCE_FOR_A_CALLBACK: Duration = Duration::from_millis(100);

pub(super) struct Event {
    /// The last status takes its place, where a reference would keep a buffer alive or lead to a lock.
    reference: Mutex<Result<Arc<Reference>, cl_int>>,
    /// The tracer's callback has been set, and so comes before any of the program's.
    is_followed: AtomicBool,
    quirks: Quirks,
    held: &'static Held,
}

impl Event {
    /// # Safety
    /// The event must be null or valid. Unless it `is_shared`, the caller gives up its reference.
    pub unsafe fn hold(event: cl_event, is_shared: bool, held: &'static Held) -> Option<Self> {
        // SAFETY: the caller vouches for the event, and the reference is the caller's or has just been taken.
        let reference = unsafe {
            let is_held = !event.is_null() && (!is_shared || held.share(event));
            is_held.then(|| Reference::adopt(event.expose_provenance(), is_shared, held))?
        };
        Some(Self {
            reference: Mutex::new(Ok(Arc::new(reference))),
            is_followed: AtomicBool::new(false),
            quirks: Quirks::default(),
            held,
        })
    }

    pub fn with_its_quirks(mut self, state: &Mutex<State>) -> Self {
        if !state.lock().objects.quirks.is_empty() {
            // SAFETY: the answer is a context.
            let context: cl_context = unsafe { self.info(CL_EVENT_CONTEXT, null_mut()) };
            self.quirks =
                state.lock().objects.quirks.get(&context.addr()).copied().unwrap_or_default();
        }
        self
    }

    /// It is due once the command is in the table.
    pub fn let_go_promptly(&self, serial: u64) {
        if (self.quirks.events_hold_memory || self.quirks.locks_ended_events)
            && let Ok(reference) = self.reference()
        {
            reference.when_ended::<Prompt>(serial);
            self.is_followed.store(true, Ordering::Release);
        }
    }

    pub fn let_go(&self, status: cl_int) {
        let _not_released_under_the_lock =
            std::mem::replace(&mut *self.reference.lock(), Err(status));
    }

    fn reference(&self) -> Result<Arc<Reference>, cl_int> {
        self.reference.lock().clone()
    }

    pub fn is(&self, event: cl_event) -> bool {
        self.reference().is_ok_and(|reference| reference.raw() == event)
    }

    /// Whether asking for its status, or releasing it, might wait for a lock that this thread holds.
    pub fn is_locked(&self, call: &mut Call) -> bool {
        let thread = call.thread();
        let is_in_release = self.quirks.locks_events_in_release && thread.is_releasing_event;
        let may_have_ended_unseen = self.quirks.locks_ended_events
            && thread.in_callback
            && (thread.cancelling_depth > 0 || !self.is_followed.load(Ordering::Acquire));
        (is_in_release || may_have_ended_unseen) && self.reference.lock().is_ok()
    }

    pub fn is_in_the_way(&self, owner: usize) -> bool {
        self.reference().is_ok_and(|reference| reference.is_in_the_way(owner))
    }

    /// # Safety
    /// `T` must be the type of the answer.
    unsafe fn info<T>(&self, name: cl_event_info, value: T) -> T {
        let Ok(event) = self.reference() else { return value };
        // SAFETY: the event is held, and the caller vouches for the type.
        unsafe { event_info(event.raw(), name, value) }
    }

    pub fn status(&self) -> cl_int {
        // SAFETY: a status is a `cl_int`.
        let status = unsafe { self.info(CL_EVENT_COMMAND_EXECUTION_STATUS, CL_INVALID_EVENT) };
        if status == CL_COMPLETE && self.quirks.hides_cancelling && self.held.has_cancelled() {
            let mut patience = Patience::default();
            while self.reference().is_ok() && patience.nap(PATIENCE_FOR_A_CALLBACK) {}
        }
        match self.reference().err().unwrap_or(status) {
            CL_SUBMITTED if self.quirks.submitted_has_run => CL_COMPLETE,
            status => status,
        }
    }

    pub fn status_in_its_callback(&self, told: cl_int) -> cl_int {
        if self.quirks.calls_back_without_errors { self.status() } else { told }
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

    /// Whether its command would start only in a flush, which a user event could keep from returning.
    pub fn starts_only_in_flush(&self) -> bool {
        self.quirks.flush_blocks && self.status() > CL_COMPLETE
    }

    pub fn flush(&self) {
        let Ok(_held_meanwhile) = self.reference() else { return };
        // SAFETY: the answer is a queue, which lives while it has a command that has not ended.
        unsafe {
            let queue: cl_command_queue = self.info(CL_EVENT_COMMAND_QUEUE, null_mut());
            if let Some(flush) = attach::loader().and_then(|loader| loader.clFlush) {
                flush(queue);
            }
        }
    }
}
