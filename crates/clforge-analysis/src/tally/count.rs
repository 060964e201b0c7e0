//! Adds up the calls of one process. While it reads, it keys by numbers; names come at the end.

use std::collections::BTreeMap;

use clforge_trace::Process;
use rustc_hash::FxHashMap;

use super::{Grouping, Row, Tables, TallyOptions};
use crate::names::demangled;
use crate::walk::{Depth, Direction, LaunchShape, Objects, Step, Work, command_at, walk};

#[derive(Clone, Copy)]
struct Sum {
    count: u64,
    failures: u64,
    timed: u64,
    total_ns: u64,
    min_ns: u64,
    max_ns: u64,
    bytes: u64,
    /// How many are transfers of a known size.
    sized: u64,
    /// The bytes and the time of the transfers for which both are known.
    rated: [u64; 2],
}

impl Default for Sum {
    fn default() -> Self {
        Self { count: 0, min_ns: u64::MAX, ..Self::one(None, false) }
    }
}

impl Sum {
    #[inline]
    fn one(time_ns: Option<u64>, failed: bool) -> Self {
        Self {
            count: 1,
            failures: failed.into(),
            timed: time_ns.is_some().into(),
            total_ns: time_ns.unwrap_or(0),
            min_ns: time_ns.unwrap_or(u64::MAX),
            max_ns: time_ns.unwrap_or(0),
            bytes: 0,
            sized: 0,
            rated: [0; 2],
        }
    }

    #[inline(always)]
    fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.failures += other.failures;
        self.timed += other.timed;
        self.total_ns = self.total_ns.saturating_add(other.total_ns);
        self.min_ns = self.min_ns.min(other.min_ns);
        self.max_ns = self.max_ns.max(other.max_ns);
        if other.sized > 0 {
            self.sized += other.sized;
            self.bytes = self.bytes.saturating_add(other.bytes);
            self.rated = [0, 1].map(|part| self.rated[part].saturating_add(other.rated[part]));
        }
    }

    fn row(&self, (name, shape): Name, table_ns: f64) -> Row {
        let (is_timed, [rated_bytes, rated_ns]) = (self.timed > 0, self.rated);
        Row {
            name,
            shape,
            count: self.count,
            failures: self.failures,
            timed: self.timed,
            total_ns: is_timed.then_some(self.total_ns),
            share: is_timed.then(|| self.total_ns as f64 / table_ns.max(1.0)),
            mean_ns: self.total_ns.checked_div(self.timed),
            min_ns: is_timed.then_some(self.min_ns),
            max_ns: is_timed.then_some(self.max_ns),
            bytes: (self.sized == self.count).then_some(self.bytes),
            bytes_per_second: (rated_ns > 0)
                .then(|| (rated_bytes as f64 * 1e9 / rated_ns as f64) as u64),
        }
    }
}

/// With the launch shape, if rows are split by it.
type Name = (String, Option<String>);

#[derive(Default)]
struct Table(BTreeMap<Name, Sum>);

impl Table {
    fn add(&mut self, name: &str, shape: Option<String>, sum: &Sum) {
        self.0.entry((name.to_owned(), shape)).or_default().add(sum);
    }

    fn into_rows(self) -> Vec<Row> {
        let total_ns = self.0.values().map(|sum| sum.total_ns as f64).sum();
        let mut rows: Vec<_> =
            self.0.into_iter().map(|(name, sum)| sum.row(name, total_ns)).collect();
        rows.sort_by_key(|row| std::cmp::Reverse((row.total_ns, row.bytes, row.count)));
        rows
    }
}

/// Sums by name, which can be merged across threads and processes.
#[derive(Default)]
pub struct Sums {
    /// In the order of [`super::TABLES`].
    tables: [Table; 6],
    peak_memory_bytes: u64,
}

impl Sums {
    pub fn merge(&mut self, other: &Self) {
        for (table, other) in self.tables.iter_mut().zip(&other.tables) {
            other.0.iter().for_each(|((name, shape), sum)| table.add(name, shape.clone(), sum));
        }
        self.peak_memory_bytes = self.peak_memory_bytes.max(other.peak_memory_bytes);
    }

    pub fn into_tables(self) -> Tables {
        let [calls, callbacks, kernels, transfers, other_commands, devices] =
            self.tables.map(Table::into_rows);
        let peak_memory_bytes = self.peak_memory_bytes;
        Tables { calls, callbacks, kernels, transfers, other_commands, devices, peak_memory_bytes }
    }
}

