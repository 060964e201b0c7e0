//! Chrome's Trace Event format, as Perfetto reads it.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};

use clforge_trace::{DeviceTimes, Outcome, Process, Trace};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::json;

use crate::facts;
use crate::lanes::Lanes;
use crate::names::process_name;
use crate::shorten::shortened;
use crate::walk::{Depth, Objects, Step, Work, try_walk};

/// Perfetto keeps every argument in memory, and `clforge dump` has the sources.
const MOST_ARGUMENT_BYTES: usize = 4096;
/// Linux gives no process or thread an ID this high.
const FIRST_MADE_UP_ID: u32 = 1 << 22;

/// Writes JSON for Perfetto: a track for each thread and each queue, and an arrow from each enqueue to its command.
pub fn export_chrome(trace: &Trace, out: impl Write) -> io::Result<()> {
    let out = BufWriter::with_capacity(1 << 16, out);
    let mut events = Events { out, count: 0, last_made_up: FIRST_MADE_UP_ID, arrows: 0 };
    events.out.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
    let mut pids = HashSet::new();
    for process in trace.processes() {
        // Two hosts may have the same, and so have the two halves of an `exec`.
        let pid = if pids.insert(process.pid()) { process.pid() } else { events.make_up_id() };
        events.name("process_name", Track { pid, tid: pid }, &process_name(process))?;
        let mut tracks = Tracks::new(process, pid);
        let left = try_walk(process, Depth::Everything, |step, objects| {
            tracks.watch(step, objects, &mut events)
        })?;
        tracks.count_memory(left.memory_in_use(), u64::MAX, &mut events)?;
    }
    events.out.write_all(b"\n]}\n")?;
    events.out.flush()
}

#[derive(Clone, Copy, Serialize)]
struct Track {
    pid: u32,
    tid: u32,
}

#[derive(Serialize)]
struct Event<'a, Args> {
    #[serde(rename = "ph")]
    phase: char,
    #[serde(rename = "cat")]
    category: &'a str,
    name: &'a str,
    #[serde(flatten)]
    track: Track,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    args: Args,
}

/// One end of an arrow, which is tied to the slice that encloses it.
#[derive(Serialize)]
struct Flow {
    #[serde(rename = "ph")]
    phase: char,
    #[serde(rename = "cat")]
    category: &'static str,
    name: &'static str,
    #[serde(flatten)]
    track: Track,
    ts: f64,
    id: u64,
    #[serde(rename = "bp")]
    binding: char,
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

struct Events<W> {
    out: W,
    count: u64,
    last_made_up: u32,
    arrows: u64,
}

impl<W: Write> Events<W> {
    fn write(&mut self, event: &impl Serialize) -> io::Result<()> {
        self.out.write_all(if self.count == 0 { b"\n" } else { b",\n" })?;
        self.count += 1;
        Ok(serde_json::to_writer(&mut self.out, event)?)
    }

    fn make_up_id(&mut self) -> u32 {
        self.last_made_up += 1;
        self.last_made_up
    }

    fn name(&mut self, what: &str, Track { pid, tid }: Track, name: &str) -> io::Result<()> {
        self.write(
            &json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}}),
        )
    }

    fn arrow(&mut self, from: (Track, u64), to: (Track, u64)) -> io::Result<()> {
        self.arrows += 1;
        [('s', from), ('f', to)].into_iter().try_for_each(|(phase, (track, time_ns))| {
            let (ts, id) = (microseconds(time_ns), self.arrows);
            self.write(&Flow {
                phase,
                category: "enqueue",
                name: "enqueue",
                track,
                ts,
                id,
                binding: 'e',
            })
        })
    }
}

/// The tracks of one process. Each of its devices is shown as a process too, with a thread for each queue.
struct Tracks<'t> {
    process: &'t Process,
    pid: u32,
    threads: FxHashSet<u32>,
    devices: FxHashMap<Option<u64>, u32>,
    queues: FxHashMap<(u32, u64), (Lanes, Vec<Track>)>,
    memory_bytes: u64,
    /// When the call before returned, which is the one that has changed the memory in use.
    last_end_ns: u64,
}

impl<'t> Tracks<'t> {
    fn new(process: &'t Process, pid: u32) -> Self {
        let (threads, devices, queues) = Default::default();
        Self { process, pid, threads, devices, queues, memory_bytes: 0, last_end_ns: 0 }
    }

