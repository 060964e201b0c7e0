//! The one pass through a process's calls, which follows its objects.
//!
//! `plan` reads from the schema what each command does, `effects` does it to the table in `objects`, and `work` says
//! what an enqueue asks of its device. Nothing here knows a command by its name.

mod effects;
mod image;
mod objects;
mod plan;
mod work;

use std::cell::OnceCell;
use std::hash::BuildHasher;

use clforge_api::schema::{Command, Schema};
use clforge_trace::format::note;
use clforge_trace::{Argument, Process, RawCall};
use rustc_hash::FxBuildHasher;

pub use self::objects::{Detail, Kernel, KernelArgument, Object, Objects, REMEMBERED};
pub use self::plan::{Handles, Kind, Plan, SHARED, kind_name};
pub use self::work::{Direction, LaunchShape, Work, device_times};

/// More than any command has.
const MOST_PARAMETERS: usize = 20;

/// How closely objects are followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Memory and queues, until they are released. Calls that neither change those nor enqueue are not decoded.
    Resources,
    /// Every object, also for a while after its release, and the arguments of kernels.
    Everything,
}

/// Names a call without keeping it.
#[derive(Clone, Copy)]
pub struct Origin {
    /// Its place among the calls of its process.
    pub ordinal: u64,
    /// For [`command_at`].
    pub command: u32,
    /// A digest of its backtrace, or zero.
    pub stack: u32,
}

/// One call, before it has had its effect on the objects.
pub struct Step<'s, 't, 'c> {
    pub call: RawCall<'t, 'c>,
    pub ordinal: u64,
    /// For [`command_at`].
    pub command: u32,
    pub plan: &'s Plan,
    args: &'s [Argument<'c>],
    pub word_bytes: usize,
}

/// Callbacks are numbered after commands.
pub fn command_at(schema: &Schema, index: u32) -> &Command {
    let index = index as usize;
    schema.commands.get(index).unwrap_or_else(|| &schema.callbacks[index - schema.commands.len()])
}

#[inline]
fn index_of(schema: &Schema, call: &RawCall) -> usize {
    if !call.is_callback() {
        return call.command_index();
    }
    let is_this = |callback: &Command| std::ptr::eq(callback, call.command());
    schema.commands.len() + schema.callbacks.iter().position(is_this).unwrap_or(0)
}

/// Shows each call to `visit`, and gives the objects that are left at the end.
pub fn try_walk<'t, E>(
    process: &'t Process,
    depth: Depth,
    mut visit: impl FnMut(&Step<'_, 't, '_>, &Objects) -> Result<(), E>,
) -> Result<Objects, E> {
    let schema = process.schema();
    let mut plans: Vec<OnceCell<Box<Plan>>> = Vec::new();
    plans.resize_with(schema.commands.len() + schema.callbacks.len(), OnceCell::new);
    let word_bytes = word_bytes(process);
    let (mut objects, mut calls, mut ordinal) = (Objects::new(schema, depth), process.calls(), 0);
    while let Some(call) = calls.next() {
        let (command, entry) = (index_of(schema, &call), call.command());
        let plan = plans[command].get_or_init(|| Box::new(Plan::new(schema, entry, depth)));
        let step = Step { call, ordinal, command: command as u32, plan, args: &[], word_bytes };
        ordinal += 1;
        objects.settle(call.start_ns());
        if !plan.needs_arguments {
            visit(&step, &objects)?;
            continue;
        }
        let mut args = [Argument::Null; MOST_PARAMETERS];
        let count = call.args().take(MOST_PARAMETERS).fold(0, |count, arg| {
            args[count] = arg;
            count + 1
        });
        let step = Step { args: &args[..count], ..step };
        effects::name_devices(&step, &mut objects);
        visit(&step, &objects)?;
        effects::apply(&step, &mut objects);
    }
    objects.settle(u64::MAX);
    Ok(objects)
}

pub fn walk<'t>(
    process: &'t Process,
    depth: Depth,
    mut visit: impl FnMut(&Step<'_, 't, '_>, &Objects),
) -> Objects {
    let Ok(objects) = try_walk(
        process,
        depth,
        #[inline(always)]
        |step, objects| {
            visit(step, objects);
            Ok::<_, std::convert::Infallible>(())
        },
    );
    objects
}

/// The size of a pointer, a handle and a `size_t` in the traced process.
pub fn word_bytes(process: &Process) -> usize {
    if process.fact("pointer_bytes") == Some("4") { 4 } else { 8 }
}

/// An unsigned integer of up to eight bytes.
#[inline]
pub fn word(bytes: &[u8]) -> u64 {
    match bytes.try_into() {
        Ok(whole) => u64::from_le_bytes(whole),
        Err(_) => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

impl<'c> Step<'_, '_, 'c> {
    pub fn origin(&self) -> Origin {
        let stack = self.call.notes(note::BACKTRACE).next();
        let stack = stack.map_or(0, |stack| FxBuildHasher.hash_one(stack) as u32);
        Origin { ordinal: self.ordinal, command: self.command, stack }
    }

    /// When it returned. One that never did lasts for ever.
    #[inline]
    pub fn end_ns(&self) -> u64 {
        self.call.start_ns().saturating_add(self.call.duration_ns().unwrap_or(u64::MAX))
    }

    #[inline]
    pub fn arg(&self, position: Option<usize>) -> Option<Argument<'c>> {
        self.args.get(position?).copied()
    }

    #[inline]
    pub fn bits(&self, position: Option<usize>) -> Option<u64> {
        self.arg(position)?.bits()
    }

    pub fn named(&self, name: &str) -> Option<Argument<'c>> {
        self.arg(self.call.command().position(name))
    }

    pub fn named_bits(&self, name: &str) -> Option<u64> {
        self.named(name)?.bits()
    }

    /// The handles, addresses or sizes that an argument is, or points to.
    #[inline]
    pub fn words(&self, position: Option<usize>) -> impl Iterator<Item = u64> + use<'c> {
        let arg = self.arg(position);
        let many = arg.and_then(Argument::bytes).unwrap_or_default().chunks_exact(self.word_bytes);
        arg.and_then(Argument::bits).into_iter().chain(many.map(word))
    }

    #[inline]
    pub fn handles(&self, param: Handles) -> impl Iterator<Item = u64> + use<'c> {
        self.words(Some(param.position)).filter(|&handle| handle != 0)
    }

    /// The first handle of a kind that the call was given.
    pub fn input(&self, kind: Kind) -> Option<u64> {
        let mut inputs = self.plan.inputs.iter().filter(|input| input.kind == kind);
        inputs.find_map(|input| self.handles(*input).next())
    }
}
