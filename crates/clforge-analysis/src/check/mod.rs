//! What a program did wrong.
//!
//! Each of `lifetimes`, `freed_svm`, `programs`, `queries` and `habits` looks at every call and writes to the `ledger`,
//! which knows calls only by number. A second pass fetches the few that are shown. `held_frees` excuses some uses of SVM.

mod finding;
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
use std::fmt::Display;

use clforge_api::Status;
use clforge_trace::{Argument, Outcome, Process, Trace};
use serde::Serialize;

use self::finding::join_alike;
pub use self::finding::{Finding, FindingKind, Frame, Occurrence, Site};
use self::freed_svm::FreedSvm;
use self::habits::Habits;
use self::held_frees::HeldFrees;
use self::ledger::Ledger;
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
    /// A sentence for each thing that could not be checked.
    pub caveats: Vec<String>,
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
        let empty = (!trace.has_calls()).then(|| "anything: the trace holds no calls".to_owned());
        let ranks = trace.lacks_ranks().then(|| "the ranks that are not in the trace".to_owned());
        let skipped = empty.into_iter().chain(ranks).chain(unreadable).chain(skips).chain(stale);
        let caveats = skipped.map(|what| format!("Not checked: {what}.")).collect();
        Self { findings, advice, caveats }
    }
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
            let is_probe = !is_explained && queries::is_probe(step, status);
            // The trace may know the name of a vendor's error, or of a later release's.
            let named = status.name().is_none().then(|| step.call.decode().status).flatten();
            let status: &dyn Display = named.as_ref().map_or(&status, |named| named);
            if is_probe {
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
                    // PoCL gives a cancelled one -1, whose name misleads.
                    format!("the command of {name} ended with {status} ({})", status.raw()),
                );
            }
        }
    }
}
