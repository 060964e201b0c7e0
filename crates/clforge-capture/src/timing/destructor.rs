//! Commands that would keep a context's destructor callback waiting go untimed, or are swept.

use clforge_trace::format::Lack;

use super::{Extent, Timing};
use crate::Call;

impl Call {
    /// `owner` is a context or a queue that is being released. Says whether it has seen every command: another
    /// thread may have had some out of the table.
    pub(crate) fn give_up_times(&mut self, owner: usize) -> bool {
        let Some(timing) = self.timing() else { return true };
        let mut expected = timing.queues.lock().put_back;
        timing.release_spent();
        timing.each_busy_queue(|queue| {
            expected += 1;
            if timing.give_up(queue, owner) {
                let why = "they had not ended when a context with a destructor callback, or its queue, was released";
                self.process().notice(Lack::Details, format!("some commands were not timed: {why}"));
            }
        });
        timing.queues.lock().taken == expected
    }

    pub(crate) fn sweep_times(&mut self) {
        if let Some(timing) = self.timing() {
            timing.collect_unclaimed(Extent::Oldest);
        }
    }
}

impl Timing {
    /// Whether it has let go of the queue's events.
    fn give_up(&self, queue: usize, owner: usize) -> bool {
        let (_, mut pending) = self.queues.lock().take(queue);
        // SAFETY: the tracer holds a reference to the event of a pending command.
        let is_in_the_way = pending
            .iter()
            .find(|command| !command.is_prompt())
            .is_some_and(|first| unsafe { self.held.is_in_the_way(first.event, owner) });
        if is_in_the_way {
            self.release(std::mem::take(&mut pending).iter());
        }
        self.queues.lock().put_back(queue, pending, Extent::Oldest);
        is_in_the_way
    }
}
