//! Data that one pending command hands to the next through a mapping.
//!
//! In the program both use one address. Replay keeps a transfer's data apart from a mapping that is only for reading, or
//! whose pitches are the driver's. So the second command gets what the tracer found before the first had run.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use clforge::cl::schema::Role;
use clforge::sys::CL_MEM_USE_HOST_PTR;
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
            let flags = call.number("flags").unwrap_or(0) as u64;
            self.in_host_memory
                .extend((uses_host || flags & CL_MEM_USE_HOST_PTR != 0).then_some(object));
            return false;
        }
        let unmapped = call.arg("mapped_ptr").and_then(|it| it.ids().pop());
        if let Some(serial) = unmapped.and_then(|id| self.maps.remove(&id)) {
            self.finish(serial);
        }
        let Some((span, place)) = call.spans.first().zip(call.places.first()) else { return false };
        let mapping = match (call.role(), *place) {
            (Some(Role::Map | Role::Unmap), Place::Within(id, _)) if !uses_host => Some(id),
            (_, Place::Host(_)) => None,
            _ => return false,
        };
        if span.is_output {
            self.finish(call.serial);
            self.index.insert(span.bounds(), call.serial);
            self.filling.insert(call.serial, (span.bounds(), mapping));
            self.maps.extend(mapping.map(|id| (id, call.serial)));
            return false;
        }
        let is_apart = |serial: u64| self.filling[&serial].1.is_some() != mapping.is_some();
        call.role() != Some(Role::Map) && self.index.find(span.bounds()).any(is_apart)
    }

    pub fn finish(&mut self, serial: u64) {
        if let Some((bounds, _)) = self.filling.remove(&serial) {
            self.index.remove(bounds, serial);
        }
    }
}
