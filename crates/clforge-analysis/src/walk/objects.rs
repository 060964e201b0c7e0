//! The objects of one process, safe against reused handles.
//!
//! Calls arrive by the time at which they began, but a driver may hand out an address that another thread freed
//! after that. So a release counts from the start of its call, and a new object from the end of its own.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use clforge_api::schema::Schema;
use rustc_hash::FxHashMap;

use super::plan::{Kind, Kinds, SHARED};
use super::{Depth, Origin};

/// At least this many released objects are remembered, so that a stale handle is known for what it was.
pub const REMEMBERED: usize = 1 << 16;

/// With the kind in it, a stale handle is recognised even when its address serves another kind of object.
type Key = (u64, Kind);

pub struct Object {
    /// Its ordinal tells the object from others that have had the handle.
    pub made: Origin,
    /// Those that the program holds. The driver's own are not seen.
    pub references: u32,
    /// The ordinal of the call that gave up the last.
    pub released_by: u64,
    /// Until then the program may use it without a reference, since the driver has shown it the handle.
    pub lent_until_ns: u64,
    pub detail: Detail,
}

impl Object {
    pub fn is_gone(&self, now_ns: u64) -> bool {
        self.references == 0 && self.lent_until_ns <= now_ns
    }
}

pub enum Detail {
    None,
    /// What PoCL returns together with an error. The program may release it, but need not.
    Husk,
    Queue {
        device: u64,
    },
    /// A sub-buffer has no bytes of its own, and keeps its parent's allocation alive.
    Memory {
        bytes: u64,
        pixel_bytes: u32,
        allocation: Option<Rc<Allocation>>,
    },
    Kernel(Box<Kernel>),
}

#[derive(Clone, Default)]
pub struct Kernel {
    pub parameters: Option<u32>,
    pub arguments: BTreeMap<u32, KernelArgument>,
}

#[derive(Clone, Copy)]
pub enum KernelArgument {
    /// No value: that much local memory, or a null buffer.
    Null {
        size: u64,
    },
    /// A memory object, a sampler or a queue on the device.
    Object {
        handle: u64,
        kind: Kind,
        made: u64,
    },
    Pointer {
        address: u64,
        /// The start and the identity of the allocation on a device that it led into.
        allocation: Option<(u64, u64)>,
    },
    Value {
        size: u64,
        start: [u8; 16],
    },
}

/// Counts as in use for as long as it lives.
pub struct Allocation {
    pub bytes: u64,
    in_use: Rc<Cell<u64>>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.in_use.set(self.in_use.get().saturating_sub(self.bytes));
    }
}

pub struct Mapping {
    pub made: Origin,
    /// Zero for SVM.
    pub memory: u64,
    pub bytes: Option<u64>,
}

pub struct Objects {
    pub kinds: Kinds,
    table: FxHashMap<Key, Object>,
    /// Objects whose calls have yet to return, with the times at which they do.
    unborn: Vec<(u64, Key, Object)>,
    remembers_released: bool,
    next_sweep: usize,
    /// By the ordinal of the object's making, and by address. One region can be mapped several times.
    pub mappings: BTreeMap<(u64, u64), Vec<Mapping>>,
    /// The start and the end of each SVM or USM allocation that is not in host memory.
    pub(super) device_ranges: BTreeMap<u64, u64>,
    /// By thread, the ordinal and the end of its last link that returned null.
    pub empty_links: FxHashMap<u32, (u64, u64)>,
    device_names: FxHashMap<u64, String>,
    in_use: Rc<Cell<u64>>,
    pub peak_memory_bytes: u64,
}

impl Objects {
    pub(super) fn new(schema: &Schema, depth: Depth) -> Self {
        Self {
            kinds: Kinds::of(schema),
            table: FxHashMap::default(),
            unborn: Vec::new(),
            remembers_released: depth == Depth::Everything,
            next_sweep: 2 * REMEMBERED,
            mappings: BTreeMap::new(),
            device_ranges: BTreeMap::new(),
            empty_links: FxHashMap::default(),
            device_names: FxHashMap::default(),
            in_use: Rc::default(),
            peak_memory_bytes: 0,
        }
    }

    /// A callback, or another thread, can get at a handle before the call that makes it has returned.
    #[inline]
    fn unborn_position(&self, key: Key) -> Option<usize> {
        let is_alive = |object: &Object| object.references > 0;
        let position =
            self.unborn.iter().position(|(_, it, object)| *it == key && is_alive(object))?;
        (!self.table.get(&key).is_some_and(is_alive)).then_some(position)
    }

