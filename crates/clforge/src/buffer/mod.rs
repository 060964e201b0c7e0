//! Typed buffers: making them, and who may touch them.
//!
//! Every command that uses a buffer is in the order of the buffer's queue, and needs a borrow of the
//! buffer to get there. So with `&mut` and a blocking map, nothing else can be using its memory.

mod kept;
mod part_lock;
mod rect;
mod sub_buffer;
mod transfer;

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::{Arc, OnceLock};
use std::{fmt, ptr};

use self::kept::Kept;
pub(crate) use self::part_lock::PartLock;
pub use self::rect::Rect;
pub use self::sub_buffer::SubBuffer;
use crate::cl::{self, MapFlags, MemInfo, MemObjectType, NoEvent};
use crate::mapped::Unmap;
use crate::{
    DeviceInfo, Error, Mapped, MappedMut, MemFlags, Pod, Queue, Result, bounds, invalid, quirks,
};

/// An array of `T` on the device, which belongs to one [`Queue`]. It may be empty.
///
/// It can be dropped at any time: the driver frees it after the commands that use it. On some
/// drivers that waits for the queue, if it has had [parts](Self::sub_buffer).
#[doc(alias = "cl_mem")]
pub struct Buffer<T: Pod> {
    mem: cl::Mem,
    /// For a sub-buffer, the whole and its own first byte there.
    part_of: Option<(cl::Mem, usize)>,
    /// It follows the other handles, so that it makes the last releases.
    kept: OnceLock<Arc<Kept>>,
    part_lock: PartLock,
    queue: Queue,
    len: usize,
    element: PhantomData<T>,
}

/// Host memory that the driver has been given. Only `free` frees it.
struct Given<M>(*mut M);

// SAFETY: it owns the `M`, as a box would.
unsafe impl<M: Send> Send for Given<M> {}

