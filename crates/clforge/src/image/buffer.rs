//! Copies between an image and a buffer, in which the pixels lie row after row without gaps.

use std::iter;

use super::Image;
use crate::cl::{self, MemObjectType};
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
        let (queue, queues) = (self.queue.as_cl(), [&self.queue, from.queue()]);
        self.exchange(
            queues,
            [origin.into(), size.into()],
            from,
            offset,
            |mem, start, [at, region]| {
                queue.enqueue_copy_buffer_to_image(mem, &self.mem, start, at, region, &[])
            },
        )
    }

    /// `copy` takes a buffer, a byte in that, and a box. It enqueues on the first of the `queues`.
    fn exchange(
        &self,
        [queue, other]: [&Queue; 2],
        [origin, size]: [Dims; 2],
        buffer: &Buffer<P>,
        offset: usize,
        copy: impl Fn(&cl::Mem, usize, [[usize; 3]; 2]) -> Result<cl::Event>,
    ) -> Result<()> {
        let place @ [[x, y, z], [width, layers, _]] = self.place(origin, size, None)?;
        let offset = bounds::offset::<P>(offset, size.volume(), buffer.len())?;
        if size.volume() == 0 {
            return Ok(());
        }
        // PoCL and rusticl would crash on a part.
        let (whole, start) = buffer.in_whole(offset);
        let enqueue = || {
            if self.kind != MemObjectType::IMAGE1D_ARRAY || !quirks::mistakes_layers_for_rows(whole)
            {
                return copy(whole, start, place);
            }
            for layer in 0..layers {
                let start = start + layer * width * size_of::<P>();
                copy(whole, start, [[x, y + layer, z], [width, 1, 1]])?;
            }
            queue.as_cl().enqueue_marker_with_wait_list(&[])
        };
        let _lock = buffer.part_lock().for_command();
        queue.borrow_from(iter::once(other), enqueue).map(drop)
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
        let (queue, queues) = (self.queue().as_cl(), [self.queue(), &from.queue]);
        from.exchange(
            queues,
            [origin.into(), size.into()],
            self,
            offset,
            |mem, start, [at, region]| {
                queue.enqueue_copy_image_to_buffer(&from.mem, mem, at, region, start, &[])
            },
        )
    }
}
