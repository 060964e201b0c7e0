//! Where the bytes of a transfer lie in memory.

use std::ops::Range;

/// Rows of bytes, in slices. Its arithmetic cannot overflow, and its rows follow one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    offset: usize,
    /// Bytes in a row, rows in a slice, and slices.
    size: [usize; 3],
    /// From one row to the next, and from one slice to the next.
    pitches: [usize; 2],
}

impl Layout {
    pub fn linear(offset: usize, length: usize) -> Option<Self> {
        Self::new([offset, 0, 0], [length, 1, 1], [0, 0])
    }

    /// A box, as OpenCL gives one: the first dimension counts bytes, and a pitch of 0 means no gaps.
    pub fn new(origin: [usize; 3], size: [usize; 3], [row, slice]: [usize; 2]) -> Option<Self> {
        let [width, rows, slices] = size;
        let row = if row == 0 { width } else { row };
        let slice = if slice == 0 { row.checked_mul(rows)? } else { slice };
        let place = |[x, y, z]: [usize; 3]| {
            z.checked_mul(slice)?.checked_add(y.checked_mul(row)?)?.checked_add(x)
        };
        let plane = place([width, rows.checked_sub(1)?, 0])?;
        let offset = place(origin)?;
        let end = offset.checked_add(place([plane, 0, slices.checked_sub(1)?])?)?;
        let is_ordered = (rows == 1 || row >= width) && (slices == 1 || slice >= plane);
        (width > 0 && is_ordered && isize::try_from(end).is_ok()).then_some(Self {
            offset,
            size,
            pitches: [row, slice],
        })
    }

    /// A region of an image in host memory. The layers of a 1D array count as rows, but lie a slice apart.
    pub fn pixels(
        pixel_bytes: usize,
        is_1d_array: bool,
        [width, rows, slices]: [usize; 3],
        [row, slice]: [usize; 2],
    ) -> Option<Self> {
        let pitches = if is_1d_array && slice != 0 { [slice, 0] } else { [row, slice] };
        Self::new([0; 3], [width.checked_mul(pixel_bytes)?, rows, slices], pitches)
    }

    /// The same box, `distance` bytes further on.
    pub fn moved(self, distance: usize) -> Option<Self> {
        Self::new([self.offset.checked_add(distance)?, 0, 0], self.size, self.pitches)
    }

    /// Bytes in a row, rows in a slice, and slices.
    pub fn size(self) -> [usize; 3] {
        self.size
    }

    /// The number of bytes, without the gaps.
    pub fn bytes(self) -> usize {
        self.size.iter().product()
    }

    /// From the first byte to the last.
    pub fn bounds(self) -> Range<usize> {
        self.offset..self.locate(self.bytes() - 1).start + 1
    }

    /// The rest of the row from the byte with this index, which does not count gaps.
    pub fn locate(self, index: usize) -> Range<usize> {
        let ([width, rows, _], [row_pitch, slice_pitch]) = (self.size, self.pitches);
        let row = index / width;
        let start = self.offset + row / rows * slice_pitch + row % rows * row_pitch;
        start + index % width..start + width
    }

    /// The unbroken runs that hold the bytes with these indices, each after the index of its first.
    pub fn runs(self, mut indices: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let has_gaps = self.bounds().len() != self.bytes();
        indices.end = indices.end.min(self.bytes());
        std::iter::from_fn(move || {
            let first = indices.clone().next()?;
            let row = self.locate(first);
            let length = if has_gaps { row.len().min(indices.len()) } else { indices.len() };
            indices.start += length;
            Some((first, row.start..row.start + length))
        })
    }

    pub(super) fn numbers(self) -> [usize; 6] {
        let ([width, rows, slices], [row, slice]) = (self.size, self.pitches);
        [self.offset, width, rows, slices, row, slice]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_leave_out_the_gaps() {
        let layout = Layout::new([2, 1, 1], [3, 2, 2], [10, 100]).unwrap();
        assert_eq!((layout.bytes(), layout.bounds()), (12, 112..225));
        let runs: Vec<_> = layout.runs(1..10).collect();
        assert_eq!(runs, [(1, 113..115), (3, 122..125), (6, 212..215), (9, 222..223)]);
        let tight = Layout::new([0, 1, 0], [4, 3, 1], [0, 0]).unwrap();
        assert_eq!(tight.runs(2..99).collect::<Vec<_>>(), [(2, 6..16)]);
    }

    #[test]
    fn refuses_what_is_empty_tangled_or_endless() {
        assert_eq!(Layout::linear(0, 0), None);
        assert_eq!(Layout::linear(1, usize::MAX), None);
        assert_eq!(Layout::new([0; 3], [8, 2, 1], [4, 0]), None);
        assert_eq!(Layout::new([0; 3], [8, 2, 2], [8, 8]), None);
        assert_eq!(Layout::new([0; 3], [usize::MAX / 2, 4, 4], [0, 0]), None);
    }
}
