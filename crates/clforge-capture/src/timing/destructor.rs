//! Commands that would keep a context's destructor callback waiting go untimed.

use clforge_trace::format::Lack;

use super::{Extent, Timing};
use crate::Call;

impl Call {
    /// `owner` is a context or a queue that is being released.
    pub(crate) fn give_up_times(&mut self, owner: usize) {
        let Some(timing) = self.timing() else { return };
        timing.each_busy_queue(|queue| {
            if timing.give_up(queue, owner) {
                let why = "they had not ended when a context with a destructor callback, or its queue, was released";
                self.process().notice(Lack::Details, format!("some commands were not timed: {why}"));
            }
        });
    }
}

impl Timing {
    /// Whether it has let go of the queue's events.
    fn give_up(&self, queue: usize, owner: usize) -> bool {
        let (_, pending) = self.queues.lock().take(queue);
        // SAFETY: the tracer holds a reference to the event of a pending command.
        let is_in_the_way = pending
            .iter()
            .find(|command| !command.is_prompt())
            .is_some_and(|first| unsafe { self.held.is_in_the_way(first.event, owner) });
        if is_in_the_way {
            self.release(pending.iter());
        } else {
            self.queues.lock().put_back(queue, pending, Extent::Oldest);
        }
        is_in_the_way
    }
}
