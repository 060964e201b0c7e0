//! Commands whose outputs are still to be stored, or whose inputs may still change.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use clforge_sys::*;
use clforge_trace::contents::{Note, Span};
use clforge_trace::format::Lack;
use clforge_trace::write::Mutex;

use super::event::Event;
use super::table::Table;
use super::{Contents, State};
use crate::Call;
use crate::patience::Patience;

/// How long the tracer waits for a command. A kernel might be waiting for the host, so it is not for ever.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same, for a command that has not started and might be waiting for a user event, or for this callback.
const PATIENCE_AT_A_GATE: Duration = Duration::from_millis(20);
/// A poll leaves a lane once this many of its commands have not ended. One would do, if no driver let a command overtake.
const LOOK_AHEAD: u32 = 16;

/// An in-order queue and a thread, whose commands end in the order of their serial numbers. Other commands have none.
pub(super) type Lane = Option<(usize, usize)>;

pub(super) struct Pending {
    pub lane: Lane,
    /// Shared, so that the driver can be asked about it outside the lock.
    pub event: Arc<Event>,
    pub spans: Vec<Span>,
    /// Positions among the spans.
    pub inputs: Vec<usize>,
    /// The program is being held until it ends.
    pub is_awaited: bool,
    /// A launch that had not started when the program was let go, perhaps for want of a user event.
    pub is_held_launch: bool,
}

pub(super) struct Blocked {
    pub spans: Vec<Span>,
    /// Positions among the spans.
    pub inputs: Vec<usize>,
}

impl Pending {
    pub fn outputs(&self) -> impl Iterator<Item = &Span> {
        self.spans.iter().filter(|span| span.is_output)
    }
}

fn events(
    state: &Mutex<State>,
    choose: impl FnOnce(&Table) -> BTreeSet<u64>,
) -> Vec<(u64, Arc<Event>)> {
    let pending = &state.lock().pending;
    let with_event = |serial| Some((serial, pending.get(serial)?.event.clone()));
    choose(pending).into_iter().filter_map(with_event).collect()
}

fn all(pending: &Table) -> BTreeSet<u64> {
    pending.serials(|_| true)
}

impl Call {
    /// Stores the outputs of the commands that have ended. It is due whenever the program may learn that one has.
    #[inline(always)]
    pub fn collect_contents(&mut self) {
        if let Some(state) = self.contents() {
            self.poll(state, null_mut());
        }
    }

    /// For a callback that is told of an event.
    pub fn event_reached(&mut self, event: cl_event, status: cl_int) {
        // At an earlier stage a driver may hold locks.
        if let Some(state) = self.contents().filter(|_| status <= CL_COMPLETE) {
            let was_busy = std::mem::replace(&mut self.thread().busy, true);
            self.poll(state, if status == CL_COMPLETE { event } else { null_mut() });
            self.thread().busy = was_busy;
        }
    }

    /// Waits for the commands that would keep a context's destructor callback waiting, and lets go of the rest.
    /// `owner` is a context or a queue that is being released.
    pub(crate) fn give_up_contents(&mut self, owner: usize) {
        let Some(state) = self.contents() else { return };
        let mut in_the_way = events(state, all);
        in_the_way.retain(|(_, event)| event.is_in_the_way(owner));
        self.settle(state, |_| in_the_way.iter().map(|(serial, _)| *serial).collect());
        let mut has_inputs = false;
        for (serial, _not_released_under_the_lock) in &in_the_way {
            has_inputs |=
                state.lock().pending.remove(*serial).is_some_and(|it| !it.inputs.is_empty());
            self.prompt().inspect(|prompt| prompt.forget(*serial));
        }
        if has_inputs && !state.lock().gates.is_empty() {
            let why = "a user event may have held them back when a context with a destructor callback, or its queue, was released";
            self.process()
                .notice(Lack::Details, format!("some commands may have stale input: {why}"));
        }
    }

