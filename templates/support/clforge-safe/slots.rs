//! A property list under construction.

use std::fmt;
use std::sync::Arc;

use crate::Result;
use crate::object::{Object, Objects};

/// Keys and values in slots of type `S`, and the objects that they name.
#[derive(Clone, Default)]
pub struct Slots<S> {
    entries: Vec<(u64, Vec<u64>)>,
    /// The entries as C has them, with the closing zero.
    flat: Vec<S>,
    objects: Vec<Arc<dyn Object + Send + Sync>>,
}

pub trait Slot: Copy + Default {
    fn from_bits(bits: u64) -> Self;
}

macro_rules! slots {
    ($($type:ty),*) => {$(
        impl Slot for $type {
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }
    )*};
}

slots!(u32, u64, usize, i32, i64, isize);

impl<S: Slot> Slots<S> {
    /// Replaces the value that `key` had.
    pub fn set(&mut self, key: u64, values: Vec<u64>) {
        self.entries.retain(|(known, _)| *known != key);
        self.entries.push((key, values));
        let slots = self.entries.iter().flat_map(|(key, values)| [key].into_iter().chain(values));
        self.flat = slots.chain(&[0]).copied().map(S::from_bits).collect();
        let is_named = |address| self.entries.iter().any(|(_, values)| values.contains(&address));
        self.objects.retain(|object| is_named(object.address().addr() as u64));
    }

    /// A value equal to `end` is left out, since the driver would take what follows it for keys.
    pub fn set_run(&mut self, key: u64, values: impl Iterator<Item = u64>, end: u64) {
        let is_end =
            |value: u64| value << (64 - 8 * size_of::<S>()) == end << (64 - 8 * size_of::<S>());
        self.set(key, values.filter(|value| !is_end(*value)).chain([end]).collect());
    }

    /// Keeps the object alive as long as the list names it, and gives its address.
    pub fn hold(&mut self, object: &(impl Object + Clone + Send + Sync + 'static)) -> u64 {
        self.objects.push(Arc::new(object.clone()));
        object.address().expose_provenance() as u64
    }

    pub fn as_slice(&self) -> &[S] {
        &self.flat
    }

    /// Null if there are no keys and the command allows it, else a closed list.
    pub fn pointer(&self, nullable: bool) -> *mut S {
        static EMPTY: u64 = 0;
        match (self.flat.is_empty(), nullable) {
            (false, _) => self.flat.as_ptr().cast_mut(),
            (true, false) => (&raw const EMPTY).cast_mut().cast(),
            (true, true) => std::ptr::null_mut(),
        }
    }
}

impl<S> Objects for Slots<S> {
    fn each(&self, visit: &mut impl FnMut(&dyn Object) -> Result<()>) -> Result<()> {
        self.objects.iter().try_for_each(|object| visit(&**object))
    }
}

/// Prints a list by the names of its keys `G`.
pub fn write<G: crate::Group + From<S>, S: Slot>(
    slots: &Slots<S>,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    fmt::Display::fmt(&crate::PropertyList::<G>::from_raw(slots.as_slice()).unwrap_or_default(), f)
}

macro_rules! property_builder {
    ($type:ident, $key:ident) => {
        impl $type {
            /// A list without keys.
            #[inline]
            pub fn new() -> Self {
                Self::default()
            }

            /// Sets any key, such as one that the registry lacks, to the slots in `values`.
            ///
            /// # Safety
            /// The slots must be what the driver expects after `key`, closing value included.
            #[inline]
            #[must_use]
            pub unsafe fn with_raw(mut self, key: $key, values: &[u64]) -> Self {
                self.0.set(key.bits(), values.to_vec());
                self
            }
        }

        impl std::fmt::Debug for $type {
            #[inline]
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                crate::slots::write::<$key, _>(&self.0, f)
            }
        }
    };
}
