//! Turns a process's ticks into nanoseconds since the trace began.

use std::ops::Range;

use crate::format::Anchor;

/// Closer anchors would add more noise than they remove.
const SPACING_NS: u64 = 5_000_000;
/// Rates are fixed-point numbers, since converting to and from floats would be a tenth of a reader's work.
const FRACTION_BITS: u32 = 48;

/// Straight lines between anchors, which follow the adjustments that NTP makes to the monotonic clock.
#[derive(Debug, Default)]
pub(super) struct Timeline {
    anchors: Vec<Anchor>,
    /// Trace time less monotonic time.
    pub shift: i64,
}

/// One of those lines. A reader keeps the last that it used.
#[derive(Clone, Debug, Default)]
pub(super) struct Segment {
    ticks: Range<u64>,
    from: Anchor,
    /// Nanoseconds in a tick.
    rate: u64,
}

impl Timeline {
    /// Thins the anchors in place, so that they do not pile up while a trace is followed.
    pub fn set_anchors(&mut self, anchors: &mut Vec<Anchor>) {
        anchors.sort_unstable();
        let last = anchors.last().copied();
        let is_after = |anchor: Anchor, earlier: Anchor, spacing| {
            anchor.ticks > earlier.ticks
                && anchor.monotonic_ns.saturating_sub(earlier.monotonic_ns) >= spacing
        };
        anchors.dedup_by(|anchor, kept| !is_after(*anchor, *kept, SPACING_NS));
        match (&mut anchors[..], last) {
            (&mut [first], Some(last)) if is_after(last, first, 1) => anchors.push(last),
            ([_, .., kept], Some(last)) if is_after(last, *kept, 1) => *kept = last,
            _ => {}
        }
        self.anchors.clone_from(anchors);
    }

    pub fn first_monotonic_ns(&self) -> u64 {
        self.anchors.first().map_or(0, |anchor| anchor.monotonic_ns)
    }

    #[inline]
    pub fn at_monotonic(&self, monotonic_ns: u64) -> u64 {
        monotonic_ns.saturating_add_signed(self.shift)
    }

    #[inline]
    pub fn at(&self, ticks: u64, segment: &mut Segment) -> u64 {
        if !segment.ticks.contains(&ticks) {
            *segment = self.segment(ticks);
        }
        let elapsed =
            u128::from(ticks.saturating_sub(segment.from.ticks)) * u128::from(segment.rate);
        let elapsed = u64::try_from(elapsed >> FRACTION_BITS).unwrap_or(u64::MAX);
        self.at_monotonic(segment.from.monotonic_ns.saturating_add(elapsed))
    }

    fn segment(&self, ticks: u64) -> Segment {
        let [first, .., last] = self.anchors[..] else {
            return Segment {
                ticks: 0..u64::MAX,
                from: self.anchors.first().copied().unwrap_or_default(),
                rate: 1 << FRACTION_BITS,
            };
        };
        let rate = |from: Anchor, to: Anchor| {
            let time = u128::from(to.monotonic_ns - from.monotonic_ns) << FRACTION_BITS;
            u64::try_from(time.div_ceil(u128::from(to.ticks - from.ticks))).unwrap_or(u64::MAX)
        };
        let next = self.anchors.partition_point(|anchor| anchor.ticks <= ticks).max(1);
        let from = self.anchors[next - 1];
        match self.anchors.get(next) {
            Some(&to) => Segment { ticks: from.ticks..to.ticks, from, rate: rate(from, to) },
            None => Segment { ticks: from.ticks..u64::MAX, from, rate: rate(first, last) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_a_clock_that_changes_speed() {
        const MS: u64 = 1_000_000;
        let anchors = [(40, 130), (0, 100), (20, 110), (21, 111)];
        let mut timeline = Timeline { shift: -100 * MS as i64, ..Timeline::default() };
        timeline.set_anchors(
            &mut anchors
                .map(|(ticks, ns)| Anchor { ticks: ticks * MS, monotonic_ns: ns * MS })
                .into(),
        );
        let mut segment = Segment::default();
        let times = [0, 10, 30, 80, 20].map(|ticks| timeline.at(ticks * MS, &mut segment));
        assert_eq!(times, [0, 5, 20, 60, 10].map(|ms| ms * MS));
    }
}
