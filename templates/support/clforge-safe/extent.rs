//! Checks of sizes that a driver cannot make, or that its own arithmetic would overflow on.

use crate::call::Call;
use crate::{Mem, MemInfo, MemObjectType, Result};

/// No memory is larger, and no sum of a few sizes below it wraps around.
const LIMIT: u128 = if usize::BITS == 64 { 1 << 58 } else { 1 << 31 };

impl Call<'_> {
    /// Drivers compare `offset + size` with an object's size, and multiply origins by pitches.
    #[inline]
    pub fn sizes(self, sizes: &[usize], boxes: &[[usize; 3]]) -> Result<()> {
        let reach =
            |axis: usize| boxes.iter().map(|corner| corner[axis] as u128).sum::<u128>().max(1);
        let widest = sizes.iter().map(|size| *size as u128).fold(reach(0), u128::max);
        if widest.saturating_mul(reach(1)).saturating_mul(reach(2)) < LIMIT {
            return Ok(());
        }
        Err(self.invalid("a size, an offset or a pitch is larger than any memory"))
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
