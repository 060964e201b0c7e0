//! Objects that are used when they are gone, kept to the end, or not ready for use.

use std::collections::HashSet;
use std::rc::Rc;

use clforge_api::Status;
use clforge_api::schema::{Role, Schema};
use clforge_trace::Process;

use super::FindingKind::{DoubleRelease, Leak, NeverUnmapped, UnsetArguments, UseAfterRelease};
use super::Skip;
use super::held_frees::HeldFrees;
use super::ledger::Ledger;
use crate::names::demangled;
use crate::walk::{
    Detail, Kernel, KernelArgument, Object, Objects, SHARED, Step, command_at, kind_name,
};

/// A launch names no more of its unset arguments than this.
const MOST_NAMED: usize = 16;

pub struct Lifetimes<'t> {
    schema: &'t Schema,
    /// No call is missing because of a filter or of damage.
    is_whole: bool,
    /// Nor because the tracer could not decode an extension, whose calls may have made objects and set arguments.
    sees_all: bool,
    sees_releases: bool,
    has_exited: bool,
}

impl<'t> Lifetimes<'t> {
    pub fn new(process: &'t Process, is_whole: bool) -> Self {
        let sees_all = is_whole && !process.lacks_calls();
        let sees_releases = is_whole && !process.lacks_releases();
        Self {
            schema: process.schema(),
            is_whole,
            sees_all,
            sees_releases,
            has_exited: process.has_exited(),
        }
    }

    /// Where calls go unseen, only a driver's objection confirms a suspicion.
    pub fn can_tell(&self, step: &Step) -> bool {
        self.sees_all || (self.is_whole && !step.call.succeeded())
    }

    pub fn skipped(&self) -> Option<Skip> {
        let what = match self.sees_releases {
            true => {
                "use after release, double release and unset arguments that the driver let pass"
            }
            false => {
                "leaks and mappings, and any stale handle or unset argument that the driver let pass"
            }
        };
        (self.is_whole && !self.sees_all).then_some((what, "some calls were not recorded"))
    }

    /// Whether it found why the call would fail.
    pub fn watch(
        &self,
        step: &Step,
        objects: &Objects,
        held: &mut HeldFrees,
        ledger: &mut Ledger,
    ) -> bool {
        let is_launch = step.call.command().role == Some(Role::Launch);
        let is_stale = self.can_tell(step) && self.watch_handles(step, objects, ledger);
        is_stale | (is_launch && self.watch_launch(step, objects, held, ledger))
    }

    fn watch_handles(&self, step: &Step, objects: &Objects, ledger: &mut Ledger) -> bool {
        let (name, now_ns, mut found) = (step.call.name(), step.call.start_ns(), false);
        let consumed = step.plan.consumed;
        let used = step
            .plan
            .inputs
            .iter()
            .filter(|input| consumed.is_none_or(|it| it.position != input.position));
        for (param, is_consumed) in
            used.map(|param| (*param, false)).chain(consumed.map(|param| (param, true)))
        {
            for handle in step.handles(param) {
                let Some(object) = objects.get(handle, param.kind).filter(|it| it.references == 0)
                else {
                    continue;
                };
                let noun = kind_name(self.schema, param.kind);
                let (kind, message) = match is_consumed {
                    true => (
                        DoubleRelease,
                        format!(
                            "{name} released a {noun} to which the program had no reference left"
                        ),
                    ),
                    false if object.is_gone(now_ns) => {
                        (UseAfterRelease, format!("{name} used a {noun} after its last release"))
                    }
                    false => continue,
                };
                ledger.note(kind, message, step.origin()).about(handle, Some(object));
                found = true;
            }
        }
        if step.call.command().role == Some(Role::KernelArg)
            && let Some((handle, memory)) = step.released_memory_argument(objects)
        {
            let message = format!("{name} was given a cl_mem after its last release");
            ledger.note(UseAfterRelease, message, step.origin()).about(handle, Some(memory));
            found = true;
        }
        found
    }

