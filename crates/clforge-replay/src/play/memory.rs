//! The memory that commands read and fill on the host.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};
use clforge_trace::contents::Layout;
use memmap2::{MmapOptions, MmapRaw};
use rangemap::RangeSet;

use super::frame::Frame;
use super::objects::Objects;
use super::unended::Unended;
use crate::script::Place;

/// A copy of the pages that the program used. Transfers overlap and are aligned as they were, so a read that feeds a
/// later write needs no special care. A page takes no memory until it is touched.
pub struct Mirror {
    pages: MmapRaw,
    /// By recorded address, where each run of pages starts in `pages`.
    starts: BTreeMap<usize, usize>,
    /// Arguments that a command reads after its call, such as data in place of these pages.
    pub frames: Unended<Frame>,
}

/// Live memory, and where a span's bytes lie in it.
#[derive(Clone, Copy)]
pub struct Window {
    address: usize,
    layout: Layout,
}

impl Mirror {
    pub fn new(used: &RangeSet<usize>) -> Result<Self> {
        let (mut starts, mut length) = (BTreeMap::new(), 0);
        for run in used.iter() {
            starts.insert(run.start, length);
            length += run.len();
        }
        let pages =
            MmapOptions::new().len(length).no_reserve_swap().map_anon().with_context(|| {
                format!("cannot make room for the {length} bytes of memory that the program used")
            })?;
        Ok(Self { pages: pages.into(), starts, frames: Unended::default() })
    }

    pub fn address(&self, objects: &Objects, place: Place) -> Option<usize> {
        Some(match place {
            Place::Host(address) => {
                let (first, start) = self.starts.range(..=address).next_back()?;
                self.pages.as_mut_ptr().expose_provenance() + start + (address - first)
            }
            Place::Within(id, offset) => objects.get(id)?.value as usize + offset,
        })
    }

    /// Nothing, once the allocation or the mapping is gone.
    pub fn window(&self, objects: &Objects, place: Place, layout: Layout) -> Option<Window> {
        let own = if let Place::Within(id, _) = place { objects.get(id)?.layout } else { None };
        Some(Window { address: self.address(objects, place)?, layout: own.unwrap_or(layout) })
    }
}

impl Window {
    /// Replaces `bytes` with those at these indices, which do not count gaps.
    ///
    /// # Safety
    /// The host must be allowed to read the memory.
    pub unsafe fn read(self, indices: Range<usize>, bytes: &mut Vec<u8>) {
        bytes.clear();
        for (_, run) in self.layout.runs(indices) {
            let first = std::ptr::with_exposed_provenance(self.address + run.start);
            // SAFETY: the run lies within the layout, for which the caller vouches.
            bytes.extend_from_slice(unsafe { std::slice::from_raw_parts(first, run.len()) });
        }
    }

    /// # Safety
    /// The host must be allowed to write the memory.
    pub unsafe fn write(self, start: usize, bytes: &[u8]) {
        for (index, run) in self.layout.runs(start..start + bytes.len()) {
            let first: *mut u8 = std::ptr::with_exposed_provenance_mut(self.address + run.start);
            // SAFETY: the run lies within the layout, for which the caller vouches, and within `bytes`.
            unsafe { first.copy_from_nonoverlapping(bytes[index - start..].as_ptr(), run.len()) };
        }
    }
}
