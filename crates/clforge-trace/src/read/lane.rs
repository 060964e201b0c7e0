//! Pairs the records of one thread into calls.

use clforge_api::Status;

use super::cursor::{Cursor, Step};
use super::nested::Nested;
use super::timeline::Segment;
use super::{Process, sizes};
use crate::format::{flag, note, tag};
use crate::varint::{take, unzigzag};

/// How a call ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It returned this status. A callback, and a command without a status, has `SUCCESS`.
    #[non_exhaustive]
    Returned {
        /// An OpenCL error code.
        status: Status,
        /// The time from its start.
        duration_ns: u64,
    },
    /// It was in flight when the process ended, or is still.
    #[default]
    NeverReturned,
    /// Its end fell into a part of the trace that is damaged, or that could not be written.
    Unknown,
}

/// A thread's next call or label.
#[derive(Debug, Default)]
pub(super) struct Item {
    pub tag: u32,
    pub start_ns: u64,
    pub depth: u32,
    pub outcome: Outcome,
    pub inputs: Vec<u8>,
    /// The body of the leave record.
    pub outputs: Vec<u8>,
    pub timed: Option<u64>,
    /// The time and the body of each other note.
    pub notes: Vec<(u64, Vec<u8>)>,
}

#[derive(Debug)]
pub(super) struct Lane {
    pub process: usize,
    pub tid: u32,
    pub item: Item,
    pub cursor: Cursor,
    segment: Segment,
    /// Calls that have been given out, and whose leave records are still to come.
    open: u32,
    nested: Nested,
}

impl Lane {
    pub fn new(process: usize, stream: u32, tid: u32) -> Self {
        Self {
            process,
            tid,
            item: Item::default(),
            cursor: Cursor::new(stream, 0),
            segment: Segment::default(),
            open: 0,
            nested: Nested::default(),
        }
    }

    /// Forgets what a newer scan of the file may have changed.
    pub fn refresh(&mut self) {
        self.cursor.unload();
        self.nested = Nested::default();
        self.segment = Segment::default();
    }

    /// Moves to the next item. At the end it frees its buffers, since a trace may have many threads.
    #[inline(always)]
    pub fn advance(&mut self, process: &Process) -> bool {
        loop {
            match self.cursor.step(process, &mut self.item.inputs) {
                Step::Record(tag @ (tag::CALL.. | tag::CALLBACK | tag::LABEL)) => {
                    self.item.tag = tag;
                    self.item.start_ns = process.timeline.at(self.cursor.ticks, &mut self.segment);
                    if let Some(params) = process.dictionary.up_to_last_sizes(tag) {
                        // The outputs are still to be read, so their buffer is free.
                        sizes::widen(params, &mut self.item.inputs, &mut self.item.outputs);
                    }
                    if tag != tag::LABEL {
                        self.item.depth = self.open;
                        self.find_end(process);
                    }
                    return true;
                }
                Step::Record(tag::LEAVE) => self.open = self.open.saturating_sub(1),
                Step::Record(_) => {}
                Step::Gap => self.open = 0,
                Step::End => {
                    (self.item, self.nested) = Default::default();
                    return false;
                }
            }
        }
    }

    /// Looks for the end of the item again, after the file has grown.
    pub fn retry(&mut self, process: &Process) {
        self.open = self.item.depth;
        self.find_end(process);
    }

    #[inline(always)]
    fn find_end(&mut self, process: &Process) {
        self.item.timed = None;
        self.item.notes.clear();
        self.item.outputs.clear();
        match self.cursor.take(|tag| tag == tag::LEAVE, &mut self.item.outputs) {
            Some(_) => self.item.outcome = self.returned(process, self.cursor.ticks),
            None => self.item.outcome = self.look_ahead(process),
        }
    }

    /// Callbacks may have made any number of calls before this one returned. Reading past them, and then again
    /// from here, takes little memory.
    fn look_ahead(&mut self, process: &Process) -> Outcome {
        let (mut ahead, mut passed_items) = (self.cursor.clone(), false);
        self.open += 1;
        let stop = loop {
            match ahead.step(process, &mut self.item.outputs) {
                Step::Record(tag::LEAVE) => {
                    let outcome = self.returned(process, ahead.ticks);
                    if !passed_items {
                        (self.cursor, self.open) = (ahead, self.open - 1);
                    }
                    return outcome;
                }
                Step::Record(tag::CALL.. | tag::CALLBACK) => {
                    passed_items = true;
                    if let Err(stop) = self.nested.pass(process, &mut ahead, &mut self.item.outputs)
                    {
                        break stop;
                    }
                }
                Step::Record(tag::LABEL) => passed_items = true,
                Step::Record(tag::NOTE) => {
                    let mut body = &self.item.outputs[..];
                    if take(&mut body) == Some(note::TIMED) {
                        self.item.timed = take(&mut body);
                    } else {
                        let time = process.timeline.at(ahead.ticks, &mut self.segment);
                        self.item.notes.push((time, std::mem::take(&mut self.item.outputs)));
                    }
                }
                Step::Record(_) => {}
                stop => break stop,
            }
        };
        match stop {
            Step::End if !self.was_cut_short(process) => Outcome::NeverReturned,
            _ => Outcome::Unknown,
        }
    }

    fn was_cut_short(&self, process: &Process) -> bool {
        let last = process
            .index
            .streams
            .get(&self.cursor.stream)
            .and_then(|stream| stream.blocks.last_key_value());
        process.index.has_holes || last.is_some_and(|(_, block)| block.flags & flag::STOPPED != 0)
    }

    #[inline(always)]
    fn returned(&mut self, process: &Process, ticks: u64) -> Outcome {
        let Some(status) = take(&mut &self.item.outputs[..]) else { return Outcome::Unknown };
        let duration_ns =
            process.timeline.at(ticks, &mut self.segment).saturating_sub(self.item.start_ns);
        Outcome::Returned { status: Status::from_raw(unzigzag(status) as i32), duration_ns }
    }
}