    fn watch_launch(
        &self,
        step: &Step,
        objects: &Objects,
        held: &mut HeldFrees,
        ledger: &mut Ledger,
    ) -> bool {
        let kernel = step
            .bits(step.plan.at.kernel)
            .and_then(|kernel| objects.kernel(kernel))
            .filter(|_| self.can_tell(step));
        for (index, argument) in kernel.iter().flat_map(|kernel| &kernel.arguments) {
            let (handle, kind, made) = match *argument {
                KernelArgument::Object { handle, kind, made } => (handle, kind, made),
                KernelArgument::Pointer { address, allocation: Some((start, made)) }
                    if objects.allocation_around(address).is_none() =>
                {
                    (start, SHARED, made)
                }
                _ => continue,
            };
            let object = objects.get(handle, kind).filter(|it| it.made.ordinal == made);
            if object.is_none_or(|it| it.is_gone(step.call.start_ns()) && !held.excuses(it)) {
                let noun = kind_name(self.schema, kind);
                let message = format!(
                    "argument {index} of the kernel {} is a {noun} that was released; a kernel does not retain its arguments",
                    demangled(step.kernel_name())
                );
                ledger.note(UseAfterRelease, message, step.origin()).about(handle, object);
            }
        }
        watch_unset_arguments(step, kernel, ledger)
    }

    pub fn finish(&self, objects: &Objects, ledger: &mut Ledger) {
        if !self.sees_releases {
            return;
        }
        let mut mappings: Vec<_> = objects
            .mappings
            .iter()
            .flat_map(|(key, all)| all.iter().map(move |mapping| (key, mapping)))
            .collect();
        mappings.sort_unstable_by_key(|(_, mapping)| mapping.made.ordinal);
        for (&(identity, address), mapping) in mappings {
            let memory = objects.get(mapping.memory, objects.kinds.memory);
            let is_released =
                memory.is_some_and(|it| it.references == 0 || it.made.ordinal != identity);
            if self.has_exited || is_released {
                let name = &command_at(self.schema, mapping.made.command).name;
                let message = format!("a region that {name} mapped was never unmapped");
                ledger.note(NeverUnmapped, message, mapping.made).about(address, None);
            }
        }
        let is_leak = |object: &Object| self.has_exited && !matches!(object.detail, Detail::Husk);
        let mut leaks: Vec<_> = objects.alive().filter(|(.., object)| is_leak(object)).collect();
        leaks.sort_unstable_by_key(|(handle, _, object)| (object.made.ordinal, *handle));
        let mut counted = HashSet::new();
        for (handle, kind, object) in leaks {
            let (noun, name) =
                (kind_name(self.schema, kind), &command_at(self.schema, object.made.command).name);
            let message = match object.references {
                1 => format!("a {noun} that {name} made was never released"),
                _ => format!("a {noun} that {name} made was retained, and never released"),
            };
            let entry = ledger.note(Leak, message, object.made).about(handle, None);
            let bytes = match &object.detail {
                // A part keeps all of its parent alive, which counts for the first object that holds it.
                Detail::Memory { allocation: Some(whole), .. }
                    if counted.insert(Rc::as_ptr(whole)) =>
                {
                    whole.bytes
                }
                // A buffer without an allocation lies in SVM, which has the bytes.
                Detail::Memory { bytes, .. } if kind != objects.kinds.memory => *bytes,
                _ => 0,
            };
            if bytes > 0 {
                entry.bytes = Some(bytes.saturating_add(entry.bytes.unwrap_or(0)));
            }
        }
    }
}

/// Whether the driver refused the launch for that.
fn watch_unset_arguments(step: &Step, kernel: Option<&Kernel>, ledger: &mut Ledger) -> bool {
    let is_refused = step.call.status() == Some(Status::INVALID_KERNEL_ARGS);
    // A command buffer may get its arguments later.
    let lacking = kernel.filter(|kernel| {
        (is_refused || step.plan.enqueues)
            && kernel.parameters > Some(kernel.arguments.len() as u32)
    });
    let which = match lacking {
        Some(kernel) => {
            let unset =
                (0..kernel.parameters.unwrap_or(0)).filter(|it| !kernel.arguments.contains_key(it));
            let unset: Vec<_> = unset.take(MOST_NAMED).map(|index| index.to_string()).collect();
            format!(
                "{} {}",
                if unset.len() == 1 { "argument" } else { "arguments" },
                unset.join(", ")
            )
        }
        // NVIDIA also gives that error with all of them set, where a buffer has followed SVM.
        None if is_refused && kernel.is_none_or(|kernel| kernel.parameters.is_none()) => {
            "arguments".to_owned()
        }
        None => return false,
    };
    ledger.note(
        UnsetArguments,
        format!("the kernel {} was launched with {which} not set", demangled(step.kernel_name())),
        step.origin(),
    );
    is_refused
}
