//! What a fine-grained allocation holds, as far as the notes tell. Replay keeps its own results where that is unchanged.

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
        let (Some((&lowest, _)), Some((_, last))) =
            (objects.allocations.first_key_value(), objects.allocations.last_key_value())
        else {
            return false;
        };
        let (all, own) = (lowest..=last.whole.bounds().end, whole.bounds());
        let is_newer = |address| objects.allocation(address).is_some_and(|it| it.number > than);
        // It may point just past the end.
        let leads_there = |word| all.contains(&word) && (is_newer(word) || is_newer(word - 1));
        let mut piece = Vec::new();
        objects.allocations_made > than
            && own.clone().step_by(SCANNED_AT_ONCE).any(|start| {
                piece.resize(SCANNED_AT_ONCE.min(own.end - start), 0);
                self.memory().gather(std::iter::once(start..start + piece.len()), &mut piece)
                    && piece
                        .as_chunks::<WORD>()
                        .0
                        .iter()
                        .copied()
                        .map(usize::from_ne_bytes)
                        .any(leads_there)
            })
    }
}
