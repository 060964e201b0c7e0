//! Puts the starts of calls, their returns and the notes of all threads in the order in which they happened.

use std::collections::{BTreeMap, HashSet};

use clforge::cl::Value;
use clforge::cl::records::AnyCall;
use clforge::cl::schema::{Role, Shape};
use clforge::sys::CL_PROGRAM_BINARIES;
use clforge_trace::contents::Note;
use clforge_trace::{Argument, Calls, Outcome, Process, RawCall};

use super::{Call, Omission, Step, kind};
use crate::data::digest;
use crate::report::Site;

pub enum Entry<'t> {
    Call(Box<Call<'t>>),
    Return(u64),
    /// With the event's recorded handle.
    Told(Site<'t>, Option<u64>),
    /// A step that names no object.
    Step(Step<'t>),
}

pub struct Schedule<'t> {
    calls: Calls<'t>,
    agenda: Agenda<'t>,
    /// When the last call that was read began. Nothing that is still unread comes earlier.
    horizon: u64,
    /// The serial numbers of commands whose notes may still come.
    unfinished: HashSet<u64>,
}

struct Agenda<'t> {
    /// By time, and then by the order of reading.
    entries: BTreeMap<(u64, u64), Entry<'t>>,
    added: u64,
    calls: u64,
    launches: u64,
    until: u64,
    /// When the first call after that one began.
    cut: Option<u64>,
}

impl<'t> Schedule<'t> {
    pub fn new(process: &'t Process, until: Option<u64>) -> Self {
        let until = until.unwrap_or(u64::MAX);
        let agenda =
            Agenda { entries: BTreeMap::new(), added: 0, calls: 0, launches: 0, until, cut: None };
        Self { calls: process.calls(), agenda, horizon: 0, unfinished: HashSet::new() }
    }

    pub fn next(&mut self) -> Option<Entry<'t>> {
        loop {
            let horizon = self.horizon;
            if let Some(first) =
                self.agenda.entries.first_entry().filter(|it| it.key().0 <= horizon)
            {
                // A call that blocked may owe its end to one that is not made.
                let is_past_cut = self.agenda.cut.is_some_and(|cut| first.key().0 >= cut);
                let mut entry = first.remove();
                match &mut entry {
                    Entry::Call(call)
                        if !call.has_failed && call.spans.iter().any(|span| span.is_output) =>
                    {
                        self.unfinished.insert(call.serial);
                    }
                    Entry::Step(Step::Finished { serial, is_late, .. }) => {
                        if !self.unfinished.remove(serial) {
                            continue;
                        }
                        *is_late = is_past_cut;
                    }
                    Entry::Return(_) if is_past_cut => continue,
                    _ => {}
                }
                return Some(entry);
            }
            // The result of a read may be noted in any later call.
            let is_done = self.unfinished.is_empty() && self.agenda.entries.is_empty();
            if horizon == u64::MAX || (is_done && self.agenda.calls >= self.agenda.until) {
                return None;
            }
            self.horizon = self.calls.next().map_or(u64::MAX, |call| {
                self.agenda.read(&call);
                call.start_ns().min(u64::MAX - 1)
            });
        }
    }
}

impl<'t> Agenda<'t> {
    fn add(&mut self, time: u64, entry: Entry<'t>) {
        self.added += 1;
        self.entries.insert((time, self.added), entry);
    }

