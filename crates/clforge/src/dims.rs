//! Sizes and places in one, two or three dimensions.

use crate::{Error, Result, invalid};

/// One, two or three numbers, the fastest-varying first: `1024`, `[width, height]` or `[x, y, z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dims {
    numbers: [usize; 3],
    rank: usize,
}

impl Dims {
    /// The numbers that were given.
    #[inline]
    pub fn as_slice(&self) -> &[usize] {
        &self.numbers[..self.rank]
    }

    /// As a place, which is at 0 in the dimensions that it lacks.
    pub(crate) fn origin(self) -> [usize; 3] {
        self.numbers
    }

    /// As a size, which is 1 in the dimensions that it lacks.
    pub(crate) fn region(mut self) -> [usize; 3] {
        self.numbers[self.rank..].fill(1);
        self.numbers
    }

    /// Saturates, since no slice is that long.
    pub(crate) fn volume(self) -> usize {
        self.as_slice().iter().fold(1, |volume, side| volume.saturating_mul(*side))
    }

    /// Whether a box of this size at `origin` lies within `whole`.
    pub(crate) fn fits(self, origin: [usize; 3], whole: Self) -> bool {
        let (size, whole) = (self.region(), whole.region());
        (0..3)
            .all(|axis| origin[axis].checked_add(size[axis]).is_some_and(|end| end <= whole[axis]))
    }
}

// With a second integer type, a literal such as `[640, 480]` would be taken for `i32`.
impl From<usize> for Dims {
    #[inline]
    fn from(length: usize) -> Self {
        [length].into()
    }
}

impl<const N: usize> From<[usize; N]> for Dims {
    #[inline]
    fn from(given: [usize; N]) -> Self {
        const { assert!(1 <= N && N <= 3, "OpenCL has one to three dimensions") };
        let mut numbers = [0; 3];
        numbers[..N].copy_from_slice(&given);
        Self { numbers, rank: N }
    }
}

/// For a number of dimensions that is known only at run time.
impl TryFrom<&[usize]> for Dims {
    type Error = Error;

    fn try_from(given: &[usize]) -> Result<Self> {
        match *given {
            [x] => Ok(x.into()),
            [x, y] => Ok([x, y].into()),
            [x, y, z] => Ok([x, y, z].into()),
            _ => Err(invalid(format!("OpenCL has one to three dimensions, not {}", given.len()))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_has_one_to_three_numbers() {
        for rank in 0..5 {
            let given = &[7, 8, 9, 10][..rank];
            let taken = Dims::try_from(given).ok();
            assert_eq!(
                taken.as_ref().map(Dims::as_slice),
                (1..=3).contains(&rank).then_some(given)
            );
        }
    }
}
