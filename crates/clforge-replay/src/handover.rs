//! Data that one pending command hands to the next through a mapping.
//!
//! In the program both use one address. Replay keeps a transfer's data apart from a mapping that is only for reading, or
//! whose pitches are the driver's. So the second command gets what the tracer found before the first had run.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use clforge::cl::schema::Role;
use clforge_trace::contents::Overlaps;

use crate::script::{Arg, Call, Id, Place, kind};

#[derive(Default)]
pub struct Handovers {
    /// By serial number, the commands that have not been seen to end: what they fill, and the mapping if it is one.
    filling: HashMap<u64, (Range<usize>, Option<Id>)>,
    index: Overlaps,
    /// The serial number of the command that made each mapping.
    maps: HashMap<Id, u64>,
    /// Objects that lie in the program's memory, so that their mappings are not apart from it.
    in_host_memory: HashSet<Id>,
}

impl Handovers {
    /// For each call that has succeeded. Tells whether it takes data that replay will not have.
    pub fn enter(&mut self, call: &Call) -> bool {
        let is_in_host_memory = |id| self.in_host_memory.contains(&id);
        let uses_host = call.args.iter().flat_map(Arg::ids).any(is_in_host_memory);
        if let Some(object) = call.made(kind::MEM) {
            self.in_host_memory.extend((uses_host || call.uses_host_ptr()).then_some(object));
            return false;
        }
        let unmapped = call.arg("mapped_ptr").and_then(|it| it.ids().pop());
        if let Some(serial) = unmapped.and_then(|id| self.maps.remove(&id)) {
            self.finish(serial);
        }
        let is_mapping = matches!(call.role(), Some(Role::Map | Role::Unmap)) && !uses_host;
        let (outputs, inputs): (Vec<_>, Vec<_>) = (call.spans.iter().zip(&call.places).enumerate())
            .filter_map(|(position, (span, place))| match *place {
                Place::Within(id, _) if is_mapping && position == 0 => Some((span, Some(id))),
                Place::Within(..) => None,
                Place::Host(_) => Some((span, None)),
            })
            .partition(|(span, _)| span.is_output);
        let is_lost = inputs.iter().any(|(span, mapping)| {
            let is_apart = |serial: u64| self.filling[&serial].1.is_some() != mapping.is_some();
            self.index.find(span.bounds()).any(is_apart)
        });
        if let Some(&(span, mapping)) = outputs.first() {
            self.finish(call.serial);
            self.index.insert(span.bounds(), call.serial);
            self.filling.insert(call.serial, (span.bounds(), mapping));
            self.maps.extend(mapping.map(|id| (id, call.serial)));
        }
        // A read has the gaps between an image's layers as an input.
        is_lost && !matches!(call.role(), Some(Role::Map | Role::Read))
    }

    pub fn finish(&mut self, serial: u64) {
        if let Some((bounds, _)) = self.filling.remove(&serial) {
            self.index.remove(bounds, serial);
        }
    }
}
