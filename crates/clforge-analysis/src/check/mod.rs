//! What a program did wrong.
//!
//! Each of `lifetimes`, `freed_svm`, `programs`, `queries` and `habits` looks at every call and writes to the `ledger`,
//! which knows calls only by number. A second pass fetches the few that are shown. `held_frees` excuses some uses of SVM.

mod freed_svm;
mod habits;
mod held_frees;
mod ledger;
mod lifetimes;
mod programs;
mod queries;
mod source;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use clforge_api::Status;
use clforge_trace::{Argument, Outcome, Process, Trace};
use serde::{Serialize, Serializer};

use self::freed_svm::FreedSvm;
use self::habits::Habits;
use self::held_frees::HeldFrees;
use self::ledger::{Ledger, MOST_LISTED};
use self::lifetimes::Lifetimes;
use self::programs::Programs;
use crate::parallel::each_process;
use crate::units::counted;
use crate::walk::{Depth, Step, walk};

/// The mistakes in a trace. It prints as a list, and serialises as `clforge check --json` does.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Mistakes, the gravest kind first. A correct program has none.
    pub findings: Vec<Finding>,
    /// What is allowed, and may be worth changing.
    pub advice: Vec<Finding>,
    /// What could not be checked, and why.
    pub skipped: Vec<String>,
}

/// One mistake, however often it was made. With backtraces, each place in the program has its own.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The sort of mistake.
    pub kind: FindingKind,
    /// What is wrong, for people.
    pub message: String,
    /// How often it happened.
    pub count: u64,
    /// The size of all the objects that leaked, if they hold memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// The log of a failed build.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The calls at fault, up to 100. For a leak, those that made the objects.
    pub calls: Vec<Occurrence>,
}

/// The sorts of [`Finding`]. Graver ones sort first, but their order and numbers may change in any release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The process ended within a call.
    NeverReturned,
    /// An object was used after the program's last release of it.
    UseAfterRelease,
    /// An object was released more often than it was made and retained.
    DoubleRelease,
    /// A program did not compile or link.
    FailedBuild,
    /// The program did not ask why.
    UnreadBuildLog,
    /// A kernel was launched before all of its arguments were set.
    UnsetArguments,
    /// `CL_PROGRAM_BINARIES` was asked for with a size other than that of an array of pointers.
    WrongBinariesSize,
    /// A list with an entry for each device of a program had room for fewer.
    RoomForFewerDevices,
    /// The answer to a query did not fit its buffer.
    ShortBuffer,
    /// A call failed, for a reason that no other kind explains.
    FailedCall,
    /// A call failed, and the program had given it no place for the error code.
    IgnoredError,
    /// An enqueued command ended with an error. Only device timing sees that.
    FailedCommand,
    /// A region was mapped and never unmapped.
    NeverUnmapped,
    /// An object was never released.
    Leak,
    /// Advice: the same code was built with the same options several times.
    RepeatedBuild,
    /// Advice: many small transfers each waited for the device.
    TinyTransfers,
    /// Advice: Khronos has deprecated the command.
    Deprecated,
    /// Advice: a call failed as its way of saying that the driver lacks something.
    Probe,
}

impl FindingKind {
    /// Whether it belongs in [`Check::advice`].
    pub fn is_advice(self) -> bool {
        matches!(self, Self::RepeatedBuild | Self::TinyTransfers | Self::Deprecated | Self::Probe)
    }
}

/// One time that a mistake was made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Occurrence {
    /// The call at fault.
    #[serde(flatten)]
    pub site: Site,
    /// The handle or the address in question. JSON has it in hexadecimal.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "hexadecimal")]
    pub object: Option<u64>,
    /// The call that made an object which is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub made_by: Option<Site>,
    /// The call that gave up its last reference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub released_by: Option<Site>,
}

fn hexadecimal<S: Serializer>(address: &Option<u64>, out: S) -> Result<S::Ok, S::Error> {
    address.map(|address| format!("{address:#x}")).serialize(out)
}

/// A call, and where it was made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Site {
    /// The command.
    pub name: String,
    /// The call as `clforge print` shows it, with long arguments cut.
    pub text: String,
    /// The name of its error code, if it returned one. It is the trace's, which may be newer than this crate.
    pub status: Option<String>,
    /// When it began, since the trace did.
    pub start_ns: u64,
    /// The position of its process in [`Trace::processes`].
    pub process: usize,
    /// Its number among that process's calls and callbacks, from 1, as `clforge replay --until` takes it.
    pub call: u64,
    /// The host's name.
    pub host: String,
    /// The process's rank in a job.
    pub rank: Option<u32>,
    /// The process ID.
    pub pid: u32,
    /// The thread ID.
    pub tid: u32,
    /// `FILE:LINE` of the innermost frame that is the program's own, and not a header's or a package's.
    pub source: Option<String>,
    /// The stack, innermost frame first, if it was recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backtrace: Vec<Frame>,
}

/// A frame of a stack. What its file's symbols and debugging information do not tell is empty.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Frame {
    /// The executable or the library.
    pub module: String,
    /// The same, with any bytes that are not UTF-8.
    #[serde(skip)]
    path: PathBuf,
    /// The return address, counted from where that was loaded.
    pub offset: u64,
    /// Demangled.
    pub function: Option<String>,
    /// The source file.
    pub file: Option<String>,
    /// The line in it.
    pub line: Option<u32>,
}

