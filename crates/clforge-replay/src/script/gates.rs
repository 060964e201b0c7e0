//! Which commands cannot start until a user event is set, by their wait lists and the order of their queues.

use std::collections::{BTreeSet, HashMap, HashSet};

use clforge::cl::schema::Role;
use clforge::sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

use super::{Call, Id, kind};

/// A command or a user event goes by the number of the call that made it.
#[derive(Default)]
pub struct Gates {
    /// User events without a status, and the commands behind them.
    held: HashMap<u64, Held>,
    events: HashMap<Id, u64>,
    queues: HashMap<Id, Queue>,
    /// The queue that each command buffer runs in, unless it is given another.
    homes: HashMap<Id, Id>,
    /// User events that were set to an error, and the events of the commands behind them.
    failed: HashSet<Id>,
    /// Those of them that do not merely follow in a queue.
    cancelled: HashSet<Id>,
}

#[derive(Default)]
struct Held {
    /// How many of those that it waits for directly are still held.
    blockers: usize,
    followers: Vec<u64>,
    /// Those of them that have its event in their wait lists.
    waiters: Vec<u64>,
    event: Option<Id>,
    queue: Option<Id>,
}

#[derive(Default)]
struct Queue {
    is_out_of_order: bool,
    /// All later commands wait for a doomed one.
    is_doomed: bool,
    /// The last held command for which all later ones wait.
    barrier: Option<u64>,
    /// Held commands for which no barrier waits.
    loose: BTreeSet<u64>,
}

impl Gates {
    /// Fills in whether the call's command is held, and which ones it lets go.
    pub fn enter(&mut self, call: &mut Call) -> Option<()> {
        if call.has_failed || call.omission.is_some() {
            return None;
        }
        if let Some(commands) = call.made(kind::COMMAND_BUFFER) {
            self.homes.insert(commands, call.object(kind::QUEUE)?);
        }
        match call.role() {
            Some(Role::CreateQueue)
                if call.queue_flags() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 =>
            {
                self.queues.entry(call.made(kind::QUEUE)?).or_default().is_out_of_order = true;
            }
            Some(Role::CreateUserEvent) => self.hold(call, 0),
            Some(Role::SetUserEventStatus) => {
                let gate = *self.events.get(&call.object(kind::EVENT)?)?;
                if call.is_cancellation() {
                    call.cancelled = self.waiting_for(gate);
                    let ended = call.cancelled.iter().chain([&gate]);
                    self.cancelled.extend(ended.filter_map(|number| self.held.get(number)?.event));
                }
                call.released = self.open(gate, call.is_cancellation());
            }
            _ if call.command().enqueues() => {
                call.is_held = !self.held.is_empty() && self.enqueue(call);
                if !self.failed.is_empty() {
                    self.doom(call);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn queue_of(&self, call: &Call) -> Option<Id> {
        let home = || self.homes.get(&call.object(kind::COMMAND_BUFFER)?).copied();
        call.object(kind::QUEUE).or_else(home)
    }

    fn hold(&mut self, call: &Call, blockers: usize) {
        let (number, event, queue) =
            (call.site.number, call.made(kind::EVENT), self.queue_of(call));
        self.held.insert(number, Held { blockers, event, queue, ..Held::default() });
        self.events.extend(event.map(|event| (event, number)));
    }

    /// Tells whether the command is held.
    fn enqueue(&mut self, call: &Call) -> bool {
        let (is_barrier, number) = (call.role() == Some(Role::Barrier), call.site.number);
        let listed = call.objects(kind::EVENT).filter_map(|event| self.events.get(&event));
        let mut blockers: Vec<u64> = listed.copied().collect();
        for blocker in &blockers {
            self.held.entry(*blocker).and_modify(|held| held.waiters.push(number));
        }
        let queue = self.queue_of(call).map(|id| self.queues.entry(id).or_default());
        if let Some(queue) = &queue {
            blockers.extend(queue.barrier);
            let is_marker = call.role() == Some(Role::Marker);
            if (is_barrier || is_marker) && call.object(kind::EVENT).is_none() {
                blockers.extend(&queue.loose);
            }
        }
        blockers.retain(|blocker| self.held.contains_key(blocker));
        if blockers.is_empty() {
            return false;
        }
        match queue {
            Some(queue) if queue.is_out_of_order && !is_barrier => drop(queue.loose.insert(number)),
            Some(queue) => queue.barrier = Some(number),
            None => {}
        }
        for blocker in &blockers {
            self.held.entry(*blocker).and_modify(|held| held.followers.push(number));
        }
        self.hold(call, blockers.len());
        true
    }

    /// Fills in what earlier failures mean for the command.
    fn doom(&mut self, call: &mut Call) {
        let awaits =
            |events: &HashSet<Id>| call.objects(kind::EVENT).any(|it| events.contains(&it));
        (call.is_doomed, call.awaits_a_failure) = (awaits(&self.failed), awaits(&self.cancelled));
        if let Some(queue) = self.queue_of(call).map(|id| self.queues.entry(id).or_default()) {
            call.is_doomed |= queue.is_doomed;
            let orders = !queue.is_out_of_order || call.role() == Some(Role::Barrier);
            queue.is_doomed |= call.is_doomed && orders;
        }
        let event = call.made(kind::EVENT);
        self.failed.extend(event.filter(|_| call.is_doomed));
        self.cancelled.extend(event.filter(|_| call.awaits_a_failure));
    }

    /// The commands that a failure ends on every driver. Some drivers run those that only follow in a queue.
    fn waiting_for(&self, gate: u64) -> HashSet<u64> {
        let (mut next, mut found) = (vec![gate], HashSet::new());
        while let Some(number) = next.pop() {
            let waiters = self.held.get(&number).into_iter().flat_map(|held| &held.waiters);
            next.extend(waiters.filter(|waiter| found.insert(**waiter)));
        }
        found
    }

    /// Gives the commands that are no longer held, in order. A failure may end one that waits for more.
    fn open(&mut self, gate: u64, is_failure: bool) -> Vec<u64> {
        let (mut next, mut released) = (vec![gate], Vec::new());
        while let Some(number) = next.pop() {
            let Some(Held { followers, event, queue, .. }) = self.held.remove(&number) else {
                continue;
            };
            if let Some(queue) = queue.and_then(|id| self.queues.get_mut(&id)) {
                queue.loose.remove(&number);
                // A failure that reaches the end of the queue ends its doomed commands too.
                queue.is_doomed &= !(is_failure && queue.barrier == Some(number));
            }
            event.and_then(|event| self.events.remove(&event));
            self.failed.extend(event.filter(|_| is_failure));
            released.extend((number != gate).then_some(number));
            for follower in followers {
                let Some(held) = self.held.get_mut(&follower) else { continue };
                held.blockers -= 1;
                next.extend((held.blockers == 0 || is_failure).then_some(follower));
            }
        }
        released.sort_unstable();
        released
    }
}
