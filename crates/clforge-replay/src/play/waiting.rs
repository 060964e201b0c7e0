//! How one thread waits in place of many.
//!
//! A call that blocked may have been waiting for another thread to set a user event. So while a user event is in use
//! and unset, no call blocks: the wait is made when the script says that the call returned.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clforge::cl::schema::{Role, Shape};
use clforge::cl::{self, CommandQueueInfo, EventInfo};
use clforge::sys::{CL_COMPLETE, CL_INVALID_EVENT, CL_QUEUED};
use clforge_safe::{ended, quirks};

use super::objects::Objects;
use crate::report::Site;
use crate::script::{Call, Id, kind};
use crate::target::Target;

/// How long a command that a user event may be holding back is waited for, beyond ten times the recording so far.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Waiting {
    queues: BTreeMap<Id, cl::CommandQueue>,
    /// Markers at the ends of the queues that the program has released.
    last_commands: Vec<cl::Event>,
    /// User events without a status, and the first call that waited for each.
    gates: HashMap<Id, Option<u64>>,
    /// Those that have such a call, by its number.
    gates_in_use: BTreeSet<(u64, Id)>,
    /// Commands that were enqueued behind a failed event and have not started, by the numbers of their calls.
    stranded: VecDeque<(u64, cl::Event)>,
    /// Commands that the program did not know of, and so did not wait for before it freed their memory.
    pub before_frees: Vec<cl::Event>,
    recorded: Duration,
    /// Whether any of the drivers has these [`quirks`].
    runs_in_caller: bool,
    free_waits_for_all: bool,
}

pub fn status(event: &cl::Event) -> i32 {
    event.info(EventInfo::COMMAND_EXECUTION_STATUS).map_or(CL_INVALID_EVENT, |status| status.raw())
}

impl Waiting {
    pub fn new(target: &Target) -> Self {
        Self {
            runs_in_caller: target.0.iter().any(|it| quirks::runs_in_caller(&it.platform)),
            free_waits_for_all: target.0.iter().any(|it| quirks::free_waits_for_all(&it.platform)),
            ..Self::default()
        }
    }

    /// For a call that is about to be made.
    pub fn begin(&mut self, call: &Call) -> Result<()> {
        self.recorded = Duration::from_nanos(call.record.start_ns);
        self.forget_started();
        if call.role() == Some(Role::SharedFree) && !self.may_hold(call.site.number) {
            for event in std::mem::take(&mut self.before_frees) {
                self.wait(&event, call.site)?;
            }
        }
        if !call.has_failed {
            self.enter_wait_list(call);
        }
        Ok(())
    }

    pub fn enter_wait_list(&mut self, call: &Call) {
        if self.gates.is_empty() {
            return;
        }
        let args = call.command().params.iter().zip(&call.args);
        let lists = args.filter(|(param, _)| matches!(param.shape, Shape::Array(..)));
        for id in lists.flat_map(|(_, list)| list.ids()) {
            if let Some(first @ None) = self.gates.get_mut(&id) {
                *first = Some(call.site.number);
                self.gates_in_use.insert((call.site.number, id));
            }
        }
    }

    /// For a call that has succeeded.
    pub fn end(&mut self, call: &Call, objects: &Objects) -> Option<()> {
        match call.role()? {
            Role::CreateUserEvent => drop(self.gates.insert(call.made(kind::EVENT)?, None)),
            Role::SetUserEventStatus => {
                let id = call.object(kind::EVENT)?;
                let first = self.gates.remove(&id).flatten()?;
                self.gates_in_use.remove(&(first, id));
            }
            Role::CreateQueue => {
                let id = call.made(kind::QUEUE)?;
                let queue = objects.queue(id)?;
                // PoCL frees a sub-device under the events of its queues, and ours outlive the program's.
                std::mem::forget(queue.info(CommandQueueInfo::DEVICE));
                self.queues.insert(id, queue);
            }
            _ => {}
        }
        Some(())
    }

