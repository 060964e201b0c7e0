//! A part of a buffer that kernels can take for a whole one.

use std::marker::PhantomData;
use std::ops::{Deref, RangeBounds};
use std::sync::Arc;

use super::{Buffer, Kept};
use crate::cl::{self, BufferRegion};
use crate::{MemFlags, Pod, Result, Status, bounds, quirks};

/// A part of a [`Buffer`], which does all that a `&Buffer` does. The whole cannot be mapped while
/// a part is still used.
#[derive(Debug)]
pub struct SubBuffer<'a, T: Pod> {
    part: Buffer<T>,
    whole: PhantomData<&'a Buffer<T>>,
}

impl<T: Pod> Buffer<T> {
    /// The elements in `range`, in the same memory.
    ///
    /// On NVIDIA and PoCL 7 the driver's object for each distinct range lasts as long as the whole,
    /// and thousands of them make commands slow. On NVIDIA the first call for a range also waits for
    /// the queue, and may hold up other threads' commands on the buffer.
    ///
    /// # Errors
    /// On most drivers, unless it starts at a multiple of the device's `MEM_BASE_ADDR_ALIGN` bits.
    pub fn sub_buffer(&self, range: impl RangeBounds<usize>) -> Result<SubBuffer<'_, T>> {
        let bytes = bounds::bytes::<T>(range, self.len)?;
        if bytes.is_empty() {
            return Ok(SubBuffer { part: Self::zeroed(&self.queue, 0)?, whole: PhantomData });
        }
        // OpenCL has no part of a part.
        let (whole, origin) = self.in_whole(bytes.start);
        let region = BufferRegion { origin, size: bytes.len() };
        let make = || match quirks::mishandles_released_parts(whole) {
            true => self
                .kept
                .get_or_init(|| Arc::new(Kept::new(whole, &self.queue)))
                .part(whole, region),
            false => whole.create_sub_buffer(MemFlags::empty(), region),
        };
        let known = self.kept.get().and_then(|kept| kept.find(region));
        let mem = known.map_or_else(|| self.part_lock.for_new_part(&self.queue, make), Ok);
        let mem = mem.map_err(|error| match error.status() {
            Some(Status::MISALIGNED_SUB_BUFFER_OFFSET) => error
                .about(format!("byte {origin} is not at a multiple of MEM_BASE_ADDR_ALIGN bits")),
            _ => error,
        })?;
        let (part_of, len) = (Some((whole.clone(), origin)), bytes.len() / size_of::<T>());
        let (kept, part_lock) = (self.kept.clone(), self.part_lock.clone());
        let part = Self { kept, part_lock, ..Self::of(&self.queue, mem, part_of, len) };
        Ok(SubBuffer { part, whole: PhantomData })
    }

    /// The whole buffer, which may be this one, and where this one's `byte` lies in it.
    pub(crate) fn in_whole(&self, byte: usize) -> (&cl::Mem, usize) {
        self.part_of.as_ref().map_or((&self.mem, byte), |(whole, origin)| (whole, origin + byte))
    }

    /// Refuses a copy that would write what it reads, which not every driver notices. Each side is runs of `width`
    /// bytes, given by their starts in rising order.
    pub(crate) fn refuse_overlap<Starts: IntoIterator<Item = usize>>(
        &self,
        starts: Starts,
        from: &Self,
        from_starts: Starts,
        width: usize,
    ) -> Result<()> {
        let [(whole, origin), (from_whole, from_origin)] = [self.in_whole(0), from.in_whole(0)];
        let mut reads = from_starts.into_iter().map(|start| from_origin + start).peekable();
        let is_read = |write: usize| {
            while reads.next_if(|read| read + width <= write).is_some() {}
            reads.peek().is_some_and(|read| *read < write + width)
        };
        if whole == from_whole && starts.into_iter().map(|start| origin + start).any(is_read) {
            return Err(bounds::overlap());
        }
        Ok(())
    }
}

impl<T: Pod> Deref for SubBuffer<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.part
    }
}
