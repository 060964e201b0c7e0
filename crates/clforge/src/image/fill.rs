//! From a colour to the bits that an image's format wants for it.

use super::Image;
use crate::cl::{ImageInfo, NoEvent};
use crate::{ChannelType, Pod, Result, invalid};

impl<P: Pod> Image<P> {
    /// Sets every pixel to an RGBA colour, as a kernel would write it. It does not block.
    ///
    /// # Errors
    /// Unless the numbers suit the format: whole ones for an `INT` format, and fractions of 1 for a
    /// normalised one. So red is `[1, 0, 0, 1]` in `UNORM_INT8`.
    pub fn fill(&self, color: [impl Into<f64>; 4]) -> Result<()> {
        let channel = self.mem.image_info(ImageInfo::FORMAT)?.image_channel_data_type;
        let [red, green, blue, alpha] = color.map(|number| bits(number.into(), channel));
        self.fill_bits([red?, green?, blue?, alpha?])
    }

    pub(super) fn fill_bits(&self, color: [u32; 4]) -> Result<()> {
        let all = self.size.region();
        self.queue.as_cl().enqueue_fill_image(&self.mem, color, [0; 3], all, NoEvent::NOW)
    }
}

/// It goes by the name, which also serves the types of extensions.
fn bits(number: f64, channel: ChannelType) -> Result<u32> {
    let (name, float) = (channel.to_string(), (number as f32).to_bits());
    let (fits, bits, wanted) = match name.split('_').nth(1) {
        Some("UNSIGNED") => (f64::from(number as u32) == number, number as u32, "a `u32`"),
        Some("SIGNED") => (f64::from(number as i32) == number, number as i32 as u32, "an `i32`"),
        Some("UNORM") => ((0.0..=1.0).contains(&number), float, "from 0 to 1"),
        Some("SNORM") => ((-1.0..=1.0).contains(&number), float, "from -1 to 1"),
        _ => return Ok(float),
    };
    fits.then_some(bits)
        .ok_or_else(|| invalid(format!("a channel of {name} is {wanted}, which {number} is not")))
}
