//! The driver's objects that stand for the recorded ones.

use std::collections::{BTreeMap, HashSet};
use std::mem::ManuallyDrop;

use clforge::Platform;
use clforge::cl::schema::{Command, Element, Role, SCHEMA, Shape};
use clforge::cl::{self, dynamic::ENTRIES};
use clforge_trace::contents::Layout;

use crate::data::Relocation;
use crate::script::{Call, Id, kind};
use crate::target::Target;

pub struct Live<'t> {
    pub kind: &'t str,
    /// A handle, an address or a sync point.
    pub value: u64,
    pub platform: Platform,
    /// Those of the program. Nothing, if its life does not depend on them.
    pub references: Option<u64>,
    /// Where the pixels of a mapped image lie, since each driver has its own pitches.
    pub layout: Option<Layout>,
    pub allocation: Option<Allocation<'t>>,
}

pub struct Allocation<'t> {
    pub recorded: usize,
    pub size: usize,
    pub context: cl::Context,
    /// The version or the extension that made it.
    pub provider: &'t str,
}

pub struct Objects<'t> {
    live: BTreeMap<Id, Live<'t>>,
    /// The last release of these is put off for as long as their address means them.
    outlived: &'t HashSet<Id>,
    pub relocation: Relocation,
}

macro_rules! handles {
    ($($method:ident: $type:ident, $kind:ident;)*) => {$(
        /// A reference of the caller's own.
        pub fn $method(&self, id: Id) -> Option<cl::$type> {
            let live = self.get(id).filter(|live| live.kind == kind::$kind)?;
            let raw = std::ptr::with_exposed_provenance_mut(live.value as usize);
            // SAFETY: the table holds a reference, which is not dropped here.
            Some(cl::$type::clone(&ManuallyDrop::new(unsafe { cl::$type::from_raw(raw) }?)))
        }
    )*};
}

impl<'t> Objects<'t> {
    pub fn new(target: &Target, outlived: &'t HashSet<Id>) -> Self {
        let devices = target.0.iter().map(|choice| {
            let value = choice.device.raw().expose_provenance() as u64;
            (choice.id, Live::new(kind::DEVICE, value, choice.platform))
        });
        Self { live: devices.collect(), outlived, relocation: Relocation::default() }
    }

    handles! {
        device: Device, DEVICE;
        context: Context, CONTEXT;
        queue: CommandQueue, QUEUE;
        mem: Mem, MEM;
        program: Program, PROGRAM;
        event: Event, EVENT;
        sampler: Sampler, SAMPLER;
    }

    /// It cannot be cloned, so it is only lent.
    pub fn with_kernel<R>(&self, id: Id, then: impl FnOnce(&cl::Kernel) -> R) -> Option<R> {
        let live = self.get(id).filter(|live| live.kind == kind::KERNEL)?;
        let raw = std::ptr::with_exposed_provenance_mut(live.value as usize);
        // SAFETY: the table holds a reference, which is not dropped here.
        Some(then(&ManuallyDrop::new(unsafe { cl::Kernel::from_raw(raw) }?)))
    }

