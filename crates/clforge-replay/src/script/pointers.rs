//! Where a recorded pointer leads, and whether the trace has what lies there.

use clforge::cl::schema::{Length, Role, Space};
use clforge_trace::contents::{Layout, Span};

use super::book::{Book, unmapped};
use super::lower::{Cause, DAMAGED};
use super::{Arg, Call, Id, Place};

/// A call that failed is not made again if it claims more host memory than this.
const MOST_CLAIMED_BYTES: usize = 1 << 32;

impl Book<'_> {
    /// The allocation that an address lies in, or just past.
    pub(super) fn shared(&self, address: usize, length: usize) -> Option<Result<Place, Cause>> {
        let (start, &(id, size)) = self.allocations.range(..=address).next_back()?;
        let offset = address - start;
        let room = size.checked_sub(offset).filter(|room| *room > 0 || length == 0)?;
        Some(match length <= room {
            true => Ok(Place::Within(id, offset)),
            false => Err("it goes past the end of a shared allocation".into()),
        })
    }

    /// Programs map a buffer to get pinned memory for their transfers.
    fn pinned(&self, address: usize, length: usize) -> Option<Place> {
        let (&(start, _), mappings) = self.mappings.range(..=(address, Id::MAX)).next_back()?;
        let (mapping, offset) = (mappings.last()?, address - start);
        (offset.saturating_add(length.max(1)) <= mapping.usable)
            .then_some(Place::Within(mapping.id, offset))
    }

    fn mapped(&self, call: &Call, object: Option<Id>) -> Result<Place, Cause> {
        let mappings = unmapped(call, object).and_then(|key| self.mappings.get(&key));
        let mapping = mappings.and_then(|mappings| mappings.last());
        mapping.map(|it| Place::Within(it.id, 0)).ok_or("its pointer is no mapped region".into())
    }

    /// `object` is the memory object that the call is given.
    pub(super) fn place(
        &self,
        call: &Call,
        object: Option<Id>,
        span: &Span,
    ) -> Result<Place, Cause> {
        let length = span.layout.bounds().end;
        span.address
            .checked_add(length)
            .filter(|end| isize::try_from(*end).is_ok())
            .ok_or(DAMAGED)?;
        if call.role() == Some(Role::Unmap) {
            return self.mapped(call, object);
        }
        if call.has_failed && length > MOST_CLAIMED_BYTES {
            return Err("it claims more memory than the program can have had".into());
        }
        let other = || Ok(self.pinned(span.address, length).unwrap_or(Place::Host(span.address)));
        self.shared(span.address, length).unwrap_or_else(other)
    }

    /// The argument for a parameter that points to memory.
    pub(super) fn memory(
        &self,
        call: &Call,
        object: Option<Id>,
        (space, length): (Space, Option<Length>),
        address: usize,
    ) -> Result<Arg, Cause> {
        if address == 0 {
            return Ok(Arg::Word(0));
        }
        if space == Space::Mapped {
            return self.mapped(call, object).map(Arg::Pointer);
        }
        let size = match length {
            Some(Length::Param(size)) => {
                call.record.args.get(size as usize).and_then(|it| it.bits())
            }
            _ => None,
        };
        let size = size.map(|size| size as usize);
        let is_its_own = |span: &&Span| span.address == address && has_extent(call, length, span);
        let span = call.spans.iter().find(is_its_own);
        // Only the extent tells host memory from a pointer just past an allocation.
        let extent = size.or(span.map(|span| span.layout.bounds().end));
        if let Some(place) = self.shared(address, extent.unwrap_or(0)) {
            return place.map(Arg::Pointer);
        }
        match span {
            _ if space == Space::Shared => Err(outside_allocations()),
            Some(span) => self.place(call, object, span).map(Arg::Pointer),
            // The driver has nothing to read or write there.
            None if length.is_none() || size == Some(0) => Ok(Arg::Room(0)),
            None if call.spans.iter().any(|span| span.address == address) => Err(DAMAGED.into()),
            None => Err("the trace lacks the host memory that it uses".into()),
        }
    }
}

pub(super) fn outside_allocations() -> Cause {
    "it passes an address outside every SVM and USM allocation, and the trace lacks what lies there"
        .into()
}

/// Whether the driver will stay within the span, as far as the arguments tell.
fn has_extent(call: &Call, length: Option<Length>, span: &Span) -> bool {
    let name = |position: u8| Some(&*call.command().params.get(usize::from(position))?.name);
    let triple = |position| <[usize; 3]>::try_from(call.numbers(name(position)?)?).ok();
    let number = |position| call.number(name(position)?);
    let fits = || {
        Some(match length? {
            Length::Param(size) => Layout::linear(0, number(size)?)? == span.layout,
            Length::Region { origin, region, pitches: [row, slice], .. } => {
                let (region, pitches) = (triple(region)?, [number(row)?, number(slice)?]);
                let pixel_bytes = span.layout.size()[0].checked_div(region[0])?;
                let is_image = |is_1d_array| {
                    Layout::pixels(pixel_bytes, is_1d_array, region, pitches) == Some(span.layout)
                };
                match origin {
                    Some(origin) => Layout::new(triple(origin)?, region, pitches)? == span.layout,
                    None => is_image(false) || is_image(true),
                }
            }
            _ => true,
        })
    };
    fits().unwrap_or(false)
}
