//! Copies between an image and a buffer, in which the pixels lie row after row without gaps.

use std::iter;

use super::Image;
use crate::cl::{self, ImageInfo, MemObjectType};
use crate::{Buffer, Dims, Pod, Queue, Result, bounds, quirks};

impl<P: Pod> Image<P> {
    /// Fills the box of `size` at `origin` with the elements of `from`, row after row from `offset`
    /// on. It does not block.
    #[doc(alias = "clEnqueueCopyBufferToImage")]
    pub fn copy_from_buffer(
        &self,
        origin: impl Into<Dims>,
        from: &Buffer<P>,
        offset: usize,
        size: impl Into<Dims>,
    ) -> Result<()> {
        let (origin, size) = (origin.into(), size.into());
        let [at, region] = self.place(origin, size, None)?;
        if let Some(rows) = self.go_between(&self.queue, region)? {
            rows.copy_from_buffer(0, from, offset, size)?;
            return self.copy_from(origin, &rows, 0, size);
        }
        from.exchange_pixels([&self.queue, from.queue()], offset, size, |queue, mem, start| {
            queue.enqueue_copy_buffer_to_image(mem, &self.mem, start, at, region, &[])
        })
    }

    /// A 2D image for the way between layers and a buffer, where the driver needs one.
    fn go_between(
        &self,
        queue: &Queue,
        [width, layers, depth]: [usize; 3],
    ) -> Result<Option<Self>> {
        if self.kind != MemObjectType::IMAGE1D_ARRAY
            || !quirks::mistakes_layers_for_rows(&self.mem)
            || [width, layers, depth].contains(&0)
        {
            return Ok(None);
        }
        let format = self.mem.image_info(ImageInfo::FORMAT)?;
        Self::unfilled(queue, MemObjectType::IMAGE2D, [width, layers].into(), format).map(Some)
    }
}

impl<P: Pod> Buffer<P> {
    /// Copies the box of `size` at `origin` in `from` to the elements from `offset` on, row after
    /// row. It does not block.
    #[doc(alias = "clEnqueueCopyImageToBuffer")]
    pub fn copy_from_image(
        &self,
        offset: usize,
        from: &Image<P>,
        origin: impl Into<Dims>,
        size: impl Into<Dims>,
    ) -> Result<()> {
        let (origin, size) = (origin.into(), size.into());
        let [at, region] = from.place(origin, size, None)?;
        if let Some(rows) = from.go_between(self.queue(), region)? {
            rows.copy_from(0, from, origin, size)?;
            return self.copy_from_image(offset, &rows, 0, size);
        }
        self.exchange_pixels([self.queue(), &from.queue], offset, size, |queue, mem, start| {
            queue.enqueue_copy_image_to_buffer(&from.mem, mem, at, region, start, &[])
        })
    }

    /// `copy` takes the destination's queue, a buffer, and the byte in that at which the pixels start.
    fn exchange_pixels(
        &self,
        [to, from]: [&Queue; 2],
        offset: usize,
        size: Dims,
        copy: impl FnOnce(&cl::CommandQueue, &cl::Mem, usize) -> Result<cl::Event>,
    ) -> Result<()> {
        let offset = bounds::offset::<P>(offset, size.volume(), self.len())?;
        if size.volume() == 0 {
            return Ok(());
        }
        // PoCL before 7 would crash on a part, and rusticl would misread one.
        let (whole, start) = self.in_whole(offset);
        let _lock = self.part_lock().for_command();
        to.borrow_from(iter::once(from), || copy(to.as_cl(), whole, start)).map(drop)
    }
}
