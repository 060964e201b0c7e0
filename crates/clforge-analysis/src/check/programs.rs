//! Builds that failed, and builds that were done before.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use clforge_api::Status;
use clforge_api::schema::Role;
use clforge_sys::{CL_BUILD_ERROR, CL_PROGRAM_BINARY_SIZES, CL_PROGRAM_BUILD_LOG};
use clforge_trace::Argument;

use super::FindingKind::{FailedBuild, RepeatedBuild, UnreadBuildLog};
use super::ledger::Ledger;
use crate::builds::{self, Targets, outcomes, trimmed};
use crate::walk::{Objects, Origin, Step};

/// This many builds of one source are worth a remark.
const REPEATS: u64 = 3;

/// What is known of a program that is alive.
#[derive(Default)]
pub struct Program {
    /// Of its source or IL.
    digest: Option<u64>,
    /// A digest of the last value of each specialization constant that was set.
    constants: BTreeMap<u64, u64>,
    pub source_bytes: Option<usize>,
    /// Each of its devices, with the size of its log.
    pub devices: Vec<(u64, Option<usize>)>,
    /// As the program has asked for them.
    pub binary_sizes: Vec<u64>,
    build: Option<Build>,
}

/// A failure is reported only when the program has had its chance to read the log.
struct Build {
    origin: Origin,
    name: String,
    targets: Targets,
    has_failed: bool,
    has_program: bool,
    log: Option<String>,
    is_log_read: bool,
}

struct Repeats {
    first: Origin,
    count: u64,
    wasted_ns: u64,
}

pub struct Programs {
    is_whole: bool,
    alive: BTreeMap<u64, Program>,
    repeats: BTreeMap<u64, Repeats>,
}