    pub fn made_user_event(&mut self, event: cl_event) {
        if let Some(state) = self.contents() {
            state.lock().gates.insert(event.addr());
        }
    }

    /// A program may fill the memory of a command for as long as it holds the command back, so the inputs of
    /// those that have not started are stored again.
    pub fn setting_user_event(&mut self, event: cl_event, status: cl_int) {
        let Some(state) = self.contents() else { return };
        self.poll(state, null_mut());
        let all = events(state, all);
        let (locked, free): (Vec<_>, Vec<_>) =
            all.iter().partition(|(_, event)| event.is_locked(self));
        let (mut waiting, started): (Vec<_>, Vec<_>) =
            free.into_iter().partition(|(_, event)| event.status() > CL_RUNNING);
        // Most of these are waiting or have been cancelled, and the inputs of the latter do not matter.
        waiting.extend(locked);
        let depth = &mut self.thread().cancelling_depth;
        *depth += u32::from(status != CL_COMPLETE || *depth > 0);
        let state = &mut *state.lock();
        state.gates.remove(&event.addr());
        let started = started.iter().filter_map(|(serial, _)| state.pending.get(*serial));
        let filling: Vec<Span> = started.flat_map(Pending::outputs).cloned().collect();
        let mut refill = |serial: u64, spans: &mut [Span], inputs: &[usize]| {
            let mut changed = Vec::new();
            for &position in inputs {
                let span = &mut spans[position];
                if !filling.iter().any(|other| other.overlaps(span))
                    && let Some(data) = self.take(&mut state.store, span)
                    && span.data.replace(data.clone()).as_ref() != Some(&data)
                {
                    changed.push((position, data));
                }
            }
            if !changed.is_empty() {
                self.note_contents(&Note::Refilled(serial, changed));
            }
        };
        for (serial, _) in waiting {
            if let Some(Pending { spans, inputs, .. }) = state.pending.get_mut(*serial) {
                refill(*serial, spans, inputs);
            }
        }
        for (serial, Blocked { spans, inputs }) in &mut state.blocked {
            refill(*serial, spans, inputs);
        }
        // Replay must set the event after these notes, not when the call began.
        self.note_contents(&Note::Before(state.next_serial(), Vec::new()));
    }

    /// Waits for the launches that the event may have let start, as for one that has just been enqueued.
    pub fn set_user_event(&mut self) {
        let depth = &mut self.thread().cancelling_depth;
        *depth = depth.saturating_sub(1);
        // A driver may not go on until the callback has returned.
        let Some(state) = self.contents().filter(|_| !self.thread().in_callback) else { return };
        let is_held = |it: &Pending| it.is_held_launch && it.outputs().next().is_some();
        let running = self.settle(state, |pending| pending.serials(is_held));
        // One that has outlasted the wait may be waiting for the host.
        let pending = &mut state.lock().pending;
        for serial in pending.filling(&running) {
            pending.get_mut(serial).into_iter().for_each(|it| it.is_held_launch = false);
        }
    }

    /// For the event of the command that this call has enqueued.
    pub(super) fn lane(&mut self, event: &Event) -> Lane {
        // A callback may have overtaken a call of its own thread, and the driver may be holding locks.
        let thread = Some(self.thread()).filter(|thread| !thread.in_callback)?;
        Some((event.queue_if_in_order()?.addr(), std::ptr::from_mut(thread).addr()))
    }

    /// `complete` is null, or an event that the driver need not be asked about.
    #[inline(never)]
    fn poll(&mut self, state: &Mutex<State>, complete: cl_event) {
        let (process, in_callback) = (self.process(), self.thread().in_callback);
        if !in_callback {
            process.held.sweeper.make_way(|sweeper| &sweeper.contents);
        }
        for (serial, (status, _not_released_under_the_lock)) in self.ended(state, complete) {
            self.finish(state, serial, status);
        }
        // The driver holds the event of a callback, which may be a sub-device's.
        if !in_callback {
            process.held.release_devices(process.timing.as_ref());
        }
    }

