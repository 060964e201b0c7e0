//! Where the time went.

mod compare;
mod count;
mod text;

use std::collections::BTreeMap;

use clforge_trace::format::TIMING_FACT;
use clforge_trace::{Process, Trace};
use serde::Serialize;

pub use self::compare::{Change, Comparison};
use self::count::Sums;
use crate::parallel::each_process;

/// How finely a [`Tally`] is split.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TallyOptions {
    /// Fills [`Tally::groups`].
    pub group_by: Option<Grouping>,
    /// Gives a kernel one row for each global and local size that it was launched with.
    pub by_shape: bool,
}

/// What the calls of a [`Group`] have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// The machine.
    Host,
    /// The process.
    Process,
    /// The rank in an MPI or Slurm job, which a process's children share.
    Rank,
    /// The thread. A command on a device belongs to the thread that enqueued it.
    Thread,
}

/// Counts and times of a trace. It prints as tables, and serialises as `clforge tally --json` does.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// From the start of the trace to its last record.
    pub duration_ns: u64,
    /// The number of processes that called OpenCL.
    pub process_count: usize,
    /// The tables of the whole trace.
    #[serde(flatten)]
    pub totals: Tables,
    /// The tables of each group, if groups were asked for.
    pub groups: Vec<Group>,
    /// A sentence for each reason why its numbers are partial or may be wrong.
    pub caveats: Vec<String>,
}

/// The tables of one host, process, rank or thread. Fields that are finer than the grouping are empty.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Group {
    /// The position in [`Trace::processes`], which tells apart the two halves of an `exec`.
    pub process: Option<usize>,
    /// The host's name.
    pub host: Option<String>,
    /// The rank, if the processes have one.
    pub rank: Option<u32>,
    /// The process ID.
    pub pid: Option<u32>,
    /// The thread ID.
    pub tid: Option<u32>,
    /// Its share of the trace.
    #[serde(flatten)]
    pub tables: Tables,
}

/// Each table has its longest total time first.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Tables {
    /// Time on the host, by command.
    pub calls: Vec<Row>,
    /// Time in the program's callbacks.
    pub callbacks: Vec<Row>,
    /// Time on devices, by kernel.
    pub kernels: Vec<Row>,
    /// Time on devices, by direction: `host to device`, `device to host`, `device to device`, `host to host`,
    /// `fill`, `map` and `unmap`.
    pub transfers: Vec<Row>,
    /// Time on devices of what is neither kernel nor transfer, by the command that enqueued it.
    pub other_commands: Vec<Row>,
    /// The three tables before, by device.
    pub devices: Vec<Row>,
    /// The most that any one process held at once in buffers, images, pipes, SVM, and USM other than the host's.
    /// A thread has that of its process.
    pub peak_memory_bytes: u64,
}

/// One command, kernel, direction or device.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// A kernel's is demangled.
    pub name: String,
    /// A kernel's global and local size, such as `1024x768 / 16x16` or `4096 / auto`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<String>,
    /// The number of calls, or of commands that were enqueued.
    pub count: u64,
    /// How many of those ended with an error.
    pub failures: u64,
    /// How many have a time: calls that returned, and commands that device timing saw end.
    pub timed: u64,
    /// The sum of their times. Like the next four, it is empty if none has a time.
    pub total_ns: Option<u64>,
    /// Its part of the table's time, from 0 to 1.
    pub share: Option<f64>,
    /// The mean time.
    pub mean_ns: Option<u64>,
    /// The shortest time.
    pub min_ns: Option<u64>,
    /// The longest time.
    pub max_ns: Option<u64>,
    /// What the transfers moved, unless the trace lacks the size of one. One that failed counts as no bytes.
    pub bytes: Option<u64>,
    /// Their bandwidth. A transfer without device times counts with its call's time if it blocked, and else not.
    pub bytes_per_second: Option<u64>,
}

/// Sorts by rank, host, process and thread. The position tells apart the two processes of an `exec`.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey<'t> {
    rank: Option<u32>,
    host: Option<&'t str>,
    position_and_pid: Option<(usize, u32)>,
    tid: Option<u32>,
}

