//! The mock's objects and allocations.

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::{iter, mem};

use clforge_api::schema::{Id, SCHEMA, id};
use clforge_sys::cl_icd_dispatch;
use clforge_sys::words::Word;

use crate::control::Live;
use crate::driver::function;

pub const PLATFORMS: usize = 2;
const MAX_ALLOCATION: usize = 1 << 30;

/// A callback that is due: its position in the schema, its address and its arguments.
pub type Due = (usize, u64, Vec<u64>);

pub struct Object {
    pub kind: Id,
    pub platform: usize,
    /// The program's references. Objects that cannot be released have no count.
    pub references: Option<u32>,
    /// What it was made from, and keeps alive.
    parent: Option<u64>,
    children: u32,
    pub destructors: Vec<Due>,
}

/// A handle is never used again, so that the mock knows a released one.
pub struct Objects {
    pub all: BTreeMap<u64, Object>,
    pub platforms: [u64; PLATFORMS],
    pub devices: [[u64; 2]; PLATFORMS],
    allocations: BTreeMap<u64, Layout>,
}

impl Object {
    pub fn is_alive(&self) -> bool {
        self.references != Some(0) || self.children > 0
    }
}

impl Objects {
    pub fn new() -> Self {
        let (all, allocations) = Default::default();
        let mut objects = Self { all, allocations, platforms: [0; 2], devices: [[0; 2]; 2] };
        for at in 0..PLATFORMS {
            let platform = objects.create(id::cl_platform_id, at, None, false);
            objects.platforms[at] = platform;
            objects.devices[at] =
                [(); 2].map(|()| objects.create(id::cl_device_id, at, Some(platform), false));
        }
        objects
    }

    pub fn create(&mut self, kind: Id, platform: usize, parent: Option<u64>, counted: bool) -> u64 {
        static TABLES: LazyLock<[cl_icd_dispatch; PLATFORMS]> = LazyLock::new(|| {
            // SAFETY: each address is that of the mock's function for the name.
            [0, 1].map(|platform| unsafe {
                cl_icd_dispatch::load(|name| Word::from_word(function(platform, name.to_bytes())))
            })
        });
        // A loader finds the driver's table at the start of each object.
        let handle = Box::into_raw(Box::new(&TABLES[platform])).word();
        if let Some(parent) = parent.filter(|_| counted) {
            self.get(parent).children += 1;
        }
        let references = counted.then_some(1);
        let object =
            Object { kind, platform, references, parent, children: 0, destructors: Vec::new() };
        self.all.insert(handle, object);
        handle
    }

    pub fn get(&mut self, handle: u64) -> &mut Object {
        self.all.get_mut(&handle).expect("the handle was checked")
    }

    /// Gives the destructor callbacks of all that died, each object's newest first.
    pub fn release(&mut self, handle: u64) -> Vec<Due> {
        let mut object = self.get(handle);
        object.references = object.references.map(|count| count - 1);
        let mut due = Vec::new();
        while !object.is_alive() {
            due.extend(mem::take(&mut object.destructors).into_iter().rev());
            let Some(parent) = object.parent else { break };
            object = self.get(parent);
            object.children = object.children.saturating_sub(1);
        }
        due
    }

    /// The nearest object of `kind` that `handle` was made from.
    pub fn ancestor(&self, handle: u64, kind: Id) -> Option<u64> {
        let parent = |handle: &u64| self.all.get(handle)?.parent;
        iter::successors(parent(&handle), parent).find(|handle| self.all[handle].kind == kind)
    }

    /// Zeroed memory, or null if it is empty or too large.
    pub fn allocate(&mut self, size: usize) -> u64 {
        if !(1..=MAX_ALLOCATION).contains(&size) {
            return 0;
        }
        let layout = Layout::from_size_align(size, 4096).expect("the size is bounded");
        // SAFETY: the size is not zero.
        let address = unsafe { alloc::alloc_zeroed(layout) }.word();
        self.allocations.extend((address != 0).then_some((address, layout)));
        address
    }

    pub fn is_allocated(&self, address: u64) -> bool {
        self.allocations.contains_key(&address)
    }

    pub fn free(&mut self, address: u64) {
        if let Some(layout) = self.allocations.remove(&address) {
            // SAFETY: it was allocated with this layout, and is freed once.
            unsafe { alloc::dealloc(Word::from_word(address), layout) };
        }
    }

    pub fn live(&self) -> Vec<Live> {
        let objects = self.all.iter().filter_map(|(address, object)| {
            let references = object.references.filter(|count| *count > 0)?;
            let kind = SCHEMA.handles[object.kind as usize].to_string();
            Some(Live { kind, address: *address, references })
        });
        let memory =
            |address: &u64| Live { kind: "memory".into(), address: *address, references: 1 };
        objects.chain(self.allocations.keys().map(memory)).collect()
    }
}