    fn read(&mut self, raw: &RawCall<'t, '_>) {
        self.calls += 1;
        let (mut call, is_late) = (self.describe(raw), self.calls > self.until);
        let (mut start, mut notes) = (raw.start_ns(), Vec::new());
        self.cut = self.cut.or(is_late.then_some(start));
        let end = raw.duration_ns().map(|duration| start.saturating_add(duration));
        for (time, note) in raw.contents() {
            match note {
                Some(Note::Before(serial, spans)) => {
                    (start, call.serial, call.spans) = (time.max(start), serial, spans);
                }
                Some(Note::After(serial, spans)) => (call.serial, call.spans) = (serial, spans),
                Some(Note::Device(handle, name)) => call.devices.push((handle, name)),
                Some(Note::Finished(serial, outputs)) => {
                    notes.push((time, Step::Finished { serial, outputs, is_late: false }));
                }
                Some(Note::Refilled(..)) if is_late => {}
                Some(Note::Refilled(serial, inputs)) => {
                    // The setting of the user event has the next note, and must not overtake this one.
                    start = start.max(time.saturating_add(1));
                    notes.push((time, Step::Refilled(serial, inputs)));
                }
                None => call.omission = Some(Omission::Obstacle("its contents are damaged".into())),
            }
        }
        // The answer may tell that the event has ended, which another thread may bring about meanwhile.
        let first = call.command().params.first().and_then(|first| call.kind_of(first.shape));
        if call.role() == Some(Role::Query) && first == Some(kind::EVENT) {
            start = end.unwrap_or(start);
        }
        let last = notes.iter().map(|(time, _)| *time).fold(start, u64::max);
        if raw.is_callback() && !is_late {
            if let Some(event) = told(&call) {
                self.add(start, Entry::Told(call.site, event));
            }
        } else if !is_late {
            name_devices(&mut call);
            self.add(start, Entry::Call(Box::new(call)));
        }
        notes.into_iter().for_each(|(time, note)| self.add(time, Entry::Step(note)));
        if let Some(end) = end.filter(|_| !is_late && !raw.is_callback()) {
            self.add(end.max(last), Entry::Return(self.calls));
        }
    }

    fn describe(&mut self, raw: &RawCall<'t, '_>) -> Call<'t> {
        let is_launch = raw.command().role == Some(Role::Launch);
        self.launches += u64::from(is_launch);
        let kernel = raw.arg("kernel").or_else(|| raw.arg("source_kernel"));
        let kernel = kernel.and_then(|kernel| raw.name_of_kernel(kernel.bits()?));
        // Those beside a build are the tracer's own, from `--binaries`.
        let is_query = raw.command().role == Some(Role::Query);
        let binaries = raw.answers().filter(|it| is_query && it.name == CL_PROGRAM_BINARIES);
        let is_cut = raw.outcome() == Outcome::Unknown;
        Call {
            site: Site { number: self.calls, name: raw.name() },
            schema: raw.process().schema(),
            record: raw.decode(),
            status: raw.status().map(|status| status.raw()),
            has_failed: raw.has_failed(),
            launch: is_launch.then_some(self.launches),
            kernel: kernel.map(str::to_owned),
            serial: 0,
            spans: Vec::new(),
            devices: Vec::new(),
            binaries: binaries.map(|answer| digest(answer.bytes)).collect(),
            unwanted: raw.args_before().map(|argument| argument == Argument::Null).collect(),
            is_held: false,
            released: Vec::new(),
            cancelled: Default::default(),
            is_doomed: false,
            awaits_a_failure: false,
            args: Vec::new(),
            places: Vec::new(),
            made: Vec::new(),
            omission: is_cut
                .then(|| Omission::Obstacle("its end is missing from the trace".into())),
        }
    }
}

/// What a callback tells the program about work that has ended, if anything.
fn told(callback: &Call) -> Option<Option<u64>> {
    let args = &callback.record.args;
    match callback.kind_of(callback.command().params.first()?.shape)? {
        kind::EVENT => (args.get(1)?.bits()?.cast_signed() <= 0).then(|| args[0].bits()),
        kind::MEM | kind::QUEUE => Some(None),
        _ => None,
    }
}

/// A context that was made from a type of device is made from the devices that it turned out to have.
fn name_devices(call: &mut Call) {
    let takes_devices = |shape| call.kind_of(shape) == Some(kind::DEVICE);
    if call.devices.is_empty() || call.command().params.iter().any(|it| takes_devices(it.shape)) {
        return;
    }
    let mut commands = call.schema.commands.iter();
    let Some(command) = commands.find(|command| command.name == "clCreateContext") else { return };
    let devices = call.devices.iter().map(|(handle, _)| Value::Handle(*handle));
    let args =
        command.params.iter().map(|param| match (call.record.arg(&param.name), param.shape) {
            (Some(same), _) => same.clone(),
            (None, Shape::Array(..)) => Value::List(devices.clone().collect()),
            (None, _) => Value::Unsigned(call.devices.len() as u64),
        });
    let mut record = AnyCall::new(command, args.collect(), call.record.start_ns);
    record.result = call.record.result.take();
    (call.record, call.unwanted) = (record, vec![false; command.params.len()]);
}