#[derive(Default)]
struct Counter {
    /// By command. Most are never called, and a trace may have many threads.
    calls: Vec<Option<Box<Sum>>>,
    kernels: FxHashMap<String, FxHashMap<Option<LaunchShape>, Sum>>,
    transfers: FxHashMap<Direction, Sum>,
    other_commands: FxHashMap<u32, Sum>,
    devices: FxHashMap<Option<u64>, Sum>,
}

impl Counter {
    #[inline(always)]
    fn add_call(&mut self, step: &Step) {
        let command = step.command as usize;
        if command >= self.calls.len() {
            self.calls.resize(command + 1, None);
        }
        let one = Sum::one(step.call.duration_ns(), step.call.has_failed());
        self.calls[command].get_or_insert_default().add(&one);
    }

    fn add_work(&mut self, step: &Step, objects: &Objects, work: Work, by_shape: bool) {
        let time_ns = step.device_times().map(|times| times.end_ns.saturating_sub(times.start_ns));
        let has_failed = step.device_failure().is_some();
        let one = Sum::one(time_ns, has_failed);
        let device = step.queue(objects).and_then(|queue| objects.device_of(queue));
        self.devices.entry(device).or_default().add(&one);
        match work {
            Work::Kernel(name) => {
                let shapes = match self.kernels.get_mut(name) {
                    Some(known) => known,
                    None => self.kernels.entry(name.to_owned()).or_default(),
                };
                shapes.entry(by_shape.then(|| step.launch_shape())).or_default().add(&one);
            }
            Work::Transfer(direction, bytes) => {
                let blocked_ns = step.call.duration_ns().filter(|_| step.blocks() && !has_failed);
                let bytes = if has_failed { Some(0) } else { bytes };
                let rated = bytes.zip(time_ns.or(blocked_ns)).map_or([0; 2], Into::into);
                self.transfers.entry(direction).or_default().add(&Sum {
                    bytes: bytes.unwrap_or(0),
                    sized: bytes.is_some().into(),
                    rated,
                    ..one
                });
            }
            Work::Other(_) => self.other_commands.entry(step.command).or_default().add(&one),
        }
    }

    fn named(&self, process: &Process, objects: &Objects) -> Sums {
        let mut sums = Sums { peak_memory_bytes: objects.peak_memory_bytes, ..Sums::default() };
        let [calls, callbacks, kernels, transfers, other_commands, devices] = &mut sums.tables;
        let schema = process.schema();
        for (command, sum) in (0..).zip(&self.calls) {
            let Some(sum) = sum else { continue };
            let table = if (command as usize) < schema.commands.len() {
                &mut *calls
            } else {
                &mut *callbacks
            };
            table.add(&command_at(schema, command).name, None, sum);
        }
        for (name, shapes) in &self.kernels {
            let name = demangled(name);
            shapes
                .iter()
                .for_each(|(shape, sum)| kernels.add(&name, shape.map(|it| it.to_string()), sum));
        }
        self.transfers
            .iter()
            .for_each(|(direction, sum)| transfers.add(direction.name(), None, sum));
        for (&command, sum) in &self.other_commands {
            other_commands.add(&command_at(schema, command).name, None, sum);
        }
        self.devices
            .iter()
            .for_each(|(&device, sum)| devices.add(objects.device_name(device), None, sum));
        sums
    }
}

/// By thread ID, which is zero unless threads are kept apart.
pub fn count(process: &Process, options: &TallyOptions) -> Vec<(u32, Sums)> {
    let by_thread = options.group_by == Some(Grouping::Thread);
    let (mut whole, mut threads) = (Counter::default(), FxHashMap::<u32, Counter>::default());
    let objects = walk(
        process,
        Depth::Resources,
        #[inline(always)]
        |step, objects| {
            let counter =
                if by_thread { threads.entry(step.call.tid()).or_default() } else { &mut whole };
            counter.add_call(step);
            if let Some(work) = step.work(objects) {
                counter.add_work(step, objects, work, options.by_shape);
            }
        },
    );
    threads.extend((!by_thread).then_some((0, whole)));
    threads.iter().map(|(&tid, counter)| (tid, counter.named(process, &objects))).collect()
}