fn digest(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

impl Programs {
    pub fn new(is_whole: bool) -> Self {
        Self { is_whole, alive: BTreeMap::new(), repeats: BTreeMap::new() }
    }

    pub fn get(&self, step: &Step, objects: &Objects) -> Option<&Program> {
        self.alive.get(&step.program(objects)?)
    }

    /// Whether the call is a build that failed.
    pub fn watch(&mut self, step: &Step, objects: &Objects, ledger: &mut Ledger) -> bool {
        let Some(identity) = step.program(objects) else { return false };
        let program = self.alive.entry(identity).or_default();
        if step.makes_program(objects) {
            let source = builds::source(&step.call.decode());
            program.digest =
                source.as_deref().or(step.named("il").and_then(Argument::bytes)).map(digest);
            program.source_bytes = source.map(|source| source.len());
        }
        let has_failed = step.builds() && is_refused_by_compiler(step);
        let has_program = !(step.makes_program(objects) && step.call.result() == Some(0));
        if step.builds() {
            let (origin, name, targets) =
                (step.origin(), step.call.name().to_owned(), Targets::of(step));
            let build = Build {
                origin,
                name,
                targets,
                has_failed,
                has_program,
                log: None,
                is_log_read: false,
            };
            conclude(program.build.replace(build), self.is_whole, ledger);
        }
        match step.call.command().role {
            // With `--contents` a query has binaries beside it too, but no logs.
            Some(Role::Query) => program.watch_query(step),
            _ => program.take_outcomes(step, objects),
        }
        program.watch_constant(step);
        if let Some(code) = program.digest.filter(|_| step.builds() && step.call.succeeded()) {
            let devices: Vec<_> = program.devices.iter().map(|&(device, _)| device).collect();
            let code = digest((code, &program.constants));
            let headers = self.digest_of_headers(step, objects);
            let key = digest((code, headers, step.build_options(), Targets::of(step).0, devices));
            let repeats = self.repeats.entry(key).or_insert(Repeats {
                first: step.origin(),
                count: 0,
                wasted_ns: 0,
            });
            let wasted_ns = step.call.duration_ns().filter(|_| repeats.count > 0).unwrap_or(0);
            (repeats.count, repeats.wasted_ns) =
                (repeats.count + 1, repeats.wasted_ns.saturating_add(wasted_ns));
        }
        // A link's log may yet come with its callback.
        let is_over = !has_program && step.bits(step.plan.at.callback).unwrap_or(0) == 0;
        if is_over || is_last_release(step, objects) {
            conclude(
                self.alive.remove(&identity).and_then(|program| program.build),
                self.is_whole,
                ledger,
            );
        }
        has_failed
    }

    /// Of their names and sources. A header whose source the trace lacks equals only itself.
    fn digest_of_headers(&self, step: &Step, objects: &Objects) -> u64 {
        let sources = step.words(step.call.command().position("input_headers")).map(|header| {
            let identity = objects.identity(header, objects.kinds.program);
            self.alive.get(&identity).and_then(|header| header.digest).ok_or(identity)
        });
        let names = step.call.decode().arg("header_include_names").map(ToString::to_string);
        digest((sources.collect::<Vec<_>>(), names))
    }

    pub fn finish(self, ledger: &mut Ledger) {
        self.alive.into_values().for_each(|program| conclude(program.build, self.is_whole, ledger));
        for Repeats { first, count, wasted_ns } in
            self.repeats.into_values().filter(|it| it.count >= REPEATS)
        {
            let message = "a source was built again and again with the same options; keep the program, or its binary";
            let entry = ledger.note(RepeatedBuild, message.to_owned(), first);
            entry.count += count - 1;
            entry.wasted_ns = entry.wasted_ns.saturating_add(wasted_ns);
        }
    }
}

fn is_refused_by_compiler(build: &Step) -> bool {
    let failures = [
        Status::BUILD_PROGRAM_FAILURE,
        Status::COMPILE_PROGRAM_FAILURE,
        Status::LINK_PROGRAM_FAILURE,
        Status::INVALID_BUILD_OPTIONS,
        Status::INVALID_COMPILER_OPTIONS,
        Status::INVALID_LINKER_OPTIONS,
    ];
    build.call.status().is_some_and(|status| failures.contains(&status))
}

fn is_last_release(step: &Step, objects: &Objects) -> bool {
    let program = || objects.get(step.input(objects.kinds.program)?, objects.kinds.program);
    step.call.command().role == Some(Role::Release) && program().is_none_or(|it| it.references <= 1)
}

impl Program {
    fn take_outcomes(&mut self, step: &Step, objects: &Objects) {
        let outcomes = outcomes(step);
        let Some(build) = self.build.as_mut().filter(|_| !outcomes.is_empty()) else { return };
        self.devices =
            outcomes.iter().map(|outcome| (outcome.device, outcome.log.map(<[u8]>::len))).collect();
        let built = build.targets.among(&outcomes);
        // A build that runs in the background tells of its failure only to its callback.
        build.has_failed |= step.call.is_callback()
            && built.iter().any(|(_, it)| it.status == Some(CL_BUILD_ERROR));
        let logs = built.iter().filter(|_| build.has_failed).filter_map(|(_, outcome)| {
            let log = String::from_utf8_lossy(trimmed(outcome.log?));
            let device = objects.device_name(Some(outcome.device));
            let heading = if outcomes.len() > 1 { format!("{device}:\n") } else { String::new() };
            (!log.trim().is_empty()).then(|| format!("{heading}{}\n", log.trim_end()))
        });
        build.log = logs.reduce(|all, log| all + &log);
    }

    fn watch_constant(&mut self, step: &Step) {
        if let Some(id) = step.named_bits("spec_id").filter(|_| step.call.succeeded()) {
            self.constants.insert(id, digest(step.named("spec_value").and_then(Argument::bytes)));
        }
    }

    fn watch_query(&mut self, step: &Step) {
        let at = &step.plan.at;
        let name = step.bits(at.info_name).filter(|_| step.arg(at.info) != Some(Argument::Null));
        match (name.map(|name| name as u32), &mut self.build) {
            // The query that has logs is the one that takes a device.
            (Some(CL_PROGRAM_BUILD_LOG), Some(build)) => {
                build.is_log_read |= step.named("device").is_some();
            }
            (Some(CL_PROGRAM_BINARY_SIZES), _) => self.binary_sizes = step.words(at.info).collect(),
            _ => {}
        }
    }
}

fn conclude(build: Option<Build>, is_whole: bool, ledger: &mut Ledger) {
    let Some(Build { origin, name, log, has_program, is_log_read, .. }) =
        build.filter(|it| it.has_failed)
    else {
        return;
    };
    ledger.note_with_log(FailedBuild, format!("{name} could not build the program"), log, origin);
    if is_whole && has_program && !is_log_read {
        let message =
            format!("{name} failed, and the program never asked for CL_PROGRAM_BUILD_LOG");
        ledger.note(UnreadBuildLog, message, origin);
    }
}
