//! Memory that has one address on the host and the device: OpenCL's SVM and Intel's USM.

mod allocations;

use std::ffi::c_void;
use std::fmt;
use std::ops::RangeBounds;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::cl::{self, DeviceSvmCapabilities, MapFlags, NoEvent, SvmMemFlags};
use crate::mapped::Unmap;
use crate::{
    DeviceInfo, Error, ErrorKind, Mapped, MappedMut, Pod, Queue, Result, bounds, invalid, quirks,
};

/// NVIDIA 580 hangs or fills too little from 2³¹ patterns on.
const LONGEST_FILL: usize = 1 << 29;

/// Where an [`Svm`] lives, and which part of OpenCL provides it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SvmKind {
    /// OpenCL 2.0's memory that changes hands when it is mapped.
    CoarseGrained,
    /// OpenCL 2.0's memory that both sides see at all times.
    FineGrained,
    /// The host's memory, from `cl_intel_unified_shared_memory`.
    UsmHost,
    /// The device's memory, from that extension. It cannot be mapped.
    UsmDevice,
    /// Memory that moves to where it is used, from that extension.
    UsmShared,
}

impl SvmKind {
    pub(crate) fn is_usm(self) -> bool {
        !matches!(self, Self::CoarseGrained | Self::FineGrained)
    }
}

/// An array of `T` that kernels reach through a plain pointer. It belongs to one [`Queue`].
///
/// A kernel may be using it at any time, so it is no slice until it is [mapped](Self::map). It is
/// freed after the commands that its queue has been given. For USM, and on NVIDIA, dropping it
/// waits for those.
#[doc(alias = "USM")]
pub struct Svm<T: Pod> {
    first: NonNull<T>,
    len: usize,
    kind: SvmKind,
    queue: Queue,
}

// SAFETY: it owns its elements, and any thread may enqueue commands on them.
unsafe impl<T: Pod + Send> Send for Svm<T> {}
// SAFETY: through `&self` only the driver touches them, in the order of the queue.
unsafe impl<T: Pod + Sync> Sync for Svm<T> {}

impl<T: Pod> Svm<T> {
    /// `len` zeroes.
    ///
    /// # Errors
    /// [`ErrorKind::Unavailable`] if the device lacks this kind of memory, or that much SVM. For too
    /// much USM the driver gives a code of its own.
    pub fn zeroed(queue: &Queue, kind: SvmKind, len: usize) -> Result<Self> {
        let size = bounds::allocation::<T>(len)?;
        // 0 asks for the alignment of the largest vector type.
        let alignment = if align_of::<T>() > 64 { align_of::<T>() as u32 } else { 0 };
        let first = allocate(queue, kind, size, alignment)?.cast();
        let svm = Self { first, len, kind, queue: queue.clone() };
        allocations::add(first.addr().get(), size);
        for offset in (0..size).step_by(LONGEST_FILL) {
            let (queue, start) = (queue.as_cl(), svm.address(offset));
            let size = LONGEST_FILL.min(size - offset);
            // SAFETY: these bytes are within the allocation, which is freed after the fill.
            unsafe {
                match kind.is_usm() {
                    true => queue.enqueue_mem_fill_intel(start, &[0], size, NoEvent::NOW),
                    false => queue.enqueue_svm_mem_fill(start, &[0], size, NoEvent::NOW),
                }
            }?;
        }
        Ok(svm)
    }

    /// A copy of `elements`.
    pub fn from_slice(queue: &Queue, kind: SvmKind, elements: &[T]) -> Result<Self> {
        let svm = Self::zeroed(queue, kind, elements.len())?;
        svm.write(0, elements)?;
        Ok(svm)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where it lives.
    #[inline]
    pub fn kind(&self) -> SvmKind {
        self.kind
    }

    /// The queue that it belongs to.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// The address of the first element, for other libraries and for pointers that kernels follow.
    #[inline]
    pub fn as_ptr(&self) -> *mut T {
        self.first.as_ptr()
    }

    /// Waits for the queue, and gives all elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = bytemuck::zeroed_vec(self.len);
        self.read(0, &mut elements)?;
        Ok(elements)
    }

    /// Waits for the queue, and fills `to` with the elements from `offset` on.
    pub fn read(&self, offset: usize, to: &mut [T]) -> Result<()> {
        let from = self.address(bounds::offset::<T>(offset, to.len(), self.len)?);
        // SAFETY: both hold that many bytes, and no slice of `self` lives beside `&self`.
        let fill =
            |to: &mut [T]| unsafe { self.copy(to.as_mut_ptr().cast(), from, size_of_val(to)) };
        if !allocations::hold(to) {
            return fill(to);
        }
        let mut plain = bytemuck::zeroed_vec(to.len());
        fill(&mut plain).map(|()| to.copy_from_slice(&plain))
    }

    /// Waits for the queue, and copies `from` to the elements from `offset` on.
    pub fn write(&self, offset: usize, from: &[T]) -> Result<()> {
        let to = self.address(bounds::offset::<T>(offset, from.len(), self.len)?);
        let plain = allocations::hold(from).then(|| from.to_vec());
        let from = plain.as_deref().unwrap_or(from);
        // SAFETY: as in `read`.
        unsafe { self.copy(to, from.as_ptr().cast(), size_of_val(from)) }
    }

