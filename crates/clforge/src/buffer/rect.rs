//! Transfers of a box within an array of rows and slices.

use bytemuck::{cast_slice, cast_slice_mut};

use super::Buffer;
use crate::cl::NoEvent;
use crate::{Dims, Pod, Result, invalid, quirks};

/// A box of elements within a flat array that is laid out in rows and slices.
///
/// ```no_run
/// # use clforge::Rect;
/// # fn run(grid: &clforge::Buffer<f32>) -> clforge::Result<()> {
/// let mut tile = [0.0; 4 * 2];
/// grid.read_rect(Rect::new([4, 2]).at([10, 20]).within([64, 64]), &mut tile, Rect::new([4, 2]))?;
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rect {
    size: Dims,
    origin: [usize; 3],
    whole: Dims,
}

/// A [`Rect`] in OpenCL's terms, where the first coordinate counts bytes.
struct Place {
    origin: [usize; 3],
    region: [usize; 3],
    row: usize,
    slice: usize,
}

impl Place {
    /// The first byte of each row, in rising order.
    fn rows(&self) -> impl Iterator<Item = usize> {
        let ([x, y, z], [_, rows, slices]) = (self.origin, self.region);
        let slice = move |z| (y..y + rows).map(move |y| z * self.slice + y * self.row + x);
        (z..z + slices).flat_map(slice)
    }
}

impl Rect {
    /// A box of `size` that is the whole of its array.
    pub fn new(size: impl Into<Dims>) -> Self {
        let size = size.into();
        Self { size, origin: [0; 3], whole: size }
    }

    /// Puts its first element at `origin`.
    #[must_use]
    pub fn at(self, origin: impl Into<Dims>) -> Self {
        Self { origin: origin.into().origin(), ..self }
    }

    /// Gives the size of the whole array.
    #[must_use]
    pub fn within(self, whole: impl Into<Dims>) -> Self {
        Self { whole: whole.into(), ..self }
    }

    /// The box within `len` elements of type `T`.
    fn place<T>(self, len: usize) -> Result<Place> {
        let (size, whole) = (self.size.as_slice(), self.whole.as_slice());
        if !self.size.fits(self.origin, self.whole) {
            let origin = &self.origin[..whole.len()];
            return Err(invalid(format!(
                "a box of {size:?} at {origin:?} is not within {whole:?}"
            )));
        }
        if self.whole.volume() > len {
            return Err(invalid(format!("an array of {whole:?} does not fit in {len} elements")));
        }
        // Only an empty array can overflow here, and nothing is transferred to or from one.
        let in_bytes = |[x, y, z]: [usize; 3]| [x.saturating_mul(size_of::<T>()), y, z];
        let [row, rows, _] = in_bytes(self.whole.region());
        let (origin, region) = (in_bytes(self.origin), in_bytes(self.size.region()));
        Ok(Place { origin, region, row, slice: row.saturating_mul(rows) })
    }
}

/// Gives nothing if there is nothing to transfer.
fn places<T>(one: (Rect, usize), other: (Rect, usize)) -> Result<Option<[Place; 2]>> {
    let (size, other_size) = (one.0.size, other.0.size);
    if size.region() != other_size.region() {
        let (size, other_size) = (size.as_slice(), other_size.as_slice());
        return Err(invalid(format!("the boxes differ in size: {size:?} and {other_size:?}")));
    }
    let places = [one.0.place::<T>(one.1)?, other.0.place::<T>(other.1)?];
    Ok((size.volume() > 0).then_some(places))
}

impl<T: Pod> Buffer<T> {
    /// Waits for the queue, and copies the box `rect` to the box `to_rect` of `to`.
    pub fn read_rect(&self, rect: Rect, to: &mut [T], to_rect: Rect) -> Result<()> {
        let Some([own, host]) = places::<T>((rect, self.len), (to_rect, to.len()))? else {
            return Ok(());
        };
        let _lock = self.part_lock.for_command();
        self.queue.as_cl().read_buffer_rect(
            &self.mem,
            own.origin,
            host.origin,
            own.region,
            own.row,
            own.slice,
            host.row,
            host.slice,
            cast_slice_mut(to),
            NoEvent::NOW,
        )
    }

    /// Copies the box `from_rect` of `from` to the box `rect`. It may wait for the queue.
    pub fn write_rect(&self, rect: Rect, from: &[T], from_rect: Rect) -> Result<()> {
        let Some([own, host]) = places::<T>((rect, self.len), (from_rect, from.len()))? else {
            return Ok(());
        };
        let _lock = self.part_lock.for_command();
        self.queue.as_cl().write_buffer_rect(
            &self.mem,
            own.origin,
            host.origin,
            own.region,
            own.row,
            own.slice,
            host.row,
            host.slice,
            cast_slice(from),
            NoEvent::NOW,
        )
    }

    /// Copies the box `from_rect` of `from` to the box `rect`. It does not block.
    ///
    /// # Errors
    /// As for [`copy_from`](Self::copy_from).
    pub fn copy_rect_from(&self, rect: Rect, from: &Self, from_rect: Rect) -> Result<()> {
        let Some([own, other]) = places::<T>((rect, self.len), (from_rect, from.len))? else {
            return Ok(());
        };
        let (queue, width) = (self.queue.as_cl(), own.region[0]);
        self.refuse_overlap(own.rows(), from, other.rows(), width)?;
        let has_part = self.part_of.is_some() || from.part_of.is_some();
        let copy = || {
            if has_part && quirks::crashes_on_boxes_in_parts(self.queue.device()) {
                for (read, write) in other.rows().zip(own.rows()) {
                    queue.enqueue_copy_buffer(
                        &from.mem,
                        &self.mem,
                        read,
                        write,
                        width,
                        NoEvent::NOW,
                    )?;
                }
                return queue.enqueue_marker_with_wait_list(&[]);
            }
            queue.enqueue_copy_buffer_rect(
                &from.mem,
                &self.mem,
                other.origin,
                own.origin,
                own.region,
                other.row,
                other.slice,
                own.row,
                own.slice,
                &[],
            )
        };
        self.enqueue_copy(from, copy)
    }
}
