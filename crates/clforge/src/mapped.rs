//! Device memory as a slice.

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::cl::{self, NoEvent};
use crate::{Error, ErrorKind, Pod, Queue, Result, quirks};

/// Device memory that can be read as a slice. Dropping it gives the memory back to the device,
/// and on NVIDIA waits for the queue.
pub struct Mapped<'a, T: Pod> {
    elements: NonNull<[T]>,
    _unmap: Option<Unmap<'a>>,
    borrowed: PhantomData<&'a mut [T]>,
}

/// Device memory that can be read and written as a slice. Dropping it gives the memory, with the
/// changes, back to the device, and on NVIDIA waits for the queue. If it is leaked instead, the
/// memory's contents are unspecified.
pub struct MappedMut<'a, T: Pod>(pub(crate) Mapped<'a, T>);

/// A region that the driver has mapped: of a buffer, or else of SVM.
pub(crate) struct Unmap<'a> {
    pub queue: &'a Queue,
    pub mem: Option<&'a cl::Mem>,
    pub start: NonNull<c_void>,
}

// SAFETY: the guard is a borrowed slice, and any thread may unmap.
unsafe impl<T: Pod + Send> Send for Mapped<'_, T> {}
// SAFETY: a shared guard gives only a shared slice.
unsafe impl<T: Pod + Sync> Sync for Mapped<'_, T> {}

impl<'a, T: Pod> Mapped<'a, T> {
    pub(crate) fn empty() -> Self {
        let elements = NonNull::slice_from_raw_parts(NonNull::dangling(), 0);
        Self { elements, _unmap: None, borrowed: PhantomData }
    }

    /// # Safety
    /// `size` initialised bytes at `start` are this guard's alone, for `'a` or until `unmap` drops.
    pub(crate) unsafe fn new(
        start: NonNull<c_void>,
        size: usize,
        unmap: Option<Unmap<'a>>,
    ) -> Result<Self> {
        let first = start.cast::<T>();
        if !first.is_aligned() {
            let why = "the driver's memory is not aligned for the element type; read it instead";
            return Err(Error::new(ErrorKind::InvalidAnswer, None, why));
        }
        let elements = NonNull::slice_from_raw_parts(first, size / size_of::<T>());
        Ok(Self { elements, _unmap: unmap, borrowed: PhantomData })
    }
}

impl Drop for Unmap<'_> {
    fn drop(&mut self) {
        let (queue, start) = (self.queue.as_cl(), self.start.as_ptr());
        // SAFETY: the region was mapped on this queue, and its slice goes with the guard.
        let _nothing_to_be_done = unsafe {
            match self.mem {
                Some(mem) => queue.enqueue_unmap_mem_object(mem, start, NoEvent::NOW),
                None => queue.enqueue_svm_unmap(start, NoEvent::NOW),
            }
        };
        if quirks::loses_waiting_unmaps(self.queue.device()) {
            let _nothing_to_be_done = self.queue.finish();
        }
    }
}

impl<T: Pod> Deref for Mapped<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: `new` was promised the elements, and any bytes are a `Pod`.
        unsafe { self.elements.as_ref() }
    }
}

impl<T: Pod> Deref for MappedMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Pod> DerefMut for MappedMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and this kind of guard is made only of regions mapped for writing.
        unsafe { self.0.elements.as_mut() }
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for Mapped<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for MappedMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
