//! Puts the calls of many threads in time order.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use super::arguments::{Argument, take_run};
use super::device::DeviceReader;
use super::lane::{Lane, Outcome};
use super::timeline::Segment;
use super::{Execution, Process, RawCall};
use crate::format::{DEVICE_STREAM, tag};
use crate::varint;

/// Calls in time order. Each borrows from this until the next, so it is no [`Iterator`]:
///
/// ```no_run
/// # let trace = clforge_trace::Trace::open("saxpy.trace").unwrap();
/// let mut calls = trace.calls();
/// while let Some(call) = calls.next() {
///     println!("{} took {:?} ns", call.name(), call.duration_ns());
/// }
/// ```
#[derive(Debug)]
pub struct Calls<'t> {
    processes: &'t [Process],
    merge: Merge,
}

impl<'t> Calls<'t> {
    pub(super) fn new(processes: &'t [Process]) -> Self {
        let mut merge = Merge::default();
        merge.take_in(processes);
        Self { processes, merge }
    }

    /// The next call.
    #[allow(clippy::should_implement_trait, reason = "the item borrows from `self`")]
    #[inline(always)]
    pub fn next(&mut self) -> Option<RawCall<'t, '_>> {
        self.merge.next(self.processes)
    }
}

impl Process {
    /// Its own calls in time order. Processes can be read in parallel.
    pub fn calls(&self) -> Calls<'_> {
        Calls::new(std::slice::from_ref(self))
    }
}

/// What the calls of a process share.
#[derive(Debug, Default)]
struct Shared {
    labels: HashMap<u64, String>,
    device: DeviceReader,
    /// That of the call that was given out last. Borrowing it keeps a call small.
    execution: Option<Execution>,
    streams: HashSet<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    /// It has no item yet. Its key is a time that the next cannot precede.
    Spent,
    Ready,
}

/// It holds no reference to the processes, so that those can grow between rounds.
#[derive(Debug, Default)]
pub(super) struct Merge {
    /// Keeps a call back until it has returned.
    pub waits_for_returns: bool,
    lanes: Vec<Lane>,
    shared: Vec<Shared>,
    queue: BinaryHeap<Reverse<(u64, usize, State)>>,
    /// The lane that was read last. It stays out of the queue for as long as it is the earliest.
    current: Option<usize>,
    /// Lanes that have run out.
    dry: Vec<usize>,
    /// Lanes whose call has not returned, and for how many rounds.
    waiting: Vec<(usize, u32)>,
}

impl Merge {
    /// Starts a round. A lane reads nothing until its time comes, so only threads that overlap take memory.
    pub fn take_in(&mut self, processes: &[Process]) {
        self.shared.resize_with(processes.len(), Shared::default);
        for (position, (process, shared)) in processes.iter().zip(&mut self.shared).enumerate() {
            shared.device.cursor.unload();
            for (&stream, found) in &process.index.streams {
                if stream != DEVICE_STREAM && shared.streams.insert(stream) {
                    let ticks =
                        found.blocks.first_key_value().map_or(0, |(_, block)| block.base_ticks);
                    let start = process.timeline.at(ticks, &mut Segment::default());
                    self.queue.push(Reverse((start, self.lanes.len(), State::Spent)));
                    self.lanes.push(Lane::new(position, stream, found.tid));
                }
            }
        }
        self.lanes.iter_mut().for_each(Lane::refresh);
        self.dry.extend(self.current.take());
        self.queue.extend(self.dry.drain(..).map(|lane| Reverse((0, lane, State::Spent))));
        self.waiting.retain_mut(|(position, rounds)| {
            let lane = &mut self.lanes[*position];
            lane.retry(&processes[lane.process]);
            *rounds = rounds.saturating_add(1);
            let waits = self.waits_for_returns && lane.item.outcome == Outcome::NeverReturned;
            if !waits {
                self.queue.push(Reverse((lane.item.start_ns, *position, State::Ready)));
            }
            waits
        });
    }

    /// Gives the start of the lane's next item, or else sets the lane aside.
    #[inline(always)]
    fn advance(&mut self, position: usize, processes: &[Process]) -> Option<u64> {
        let lane = &mut self.lanes[position];
        if !lane.advance(&processes[lane.process]) {
            self.dry.push(position);
            return None;
        }
        if self.waits_for_returns
            && lane.item.tag != tag::LABEL
            && lane.item.outcome == Outcome::NeverReturned
        {
            self.waiting.push((position, 0));
            return None;
        }
        Some(lane.item.start_ns)
    }

    #[inline(always)]
    pub fn next<'t>(&mut self, processes: &'t [Process]) -> Option<RawCall<'t, '_>> {
        loop {
            let mut earliest = if let Some(position) = self.current.take()
                && let Some(start_ns) = self.advance(position, processes)
            {
                (start_ns, position, State::Ready)
            } else {
                self.queue.pop()?.0
            };
            if let Some(mut top) = self.queue.peek_mut().filter(|top| top.0 < earliest) {
                std::mem::swap(&mut top.0, &mut earliest);
            }
            let (_, position, state) = earliest;
            self.current = Some(position);
            if state == State::Spent {
                continue;
            }
            let lane = &self.lanes[position];
            let process = &processes[lane.process];
            if lane.item.tag == tag::LABEL {
                self.shared[lane.process].labels.extend(label(&lane.item.inputs));
            } else if let Some(command) = RawCall::command_of(process, &lane.item) {
                let (lane, shared) =
                    (&self.lanes[position], &mut self.shared[self.lanes[position].process]);
                let execution = lane
                    .item
                    .timed
                    .map(|serial| &*shared.execution.insert(shared.device.find(process, serial)));
                return Some(RawCall { process, command, lane, labels: &shared.labels, execution });
            } else {
                process
                    .source
                    .warn(None, format!("damaged calls of thread {} are left out", lane.tid));
            }
        }
    }

    /// The calls that have been waiting for exactly this many rounds.
    pub fn waiting<'t>(
        &self,
        processes: &'t [Process],
        rounds: u32,
    ) -> impl Iterator<Item = RawCall<'t, '_>> {
        self.waiting.iter().filter(move |(_, waited)| *waited == rounds).filter_map(
            move |&(position, _)| {
                let lane = &self.lanes[position];
                let (process, labels) =
                    (&processes[lane.process], &self.shared[lane.process].labels);
                Some(RawCall {
                    process,
                    command: RawCall::command_of(process, &lane.item)?,
                    lane,
                    labels,
                    execution: None,
                })
            },
        )
    }
}

fn label(mut body: &[u8]) -> Option<(u64, String)> {
    let handle = varint::take(&mut body)?;
    let Argument::Bytes(name) = take_run(&mut body, &mut Vec::new())? else { return None };
    Some((handle, String::from_utf8_lossy(name).into_owned()))
}