impl Grouping {
    fn key(self, process: &Process, tid: u32) -> GroupKey<'_> {
        let is_fine = matches!(self, Self::Process | Self::Thread);
        GroupKey {
            rank: process.rank().filter(|_| self != Self::Host),
            host: (self != Self::Rank).then(|| process.host()),
            position_and_pid: is_fine.then(|| (process.position(), process.pid())),
            tid: (self == Self::Thread).then_some(tid),
        }
    }
}

impl Tally {
    /// Reads the whole trace, its processes in parallel.
    pub fn of(trace: &Trace, options: &TallyOptions) -> Self {
        let counted = each_process(trace, |process| count::count(process, options));
        let (mut totals, mut groups) = (Sums::default(), BTreeMap::<_, Sums>::new());
        for (process, threads) in trace.processes().iter().zip(counted) {
            for (tid, sums) in threads {
                totals.merge(&sums);
                if let Some(grouping) = options.group_by {
                    groups.entry(grouping.key(process, tid)).or_default().merge(&sums);
                }
            }
        }
        let group = |(key, sums): (GroupKey, Sums)| Group {
            process: key.position_and_pid.map(|(position, _)| position),
            host: key.host.map(str::to_owned),
            rank: key.rank,
            pid: key.position_and_pid.map(|(_, pid)| pid),
            tid: key.tid,
            tables: sums.into_tables(),
        };
        let totals = totals.into_tables();
        Self {
            caveats: totals.caveats(trace),
            duration_ns: trace.duration_ns(),
            process_count: trace.processes().len(),
            totals,
            groups: groups.into_iter().map(group).collect(),
        }
    }

    /// The number of calls, without callbacks.
    pub fn call_count(&self) -> u64 {
        self.totals.calls.iter().map(|row| row.count).sum()
    }
}

/// The name of each table in JSON, and the heading of its first column.
const TABLES: [(&str, &str); 6] = [
    ("calls", "Host call"),
    ("callbacks", "Callback"),
    ("kernels", "Kernel"),
    ("transfers", "Transfer"),
    ("other_commands", "Other command"),
    ("devices", "Device"),
];

impl Tables {
    fn caveats(&self, trace: &Trace) -> Vec<String> {
        let asked_for_times = trace.processes().iter().any(|it| it.fact(TIMING_FACT).is_some());
        let sum = |number: fn(&Row) -> u64| self.devices.iter().map(number).sum::<u64>();
        let (commands, timed) = (sum(|row| row.count - row.failures), sum(|row| row.timed));
        let mut caveats = Vec::new();
        if trace.is_damaged() {
            caveats.push(
                "Parts of the trace are lost, so counts and times may be too low.".to_owned(),
            );
        }
        if trace.lacks_ranks() {
            caveats.push("Some ranks of the job are not in the trace.".to_owned());
        }
        if trace.processes().iter().any(Process::is_filtered) {
            caveats.push(
                "Calls were left out by --include or --exclude, so rows may be missing, and peak memory and the \
                 directions of SVM and USM copies may be wrong."
                    .to_owned(),
            );
        }
        if timed < commands && (timed > 0 || asked_for_times) {
            caveats.push(format!(
                "Times on devices cover only {timed} of {commands} commands: the others were not seen to end, or \
                 the driver gave none."
            ));
        } else if timed < commands {
            caveats.push(
                "There are no device times, so any bandwidth is of the blocking transfers alone; \
                 `clforge record --device-timing` adds them."
                    .to_owned(),
            );
        }
        if self.transfers.iter().any(|direction| direction.bytes.is_none()) {
            caveats.push(
                "Some transfers have no size, since the making of their image or mapping is missing.".to_owned(),
            );
        }
        caveats
    }

    /// In the order of [`TABLES`].
    fn all(&self) -> [&[Row]; 6] {
        [
            &self.calls,
            &self.callbacks,
            &self.kernels,
            &self.transfers,
            &self.other_commands,
            &self.devices,
        ]
    }
}