    pub fn get(&self, id: Id) -> Option<&Live<'t>> {
        self.live.get(&id)
    }

    pub fn allocations(&self) -> impl Iterator<Item = Id> {
        self.live.iter().filter(|(_, live)| live.allocation.is_some()).map(|(id, _)| *id)
    }

    pub fn insert(&mut self, id: Id, mut live: Live<'t>) {
        // A default device queue may be made again.
        if let Some(same) = self.get(id).filter(|same| same.value == live.value) {
            live.references = same.references.map(|references| references + 1);
        }
        self.live.insert(id, live);
    }

    /// From now on, stored pointers to an allocation's recorded addresses lead to it.
    pub fn place(&mut self, id: Id) {
        if let Some(Live { allocation: Some(allocation), value, .. }) = self.live.get(&id) {
            self.relocation.insert(allocation.recorded, allocation.size, *value as usize);
        }
    }

    /// Nothing happens unless the table has exactly one reference to the old event.
    pub fn replace_event(&mut self, id: Id, event: cl::Event) {
        let is_fresh = |live: &&mut Live| live.kind == kind::EVENT && live.references == Some(1);
        if let Some(live) = self.live.get_mut(&id).filter(is_fresh) {
            // SAFETY: the reference is this entry's own, and the entry takes over another.
            unsafe { live.release() };
            live.value = ManuallyDrop::new(event).raw().expose_provenance() as u64;
        }
    }

    /// For what a call has just ended.
    pub fn forget(&mut self, id: Id) {
        if let Some(Live { allocation: Some(allocation), value, .. }) = self.live.remove(&id) {
            self.relocation.remove(allocation.recorded, value as usize);
        }
    }

    /// Counts a retain or a release. Gives the object and its new count, and whether the driver is to be told.
    pub fn count(&mut self, call: &Call) -> Option<(Id, u64, bool)> {
        let role = call.role().filter(|role| matches!(role, Role::Retain | Role::Release))?;
        let id = *call.args.first()?.ids().first().filter(|_| !call.has_failed)?;
        let references = self.live.get_mut(&id)?.references.as_mut()?;
        let before = *references;
        *references = if role == Role::Retain { before + 1 } else { before.saturating_sub(1) };
        let is_held = self.outlived.contains(&id) && before.min(*references) == 0;
        Some((id, *references, !is_held))
    }

    /// Gives up all references to an object, or frees an allocation.
    ///
    /// # Safety
    /// No command may still be using an allocation.
    pub unsafe fn release(&mut self, id: Id) {
        if let Some(live) = self.live.get(&id) {
            // SAFETY: the caller vouches for an allocation, and it is forgotten below.
            unsafe { live.release() };
        }
        self.forget(id);
    }

    /// # Safety
    /// All commands must have ended.
    pub unsafe fn release_all(&mut self) {
        // A buffer may lie in an allocation that is older.
        while let Some((&id, _)) = self.live.last_key_value() {
            // SAFETY: the caller vouches for it.
            unsafe { self.release(id) };
        }
    }
}

impl<'t> Live<'t> {
    pub fn new(kind: &'t str, value: u64, platform: Platform) -> Self {
        Self { kind, value, platform, references: None, layout: None, allocation: None }
    }

    /// # Safety
    /// The replay must own a reference, which this gives up.
    unsafe fn release(&self) -> Option<()> {
        let kind_of = |shape| match shape {
            Shape::Value(Element::Handle(id)) => Some(&*SCHEMA.handles[id as usize]),
            _ => None,
        };
        let ends_it = |command: &Command| match (&self.allocation, command.role) {
            (Some(allocation), Some(Role::SharedFree)) => {
                command.provider == allocation.provider
                    && kind_of(command.params[0].shape) == Some(kind::CONTEXT)
            }
            (None, Some(Role::Release)) => kind_of(command.params[0].shape) == Some(self.kind),
            _ => false,
        };
        let times = self.references?.max(1);
        let commands = SCHEMA.commands.iter().zip(ENTRIES).filter(|(command, _)| ends_it(command));
        let (command, function) = commands
            .filter_map(|(command, entry)| Some((command, entry.on(self.platform).ok()?)))
            .next()?;
        let word = |shape| match (shape, &self.allocation) {
            (Shape::Memory(..), _) | (_, None) => self.value,
            (Shape::Value(Element::Handle(_)), Some(it)) => {
                it.context.raw().expose_provenance() as u64
            }
            _ => 0,
        };
        let words: Vec<u64> = command.params.iter().map(|param| word(param.shape)).collect();
        for _ in 0..times {
            // SAFETY: the references, or the allocation, are this entry's own.
            unsafe { function.call(&words) };
        }
        Some(())
    }
}
