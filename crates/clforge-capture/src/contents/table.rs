//! The pending commands, with the indexes that spare each call a look at all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use clforge_trace::contents::{Overlaps, Span};

use super::pending::{Lane, Pending};

#[derive(Default)]
pub(super) struct Table {
    /// By serial number. The outputs of a command change only through [`Self::give_up`].
    commands: BTreeMap<u64, Pending>,
    outputs: Overlaps,
    lanes: BTreeSet<(Lane, u64)>,
}

impl Table {
    pub fn insert(&mut self, serial: u64, pending: Pending) {
        pending.outputs().for_each(|span| self.outputs.insert(span.bounds(), serial));
        self.lanes.insert((pending.lane, serial));
        self.commands.insert(serial, pending);
    }

    pub fn remove(&mut self, serial: u64) -> Option<Pending> {
        let pending = self.commands.remove(&serial)?;
        pending.outputs().for_each(|span| self.outputs.remove(span.bounds(), serial));
        self.lanes.remove(&(pending.lane, serial));
        Some(pending)
    }

    pub fn get(&self, serial: u64) -> Option<&Pending> {
        self.commands.get(&serial)
    }

    pub fn get_mut(&mut self, serial: u64) -> Option<&mut Pending> {
        self.commands.get_mut(&serial)
    }

    pub fn serials(&self, wanted: impl Fn(&Pending) -> bool) -> BTreeSet<u64> {
        self.commands.iter().filter(|(_, it)| wanted(it)).map(|(serial, _)| *serial).collect()
    }

    /// The first command after this place, by lane and then by serial number.
    pub fn after(&self, place: (Lane, u64)) -> Option<(u64, &Pending)> {
        let &(_, serial) = self.lanes.range((Excluded(place), Unbounded)).next()?;
        Some((serial, self.get(serial)?))
    }

    /// The commands with an output in any of the spans.
    pub fn filling<'a>(&self, spans: impl IntoIterator<Item = &'a Span>) -> BTreeSet<u64> {
        spans.into_iter().flat_map(|span| self.outputs.find(span.bounds())).collect()
    }

    /// For memory that will be overwritten or gone before there is a chance to look at it.
    pub fn give_up(&mut self, lost: &Span) {
        for serial in self.filling([lost]) {
            let spans = self.commands.get_mut(&serial).into_iter().flat_map(|it| &mut it.spans);
            for span in spans.filter(|span| span.overlaps(lost)) {
                span.is_output = false;
                self.outputs.remove(span.bounds(), serial);
            }
        }
    }
}
