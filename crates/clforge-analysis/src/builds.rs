//! What a trace says about programs and their builds, for `check` and `dump`.

use clforge_api::Value;
use clforge_api::schema::Role;
use clforge_sys::{CL_PROGRAM_BINARIES, CL_PROGRAM_BUILD_LOG, CL_PROGRAM_BUILD_STATUS};
use clforge_trace::{AnyCall, Argument};

use crate::walk::{Objects, Step, word};

/// What the tracer asked about one device, after a build or in its callback.
#[derive(Default)]
pub struct Outcome<'c> {
    pub device: u64,
    /// A `cl_build_status`.
    pub status: Option<i32>,
    pub log: Option<&'c [u8]>,
    pub binary: Option<&'c [u8]>,
}

/// There is one for each device of the program, whether or not it was built for.
pub fn outcomes<'c>(step: &Step<'_, '_, 'c>) -> Vec<Outcome<'c>> {
    let mut outcomes: Vec<Outcome> = Vec::new();
    for answer in step.call.answers().filter(|answer| answer.about != 0 && answer.device != 0) {
        let known = outcomes.iter().position(|outcome| outcome.device == answer.device);
        outcomes.extend(
            known.is_none().then(|| Outcome { device: answer.device, ..Outcome::default() }),
        );
        let position = known.unwrap_or(outcomes.len() - 1);
        let outcome = &mut outcomes[position];
        match answer.name {
            CL_PROGRAM_BUILD_STATUS => outcome.status = Some(word(answer.bytes) as i32),
            CL_PROGRAM_BUILD_LOG => outcome.log = Some(answer.bytes),
            CL_PROGRAM_BINARIES => outcome.binary = Some(answer.bytes),
            _ => {}
        }
    }
    outcomes
}

/// The devices that a build is for. None means all.
#[derive(Clone, Debug)]
pub struct Targets(pub Vec<u64>);

impl Targets {
    pub fn of(step: &Step) -> Self {
        Self(step.words(step.call.command().position("device_list")).collect())
    }

    /// The outcomes that may be a target's, numbered from 1 among all. PoCL answers for a sub-device as for its parent.
    pub fn among<'o, 'c>(&self, outcomes: &'o [Outcome<'c>]) -> Vec<(usize, &'o Outcome<'c>)> {
        let is_answered = |target: &u64| outcomes.iter().any(|outcome| outcome.device == *target);
        let takes_all = self.0.is_empty() || !self.0.iter().all(is_answered);
        (1..)
            .zip(outcomes)
            .filter(|(_, outcome)| takes_all || self.0.contains(&outcome.device))
            .collect()
    }
}

/// Without the NULs that drivers put at its end.
pub fn trimmed(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

/// The pieces of a source, joined as the compiler sees them.
pub fn source(call: &AnyCall) -> Option<Vec<u8>> {
    let Value::List(pieces) = call.arg("strings")? else { return None };
    let texts = pieces.iter().filter_map(|piece| match piece {
        Value::Text(text) => Some(text.as_bytes()),
        _ => None,
    });
    Some(texts.collect::<Vec<_>>().concat())
}

impl<'c> Step<'_, '_, 'c> {
    pub fn makes_program(&self, objects: &Objects) -> bool {
        self.plan.result == Some(objects.kinds.program)
    }

    pub fn builds(&self) -> bool {
        self.call.command().role == Some(Role::Build) && !self.call.is_callback()
    }

    /// The identity of the program that the call makes, or else is about.
    pub fn program(&self, objects: &Objects) -> Option<u64> {
        if self.makes_program(objects) {
            return Some(self.ordinal);
        }
        let handle = self.input(objects.kinds.program)?;
        // PoCL shows a failed link's program, with the log, only to its callback.
        match objects.empty_links.get(&self.call.tid()).filter(|_| self.call.is_callback()) {
            Some(&(link, end_ns)) if self.call.start_ns() < end_ns => Some(link),
            _ => Some(objects.identity(handle, objects.kinds.program)),
        }
    }

    pub fn build_options(&self) -> &'c [u8] {
        self.named("options").and_then(Argument::bytes).unwrap_or_default()
    }
}
