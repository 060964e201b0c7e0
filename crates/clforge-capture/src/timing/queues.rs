//! The program's queues, and their commands whose times are still to be taken.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::quirks::Quirks;

/// A queue is polled once for this many commands.
const POLL_EVERY: usize = 64;

/// By address. A new queue at an old address takes over the entry.
#[derive(Default)]
pub struct Queues {
    all: BTreeMap<usize, Queue>,
    /// Those with pending commands, so that a wait costs nothing for the others.
    busy: BTreeSet<usize>,
    /// Commands whose times are stored, and whose events are still to be released.
    pub spent: VecDeque<Pending>,
    /// How often a queue's commands have been taken out of the table, and put back.
    pub taken: u64,
    pub put_back: u64,
}

#[derive(Default)]
pub struct Queue {
    pub device: usize,
    pub quirks: Quirks,
    pub is_in_order: bool,
    /// Profiling is on, and the program did not ask for it.
    pub hides_profiling: bool,
    /// The program's property list, if the driver got another.
    pub asked: Option<Vec<u64>>,
    pending: VecDeque<Pending>,
    since_poll: usize,
    /// How many were still pending when all were last polled.
    stuck: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Pending {
    /// Zero if it is among the [prompt](super::prompt) ones.
    pub event: usize,
    pub serial: u64,
    /// The ticks at which its enqueue began and returned.
    pub enqueued: [u64; 2],
    /// The program has the event too.
    pub shared: bool,
}

impl Pending {
    pub fn is_prompt(&self) -> bool {
        self.event == 0
    }
}

/// How much of a queue is polled.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Up to the first command that has not ended.
    Oldest,
    All,
}

impl Queues {
    pub fn get(&self, address: usize) -> Option<&Queue> {
        self.all.get(&address)
    }

    pub fn entry(&mut self, address: usize) -> &mut Queue {
        self.all.entry(address).or_default()
    }

    /// The first with pending commands, at or above this address.
    pub fn next_busy(&self, from: usize) -> Option<usize> {
        self.busy.range(from..).next().copied()
    }

    /// Gives the poll that is now due, if any.
    #[inline]
    pub fn add(&mut self, address: usize, command: Pending) -> Option<Extent> {
        let queue = self.all.entry(address).or_default();
        if queue.pending.is_empty() {
            self.busy.insert(address);
        }
        queue.pending.push_back(command);
        queue.since_poll += 1;
        // Commands behind one that never ends would pile up on an out-of-order queue.
        let is_piling_up = queue.pending.len() >= 2 * queue.stuck + 64 * POLL_EVERY;
        let extent = if is_piling_up { Extent::All } else { Extent::Oldest };
        (queue.since_poll >= POLL_EVERY).then_some(extent)
    }

    /// The commands are out of the table while the driver is asked, since its callbacks may need the lock.
    pub fn take(&mut self, address: usize) -> (&Queue, VecDeque<Pending>) {
        self.busy.remove(&address);
        self.taken += 1;
        let queue = self.entry(address);
        let pending = std::mem::take(&mut queue.pending);
        queue.since_poll = 0;
        (queue, pending)
    }

    /// Puts what is `left` after a poll ahead of the commands that have come since `take`.
    pub fn put_back(&mut self, address: usize, mut left: VecDeque<Pending>, polled: Extent) {
        self.put_back += 1;
        if !left.is_empty() {
            self.busy.insert(address);
        }
        let queue = self.entry(address);
        queue.stuck = if polled == Extent::All { left.len() } else { queue.stuck.min(left.len()) };
        left.append(&mut queue.pending);
        queue.pending = left;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_is_busy_only_while_the_table_has_commands_of_it() {
        let (mut queues, command) =
            (Queues::default(), |serial| Pending { serial, ..<_>::default() });
        queues.entry(8);
        queues.add(16, command(0));
        assert_eq!([0, 17].map(|from| queues.next_busy(from)), [Some(16), None]);

        let (_, left) = queues.take(16);
        assert_eq!(queues.next_busy(0), None);
        queues.put_back(16, left, Extent::Oldest);
        assert_eq!(queues.next_busy(0), Some(16));

        let (_, left) = queues.take(16);
        queues.add(16, command(1));
        assert_eq!(queues.next_busy(0), Some(16));
        queues.put_back(16, left, Extent::Oldest);
        assert_eq!(Vec::from_iter(queues.take(16).1.iter().map(|it| it.serial)), [0, 1]);
        queues.put_back(16, VecDeque::new(), Extent::All);
        assert_eq!(queues.next_busy(0), None);
    }
}
