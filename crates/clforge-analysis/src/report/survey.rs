//! A first look at the calls, to choose how much of them a timeline can hold.

use clforge_trace::{Outcome, Process, RawCall, Trace};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::ReportOptions;
use crate::parallel::each_process;
use crate::walk::device_times;

/// Up to this many calls are all shown singly.
const FEW_CALLS: u64 = 50_000;
/// Of more, this many of the longest are.
const LONGEST: u64 = 20_000;
/// And up to this many for being among the first of their kind.
const FIRSTS: u64 = 10_000;
/// The others are merged into about this many stretches of time, over all tracks.
const STRETCHES: u64 = 20_000;
/// What long arguments, such as sources, may add to the page.
const TEXT_BYTES: u64 = 4 << 20;
/// Further threads of a process share a track, and so do further queues.
pub const MOST_TRACKS: usize = 64;

/// Durations are counted in classes, each about 6% wider than the one before.
const CLASS_SHIFT: u32 = 52 - 4;

#[derive(Serialize)]
pub struct Survey {
    pub from_ns: u64,
    pub to_ns: u64,
    /// Whether that is less than the trace.
    is_part: bool,
    /// A call is shown singly if it, or its command, takes this long.
    pub long_ns: u64,
    /// Or if it is among this many first ones of its kind in its process.
    pub firsts_of_a_kind: u64,
    /// Calls that begin further apart are not merged.
    pub stretch_ns: u64,
    #[serde(skip)]
    pub firsts_of_a_process: u64,
    #[serde(skip)]
    pub text_bytes_of_a_process: usize,
}

#[derive(Default)]
struct Seen {
    by_class: Vec<u64>,
    tracks: u64,
    end_ns: u64,
    has_open_call: bool,
}

impl Survey {
    pub fn of(trace: &Trace, options: &ReportOptions) -> Self {
        let (from_ns, limit_ns) = (options.from_ns, options.to_ns.unwrap_or(u64::MAX));
        let mut all = Seen::default();
        for seen in each_process(trace, |process| Seen::in_process(process, from_ns, limit_ns)) {
            all.by_class.resize(all.by_class.len().max(seen.by_class.len()), 0);
            all.by_class.iter_mut().zip(seen.by_class).for_each(|(sum, count)| *sum += count);
            (all.tracks, all.end_ns) = (all.tracks + seen.tracks, all.end_ns.max(seen.end_ns));
            all.has_open_call |= seen.has_open_call;
        }
        let end_ns = all.end_ns.max(trace.duration_ns());
        // The call in which a program died is often the last thing in its trace, and would have no width.
        let margin_ns = if all.has_open_call { end_ns.saturating_sub(from_ns) / 16 } else { 0 };
        let to_ns = limit_ns.min(end_ns.saturating_add(margin_ns)).max(from_ns);
        let processes = trace.processes().len().max(1) as u64;
        Self {
            from_ns,
            to_ns,
            is_part: from_ns > 0 || options.to_ns.is_some(),
            long_ns: all.long_ns(),
            firsts_of_a_kind: 20,
            stretch_ns: ((to_ns - from_ns) / STRETCHES).max(1).saturating_mul(all.tracks),
            firsts_of_a_process: FIRSTS / processes,
            text_bytes_of_a_process: (TEXT_BYTES / processes) as usize,
        }
    }

    /// Whether the call or its command lies in the part that is shown.
    pub fn shows(&self, call: &RawCall) -> bool {
        overlaps(call, self.from_ns, self.to_ns)
    }
}

impl Seen {
    fn in_process(process: &Process, from_ns: u64, to_ns: u64) -> Self {
        let (mut seen, mut calls, mut tracks) =
            (Self::default(), process.calls(), FxHashSet::default());
        while let Some(call) = calls.next() {
            if !overlaps(&call, from_ns, to_ns) {
                continue;
            }
            let class = class_of(weight_ns(&call));
            seen.by_class.resize(seen.by_class.len().max(class + 1), 0);
            seen.by_class[class] += 1;
            if tracks.len() < 2 * MOST_TRACKS {
                tracks.insert(call.tid().into());
                tracks.extend(device_times(&call).map(|times| times.queue));
            }
            seen.end_ns = seen.end_ns.max(device_times(&call).map_or(0, |times| times.end_ns));
            seen.has_open_call |= call.outcome() == Outcome::NeverReturned;
        }
        Self { tracks: tracks.len() as u64, ..seen }
    }

    fn long_ns(&self) -> u64 {
        let mut calls = 0;
        let too_short = self.by_class.iter().rposition(|count| {
            calls += count;
            calls > LONGEST
        });
        too_short
            .filter(|_| self.by_class.iter().sum::<u64>() > FEW_CALLS)
            .map_or(0, |class| least_of(class + 1))
    }
}

/// The bits of a float are its logarithm, near enough.
fn class_of(nanoseconds: u64) -> usize {
    (((nanoseconds.max(1) as f64).to_bits() - 1_f64.to_bits()) >> CLASS_SHIFT) as usize
}

fn least_of(class: usize) -> u64 {
    f64::from_bits(1_f64.to_bits() + ((class as u64) << CLASS_SHIFT)).ceil() as u64
}

/// The longer of the call and its command.
pub fn weight_ns(call: &RawCall) -> u64 {
    let on_device = device_times(call).map(|times| times.end_ns.saturating_sub(times.start_ns));
    call.duration_ns().max(on_device).unwrap_or(0)
}

fn overlaps(call: &RawCall, from_ns: u64, to_ns: u64) -> bool {
    let end_ns = call.start_ns().saturating_add(call.duration_ns().unwrap_or(u64::MAX));
    let mut spans = device_times(call)
        .map(|it| (it.start_ns, it.end_ns))
        .into_iter()
        .chain([(call.start_ns(), end_ns)]);
    spans.any(|(start_ns, end_ns)| start_ns <= to_ns && from_ns <= end_ns)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_class_starts_where_the_one_before_ends() {
        for nanoseconds in (1..5000).chain([1 << 40, (1 << 40) - 1]) {
            let class = class_of(nanoseconds);
            assert!((least_of(class)..least_of(class + 1)).contains(&nanoseconds), "{nanoseconds}");
        }
    }
}