    pub(crate) fn sweep_contents(&mut self) {
        let process = self.process();
        let Some(Contents { state, prompt }) = &process.contents else { return };
        for (serial, (status, event)) in self.ended(state, null_mut()) {
            prompt.let_go(serial, &event, status);
        }
        process.held.release_devices(process.timing.as_ref());
    }

    /// It asks the driver nothing, and so is due in every callback: a destructor's tells that commands have ended.
    pub(crate) fn store_let_go(&mut self) {
        let Some((state, prompt)) = self.contents().zip(self.prompt()) else { return };
        prompt
            .unstored()
            .into_iter()
            .for_each(|(serial, status)| self.finish(state, serial, status));
    }

    /// By serial number, with their last statuses.
    fn ended(
        &mut self,
        state: &Mutex<State>,
        complete: cl_event,
    ) -> BTreeMap<u64, (cl_int, Arc<Event>)> {
        let (newest, mut ended) = (state.lock().serial, BTreeMap::new());
        let next = |place| {
            let pending = &state.lock().pending;
            pending.after(place).map(|(serial, it)| (it.lane, serial, it.event.clone()))
        };
        let (mut place, mut unended) = ((None, 0), 0);
        while let Some((lane, serial, event)) = next(place) {
            if lane != place.0 {
                unended = 0;
            }
            let status = || if event.is(complete) { CL_COMPLETE } else { event.status() };
            match (!event.is_locked(self)).then(status) {
                Some(status @ ..=CL_COMPLETE) => drop(ended.insert(serial, (status, event))),
                _ => unended += u32::from(lane.is_some()),
            }
            place =
                (lane, if unended == LOOK_AHEAD || serial >= newest { u64::MAX } else { serial });
        }
        ended
    }

    /// Waits for the chosen commands and stores their outputs. Gives those of the ones that are still running.
    pub(super) fn settle(
        &mut self,
        state: &Mutex<State>,
        choose: impl FnOnce(&Table) -> BTreeSet<u64>,
    ) -> Vec<Span> {
        let (mut patience, mut running) = (Patience::default(), Vec::new());
        for (serial, event) in events(state, choose) {
            let has_gates = !state.lock().gates.is_empty();
            if event.is_locked(self) || (has_gates && event.starts_only_in_flush()) {
                continue;
            }
            let is_gated = self.thread().in_callback || has_gates;
            let limit = |status| match is_gated && status > CL_RUNNING {
                true => PATIENCE_AT_A_GATE,
                false => PATIENCE,
            };
            let mut status = event.status();
            if status == CL_QUEUED {
                event.flush();
            }
            while status > CL_COMPLETE && patience.nap(limit(status)) {
                status = event.status();
            }
            if status <= CL_COMPLETE {
                // Replay leaves out what an earlier command may fill, until it is told that this has ended.
                self.poll(state, null_mut());
                self.finish(state, serial, status);
            } else if status == CL_RUNNING || !is_gated {
                let state = state.lock();
                let pending = state.pending.get(serial);
                running.extend(pending.into_iter().flat_map(Pending::outputs).cloned());
            }
        }
        running
    }

    /// The event is not released under the lock: the caller holds it too, or else whoever is letting go of it.
    fn finish(&mut self, state: &Mutex<State>, serial: u64, status: cl_int) {
        let state = &mut *state.lock();
        let Some(pending) = state.pending.remove(serial) else { return };
        let mut outputs = Vec::new();
        for (position, span) in pending.spans.iter().enumerate() {
            if span.is_output
                && status == CL_COMPLETE
                && let Some(data) = self.take(&mut state.store, span)
            {
                if pending.is_awaited {
                    state.objects.set_known(span.address, Some(data.clone()));
                }
                outputs.push((position, data));
            }
        }
        self.note_contents(&Note::Finished(serial, outputs));
        self.prompt().inspect(|prompt| prompt.forget(serial));
    }
}
