//! Refuses the valid calls on which the driver at hand is known to crash or to corrupt memory.

use crate::call::Call;
use crate::memory::whole_of;
use crate::{Mem, MemInfo, MemObjectType, Result, quirks};

impl Call<'_> {
    /// For a fill of a box in `to`, or a copy of one `from` another object.
    pub fn survives_box(self, from: Option<&Mem>, to: &Mem) -> Result<()> {
        let is_part = |mem: &Mem| is(mem, MemObjectType::BUFFER) && whole_of(mem).is_some();
        let is_misread = || from.is_some_and(is_part) && !is(to, MemObjectType::BUFFER);
        if (quirks::crashes_on_boxes_in_parts(to) && from.into_iter().chain([to]).any(is_part))
            || (quirks::misreads_parts_for_images(to) && is_misread())
        {
            return self.fatal("a box in a sub-buffer; use the whole buffer");
        }
        if quirks::crashes_on_buffer_images(to) && is_buffer_image(from.unwrap_or(to)) {
            return self.fatal(BUFFER_IMAGE);
        }
        if !is(to, MemObjectType::BUFFER) {
            from.into_iter().chain([to]).try_for_each(|mem| self.counts_pixels(mem))?;
        }
        let has_layers = |mem: &Mem| is(mem, MemObjectType::IMAGE1D_ARRAY);
        if quirks::mistakes_layers_for_slices(to)
            && from.is_some_and(has_layers)
            && !(has_layers(to) || is(to, MemObjectType::BUFFER))
        {
            return self
                .fatal("a copy from 1D layers to another kind of image; go through a buffer");
        }
        Ok(())
    }

    /// The same, in a command buffer.
    #[allow(dead_code, reason = "only an experimental extension has such commands")]
    pub fn survives_recorded_box(self, from: Option<&Mem>, to: &Mem) -> Result<()> {
        let mut objects = from.into_iter().chain([to]);
        if quirks::crashes_on_recorded_buffer_images(to) && objects.any(is_buffer_image) {
            return self.fatal(BUFFER_IMAGE);
        }
        self.survives_box(from, to)
    }

    /// For a box that is not just read from the object's start.
    pub fn counts_pixels(self, mem: &Mem) -> Result<()> {
        if quirks::mistakes_pixels_for_bytes(mem) && is_buffer_image(mem) {
            return self.fatal(BUFFER_IMAGE);
        }
        Ok(())
    }

    /// For any command that takes an image.
    pub fn survives_image(self) -> Result<()> {
        if self.queue().is_some_and(quirks::crashes_on_images) {
            return self.fatal("an image in a sub-device's queue; use a queue of the whole device");
        }
        Ok(())
    }

    /// For a fill of a buffer.
    pub fn survives_fill(self, to: &Mem, pattern: &[u8], offset: usize, size: usize) -> Result<()> {
        if quirks::overruns_fill(to, offset.saturating_add(size) / pattern.len().max(1)) {
            return self
                .fatal("a fill that ends so many patterns into a buffer; use a longer pattern");
        }
        Ok(())
    }

    #[cold]
    fn fatal(self, what: &str) -> Result<()> {
        Err(self.unavailable(&format!("this driver is known to crash or corrupt memory on {what}")))
    }
}

const BUFFER_IMAGE: &str = "an image that is made from a buffer; use the buffer";

fn is_buffer_image(mem: &Mem) -> bool {
    is(mem, MemObjectType::IMAGE1D_BUFFER)
}

fn is(mem: &Mem, kind: MemObjectType) -> bool {
    mem.info(MemInfo::TYPE).is_ok_and(|own| own == kind)
}
