//! Filling tables of entry points.

use std::ffi::{CStr, c_void};
use std::{mem, ptr};

use crate::cl_icd_dispatch;

type Slots = [*mut c_void; cl_icd_dispatch::NAMES.len()];

impl cl_icd_dispatch {
    /// A table without any entry point.
    // SAFETY: every field is an `Option` of a function pointer, for which zero is `None`.
    pub const EMPTY: Self = unsafe { mem::zeroed() };

    /// Fills each slot with the address that `lookup` gives for its name, which may be null.
    ///
    /// # Safety
    /// Each address must be null, or a function of that name's type that stays loaded.
    pub unsafe fn load(mut lookup: impl FnMut(&CStr) -> *mut c_void) -> Self {
        let slots: Slots = std::array::from_fn(|slot| lookup(Self::NAMES[slot]));
        // SAFETY: the table is `repr(C)` and holds one nullable function pointer for each name.
        unsafe { mem::transmute(slots) }
    }

    /// The slots as addresses, in the order of [`Self::NAMES`].
    pub fn slots(&self) -> &[*mut c_void] {
        // SAFETY: the table is `repr(C)` and holds one nullable function pointer for each name.
        unsafe { &*ptr::from_ref(self).cast::<Slots>() }
    }

    /// Fills the empty slots from `other`.
    pub(crate) fn or(&self, other: &Self) -> Self {
        let mut pairs = self.slots().iter().zip(other.slots());
        let pick = |(own, other): (&*mut c_void, _)| *if own.is_null() { other } else { own };
        // SAFETY: `load` asks in the order of the slots, and each address comes from its own slot.
        unsafe { Self::load(|_| pairs.next().map_or(ptr::null_mut(), pick)) }
    }

    /// Tells an implementation from a shim that wraps a few functions. The first slots find
    /// platforms and devices, and make contexts and queues.
    pub(crate) fn is_implementation(&self) -> bool {
        self.slots().iter().take(13).all(|slot| !slot.is_null())
    }
}

/// The entry points of one extension. They differ from platform to platform.
///
/// Only this crate implements it.
pub trait Extension: Sealed + Sized {
    /// The name under which platforms and devices report it.
    const NAME: &'static str;

    /// The revision that these function types come from, as major, minor and patch.
    const REVISION: [u32; 3];

    /// Whether Khronos may still change it. If so, compare [`Self::REVISION`] with the device's
    /// before any call: another revision may have other signatures.
    const EXPERIMENTAL: bool;

    /// Fills each field with the address that `lookup` gives for its name, which may be null.
    /// `lookup` usually calls `clGetExtensionFunctionAddressForPlatform`.
    ///
    /// # Safety
    /// Each address must be null, or a function of that name's type that stays loaded.
    unsafe fn load(lookup: impl FnMut(&CStr) -> *mut c_void) -> Self;
}

/// Other crates cannot name it.
pub trait Sealed {}

/// # Safety
/// `F` must be a function pointer type, and `address` null or such a function.
pub(crate) unsafe fn function<F>(address: *mut c_void) -> Option<F> {
    // SAFETY: an `Option` of a function pointer is a nullable address.
    unsafe { mem::transmute_copy(&address) }
}
