//! A part of a buffer that kernels can take for a whole one.

use std::marker::PhantomData;
use std::ops::{Deref, RangeBounds};

use super::Buffer;
use crate::cl::{BufferRegion, MemInfo};
use crate::{MemFlags, Pod, Result, Status, bounds};

/// A part of a [`Buffer`], which does all that a `&Buffer` does. The whole cannot be mapped while
/// a part lives.
#[derive(Debug)]
pub struct SubBuffer<'a, T: Pod> {
    part: Buffer<T>,
    whole: PhantomData<&'a Buffer<T>>,
}

impl<T: Pod> Buffer<T> {
    /// The elements in `range`, in the same memory.
    ///
    /// # Errors
    /// Unless it starts at a multiple of the device's `MEM_BASE_ADDR_ALIGN` bits.
    pub fn sub_buffer(&self, range: impl RangeBounds<usize>) -> Result<SubBuffer<'_, T>> {
        let bytes = bounds::bytes::<T>(range, self.len)?;
        if bytes.is_empty() {
            return Ok(SubBuffer { part: Self::zeroed(&self.queue, 0)?, whole: PhantomData });
        }
        // OpenCL has no part of a part.
        let whole = self.mem.info(MemInfo::ASSOCIATED_MEMOBJECT)?;
        let origin = self.mem.info(MemInfo::OFFSET)? + bytes.start;
        let region = BufferRegion { origin, size: bytes.len() };
        let mem = whole.as_ref().unwrap_or(&self.mem).create_sub_buffer(MemFlags::empty(), region);
        let mem = mem.map_err(|error| match error.status() {
            Some(Status::MISALIGNED_SUB_BUFFER_OFFSET) => error
                .about(format!("byte {origin} is not at a multiple of MEM_BASE_ADDR_ALIGN bits")),
            _ => error,
        })?;
        let (queue, len) = (self.queue.clone(), bytes.len() / size_of::<T>());
        Ok(SubBuffer { part: Self { mem, queue, len, element: PhantomData }, whole: PhantomData })
    }
}

impl<T: Pod> Deref for SubBuffer<'_, T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.part
    }
}
