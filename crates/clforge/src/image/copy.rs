//! Copies between images, and the ways round drivers that get some of them wrong.

use std::iter;

use super::Image;
use crate::cl::{self, ImageInfo, MemObjectType, NoEvent};
use crate::{Buffer, Dims, Pod, Result, Status, bounds, quirks};

impl<P: Pod> Image<P> {
    /// Copies the box of `size` at `from_origin` in `from` to `origin`. It does not block.
    ///
    /// # Errors
    /// If the two boxes overlap in one image.
    pub fn copy_from(
        &self,
        origin: impl Into<Dims>,
        from: &Self,
        from_origin: impl Into<Dims>,
        size: impl Into<Dims>,
    ) -> Result<()> {
        let size = size.into();
        let [origin, region] = self.place(origin.into(), size, None)?;
        let [from_origin, _] = from.place(from_origin.into(), size, None)?;
        if size.volume() == 0 {
            return Ok(());
        }
        let meet = |axis: usize| origin[axis].abs_diff(from_origin[axis]) < region[axis];
        if self.mem == from.mem && (0..3).all(meet) {
            return Err(bounds::overlap());
        }
        let copy = || self.enqueue_copy(origin, from, from_origin, region);
        self.queue.borrow_from(iter::once(&from.queue), copy).map(drop)
    }

    fn enqueue_copy(
        &self,
        origin: [usize; 3],
        from: &Self,
        from_origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<cl::Event> {
        let (queue, device, now) = (self.queue.as_cl(), self.queue.device(), NoEvent::NOW);
        let (own, other) = (&self.mem, &from.mem);
        let through_a_buffer = || {
            let pixels = Buffer::<P>::zeroed(&self.queue, region.iter().product())?;
            queue.enqueue_copy_image_to_buffer(other, pixels.mem(), from_origin, region, 0, now)?;
            queue.enqueue_copy_buffer_to_image(pixels.mem(), own, 0, origin, region, &[])
        };
        let [to_layers, from_layers] =
            [self, from].map(|it| it.kind == MemObjectType::IMAGE1D_ARRAY);
        if from_layers
            && !to_layers
            && quirks::mistakes_layers_for_slices(device)
            && own.image_info(ImageInfo::FORMAT)? == other.image_info(ImageInfo::FORMAT)?
        {
            return through_a_buffer();
        }
        if own == other
            && self.kind == MemObjectType::IMAGE2D_ARRAY
            && quirks::ignores_the_source_layer(device)
        {
            return through_a_buffer();
        }
        if from_layers != to_layers && quirks::mistakes_layers_for_rows(device) {
            for layer in 0..region[1] {
                let [read, write] = [from_origin, origin].map(|[x, y, z]| [x, y + layer, z]);
                queue.enqueue_copy_image(other, own, read, write, [region[0], 1, 1], now)?;
            }
            return queue.enqueue_marker_with_wait_list(&[]);
        }
        match queue.enqueue_copy_image(other, own, from_origin, origin, region, &[]) {
            // Intel's runtime finds an overlap in some boxes that have none.
            Err(error) if error.status() == Some(Status::MEM_COPY_OVERLAP) => through_a_buffer(),
            copied => copied,
        }
    }
}
