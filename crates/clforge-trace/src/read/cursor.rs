//! Walks the records of one stream, across blocks and past damage.

use std::sync::Arc;

use super::Process;
use super::index::{Block, Content};
use crate::format::{DEVICE_STREAM, TAG_BITS, flag, tag};
use crate::varint;

/// Copying a fixed size takes no call of `memcpy`, whose masked stores would stall the reads that follow.
const SHORT_BODY: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// A record with this tag.
    Record(u32),
    /// Records are missing here.
    Gap,
    /// There is no more, so far.
    End,
}

/// The number of a block, and an offset in it.
pub(super) type Position = (u32, usize);

#[derive(Clone, Debug)]
pub(super) struct Cursor {
    pub stream: u32,
    /// The time of the last record.
    pub ticks: u64,
    sequence: u32,
    offset: usize,
    /// The block, while it is being read.
    bytes: Option<Arc<Vec<u8>>>,
    /// The next record lost its start in a gap.
    in_fragment: bool,
}

impl Cursor {
    pub fn new(stream: u32, sequence: u32) -> Self {
        Self { stream, ticks: 0, sequence, offset: 0, bytes: None, in_fragment: sequence > 0 }
    }

    pub fn position(&self) -> Position {
        (self.sequence, self.offset)
    }

    /// Takes the next record if it is at hand and has this tag. This is the common case, and the fast one.
    #[inline(always)]
    pub fn take(&mut self, wanted: impl Fn(u32) -> bool, body: &mut Vec<u8>) -> Option<u32> {
        let bytes = self.bytes.as_deref()?;
        let (tag, length, after_head) =
            split_head(bytes.get(self.offset..)?).filter(|head| wanted(head.0))?;
        let (found, mut rest) = after_head.split_at_checked(length as usize)?;
        self.ticks = self.ticks.saturating_add(varint::take(&mut rest)?);
        self.offset = bytes.len() - rest.len();
        match after_head.first_chunk::<SHORT_BODY>() {
            Some(ample) if found.len() <= SHORT_BODY => {
                let end = body.len() + found.len();
                body.extend_from_slice(ample);
                body.truncate(end);
            }
            _ => body.extend_from_slice(found),
        }
        Some(tag)
    }

    /// Reads the next record's whole body into `body`.
    #[inline(always)]
    pub fn step(&mut self, process: &Process, body: &mut Vec<u8>) -> Step {
        body.clear();
        match self.take(|tag| tag > tag::PART, body) {
            Some(tag) => Step::Record(tag),
            None => self.step_slowly(process, body),
        }
    }

    #[inline(never)]
    fn step_slowly(&mut self, process: &Process, body: &mut Vec<u8>) -> Step {
        let start = Self { bytes: None, ..*self };
        loop {
            match self.take(|tag| tag != 0, body) {
                Some(tag::PART) => {}
                Some(_) if std::mem::take(&mut self.in_fragment) => body.clear(),
                Some(tag) => return Step::Record(tag),
                None => match self.turn_page(process) {
                    // A running process may yet finish the record.
                    Some(Step::End) => {
                        *self = start;
                        return Step::End;
                    }
                    Some(step) => return step,
                    None => {}
                },
            }
        }
    }

    /// Gets records to be at hand, or tells why there are none.
    fn turn_page(&mut self, process: &Process) -> Option<Step> {
        let stream = process.index.streams.get(&self.stream);
        let mut blocks = stream.into_iter().flat_map(|stream| stream.blocks.range(self.sequence..));
        let Some((&sequence, block)) = blocks.next() else { return Some(Step::End) };
        let owner = match self.stream {
            DEVICE_STREAM => "device times".to_owned(),
            _ => format!("thread {}", stream.map_or(0, |stream| stream.tid)),
        };
        if sequence != self.sequence {
            process
                .source
                .warn(block.offset, format!("records of {owner} before this block are missing"));
            return self.skip_to(Some(sequence));
        }
        let Some(bytes) = self.bytes.take() else { return self.load(process, block, &owner) };
        if self.offset < bytes.len() || bytes.len() < block.length as usize {
            if bytes.len() == block.length as usize && !matches!(block.content, Content::Cut) {
                process.source.warn(
                    block.offset,
                    format!("this block of {owner} is damaged, and read in part"),
                );
            }
            return self.skip_to(sequence.checked_add(1));
        }
        if blocks.next().is_none() {
            return Some(Step::End);
        }
        (self.sequence, self.offset) = (sequence + 1, 0);
        None
    }

    fn load(&mut self, process: &Process, block: &Block, owner: &str) -> Option<Step> {
        self.bytes = block.read(&process.source, owner);
        if self.bytes.is_none() {
            return self.skip_to(self.sequence.checked_add(1));
        }
        if self.offset == 0 {
            self.ticks = block.base_ticks;
            self.in_fragment &= block.flags & flag::CONTINUES != 0;
        }
        None
    }

    fn skip_to(&mut self, sequence: Option<u32>) -> Option<Step> {
        let Some(sequence) = sequence else { return Some(Step::End) };
        *self = Self { ticks: self.ticks, ..Self::new(self.stream, sequence) };
        Some(Step::Gap)
    }

    /// Goes to the place of an unloaded cursor. `recent` keeps the block, for the next jump that ends near there.
    pub fn jump(
        &mut self,
        process: &Process,
        mut place: Self,
        recent: &mut Option<Self>,
    ) -> Result<(), Step> {
        let near = [Some(&*self), recent.as_ref()]
            .into_iter()
            .flatten()
            .find(|it| it.sequence == place.sequence);
        place.bytes = near.and_then(|near| near.bytes.clone());
        *self = place;
        if self.bytes.is_none() {
            self.turn_page(process).map_or(Ok(()), Err)?;
            *recent = Some(self.clone());
        }
        Ok(())
    }

    /// Lets go of the block, which will be read again if it is needed.
    pub fn unload(&mut self) {
        self.bytes = None;
    }
}

/// A record's tag and the length of its body, and what follows them.
#[inline(always)]
fn split_head(record: &[u8]) -> Option<(u32, u32, &[u8])> {
    match *record {
        [0, 0, a, b, c, d, e, f, ref rest @ ..] => {
            Some((u16::from_le_bytes([a, b]).into(), u32::from_le_bytes([c, d, e, f]), rest))
        }
        [a, b, ref rest @ ..] => {
            let head = u32::from(u16::from_le_bytes([a, b]));
            Some((head % (1 << TAG_BITS), head >> TAG_BITS, rest))
        }
        _ => None,
    }
}