    /// # Safety
    /// `to` and `from` have `size` bytes each, which do not overlap.
    unsafe fn copy(&self, to: *mut c_void, from: *const c_void, size: usize) -> Result<()> {
        if size == 0 {
            return Ok(());
        }
        let queue = self.queue.as_cl();
        // SAFETY: the caller vouches for the memory, and the copy has ended when this function does.
        clforge_safe::ended::transfer(queue, NoEvent::NOW, |blocks, wait| unsafe {
            match self.kind.is_usm() {
                true => queue.enqueue_memcpy_intel(blocks, to, from, size, wait),
                false => queue.enqueue_svm_memcpy(blocks, to, from, size, wait),
            }
        })
    }

    /// Waits for the queue, and shows `range` as a slice.
    pub fn map(&mut self, range: impl RangeBounds<usize>) -> Result<Mapped<'_, T>> {
        self.map_for(range, MapFlags::READ)
    }

    /// Waits for the queue, and shows `range` as a slice that can be changed.
    pub fn map_mut(&mut self, range: impl RangeBounds<usize>) -> Result<MappedMut<'_, T>> {
        self.map_for(range, MapFlags::READ | MapFlags::WRITE).map(MappedMut)
    }

    fn map_for(
        &mut self,
        range: impl RangeBounds<usize>,
        flags: MapFlags,
    ) -> Result<Mapped<'_, T>> {
        let bytes = bounds::bytes::<T>(range, self.len)?;
        let (queue, size) = (&self.queue, bytes.len());
        let Some(start) = NonNull::new(self.address(bytes.start)).filter(|_| size > 0) else {
            return Ok(Mapped::empty());
        };
        let unmap = match self.kind {
            SvmKind::UsmDevice => {
                return Err(invalid("the device's own memory cannot be mapped; read or write it"));
            }
            SvmKind::CoarseGrained => {
                // SAFETY: the range is within the allocation, and the map has ended before the memory is used.
                queue.blocking(|raw, blocks| unsafe {
                    raw.enqueue_svm_map(blocks, flags, start.as_ptr(), size, NoEvent::NOW)?;
                    Ok(Some(Unmap { queue, mem: None, start }))
                })?
            }
            _ => queue.finish().map(|()| None)?,
        };
        // SAFETY: every command on the memory has ended, and `&mut` keeps others away.
        unsafe { Mapped::new(start, size, unmap) }
    }

    fn address(&self, offset: usize) -> *mut c_void {
        self.as_ptr().wrapping_byte_add(offset).cast()
    }
}

fn allocate(queue: &Queue, kind: SvmKind, size: usize, alignment: u32) -> Result<NonNull<c_void>> {
    let (context, device, plain) = (queue.context(), queue.device(), cl::MemPropertiesIntel::new());
    let svm = |needed, flags| {
        if device.info(DeviceInfo::SVM_CAPABILITIES).is_ok_and(|has| has.contains(needed)) {
            let _turn = heap_turn(queue);
            return context.svm_alloc(SvmMemFlags::READ_WRITE | flags, size, alignment);
        }
        Err(Error::new(ErrorKind::Unavailable, None, format!("the device lacks {needed}")))
    };
    match kind {
        SvmKind::CoarseGrained => {
            svm(DeviceSvmCapabilities::COARSE_GRAIN_BUFFER, SvmMemFlags::empty())
        }
        SvmKind::FineGrained => {
            svm(DeviceSvmCapabilities::FINE_GRAIN_BUFFER, SvmMemFlags::SVM_FINE_GRAIN_BUFFER)
        }
        SvmKind::UsmHost => context.host_mem_alloc_intel(&plain, size, alignment),
        SvmKind::UsmDevice => context.device_mem_alloc_intel(device, &plain, size, alignment),
        SvmKind::UsmShared => context.shared_mem_alloc_intel(Some(device), &plain, size, alignment),
    }
}

/// Where the driver needs it, only its holder allocates or frees.
fn heap_turn(queue: &Queue) -> Option<MutexGuard<'static, ()>> {
    static HEAP: Mutex<()> = Mutex::new(());
    quirks::races_with_svm_frees(queue.device())
        .then(|| HEAP.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Where the driver refuses, the memory leaks.
impl<T: Pod> Drop for Svm<T> {
    fn drop(&mut self) {
        let (queue, start) = (&self.queue, self.address(0));
        allocations::remove(start.addr());
        // SAFETY: every command on the memory is in the queue's order, and these come after.
        let _nothing_to_be_done = unsafe {
            match self.kind.is_usm() {
                // PoCL's blocking free waits for every queue, and may crash if another thread enqueues.
                true => queue.finish().and_then(|()| queue.context().mem_free_intel(start)),
                false if quirks::races_with_svm_frees(queue.device()) => {
                    queue.finish().and_then(|()| {
                        let _turn = heap_turn(queue);
                        queue.context().svm_free(start)
                    })
                }
                false => {
                    let freed = queue.as_cl().enqueue_svm_free(&[start], None, NoEvent::NOW);
                    freed.and_then(|()| queue.flush())
                }
            }
        };
    }
}

impl<T: Pod> fmt::Debug for Svm<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Svm<{}>({} elements, {:?})", std::any::type_name::<T>(), self.len, self.kind)
    }
}