    /// The object that has the handle, or had it last.
    #[inline]
    pub fn get(&self, handle: u64, kind: Kind) -> Option<&Object> {
        match self.unborn_position((handle, kind)) {
            Some(position) => Some(&self.unborn[position].2),
            None => self.table.get(&(handle, kind)),
        }
    }

    #[inline]
    pub(super) fn get_mut(&mut self, handle: u64, kind: Kind) -> Option<&mut Object> {
        match self.unborn_position((handle, kind)) {
            Some(position) => Some(&mut self.unborn[position].2),
            None => self.table.get_mut(&(handle, kind)),
        }
    }

    /// What tells an object from others that have had its handle.
    pub fn identity(&self, handle: u64, kind: Kind) -> u64 {
        self.get(handle, kind).map_or(!handle, |object| object.made.ordinal)
    }

    pub fn kernel(&self, handle: u64) -> Option<&Kernel> {
        match &self.get(handle, self.kinds.kernel)?.detail {
            Detail::Kernel(kernel) => Some(kernel),
            _ => None,
        }
    }

    /// The start of the allocation on a device that has this address.
    pub fn allocation_around(&self, address: u64) -> Option<u64> {
        let (&start, &end) = self.device_ranges.range(..=address).next_back()?;
        (address < end).then_some(start)
    }

    pub fn device_of(&self, queue: u64) -> Option<u64> {
        match self.get(queue, self.kinds.queue)?.detail {
            Detail::Queue { device } => Some(device),
            _ => None,
        }
    }

    pub fn known_device_name(&self, device: Option<u64>) -> Option<&str> {
        self.device_names.get(&device?).map(String::as_str)
    }

    pub fn device_name(&self, device: Option<u64>) -> &str {
        self.known_device_name(device).unwrap_or("unknown device")
    }

    /// Devices of one model are numbered as they appear.
    pub(super) fn name_device(&mut self, device: u64, name: &[u8]) {
        let model = String::from_utf8_lossy(name);
        let model = model.trim_matches(['\0', ' ']);
        let is_twin = |name: &str| {
            name.strip_prefix(model).is_some_and(|end| end.is_empty() || end.starts_with(" #"))
        };
        if !self.device_names.get(&device).is_some_and(|known| is_twin(known)) {
            let name = match self.device_names.values().filter(|name| is_twin(name)).count() {
                0 => model.to_owned(),
                twins => format!("{model} #{}", twins + 1),
            };
            self.device_names.insert(device, name);
        }
    }

    pub fn memory_in_use(&self) -> u64 {
        self.in_use.get()
    }

    pub fn alive(&self) -> impl Iterator<Item = (u64, Kind, &Object)> {
        let alive = self.table.iter().filter(|(_, object)| object.references > 0);
        alive.map(|(&(handle, kind), object)| (handle, kind, object))
    }

    pub(super) fn allocate(&mut self, bytes: u64) -> Rc<Allocation> {
        self.in_use.set(self.in_use.get().saturating_add(bytes));
        self.peak_memory_bytes = self.peak_memory_bytes.max(self.in_use.get());
        Rc::new(Allocation { bytes, in_use: self.in_use.clone() })
    }

    pub(super) fn add(&mut self, key: Key, made: Origin, returned_ns: u64, detail: Detail) {
        let object = Object { made, references: 1, released_by: 0, lent_until_ns: 0, detail };
        self.unborn.push((returned_ns, key, object));
    }

    pub(super) fn release(&mut self, handle: u64, kind: Kind, ordinal: u64) {
        self.drop_reference(handle, kind, ordinal);
        // Another thread's allocation may be about to return the address, and the range is then that block's.
        let is_successor = |(_, key, object): &(u64, Key, Object)| {
            *key == (handle, kind)
                && matches!(object.detail, Detail::Memory { allocation: Some(_), .. })
        };
        if kind == SHARED
            && !self.unborn.iter().any(is_successor)
            && let Some(end) = self.device_ranges.remove(&handle)
        {
            self.end_mappings(handle..end);
        }
    }

    /// SVM may be freed while it is mapped, as the allocator of Khronos' C++ bindings does.
    fn end_mappings(&mut self, addresses: Range<u64>) {
        let no_object = self.identity(0, self.kinds.memory);
        let within = (no_object, addresses.start)..(no_object, addresses.end);
        while let Some((&key, _)) = self.mappings.range(within.clone()).next() {
            self.mappings.remove(&key);
        }
    }

