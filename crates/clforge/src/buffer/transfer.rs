//! Reading, writing, filling and copying runs of elements.

use std::ops::{Range, RangeBounds};
use std::{iter, ptr};

use bytemuck::{bytes_of, cast_slice, cast_slice_mut};

use super::{Buffer, PartLock};
use crate::cl::{self, NoEvent};
use crate::{Event, Pending, Pod, Result, bounds, quirks};

impl<T: Pod> Buffer<T> {
    /// Waits for the queue, and gives all elements.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut elements = bytemuck::zeroed_vec(self.len);
        self.read(0, &mut elements)?;
        Ok(elements)
    }

    /// Waits for the queue, and fills `to` with the elements from `offset` on.
    pub fn read(&self, offset: usize, to: &mut [T]) -> Result<()> {
        let offset = bounds::offset::<T>(offset, to.len(), self.len)?;
        if to.is_empty() {
            return Ok(());
        }
        let to = cast_slice_mut(to);
        let _lock = self.part_lock.for_command();
        self.queue.as_cl().read_buffer(&self.mem, offset, to, NoEvent::NOW)
    }

    /// Copies `from` to the elements from `offset` on. It may wait for the queue.
    pub fn write(&self, offset: usize, from: &[T]) -> Result<()> {
        let offset = bounds::offset::<T>(offset, from.len(), self.len)?;
        if from.is_empty() {
            return Ok(());
        }
        let from = cast_slice(from);
        let _lock = self.part_lock.for_command();
        self.queue.as_cl().write_buffer(&self.mem, offset, from, NoEvent::NOW)
    }

    /// Like [`read`](Self::read), but does not block. [`scope`](crate::scope) serves slices.
    pub fn read_async(&self, offset: usize, mut to: Vec<T>) -> Result<Pending<T>>
    where
        T: Send,
    {
        let elements = ptr::slice_from_raw_parts_mut(to.as_mut_ptr(), to.len());
        // SAFETY: `Pending` keeps the elements to itself until the event has ended.
        let event = unsafe { self.start_read(offset, elements) }?;
        Ok(Pending::new(to, event))
    }

    /// Like [`write`](Self::write), but does not block. [`scope`](crate::scope) serves slices.
    pub fn write_async(&self, offset: usize, from: Vec<T>) -> Result<Pending<T>>
    where
        T: Send,
    {
        let elements = ptr::slice_from_raw_parts(from.as_ptr(), from.len());
        // SAFETY: as in `read_async`.
        let event = unsafe { self.start_write(offset, elements) }?;
        Ok(Pending::new(from, event))
    }

    /// # Safety
    /// `to` stays valid and unused until the event has ended.
    pub(crate) unsafe fn start_read(&self, offset: usize, to: *mut [T]) -> Result<Event> {
        let offset = bounds::offset::<T>(offset, to.len(), self.len)?;
        if to.is_empty() {
            return self.queue.marker();
        }
        let to = ptr::slice_from_raw_parts_mut(to.cast(), to.len() * size_of::<T>());
        let _lock = self.part_lock.for_command();
        // SAFETY: the caller vouches for the memory.
        unsafe { self.queue.as_cl().enqueue_read_buffer(&self.mem, false, offset, to, &[]) }
            .map(|event| Event::from_cl(&self.queue, event))
    }

    /// # Safety
    /// `from` stays valid and unchanged until the event has ended.
    pub(crate) unsafe fn start_write(&self, offset: usize, from: *const [T]) -> Result<Event> {
        let offset = bounds::offset::<T>(offset, from.len(), self.len)?;
        if from.is_empty() {
            return self.queue.marker();
        }
        let from = ptr::slice_from_raw_parts(from.cast(), from.len() * size_of::<T>());
        let _lock = self.part_lock.for_command();
        // SAFETY: the caller vouches for the memory.
        unsafe { self.queue.as_cl().enqueue_write_buffer(&self.mem, false, offset, from, &[]) }
            .map(|event| Event::from_cl(&self.queue, event))
    }

    /// Sets each element in `range`. It does not block.
    pub fn fill(&self, range: impl RangeBounds<usize>, value: T) -> Result<()> {
        self.fill_bytes(bounds::bytes::<T>(range, self.len)?, bytes_of(&value))
    }

    /// Both ends of `bytes` are at multiples of the pattern's size.
    pub(super) fn fill_bytes(&self, bytes: Range<usize>, pattern: &[u8]) -> Result<()> {
        // Intel's runtime refuses to fill a part of host memory that is not aligned.
        let (queue, (mem, start)) = (self.queue.as_cl(), self.in_whole(bytes.start));
        if bytes.is_empty() {
            return Ok(());
        }
        let _lock = self.part_lock.for_command();
        if bounds::is_pattern(pattern.len())
            && !quirks::overruns_fill(mem, (start + bytes.len()) / pattern.len())
        {
            return queue.enqueue_fill_buffer(mem, pattern, start, bytes.len(), NoEvent::NOW);
        }
        // One pattern, which then doubles. It is copied, since the flags may keep the host from writing.
        let (first, mut filled) = (Buffer::from_slice(&self.queue, pattern)?, pattern.len());
        queue.enqueue_copy_buffer(&first.mem, mem, 0, start, filled, NoEvent::NOW)?;
        while filled < bytes.len() {
            let more = filled.min(bytes.len() - filled);
            queue.enqueue_copy_buffer(mem, mem, start, start + filled, more, NoEvent::NOW)?;
            filled += more;
        }
        Ok(())
    }

    /// Copies `range` of `from` to the elements from `offset` on. It does not block.
    ///
    /// # Errors
    /// If the two overlap, or one buffer is a [part](Self::sub_buffer) of the other.
    pub fn copy_from(
        &self,
        offset: usize,
        from: &Self,
        range: impl RangeBounds<usize>,
    ) -> Result<()> {
        let bytes = bounds::bytes::<T>(range, from.len)?;
        let offset = bounds::offset::<T>(offset, bytes.len() / size_of::<T>(), self.len)?;
        if bytes.is_empty() {
            return Ok(());
        }
        self.refuse_overlap([offset], from, [bytes.start], bytes.len())?;
        let queue = self.queue.as_cl();
        let copy = || {
            queue.enqueue_copy_buffer(&from.mem, &self.mem, bytes.start, offset, bytes.len(), &[])
        };
        self.enqueue_copy(from, copy)
    }

    pub(super) fn enqueue_copy(
        &self,
        from: &Self,
        copy: impl FnOnce() -> Result<cl::Event>,
    ) -> Result<()> {
        PartLock::for_command_on([&self.part_lock, &from.part_lock], || {
            self.queue.borrow_from(iter::once(&from.queue), copy).map(drop)
        })
    }
}
