//! The tracks of one process.

use std::collections::BTreeMap;

use clforge_api::{Status, Value};
use clforge_trace::{Outcome, Process};
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::survey::{MOST_TRACKS, Survey, weight_ns};
use super::track::{Ending, Slice, TextId, Texts, Track};
use crate::facts;
use crate::names::process_name;
use crate::shorten::shortened;
use crate::walk::{Depth, Objects, Step, walk};

/// What an argument keeps while the page has room for text, and after that.
const LONG_ARGUMENT_BYTES: usize = 1 << 16;
const SHORT_ARGUMENT_BYTES: usize = 100;

/// A call's command, its kernel and its error.
type Kind = (u32, Option<TextId>, Option<Status>);

#[derive(Default, Serialize)]
pub struct Timeline {
    name: String,
    command_line: Vec<String>,
    single_calls: u64,
    merged_calls: u64,
    texts: Texts,
    threads: Tracks,
    queues: Tracks,
    /// How many calls have been shown for being early.
    #[serde(skip)]
    firsts: FxHashMap<Kind, u64>,
    #[serde(skip)]
    all_firsts: u64,
    /// The name of each kernel, direction or command, by the name that the trace has.
    #[serde(skip)]
    work_names: FxHashMap<String, TextId>,
}

/// By thread ID or by handle. Those that came too late to get their own share the last.
#[derive(Default)]
struct Tracks(BTreeMap<u64, Track>);

impl Tracks {
    fn get(&mut self, key: u64, rest: &str, name: impl FnOnce() -> String) -> &mut Track {
        match self.0.len() < MOST_TRACKS || self.0.contains_key(&key) {
            true => self.0.entry(key).or_insert_with(|| Track::new(name())),
            false => self.0.entry(u64::MAX).or_insert_with(|| Track::new(rest.to_owned())),
        }
    }
}

impl Serialize for Tracks {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.0.values())
    }
}

impl Timeline {
    pub fn of(process: &Process, survey: &Survey) -> Self {
        let command_line = process.command_line().map(str::to_owned).collect();
        let mut timeline = Self { name: process_name(process), command_line, ..Self::default() };
        walk(process, Depth::Everything, |step, objects| {
            if survey.shows(&step.call) {
                timeline.watch(step, objects, survey);
            }
        });
        let tracks = timeline.threads.0.values_mut().chain(timeline.queues.0.values_mut());
        tracks.for_each(|track| track.finish(&mut timeline.texts));
        timeline
    }

    fn watch(&mut self, step: &Step, objects: &Objects, survey: &Survey) {
        let (call, work) = (&step.call, step.work(objects));
        let work_name = work.map(|work| match self.work_names.get(work.raw_name()) {
            Some(&known) => known,
            None => *self
                .work_names
                .entry(work.raw_name().to_owned())
                .or_insert(self.texts.id(&work.name())),
        });
        let (ending, error) = match (call.outcome(), step.device_failure()) {
            (Outcome::Returned { status, .. }, _) if call.has_failed() => {
                (Ending::Failed, Some(status))
            }
            (Outcome::NeverReturned, _) => (Ending::Open, None),
            (_, error @ Some(_)) => (Ending::Failed, error),
            _ => (Ending::Good, None),
        };
        let is_open = ending == Ending::Open;
        let is_single = is_open
            || weight_ns(call) >= survey.long_ns
            || self.is_early((step.command, work_name, error), survey);
        *if is_single { &mut self.single_calls } else { &mut self.merged_calls } += 1;

        let ran = work.zip(step.device_times());
        let (number, start_ns) = (step.ordinal + 1, call.start_ns());
        let end_ns = if is_open {
            survey.to_ns
        } else {
            start_ns.saturating_add(call.duration_ns().unwrap_or(0))
        };
        let facts = if is_single { self.facts_of_call(step, survey) } else { Vec::new() };
        let slice =
            Slice { start_ns, end_ns, name: self.texts.id(call.name()), ending, number, facts };
        let put = |track: &mut Track, slice, texts: &mut Texts| match is_single {
            true => track.add(slice, texts),
            false => track.merge(slice, survey.stretch_ns, texts),
        };
        let tid = call.tid();
        put(
            self.threads.get(tid.into(), "other threads", || format!("thread {tid}")),
            slice,
            &mut self.texts,
        );

        let (Some((work, times)), Some(name)) = (ran, work_name) else { return };
        let device = objects.device_name(objects.device_of(times.queue));
        let mut facts = Vec::new();
        if is_single {
            let all = [("device".to_owned(), device.to_owned())]
                .into_iter()
                .chain(facts::of_work(step, objects, work, &times));
            facts
                .extend(all.flat_map(|(label, value)| [label, value].map(|it| self.texts.id(&it))));
        }
        let slice =
            Slice { start_ns: times.start_ns, end_ns: times.end_ns, name, ending, number, facts };
        let track =
            self.queues.get(times.queue, "other queues", || format!("queue {:#x}", times.queue));
        put(track, slice, &mut self.texts);
    }

    fn is_early(&mut self, kind: Kind, survey: &Survey) -> bool {
        let shown = self.firsts.entry(kind).or_default();
        let is_early =
            *shown < survey.firsts_of_a_kind && self.all_firsts < survey.firsts_of_a_process;
        *shown += u64::from(is_early);
        self.all_firsts += u64::from(is_early);
        is_early
    }

    fn facts_of_call(&mut self, step: &Step, survey: &Survey) -> Vec<TextId> {
        let has_room = self.texts.bytes < survey.text_bytes_of_a_process;
        let call = shortened(
            &step.call,
            if has_room { LONG_ARGUMENT_BYTES } else { SHORT_ARGUMENT_BYTES },
        );
        let status = match step.call.outcome() {
            Outcome::NeverReturned => Some("never returned".to_owned()),
            _ => call.status.map(|status| status.to_string()),
        };
        let outcome = [
            ("result", call.result.as_ref().map(Value::to_string)),
            ("status", status),
            ("status on the device", step.device_failure().map(|it| it.to_string())),
        ];
        let args = call.named_args().map(|(name, value)| (name, shown(value)));
        let all =
            args.chain(outcome.into_iter().filter_map(|(label, value)| Some((label, value?))));
        all.flat_map(|(label, value)| [label, &value].map(|text| self.texts.id(text))).collect()
    }
}

/// A source is shown with its own line breaks, and not as a quoted string.
fn shown(value: &Value) -> String {
    match value {
        Value::Text(text) if !text.as_bytes().is_empty() => text.to_string_lossy().into_owned(),
        Value::List(items) if matches!(items.first(), Some(Value::Text(_))) => {
            items.iter().map(shown).collect::<Vec<_>>().join("\n")
        }
        _ => value.to_string(),
    }
}