impl Check {
    /// Reads the whole trace, its processes in parallel. Backtraces are resolved with the files that they name.
    pub fn of(trace: &Trace) -> Self {
        let mut merged = BTreeMap::<_, Finding>::new();
        let mut skips = BTreeMap::<_, u64>::new();
        for (findings, skipped) in each_process(trace, examine) {
            skipped.into_iter().for_each(|reason| *skips.entry(reason).or_default() += 1);
            for (key, finding) in findings {
                match merged.get_mut(&key) {
                    Some(known) => known.merge(finding),
                    None => drop(merged.insert(key, finding)),
                }
            }
        }
        let mut all: Vec<Finding> = merged.into_values().collect();
        all.sort_by_key(|finding| (finding.kind, finding.calls.first().map(|it| it.site.start_ns)));
        let stale: BTreeSet<String> = source::resolve(trace, &mut all);
        let all = join_alike(all);
        let (advice, findings) = all.into_iter().partition(|finding| finding.kind.is_advice());
        let skips = skips
            .into_iter()
            .map(|((what, why), count)| format!("{what} in {}: {why}", counted(count, "process")));
        let stale = stale
            .into_iter()
            .map(|path| format!("source lines in {path}: it is missing, or newer than the trace"));
        let unreadable = trace
            .unreadable_files()
            .map(|path| format!("the calls in {}: the file cannot be read", path.display()));
        let empty =
            trace.processes().is_empty().then(|| "anything: the trace holds no calls".to_owned());
        let skipped = empty.into_iter().chain(unreadable).chain(skips).chain(stale).collect();
        Self { findings, advice, skipped }
    }
}

impl Finding {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.bytes = self.bytes.into_iter().chain(other.bytes).reduce(u64::saturating_add);
        self.calls.extend(other.calls);
        self.calls.sort_by_key(|it| (it.site.process, it.site.call));
        self.calls.truncate(MOST_LISTED);
    }
}

/// Stacks that differ only beyond what is shown of them are one place.
fn join_alike(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut joined, mut positions) = (Vec::<Finding>::new(), BTreeMap::new());
    for finding in findings {
        let place = finding.calls.first().and_then(|it| it.site.place());
        let look = (finding.kind, finding.message.clone(), finding.log.clone(), place);
        let position = *positions.entry(look).or_insert(joined.len());
        match joined.get_mut(position) {
            Some(known) => known.merge(finding),
            None => joined.push(finding),
        }
    }
    joined
}

/// What was not checked, and why.
type Skip = (&'static str, &'static str);

/// Why calls are missing from a process's trace, if they are.
fn gaps(process: &Process) -> Option<&'static str> {
    let filtered = process.is_filtered().then_some("calls were left out by --include or --exclude");
    filtered.or(process.is_damaged().then_some("parts of the trace are lost"))
}

fn examine(process: &Process) -> (Vec<(ledger::Key, Finding)>, Vec<Skip>) {
    let known_gaps = gaps(process);
    let is_whole = known_gaps.is_none();
    let (mut ledger, mut habits) = (Ledger::default(), Habits::default());
    let (lifetimes, mut programs) = (Lifetimes::new(process, is_whole), Programs::new(is_whole));
    let (mut freed_svm, mut held) = (FreedSvm::default(), HeldFrees::default());
    let objects = walk(process, Depth::Everything, |step, objects| {
        let is_explained = programs.watch(step, objects, &mut ledger);
        if !step.call.is_callback() {
            let is_explained = lifetimes.watch(step, objects, &mut held, &mut ledger)
                | (lifetimes.can_tell(step)
                    && freed_svm.watch(step, objects, &mut held, &mut ledger))
                | queries::watch(step, programs.get(step, objects), &mut ledger)
                | is_explained;
            freed_svm.follow(step, objects);
            held.follow(step, objects);
            watch_outcome(step, is_explained, &mut ledger);
            habits.watch(step, objects);
        }
    });
    // Damage within a block shows only when the block is read.
    if is_whole && gaps(process).is_some() {
        return examine(process);
    }
    lifetimes.finish(&objects, &mut ledger);
    programs.finish(&mut ledger);
    habits.finish(process, &mut ledger);
    let unfinished = ("leaks", "it was killed, is still running, or called `_exit` or `exec`");
    let skipped = known_gaps.map(|why| ("the missing calls and the lifetimes of objects", why));
    let skipped = skipped.or((!process.has_exited()).then_some(unfinished));
    let skipped = [skipped, lifetimes.skipped(), freed_svm.skipped(), held.skipped()];
    (ledger.describe(process), skipped.into_iter().flatten().collect())
}

fn watch_outcome(step: &Step, is_explained: bool, ledger: &mut Ledger) {
    let name = step.call.name();
    let mut note = |kind, message| {
        ledger.note(kind, message, step.origin());
    };
    match step.call.outcome() {
        Outcome::NeverReturned => {
            note(
                FindingKind::NeverReturned,
                format!("{name} never returned: the process ended in it, or is still there"),
            );
        }
        Outcome::Returned { status, .. } if status != Status::SUCCESS => {
            if !is_explained && queries::is_probe(step, status) {
                return note(
                    FindingKind::Probe,
                    format!(
                        "{name} answered {status}, as a driver does that lacks what was asked for"
                    ),
                );
            }
            if !is_explained {
                note(FindingKind::FailedCall, format!("{name} failed with {status}"));
            }
            if step.named("errcode_ret") == Some(Argument::Null) {
                note(
                    FindingKind::IgnoredError,
                    format!("{status} from {name} was thrown away, since errcode_ret is null"),
                );
            }
        }
        Outcome::Returned { .. } if step.call.has_failed() => {
            if !is_explained {
                note(FindingKind::FailedCall, format!("{name} failed, and returned null"));
            }
        }
        _ => {
            if let Some(status) = step.device_failure() {
                note(
                    FindingKind::FailedCommand,
                    format!("the command of {name} ended with {status}"),
                );
            }
        }
    }
}