    fn drop_reference(&mut self, handle: u64, kind: Kind, ordinal: u64) {
        let Some(object) = self.get_mut(handle, kind).filter(|it| it.references > 0) else {
            return;
        };
        object.references -= 1;
        if object.references > 0 {
            return;
        }
        object.released_by = ordinal;
        if let Detail::Memory { allocation, .. } = &mut object.detail {
            *allocation = None;
        }
        if !self.remembers_released {
            self.table.remove(&(handle, kind));
        }
    }

    /// Takes in the objects whose calls have returned by now.
    #[inline(always)]
    pub(super) fn settle(&mut self, now_ns: u64) {
        if !self.unborn.is_empty() {
            self.take_in(now_ns);
        }
    }

    fn take_in(&mut self, now_ns: u64) {
        for (_, key, mut object) in self.unborn.extract_if(.., |(due, ..)| *due <= now_ns) {
            // A driver may give one object again and again, such as a device's default queue.
            let known = self.table.get(&key).filter(|known| known.references > 0);
            let held = known.map_or(0, |known| known.references);
            // Any other kind comes back only where the trace lacks a release, and is then a new object.
            if let Some(known) = known.filter(|_| key.1 == self.kinds.queue) {
                object.made = known.made;
            }
            if held == 0 || object.references > 0 {
                object.references = object.references.saturating_add(held);
                self.table.insert(key, object);
            }
        }
        if self.table.len() >= self.next_sweep {
            self.forget_oldest();
        }
    }

    #[cold]
    fn forget_oldest(&mut self) {
        let released = self.table.values().filter(|object| object.references == 0);
        let mut times: Vec<u64> = released.map(|object| object.released_by).collect();
        if let Some(surplus) = times.len().checked_sub(REMEMBERED) {
            let oldest_kept = *times.select_nth_unstable(surplus).1;
            self.table
                .retain(|_, object| object.references > 0 || object.released_by >= oldest_kept);
        }
        self.next_sweep = 2 * self.table.len().max(REMEMBERED);
    }
}

#[cfg(test)]
mod tests {
    use clforge_api::schema::SCHEMA;

    use super::*;

    fn add(objects: &mut Objects, handle: u64, ordinal: u64, returned_ns: u64) {
        objects.add(
            (handle, 0),
            Origin { ordinal, command: 0, stack: 0 },
            returned_ns,
            Detail::None,
        );
    }

    #[test]
    fn a_release_within_a_slow_creation_is_of_the_old_object() {
        let mut objects = Objects::new(&SCHEMA, Depth::Everything);
        add(&mut objects, 0x10, 1, 5);
        objects.settle(10);
        add(&mut objects, 0x10, 2, 100);
        objects.settle(50);
        let old = objects.get_mut(0x10, 0).unwrap();
        assert_eq!(old.made.ordinal, 1);
        old.references = 0;
        assert_eq!(objects.identity(0x10, 0), 2);
        objects.settle(100);
        let alive = objects.alive().map(|(_, _, object)| (object.made.ordinal, object.references));
        assert_eq!(alive.collect::<Vec<_>>(), [(2, 1)]);
    }

    #[test]
    fn a_free_within_a_slow_allocation_leaves_the_new_block_on_its_device() {
        for depth in [Depth::Resources, Depth::Everything] {
            let mut objects = Objects::new(&SCHEMA, depth);
            for (ordinal, returned_ns) in [(1, 5), (2, 100)] {
                let allocation = Some(objects.allocate(16));
                let detail = Detail::Memory { bytes: 16, pixel_bytes: 1, allocation };
                let made = Origin { ordinal, command: 0, stack: 0 };
                objects.device_ranges.insert(0x10, 0x20);
                objects.add((0x10, SHARED), made, returned_ns, detail);
                objects.settle(10);
            }
            objects.release(0x10, SHARED, 3);
            objects.settle(100);
            assert_eq!(objects.allocation_around(0x18), Some(0x10));
            objects.release(0x10, SHARED, 4);
            assert_eq!(objects.allocation_around(0x18), None);
        }
    }

    #[test]
    fn released_objects_do_not_pile_up() {
        let mut objects = Objects::new(&SCHEMA, Depth::Everything);
        let last = 4 * REMEMBERED as u64;
        for handle in 0..=last {
            add(&mut objects, handle, handle, 0);
            objects.settle(0);
            let object = objects.get_mut(handle, 0).unwrap();
            (object.references, object.released_by) = (u32::from(handle == 0), handle);
        }
        assert!(objects.table.len() <= 2 * REMEMBERED + 4);
        let known = [0, 1, last - REMEMBERED as u64 + 1].map(|it| objects.get(it, 0).is_some());
        assert_eq!(known, [true, false, true]);
    }
}