    fn watch(
        &mut self,
        step: &Step,
        objects: &Objects,
        events: &mut Events<impl Write>,
    ) -> io::Result<()> {
        let (call, track) = (&step.call, Track { pid: self.pid, tid: step.call.tid() });
        if self.threads.insert(track.tid) {
            events.name("thread_name", track, "thread")?;
        }
        self.count_memory(objects.memory_in_use(), call.start_ns(), events)?;
        self.last_end_ns = step.end_ns();
        let is_open = call.outcome() == Outcome::NeverReturned;
        events.write(&Event {
            phase: if is_open { 'B' } else { 'X' },
            category: if call.is_callback() { "callback" } else { "call" },
            name: call.name(),
            track,
            ts: microseconds(call.start_ns()),
            dur: (!is_open).then(|| microseconds(call.duration_ns().unwrap_or(0))),
            args: Arguments(step),
        })?;
        let Some((work, times)) = step.work(objects).zip(step.device_times()) else {
            return Ok(());
        };
        let queue = self.queue_track(&times, objects, events)?;
        events.write(&Event {
            phase: 'X',
            category: work.kind(),
            name: &work.name(),
            track: queue,
            ts: microseconds(times.start_ns),
            dur: Some(microseconds(times.end_ns.saturating_sub(times.start_ns))),
            args: Command { step, objects, work, times },
        })?;
        events.arrow((track, call.start_ns()), (queue, times.start_ns))
    }

    fn count_memory(
        &mut self,
        bytes: u64,
        now_ns: u64,
        events: &mut Events<impl Write>,
    ) -> io::Result<()> {
        if std::mem::replace(&mut self.memory_bytes, bytes) == bytes {
            return Ok(());
        }
        events.write(&Event {
            phase: 'C',
            category: "memory",
            name: "device memory",
            track: Track { pid: self.pid, tid: self.pid },
            ts: microseconds(self.last_end_ns.min(now_ns)),
            dur: None,
            args: json!({"bytes": bytes}),
        })
    }

    /// Perfetto drops slices that overlap without nesting, so those get further tracks.
    fn queue_track(
        &mut self,
        times: &DeviceTimes,
        objects: &Objects,
        events: &mut Events<impl Write>,
    ) -> io::Result<Track> {
        let device = objects.device_of(times.queue);
        let pid = match self.devices.get(&device) {
            Some(&pid) => pid,
            None => {
                let pid = *self.devices.entry(device).or_insert(events.make_up_id());
                let name =
                    format!("{}, for {}", objects.device_name(device), process_name(self.process));
                events.name("process_name", Track { pid, tid: pid }, &name)?;
                pid
            }
        };
        let (lanes, tracks) = self.queues.entry((pid, times.queue)).or_default();
        let lane = lanes.place(times.start_ns, times.end_ns);
        if lane == tracks.len() {
            tracks.push(Track { pid, tid: events.make_up_id() });
            events.name("thread_name", tracks[lane], &format!("queue {:#x}", times.queue))?;
        }
        Ok(tracks[lane])
    }
}

/// As `clforge print --format jsonl` has them, and then the call's number and outcome.
struct Arguments<'a>(&'a Step<'a, 'a, 'a>);

impl Serialize for Arguments<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let (step, mut map) = (self.0, out.serialize_map(None)?);
        let call = shortened(&step.call, MOST_ARGUMENT_BYTES);
        call.named_args().try_for_each(|(name, value)| map.serialize_entry(name, value))?;
        // With a space, these are no parameter's names.
        map.serialize_entry("call number", &(step.ordinal + 1))?;
        call.result.iter().try_for_each(|result| map.serialize_entry("call result", result))?;
        call.status.iter().try_for_each(|status| map.serialize_entry("call status", status))?;
        if let Some(status) = step.device_failure() {
            map.serialize_entry("device status", &status)?;
        }
        map.end()
    }
}

/// What Parquet has too goes by its names and types there.
struct Command<'a> {
    step: &'a Step<'a, 'a, 'a>,
    objects: &'a Objects,
    work: Work<'a>,
    times: DeviceTimes,
}

impl Serialize for Command<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut map = out.serialize_map(None)?;
        map.serialize_entry("enqueued_by", self.step.call.name())?;
        map.serialize_entry("queued_ns", &self.times.queued_ns)?;
        map.serialize_entry("submit_ns", &self.times.submit_ns)?;
        match self.work {
            Work::Kernel(_) => facts::of_launch(self.step, self.objects)
                .iter()
                .try_for_each(|(label, value)| map.serialize_entry(label, value))?,
            Work::Transfer(_, bytes) => map.serialize_entry("bytes", &bytes)?,
            Work::Other(_) => {}
        }
        map.end()
    }
}
