//! From elements to bytes, without overflow.

use std::ops::{Bound, Range, RangeBounds};

use crate::{Error, Result, invalid};

/// The size of `len` elements. OpenCL has no empty allocation, so it is never less than one's.
pub fn allocation<T>(len: usize) -> Result<usize> {
    const { assert!(size_of::<T>() > 0, "an element must have a size") };
    let size = len.max(1).checked_mul(size_of::<T>()).filter(|size| *size <= isize::MAX as usize);
    size.ok_or_else(|| invalid(format!("{len} elements are more than any memory holds")))
}

/// The bytes of `range` among `len` elements.
pub fn bytes<T>(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(start) => *start as u128,
        Bound::Excluded(start) => *start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(end) => *end as u128 + 1,
        Bound::Excluded(end) => *end as u128,
        Bound::Unbounded => len as u128,
    };
    checked::<T>(start, end, len)
}

/// The byte offset of `count` elements at `offset` among `len`.
pub fn offset<T>(offset: usize, count: usize, len: usize) -> Result<usize> {
    Ok(checked::<T>(offset as u128, offset as u128 + count as u128, len)?.start)
}

fn checked<T>(start: u128, end: u128, len: usize) -> Result<Range<usize>> {
    if start > end || end > len as u128 {
        return Err(invalid(format!("{start}..{end} is not a range within {len} elements")));
    }
    // `len` elements were allocated, so these fit.
    Ok(start as usize * size_of::<T>()..end as usize * size_of::<T>())
}

/// For a copy that would write what it reads.
pub fn overlap() -> Error {
    invalid("the source and the destination overlap")
}

/// Whether OpenCL takes this many bytes as the pattern of a fill.
pub const fn is_pattern(size: usize) -> bool {
    size.is_power_of_two() && size <= 128
}