impl<M> Given<M> {
    /// # Safety
    /// The driver has let go of it.
    unsafe fn free(self) {
        // SAFETY: the pointer came from a box, and this is its only copy.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

impl<T: Pod> Buffer<T> {
    /// A buffer of `len` zeroes.
    pub fn zeroed(queue: &Queue, len: usize) -> Result<Self> {
        Self::zeroed_with_flags(queue, len, MemFlags::READ_WRITE)
    }

    /// Like [`zeroed`](Self::zeroed), with flags that limit the kernels' or the host's access, or
    /// with `ALLOC_HOST_PTR`, which on most GPUs gives pinned memory.
    ///
    /// # Errors
    /// For any other flag.
    pub fn zeroed_with_flags(queue: &Queue, len: usize, flags: MemFlags) -> Result<Self> {
        let kernels = MemFlags::READ_WRITE | MemFlags::READ_ONLY | MemFlags::WRITE_ONLY;
        let host = MemFlags::HOST_READ_ONLY | MemFlags::HOST_WRITE_ONLY | MemFlags::HOST_NO_ACCESS;
        let others = flags - kernels - host - MemFlags::ALLOC_HOST_PTR;
        if !others.is_empty() {
            return Err(invalid(format!("a zeroed buffer cannot have {others}")));
        }
        // SAFETY: there is no host memory, and the fill comes before any other command.
        let buffer = unsafe { Self::create(queue, len, flags, ptr::null_mut()) }?;
        let size = bounds::allocation::<T>(len)?;
        // A long pattern is faster.
        buffer.fill_bytes(0..size, &[0; 16][..1 << size.trailing_zeros().min(4)])?;
        Ok(buffer)
    }

    /// A buffer with a copy of `elements`.
    pub fn from_slice(queue: &Queue, elements: &[T]) -> Result<Self> {
        if elements.is_empty() {
            return Self::zeroed(queue, 0);
        }
        let first = elements.as_ptr().cast_mut().cast();
        // SAFETY: with this flag the driver only reads the slice, and only during the call.
        unsafe { Self::create(queue, elements.len(), MemFlags::COPY_HOST_PTR, first) }
    }

    /// A buffer that lives in `memory`, such as a `Vec<T>`, and so may need no copy. The memory is
    /// dropped when the driver lets go of it, perhaps on one of the driver's threads.
    ///
    /// Its alignment stays what it was, which matters to a kernel that reads it as vectors.
    #[doc(alias = "CL_MEM_USE_HOST_PTR")]
    pub fn from_host(queue: &Queue, mut memory: impl AsMut<[T]> + Send + 'static) -> Result<Self> {
        if quirks::lets_go_of_host_memory_early(queue.device()) {
            return Self::from_slice(queue, memory.as_mut());
        }
        let given = Given(Box::into_raw(Box::new(memory)));
        // SAFETY: the box is touched again only to be freed, so the slice is the driver's alone.
        let created = unsafe {
            match (*given.0).as_mut() {
                [] => Self::zeroed(queue, 0),
                all => {
                    Self::create(queue, all.len(), MemFlags::USE_HOST_PTR, all.as_mut_ptr().cast())
                }
            }
        };
        // SAFETY: it runs when the buffer is gone, or was never made.
        let free = move || unsafe { given.free() };
        match &created {
            Ok(buffer) => buffer.mem.set_mem_object_destructor_callback(free)?,
            Err(_) => free(),
        }
        created
    }

    /// # Safety
    /// `host` is what `flags` ask for.
    unsafe fn create(
        queue: &Queue,
        len: usize,
        flags: MemFlags,
        host: *mut c_void,
    ) -> Result<Self> {
        let bytes = bounds::allocation::<T>(len)?;
        // SAFETY: the caller vouches for the memory.
        let mem = unsafe { queue.context().create_buffer(flags, bytes, host) };
        Ok(Self::of(queue, mem.map_err(|error| with_the_limit(error, queue, bytes))?, None, len))
    }

    fn of(queue: &Queue, mem: cl::Mem, part_of: Option<(cl::Mem, usize)>, len: usize) -> Self {
        Self {
            mem,
            kept: OnceLock::new(),
            part_of,
            part_lock: PartLock::new(queue),
            queue: queue.clone(),
            len,
            element: PhantomData,
        }
    }

    /// Takes a buffer that was made with [`cl`] or by another library.
    ///
    /// # Errors
    /// Unless it is a buffer of the queue's context that holds a whole number of elements.
    ///
    /// # Safety
    /// While the result is mapped, nothing else may use the memory, and all of the mapped part must
    /// have been written. On NVIDIA a new [part](Self::sub_buffer) must not meet commands that were
    /// given through another handle or `Buffer` of the memory.
    pub unsafe fn from_cl(queue: &Queue, mem: cl::Mem) -> Result<Self> {
        let (size, element) = (mem.info(MemInfo::SIZE)?, bounds::allocation::<T>(1)?);
        if mem.info(MemInfo::TYPE)? != MemObjectType::BUFFER
            || mem.info(MemInfo::CONTEXT)? != *queue.context()
            || !size.is_multiple_of(element)
        {
            return Err(invalid(format!(
                "it is not a buffer of {element}-byte elements in the queue's context"
            )));
        }
        let whole = mem.info(MemInfo::ASSOCIATED_MEMOBJECT).ok().flatten();
        let part_of = whole.zip(mem.info(MemInfo::OFFSET).ok());
        Ok(Self::of(queue, mem, part_of, size / element))
    }

    /// The handle, which has every command and gives the raw one.
    ///
    /// # Safety
    /// Nothing that was given the handle, or a clone of it, may use the memory while `self` is mapped,
    /// nor read it before the buffer's queue has put a new buffer's zeroes in it.
    pub unsafe fn as_cl(&self) -> &cl::Mem {
        &self.mem
    }

    /// Waits for the queue, and gives up the buffer for its handle.
    ///
    /// That releases the [parts](Self::sub_buffer) that it has had, on which NVIDIA's driver may lose data.
    pub fn into_cl(self) -> Result<cl::Mem> {
        // Any queue can read a handle, even before a new buffer's zeroes are in it.
        self.queue.finish().map(|()| self.mem)
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The queue that it belongs to.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Makes the buffer belong to another queue of its context. That queue's later commands wait
    /// for what the old one has been given. So does this call, for a move to another sub-device of
    /// Intel's CPU runtime.
    pub fn move_to(&mut self, queue: &Queue) -> Result<()> {
        if self.queue != *queue {
            queue.follow(&self.queue)?;
            let device = queue.device();
            if device != self.queue.device() && quirks::is_spoiled_by_early_maps(device) {
                self.queue.finish()?;
            }
            self.queue = queue.clone();
            self.kept.get().inspect(|kept| kept.move_to(queue));
        }
        Ok(())
    }

    /// Waits for the queue, and shows `range` as a slice.
    pub fn map(&mut self, range: impl RangeBounds<usize>) -> Result<Mapped<'_, T>> {
        self.map_for(range, MapFlags::READ)
    }

    /// Waits for the queue, and shows `range` as a slice that can be changed.
    ///
    /// # Errors
    /// If the buffer's flags keep the host from reading or from writing.
    pub fn map_mut(&mut self, range: impl RangeBounds<usize>) -> Result<MappedMut<'_, T>> {
        self.map_for(range, MapFlags::READ | MapFlags::WRITE).map(MappedMut)
    }

    fn map_for(
        &mut self,
        range: impl RangeBounds<usize>,
        flags: MapFlags,
    ) -> Result<Mapped<'_, T>> {
        let bytes = bounds::bytes::<T>(range, self.len)?;
        if bytes.is_empty() {
            return Ok(Mapped::empty());
        }
        let (queue, mem, size) = (&self.queue, &self.mem, bytes.len());
        // SAFETY: the guard keeps the buffer borrowed until it unmaps.
        let unmap = queue.blocking(|raw, blocks| unsafe {
            let (start, ()) =
                raw.enqueue_map_buffer(mem, blocks, flags, bytes.start, size, NoEvent::NOW)?;
            Ok(Unmap { queue, mem: Some(mem), start })
        })?;
        // SAFETY: the map came after every command on the buffer, and `&mut` keeps others away.
        unsafe { Mapped::new(unmap.start, size, Some(unmap)) }
    }

    #[inline]
    pub(crate) fn mem(&self) -> &cl::Mem {
        &self.mem
    }

    #[inline]
    pub(crate) fn part_lock(&self) -> &PartLock {
        &self.part_lock
    }
}

impl<T: Pod> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({} elements)", std::any::type_name::<T>(), self.len)
    }
}

#[cold]
fn with_the_limit(error: Error, queue: &Queue, bytes: usize) -> Error {
    match queue.device().info(DeviceInfo::MAX_MEM_ALLOC_SIZE) {
        Ok(most) if bytes as u64 > most => {
            error.about(format!("{bytes} bytes, where the device allows {most} in one buffer"))
        }
        _ => error,
    }
}
