//! An event keeps its context alive. A program that releases a context, and then waits for its destructor callback,
//! gives the tracer no further chance to collect. So commands that have not ended by then go untimed.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;

use clforge_sys::{CL_EVENT_CONTEXT, cl_context};

use super::{Extent, Pending, Timing};
use crate::label::read_list;
use crate::{Call, attach, lock};

impl Call {
    /// For a context that is getting a destructor callback.
    pub fn watch_context(&mut self, context: cl_context) {
        if let Some(timing) = self.timing() {
            lock(&timing.watched).insert(context.addr());
        }
    }

    /// It is due before the program releases a context or a queue.
    pub fn before_releasing(&mut self, owner: *const c_void) {
        let Some(timing) = self.timing().filter(|_| !self.thread().in_callback) else { return };
        if lock(&timing.watched).is_empty() {
            return timing.collect(Extent::Oldest);
        }
        timing.collect(Extent::All);
        let queues: Vec<usize> = lock(&timing.queues).keys().copied().collect();
        for queue in queues {
            if timing.give_up(queue, owner.addr()) {
                let why = "they had not ended when a context with a destructor callback, or its queue, was released";
                self.process().notice(format!("some commands were not timed: {why}"));
            }
        }
    }
}

impl Timing {
    /// Whether it has let go of the queue's events.
    fn give_up(&self, queue: usize, owner: usize) -> bool {
        let mut pending = std::mem::take(&mut lock(&self.queues).entry(queue).or_default().pending);
        let is_in_the_way = context_of(&pending).is_some_and(|context| {
            [queue, context].contains(&owner) && lock(&self.watched).contains(&context)
        });
        if is_in_the_way {
            self.release(pending.iter());
        } else {
            let mut queues = lock(&self.queues);
            let newer = &mut queues.entry(queue).or_default().pending;
            pending.append(newer);
            *newer = pending;
        }
        is_in_the_way
    }
}

fn context_of(pending: &VecDeque<Pending>) -> Option<usize> {
    let event = with_exposed_provenance_mut(pending.front()?.event);
    let query = attach::loader()?.clGetEventInfo?;
    // SAFETY: the tracer holds a reference to the event, and the buffer has the size given.
    read_list(|size, value, size_ret| unsafe {
        query(event, CL_EVENT_CONTEXT, size, value, size_ret)
    })?
    .pop()
}
