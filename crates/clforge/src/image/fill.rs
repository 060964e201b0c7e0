//! From a colour to the bits that an image's format wants for it.

use super::Image;
use crate::cl::{ImageInfo, NoEvent};
use crate::{ChannelType, Dims, Pod, Result, invalid};

impl<P: Pod> Image<P> {
    /// Sets the box of `size` at `origin` to an RGBA colour. The driver rounds it to the format, and
    /// PoCL does so towards zero. It does not block, except for a 3D image on NVIDIA.
    ///
    /// # Errors
    /// Unless the box is within the image, and the numbers suit the format: whole ones that fit for an
    /// `INT` format, and fractions of 1 for a normalised one. So red is `[1, 0, 0, 1]` in `UNORM_INT8`.
    pub fn fill(
        &self,
        origin: impl Into<Dims>,
        size: impl Into<Dims>,
        color: [impl Into<f64>; 4],
    ) -> Result<()> {
        let place = self.place(origin.into(), size.into(), None)?;
        let channel = self.mem.image_info(ImageInfo::FORMAT)?.image_channel_data_type;
        let [red, green, blue, alpha] = color.map(|number| bits(number.into(), channel));
        self.fill_bits(place, [red?, green?, blue?, alpha?])
    }

    pub(super) fn fill_bits(
        &self,
        [origin, region]: [[usize; 3]; 2],
        color: [u32; 4],
    ) -> Result<()> {
        if region.contains(&0) {
            return Ok(());
        }
        self.queue.as_cl().enqueue_fill_image(&self.mem, color, origin, region, NoEvent::NOW)
    }
}

/// It goes by the name, which also serves the types of extensions.
fn bits(number: f64, channel: ChannelType) -> Result<u32> {
    let name = channel.to_string();
    let width = name.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok());
    let values = 2f64.powi(width.unwrap_or(32));
    // Intel's runtime would fill 0 for some whole numbers that do not fit.
    let (least, most, is_whole) = match name.split('_').nth(1) {
        Some("UNSIGNED") => (0.0, values - 1.0, true),
        Some("SIGNED") => (-values / 2.0, values / 2.0 - 1.0, true),
        Some("UNORM") => (0.0, 1.0, false),
        Some("SNORM") => (-1.0, 1.0, false),
        _ => return Ok((number as f32).to_bits()),
    };
    if !(least..=most).contains(&number) || (is_whole && number.fract() != 0.0) {
        let whole = if is_whole { "a whole number " } else { "" };
        let wanted = format!("a channel of {name} is {whole}from {least} to {most}");
        return Err(invalid(format!("{wanted}, which {number} is not")));
    }
    Ok(if is_whole { number as i64 as u32 } else { (number as f32).to_bits() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_extensions_type_has_the_width_in_its_name() {
        for channel in [ChannelType::UNSIGNED_INT_RAW10_EXT, ChannelType::UNSIGNED_INT10X6_EXT] {
            assert_eq!(bits(1023.0, channel).ok(), Some(1023));
            assert!(bits(1024.0, channel).is_err());
        }
    }
}
