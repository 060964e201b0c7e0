//! A short look at memory that is not the tracer's, without a thread's state, a lock or an allocation.

use super::{PAGE, Plain, probe};

/// Remembers the last page that was readable, so it should not be kept.
#[derive(Default)]
pub struct Peek(Option<usize>);

impl Peek {
    pub fn read<T: Plain>(&mut self, place: *const T) -> Option<T> {
        const { assert!(size_of::<T>() <= PAGE) };
        for page in
            [place.addr(), place.addr().checked_add(size_of::<T>() - 1)?].map(|it| it / PAGE)
        {
            if self.0 != Some(page) {
                self.0 = Some((page != 0 && probe(page * PAGE)).then_some(page)?);
            }
        }
        // SAFETY: its first and last bytes are readable.
        Some(unsafe { place.read_unaligned() })
    }

    /// The bytes from `start` on, for as long as they can be read.
    pub fn bytes(&mut self, start: *const u8) -> impl Iterator<Item = u8> {
        (0..).map_while(move |offset| self.read(start.wrapping_add(offset)))
    }
}
