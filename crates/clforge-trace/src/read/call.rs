//! A call as the file has it.

use std::collections::HashMap;
use std::fmt;

use clforge_api::Status;
use clforge_api::schema::{Command, Role, Shape};

use super::lane::{Item, Lane};
use super::{Execution, Outcome, Process};
use crate::format::tag;
use crate::varint;

/// A call, or an invocation of one of the program's callbacks, with its arguments still encoded.
///
/// `'t` is the life of the trace, and `'c` lasts until the next call is read.
#[derive(Clone, Copy)]
pub struct RawCall<'t, 'c> {
    pub(super) process: &'t Process,
    pub(super) command: &'t Command,
    pub(super) lane: &'c Lane,
    pub(super) labels: &'c HashMap<u64, String>,
    pub(super) execution: Option<&'c Execution>,
}

impl fmt::Debug for RawCall<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.decode(), f)
    }
}

/// The command and the parameter that a callback was given to, and the rest of its record.
fn callback_head(mut body: &[u8]) -> Option<(usize, usize, &[u8])> {
    let mut next = || usize::try_from(varint::take(&mut body)?).ok();
    Some((next()?, next()?, body))
}

impl<'t, 'c> RawCall<'t, 'c> {
    #[inline]
    pub(super) fn command_of(process: &'t Process, item: &Item) -> Option<&'t Command> {
        let schema = process.schema();
        if let Some(index) = item.tag.checked_sub(tag::CALL) {
            return schema.commands.get(index as usize);
        }
        let (command, param, _) = callback_head(&item.inputs)?;
        let Shape::Callback(id) = schema.commands.get(command)?.params.get(param)?.shape else {
            return None;
        };
        schema.callbacks.get(id as usize)
    }

    /// The encoded arguments.
    #[inline]
    pub(super) fn inputs(&self) -> &'c [u8] {
        let body = &self.lane.item.inputs;
        if self.is_callback() { callback_head(body).map_or(&[], |(_, _, rest)| rest) } else { body }
    }

    /// All that its arguments and its result are decoded from, if it returned.
    #[doc(hidden)]
    #[inline]
    pub fn encoded(&self) -> Option<[&'c [u8]; 2]> {
        self.status().map(|_| [self.inputs(), &self.lane.item.outputs[..]])
    }

    /// The command's C name. A callback is named like `clBuildProgram.pfn_notify`.
    pub fn name(&self) -> &'t str {
        &self.command.name
    }

    /// Its entry in the process's schema.
    #[doc(hidden)]
    pub fn command(&self) -> &'t Command {
        self.command
    }

    /// The position of the command in the process's schema; for a callback, of the command that it was given to.
    #[doc(hidden)]
    #[inline]
    pub fn command_index(&self) -> usize {
        let item = &self.lane.item;
        match item.tag.checked_sub(tag::CALL) {
            Some(index) => index as usize,
            None => callback_head(&item.inputs).map_or(0, |(command, ..)| command),
        }
    }

    /// Whether the driver called the program, and not the other way round.
    pub fn is_callback(&self) -> bool {
        self.lane.item.tag == tag::CALLBACK
    }

    /// The process that made it.
    pub fn process(&self) -> &'t Process {
        self.process
    }

    /// The thread's ID, as the kernel gives it.
    pub fn tid(&self) -> u32 {
        self.lane.tid
    }

    /// How many calls and callbacks of its thread it lies within.
    pub fn depth(&self) -> u32 {
        self.lane.item.depth
    }

    /// When it began, in nanoseconds since the trace did.
    pub fn start_ns(&self) -> u64 {
        self.lane.item.start_ns
    }

    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.lane.item.outcome
    }

    /// How long it took, if it returned.
    #[inline]
    pub fn duration_ns(&self) -> Option<u64> {
        if let Outcome::Returned { duration_ns, .. } = self.outcome() {
            Some(duration_ns)
        } else {
            None
        }
    }

    /// Its error code, if it returned. A command that has none gives `SUCCESS`, even if it
    /// [has failed](Self::has_failed).
    #[inline]
    pub fn status(&self) -> Option<Status> {
        if let Outcome::Returned { status, .. } = self.outcome() { Some(status) } else { None }
    }

    /// Whether it returned an error code, or null from an allocator that has no code to give.
    #[inline]
    pub fn has_failed(&self) -> bool {
        self.status().is_some_and(|status| status != Status::SUCCESS)
            || (self.command.role == Some(Role::SharedAlloc) && self.gave_null_without_a_code())
    }

    /// [`Self::has_failed`], which is unknown unless it returned.
    #[doc(hidden)]
    #[inline]
    pub fn failed(&self) -> Option<bool> {
        self.status().map(|_| self.has_failed())
    }

    /// Whether it returned, and has not failed.
    #[doc(hidden)]
    #[inline]
    pub fn succeeded(&self) -> bool {
        self.status().is_some() && !self.has_failed()
    }

    /// Inlined, its parser would keep [`Self::has_failed`] out of line for every call.
    #[cold]
    fn gave_null_without_a_code(&self) -> bool {
        self.result() == Some(0) && self.command.position("errcode_ret").is_none()
    }

    /// What became of the command that it enqueued, if device timing was on.
    #[inline]
    pub fn execution(&self) -> Option<Execution> {
        self.execution.copied()
    }

    /// The name of the kernel that has this handle at the time of the call.
    #[doc(hidden)]
    pub fn name_of_kernel(&self, kernel: u64) -> Option<&'c str> {
        self.labels.get(&kernel).map(String::as_str)
    }

    /// The name of the kernel that it launches, or records in a command buffer.
    pub fn kernel_name(&self) -> Option<&'c str> {
        self.command.role.filter(|role| *role == Role::Launch)?;
        self.name_of_kernel(self.arg("kernel")?.bits()?)
    }
}
