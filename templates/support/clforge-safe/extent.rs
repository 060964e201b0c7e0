//! Checks of sizes that a driver cannot make, or that its own arithmetic would overflow on.

use crate::call::Call;
use crate::{Mem, MemInfo, MemObjectType, Result};

/// No memory is larger, and no sum of a few sizes below it wraps around.
const LIMIT: u128 = if usize::BITS == 64 { 1 << 58 } else { 1 << 31 };

impl Call<'_> {
    /// Drivers compare `offset + size` with an object's size.
    #[inline]
    pub fn sizes(self, sizes: &[usize]) -> Result<()> {
        sizes.iter().try_for_each(|size| self.below_limit(*size as u128))
    }

    /// Drivers multiply origins and regions by pitches, and a slice's pitch may follow from a row's.
    #[inline]
    pub fn boxes(
        self,
        corners: &[[usize; 3]],
        row_pitches: &[usize],
        slice_pitches: &[usize],
    ) -> Result<()> {
        let reach =
            |axis: usize| corners.iter().map(|corner| corner[axis] as u128).sum::<u128>().max(1);
        let widest =
            |pitches: &[usize], tight| pitches.iter().map(|it| *it as u128).fold(tight, u128::max);
        let row = widest(row_pitches, reach(0));
        let slice = widest(slice_pitches, row.saturating_mul(reach(1)));
        self.below_limit(slice.saturating_mul(reach(2)))
    }

    #[inline]
    fn below_limit(self, bytes: u128) -> Result<()> {
        match bytes < LIMIT {
            true => Ok(()),
            false => Err(self.invalid("a size, an offset or a pitch is larger than any memory")),
        }
    }

    /// A driver may work out a pipe's size, with a header and a spare packet, in 32 bits.
    pub fn packets(self, size: u32, count: u32) -> Result<()> {
        match u64::from(size) * (u64::from(count) + 1) > i32::MAX as u64 {
            true => Err(self.invalid(&format!("{count} packets of {size} bytes exceed 2 GiB"))),
            false => Ok(()),
        }
    }

    /// Refuses host memory of `room` bytes that does not hold a box with these pitches.
    pub fn region(
        self,
        room: usize,
        origin: [usize; 3],
        region: [usize; 3],
        [row_pitch, slice_pitch]: [usize; 2],
        image: Option<&Mem>,
    ) -> Result<()> {
        let pixel = image.map_or(Ok(1), |image| self.pixel_bytes(image))?;
        // The second coordinate of an array of 1D images counts images, and drivers disagree on
        // which pitch parts those.
        let is_1d_array =
            |image: &Mem| Ok(image.info(MemInfo::TYPE)? == MemObjectType::IMAGE1D_ARRAY);
        let row_pitch = match image.map_or(Ok(false), is_1d_array)? {
            true => row_pitch.max(slice_pitch),
            false => row_pitch,
        };
        self.fits(end(origin, region, [row_pitch, slice_pitch], pixel), room, "slice")
    }

    /// Refuses an [`end`] beyond the `room` bytes of `what`.
    pub fn fits(self, end: Option<usize>, room: usize, what: &str) -> Result<()> {
        match end {
            Some(end) if end <= room => Ok(()),
            Some(end) => {
                Err(self
                    .invalid(&format!("the region needs {end} bytes, but the {what} has {room}")))
            }
            None => Err(self.invalid(
                "the region is empty or overflows, or a pitch is smaller than what it parts",
            )),
        }
    }
}

/// The offset just past the last byte of the box.
pub fn end(
    origin: [usize; 3],
    region: [usize; 3],
    pitches: [usize; 2],
    pixel: usize,
) -> Option<usize> {
    if pixel == 0 || region.contains(&0) {
        return None;
    }
    let or_tight = |pitch: usize, tight: usize| {
        if pitch == 0 { Some(tight) } else { (pitch >= tight).then_some(pitch) }
    };
    let width = region[0].checked_mul(pixel)?;
    let row = or_tight(pitches[0], width)?;
    let slice = match region[2] == 1 && origin[2] == 0 {
        true => 0,
        false => or_tight(pitches[1], row.checked_mul(region[1])?)?,
    };
    let last =
        |axis: usize, pitch: usize| origin[axis].checked_add(region[axis] - 1)?.checked_mul(pitch);
    last(2, slice)?.checked_add(last(1, row)?)?.checked_add(origin[0])?.checked_add(width)
}
