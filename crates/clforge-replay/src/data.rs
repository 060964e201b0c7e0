//! The stored contents, and the pointers within them.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use anyhow::{Context, Result};
use clforge_trace::Process;
use clforge_trace::contents::{self, Data, PIECE_BYTES};
use rangemap::RangeSet;

pub const WORD: usize = size_of::<usize>();

pub struct Reader(contents::Reader);

impl Reader {
    pub fn open(process: &Process) -> Result<Self> {
        contents::Reader::open(process.path()).map(Self).context("cannot read it")
    }

    /// Replaces `bytes` with a part of `data`.
    pub fn read(&mut self, data: &Data, mut part: Range<usize>, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.clear();
        part.end = part.end.min(data.bytes());
        while !part.is_empty() {
            let within = part.start % PIECE_BYTES;
            let piece = &self.0.piece(data, part.start - within)?[within..];
            let length = piece.len().min(part.len());
            bytes.extend_from_slice(&piece[..length]);
            part.start += length;
        }
        Ok(())
    }
}

/// Cuts a range whose first byte lies at `address` into parts that are small enough to hold. No cut goes through an
/// aligned word, and a part of a word's length or more starts with one.
pub fn parts(mut range: Range<usize>, address: usize) -> impl Iterator<Item = Range<usize>> {
    let mut head = Some(address.wrapping_neg() % WORD).filter(|head| *head > 0);
    std::iter::from_fn(move || {
        let part = range.start..range.start + range.len().min(head.take().unwrap_or(PIECE_BYTES));
        range.start = part.end;
        (!part.is_empty()).then_some(part)
    })
}

pub fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// Where the shared allocations of the recording lie now.
#[derive(Debug, Default)]
pub struct Relocation {
    /// By recorded address: the length and the live address.
    current: BTreeMap<usize, (usize, usize)>,
    /// The recorded addresses of all that there have been, by how far they moved.
    moves: HashMap<usize, RangeSet<usize>>,
}

impl Relocation {
    pub fn insert(&mut self, recorded: usize, length: usize, live: usize) {
        let end = recorded.saturating_add(length);
        // One thread may be given the addresses before another's free of them has returned.
        while let Some((&gone, _)) = self.current.range(recorded..end).next() {
            self.current.remove(&gone);
        }
        self.current.insert(recorded, (length, live));
        let end = end.saturating_add(1);
        if recorded < end {
            self.moves.entry(live.wrapping_sub(recorded)).or_default().insert(recorded..end);
        }
    }

    pub fn remove(&mut self, recorded: usize, live: usize) {
        if self.current.get(&recorded).is_some_and(|&(_, own)| own == live) {
            self.current.remove(&recorded);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.current.is_empty()
    }

    /// Moves the words of `expected` that `actual` has moved. A pointer may outlive its allocation.
    pub fn follow(&self, expected: &mut [u8], actual: &[u8]) {
        let words = expected.as_chunks_mut::<WORD>().0.iter_mut().zip(actual.as_chunks().0);
        for (expected, actual) in words.take_while(|_| !self.moves.is_empty()) {
            let [recorded, live] = [*expected, *actual].map(usize::from_ne_bytes);
            let moved = self.moves.get(&live.wrapping_sub(recorded));
            if moved.is_some_and(|addresses| addresses.contains(&recorded)) {
                *expected = *actual;
            }
        }
    }

    /// Moves each word that points into an allocation, or just past it. Tells whether there was one.
    pub fn apply(&self, bytes: &mut [u8]) -> bool {
        let (Some((&lowest, _)), Some((&last, &(length, _)))) =
            (self.current.first_key_value(), self.current.last_key_value())
        else {
            return false;
        };
        let mut has_pointers = false;
        for word in bytes.as_chunks_mut::<WORD>().0 {
            let address = usize::from_ne_bytes(*word);
            if (lowest..=last.saturating_add(length)).contains(&address)
                && let Some((start, &(length, live))) = self.current.range(..=address).next_back()
                && address - start <= length
            {
                *word = live.wrapping_add(address - start).to_ne_bytes();
                has_pointers = true;
            }
        }
        has_pointers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_keep_words_whole() {
        let found: Vec<_> = parts(10..PIECE_BYTES + 20, 0x1004).collect();
        assert_eq!(found, [10..14, 14..PIECE_BYTES + 14, PIECE_BYTES + 14..PIECE_BYTES + 20]);
    }

    #[test]
    fn only_addresses_of_allocations_move() {
        let mut relocation = Relocation::default();
        relocation.insert(1000, 100, 5000);
        relocation.insert(2000, 100, 3000);
        let words = |words: [usize; 5]| words.map(usize::to_ne_bytes).concat();
        let mut bytes = words([999, 1000, 1100, 1101, 2050]);
        assert!(relocation.apply(&mut bytes));
        assert_eq!(bytes, words([999, 5000, 5100, 1101, 3050]));
        assert!(!relocation.apply(&mut bytes));

        relocation.remove(1000, 5000);
        let mut expected = words([1000, 1000, 999, 2050, 2050]);
        relocation.follow(&mut expected, &words([5000, 5001, 4999, 3050, 2050]));
        assert_eq!(expected, words([5000, 1000, 999, 3050, 2050]));
    }

    #[test]
    fn a_late_free_spares_the_allocation_that_has_its_address_now() {
        let mut relocation = Relocation::default();
        relocation.insert(1000, 10, 5000);
        relocation.insert(1040, 10, 6000);
        relocation.insert(1000, 100, 7000);
        relocation.remove(1000, 5000);
        let mut word = 1045usize.to_ne_bytes();
        relocation.apply(&mut word);
        assert_eq!(usize::from_ne_bytes(word), 7045);
    }
}
