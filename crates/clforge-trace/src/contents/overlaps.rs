//! Finds the commands whose memory overlaps a range, without a look at the others.

use std::collections::BTreeSet;
use std::ops::Range;

/// Each entry is a class, a start, an end and a serial number. The class bounds the length, and so how far before
/// an address a range can start that covers it.
#[derive(Default)]
pub struct Overlaps(BTreeSet<(usize, usize, usize, u64)>);

fn entry(range: Range<usize>, serial: u64) -> (usize, usize, usize, u64) {
    (range.len().checked_next_power_of_two().unwrap_or(usize::MAX), range.start, range.end, serial)
}

impl Overlaps {
    pub fn insert(&mut self, range: Range<usize>, serial: u64) {
        self.0.insert(entry(range, serial));
    }

    pub fn remove(&mut self, range: Range<usize>, serial: u64) {
        self.0.remove(&entry(range, serial));
    }

    /// A serial number comes once for each of its ranges, in no order.
    pub fn find(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = u64> {
        let class_from = |least| Some(self.0.range((least, 0, 0, 0)..).next()?.0);
        std::iter::successors(class_from(0), move |class| class_from(class.checked_add(1)?))
            .flat_map(move |class| {
                self.0.range((class, start.saturating_sub(class - 1), 0, 0)..(class, end, 0, 0))
            })
            .filter_map(move |&(_, _, own_end, serial)| (start < own_end).then_some(serial))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_look_at_each_range_finds() {
        let small = (0..12).flat_map(|start| (start + 1..12).map(move |end| start..end));
        let ranges: Vec<_> = small.chain([3..usize::MAX, usize::MAX - 1..usize::MAX]).collect();
        let (mut index, all) = (Overlaps::default(), || (0..).zip(ranges.clone()));
        all().for_each(|(serial, range)| index.insert(range, serial));
        all().step_by(3).for_each(|(serial, range)| index.remove(range, serial));
        for asked in &ranges {
            let mut found: Vec<_> = index.find(asked.clone()).collect();
            found.sort_unstable();
            let expected = all().filter(|(serial, range)| {
                serial % 3 != 0 && range.start < asked.end && asked.start < range.end
            });
            assert_eq!(found, Vec::from_iter(expected.map(|(serial, _)| serial)), "{asked:?}");
        }
    }
}
