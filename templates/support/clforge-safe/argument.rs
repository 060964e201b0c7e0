//! What a kernel's argument can be set to.

use std::ffi::c_void;
use std::ptr;

use crate::call::first;
use crate::object::{Object, Objects};
use crate::{CommandQueue, Mem, Result, Sampler};

/// The value of a kernel's argument, which C passes as a size and a pointer.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ArgValue<'a> {
    /// A number, a vector or a struct.
    Bytes(&'a [u8]),
    /// This many bytes of local memory.
    Local(usize),
    /// A buffer, an image or a pipe. `None` is a null pointer.
    Mem(Option<&'a Mem>),
    /// A sampler.
    Sampler(&'a Sampler),
    /// A queue on the device.
    Queue(&'a CommandQueue),
}

impl ArgValue<'_> {
    /// A reference to a core handle is a pointer to C's handle.
    #[doc(hidden)]
    #[inline]
    pub fn raw(self) -> (usize, *const c_void) {
        const HANDLE: usize = size_of::<*mut c_void>();
        match self {
            Self::Bytes(bytes) => (bytes.len(), first::<u8, c_void>(bytes)),
            Self::Local(size) => (size, ptr::null()),
            Self::Mem(mem) => (HANDLE, mem.map_or(ptr::null(), ptr::from_ref).cast()),
            Self::Sampler(sampler) => (HANDLE, ptr::from_ref(sampler).cast()),
            Self::Queue(queue) => (HANDLE, ptr::from_ref(queue).cast()),
        }
    }
}

impl Objects for ArgValue<'_> {
    #[inline(always)]
    fn each(&self, visit: &mut impl FnMut(&dyn Object) -> Result<()>) -> Result<()> {
        match *self {
            Self::Bytes(_) | Self::Local(_) => Ok(()),
            Self::Mem(mem) => mem.each(visit),
            Self::Sampler(sampler) => visit(sampler),
            Self::Queue(queue) => visit(queue),
        }
    }
}
