//! What a fine-grained allocation holds, as far as the notes tell. Replay keeps its own results where that is unchanged.

use std::ops::Range;

use clforge_trace::contents::{Data, Span};

use super::objects::Objects;
use crate::Call;

const WORD: usize = size_of::<usize>();
const SCANNED_AT_ONCE: usize = 64 << 10;

pub(super) struct Known {
    data: Data,
    /// How many allocations had been made by then.
    allocations: u64,
}

impl Objects {
    pub fn set_known(&mut self, address: usize, data: Option<Data>) {
        let allocations = self.allocations_made;
        if let Some(allocation) = self.allocation_mut(address) {
            allocation.known = data.map(|data| Known { data, allocations });
        }
    }
}

impl Call {
    /// Whether replay has the data of this whole allocation without being given it.
    pub(super) fn is_known(&mut self, objects: &Objects, whole: &Span) -> bool {
        let known = objects.allocation(whole.address).and_then(|it| it.known.as_ref());
        known.is_some_and(|known| {
            whole.data.as_ref() == Some(&known.data)
                && !self.points_to_newer(objects, whole, known.allocations)
        })
    }

    /// A pointer to a new allocation at an old address has the same bytes, but replay must move it anew.
    fn points_to_newer(&mut self, objects: &Objects, whole: &Span, than: u64) -> bool {
        let (own, starts) = (whole.bounds(), objects.by_number.range(than + 1..));
        let words = own.len() / WORD;
        let newer =
            starts.take(words + 1).map(|(_, start)| objects.allocations[start].whole.bounds());
        let mut newer = Vec::from_iter(newer);
        // A word may point just past an end. A list of the new allocations pays only if they are fewer than the words.
        if newer.len() > words {
            let is_newer = |address| objects.allocation(address).is_some_and(|it| it.number > than);
            return self.has_word(own, |word| is_newer(word) || is_newer(word.wrapping_sub(1)));
        }
        newer.sort_by_key(|bounds| bounds.start);
        let (Some(first), Some(last)) = (newer.first(), newer.last()) else { return false };
        self.has_word(own, |word| {
            (first.start..=last.end).contains(&word)
                && word <= newer[newer.partition_point(|it| it.start <= word) - 1].end
        })
    }

    fn has_word(&mut self, own: Range<usize>, is_wanted: impl Fn(usize) -> bool) -> bool {
        let mut piece = Vec::new();
        own.clone().step_by(SCANNED_AT_ONCE).any(|start| {
            piece.resize(SCANNED_AT_ONCE.min(own.end - start), 0);
            self.memory().gather(std::iter::once(start..start + piece.len()), &mut piece)
                && piece
                    .as_chunks::<WORD>()
                    .0
                    .iter()
                    .copied()
                    .map(usize::from_ne_bytes)
                    .any(&is_wanted)
        })
    }
}