    /// Until its command starts, that counts as held back.
    pub fn enter_doomed(&mut self, call: &Call, event: &cl::Event) {
        self.stranded.push_back((call.site.number, event.clone()));
    }

    fn forget_started(&mut self) {
        while self.stranded.front().is_some_and(|(_, event)| status(event) < CL_QUEUED) {
            self.stranded.pop_front();
        }
    }

    /// For the program's last release of an object. That of a queue flushes it.
    pub fn retire(&mut self, id: Id) {
        if self.gates.get(&id) == Some(&None) {
            self.gates.remove(&id);
        }
        if let Some(queue) = self.queues.remove(&id) {
            self.last_commands.retain(|marker| status(marker) > CL_COMPLETE);
            self.last_commands.extend(queue.enqueue_marker_with_wait_list(&[]).ok());
            let _ = queue.flush();
        }
    }

    /// Whether a user event may be holding back the command of the call with this number.
    pub fn may_hold(&self, number: u64) -> bool {
        let stranded = self.stranded.front().map(|(first, _)| first);
        let gated = self.gates_in_use.first().map(|(first, _)| first);
        gated.into_iter().chain(stranded).any(|first| *first <= number)
    }

    /// Whether a blocking free may wait for a user event, although the recorded one had returned by now.
    pub fn may_hold_a_free(&self) -> bool {
        self.free_waits_for_all && self.may_hold(u64::MAX)
    }

    pub fn may_flush(&self) -> bool {
        !(self.runs_in_caller && self.may_hold(u64::MAX))
    }

    fn flush(&self) {
        if self.may_flush() {
            // Only a queue on the device refuses, and that has nothing from the host.
            self.queues.values().for_each(|queue| drop(queue.flush()));
        }
    }

    fn mark_and_flush(&self) -> Vec<cl::Event> {
        let mark = |queue: &cl::CommandQueue| queue.enqueue_marker_with_wait_list(&[]).ok();
        let markers = self.queues.values().filter_map(mark).collect();
        self.flush();
        markers
    }

    /// Waits for a command that had ended by now in the recording, and gives its status.
    pub fn wait(&self, event: &cl::Event, site: Site) -> Result<i32> {
        if let ended @ ..=CL_COMPLETE = status(event) {
            return Ok(ended);
        }
        self.flush();
        if self.runs_in_caller || !self.may_hold(site.number) {
            let _ = ended::wait(event);
        } else if !poll(
            event,
            Instant::now(),
            PATIENCE.saturating_add(self.recorded.saturating_mul(10)),
        ) {
            bail!(
                "{site} had ended by now in the recording, but here it waits for a user event that is set \
                 later; either this driver orders the commands otherwise, so replay on the one that was recorded, \
                 or the program's threads raced to enqueue, so record it again"
            );
        }
        Ok(status(event))
    }

    /// Waits for all commands, unless a user event may be holding one back.
    pub fn drain(&mut self) -> bool {
        self.forget_started();
        if self.may_hold(u64::MAX) {
            return false;
        }
        // On rusticl 22 `clFinish` does not wait after a flush.
        self.last_commands.extend(self.mark_and_flush());
        self.queues.values().for_each(|queue| drop(queue.finish()));
        self.last_commands.drain(..).for_each(|marker| drop(ended::wait(&marker)));
        true
    }

    /// Gives what is not held back a moment to end. No marker can tell when all of that has.
    pub fn linger(&self) {
        let (markers, start) = (self.mark_and_flush(), Instant::now());
        for marker in markers.iter().chain(&self.last_commands) {
            poll(marker, start, Duration::from_secs(1));
        }
    }
}

fn poll(event: &cl::Event, start: Instant, limit: Duration) -> bool {
    while status(event) > CL_COMPLETE {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep((start.elapsed() / 8).min(Duration::from_millis(5)));
    }
    true
}
