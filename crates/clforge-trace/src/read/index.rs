//! Finds the blocks of a file by their headers. It can go on where it left off while the file grows.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::ErrorKind;
use super::source::{Source, read_at};
use crate::format::{
    self, Anchor, BLOCK_MAGIC, BlockHeader, FILE_MAGIC, HEADER_BYTES, Lack, PROLOGUE_BYTES,
    Prologue, block, flag,
};

#[derive(Debug, Default)]
pub(super) struct Index {
    pub streams: BTreeMap<u32, Stream>,
    pub facts: Option<Block>,
    pub schema: Option<Block>,
    pub anchors: Vec<Anchor>,
    pub prologue: Option<Prologue>,
    /// Blocks are missing, so no stream is known to be whole.
    pub has_holes: bool,
    /// What the tracer said that the file lacks.
    pub notices: Vec<String>,
    /// One of them is about calls.
    pub lacks_calls: bool,
    pub lacks_releases: bool,
    slots: Vec<Block>,
    /// Where the next block starts.
    scanned: u64,
}

#[derive(Debug, Default)]
pub(super) struct Stream {
    pub tid: u32,
    /// By sequence number.
    pub blocks: BTreeMap<u32, Block>,
}

#[derive(Clone, Debug)]
pub(super) struct Block {
    pub offset: u64,
    pub length: u32,
    pub flags: u16,
    pub base_ticks: u64,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    /// In the file, with this checksum.
    Whole(u32),
    /// In the file, which ends within it.
    Cut,
    /// Copied from a slot, which a running process would overwrite.
    Copied(Arc<Vec<u8>>),
}

impl Block {
    fn new(offset: u64, header: &BlockHeader, content: Content) -> Self {
        Self {
            offset,
            length: header.length,
            flags: header.flags,
            base_ticks: header.base_ticks,
            content,
        }
    }

    /// Reads the payload. If it is damaged, this warns that `what` is lost.
    pub fn read(&self, source: &Source, what: &str) -> Option<Arc<Vec<u8>>> {
        source.bytes_read.fetch_add(self.length.into(), Ordering::Relaxed);
        if let Content::Copied(bytes) = &self.content {
            return Some(bytes.clone());
        }
        let mut bytes = Vec::new();
        let start = self.offset + HEADER_BYTES as u64;
        let read =
            source.open().and_then(|file| read_at(&file, start, self.length as usize, &mut bytes));
        let cause = match (read, &self.content) {
            (Err(error), _) => error.to_string(),
            (_, Content::Whole(crc)) if *crc != crc32fast::hash(&bytes) => {
                "the checksum is wrong".to_owned()
            }
            _ => return Some(Arc::new(bytes)),
        };
        source.warn(
            self.offset,
            format!("a damaged block of {what} is left out ({} bytes): {cause}", self.length),
        );
        None
    }
}

impl Index {
    pub fn has_blocks(&self) -> bool {
        !self.anchors.is_empty()
    }

    pub fn scan(&mut self, source: &Source) -> Result<(), ErrorKind> {
        let file = source.open().map_err(ErrorKind::Io)?;
        let mut end = self.read_prologue(&file, source)?;
        if self.prologue.is_none() && !self.has_blocks() {
            // Some other kind of file is not searched to its end.
            let limit = end.min(1 << 20);
            if next_header(&file, 0, limit).map_err(ErrorKind::Io)? == limit {
                return Ok(());
            }
        }
        self.scan_blocks(&file, source, end).map_err(ErrorKind::Io)?;
        // A running process may have emptied a slot meanwhile. The blocks before its copy must be known too.
        let copies: Vec<_> =
            self.slots.iter().filter_map(|slot| copy_slot(&file, source, slot)).collect();
        end = self.read_prologue(&file, source)?;
        self.scan_blocks(&file, source, end).map_err(ErrorKind::Io)?;
        for (header, copy) in copies {
            if self.is_ahead(&header) {
                let message = "the last calls of a thread are left out, since the file was copied while its program \
                               ran; copy it once that has ended";
                source.warn(copy.offset, message);
                continue;
            }
            self.add_anchor(&header);
            self.add_records(&header, copy);
        }
        Ok(())
    }

    /// Whether a slot is newer than the rest of a whole file. It may then have changed while it was being copied.
    fn is_ahead(&self, slot: &BlockHeader) -> bool {
        let last = self.streams.get(&slot.stream).and_then(|it| it.blocks.last_key_value());
        let next = last.map_or(0, |(sequence, _)| sequence.saturating_add(1));
        let is_whole = !self.has_holes && self.prologue.is_some_and(|it| it.failure == 0);
        is_whole && slot.sequence > next
    }

    /// Gives the end of the blocks. What follows them is a write that the process did not live to finish.
    fn read_prologue(&mut self, file: &File, source: &Source) -> Result<u64, ErrorKind> {
        let mut bytes = Vec::new();
        read_at(file, 0, PROLOGUE_BYTES, &mut bytes).map_err(ErrorKind::Io)?;
        let length = file.metadata().map_err(ErrorKind::Io)?.len();
        let prologue = bytemuck::try_pod_read_unaligned::<Prologue>(&bytes).ok();
        self.prologue = prologue.filter(|prologue| prologue.magic == FILE_MAGIC);
        if let Some(Prologue { version, .. }) = self.prologue
            && version > format::VERSION
        {
            return Err(ErrorKind::NewerFormat(version));
        }
        let Some(end) = self.prologue.and_then(|prologue| format::unseal(prologue.end)) else {
            match length {
                0 => source.warn(
                    None,
                    "the file is empty, most likely for lack of room; make room, and record or copy it again",
                ),
                _ => source.warn(0, "the start of the file is damaged or missing"),
            }
            return Ok(length);
        };
        if length < end {
            self.has_holes = true;
            source.warn(
                length,
                format!("the file is truncated: {} bytes are missing; copy it again", end - length),
            );
        }
        Ok(end.min(length))
    }

    fn scan_blocks(&mut self, file: &File, source: &Source, end: u64) -> io::Result<()> {
        self.scanned = self.scanned.max(PROLOGUE_BYTES as u64);
        let mut bytes = Vec::new();
        while self.scanned + HEADER_BYTES as u64 <= end {
            let offset = self.scanned;
            read_at(file, offset, HEADER_BYTES, &mut bytes)?;
            let Some(header) = parse_header(&bytes) else {
                self.scanned = next_header(file, offset, end)?;
                self.has_holes = true;
                source
                    .warn(offset, format!("{} damaged bytes are left out", self.scanned - offset));
                continue;
            };
            self.scanned = header.end(offset);
            let whole = offset + HEADER_BYTES as u64 + u64::from(header.length) <= end;
            let found = Block::new(
                offset,
                &header,
                if whole { Content::Whole(header.payload_crc) } else { Content::Cut },
            );
            self.add_anchor(&header);
            match header.kind {
                block::PROCESS => self.facts = Some(found),
                block::SCHEMA => self.schema = Some(found),
                block::RECORDS => self.add_records(&header, found),
                block::SLOT => self.slots.push(found),
                block::NOTICE => {
                    if let Some(text) = found.read(source, "notices") {
                        let text = String::from_utf8_lossy(&text).into_owned();
                        source.warn(None, &text);
                        self.notices.push(text);
                        self.lacks_calls |= header.flags & Lack::Details as u16 == 0;
                        self.lacks_releases |=
                            header.flags & (Lack::Details as u16 | Lack::SideCalls as u16) == 0;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn add_anchor(&mut self, header: &BlockHeader) {
        if header.anchor.check() == header.anchor_check {
            self.anchors.push(header.anchor);
        }
    }

    /// A process that died right after writing a block left it in the slot too. The checked one wins.
    fn add_records(&mut self, header: &BlockHeader, found: Block) {
        let stream = self.streams.entry(header.stream).or_default();
        stream.tid = header.tid;
        let known = stream.blocks.entry(header.sequence).or_insert_with(|| found.clone());
        if !matches!(known.content, Content::Whole(_)) {
            *known = found;
        }
    }
}

fn parse_header(bytes: &[u8]) -> Option<BlockHeader> {
    let header: BlockHeader = bytemuck::try_pod_read_unaligned(bytes.get(..HEADER_BYTES)?).ok()?;
    (header.magic == BLOCK_MAGIC && header.header_crc == header.checksum()).then_some(header)
}

/// The next place after damage where a block starts, or else `end`.
fn next_header(file: &File, mut offset: u64, end: u64) -> io::Result<u64> {
    const STRIDE: usize = 1 << 16;
    let mut bytes = Vec::new();
    while offset < end {
        read_at(file, offset, STRIDE + HEADER_BYTES, &mut bytes)?;
        let mut places = (0..bytes.len().min(STRIDE)).step_by(8);
        if let Some(found) = places.find(|&place| parse_header(&bytes[place..]).is_some()) {
            return Ok(end.min(offset + found as u64));
        }
        offset += STRIDE as u64;
    }
    Ok(end)
}

/// The records in a slot, unless it is empty or was emptied while they were being read.
fn copy_slot(file: &File, source: &Source, slot: &Block) -> Option<(BlockHeader, Block)> {
    let start = slot.offset + HEADER_BYTES as u64;
    let read_header = || {
        let mut bytes = Vec::new();
        read_at(file, start, HEADER_BYTES, &mut bytes).ok()?;
        bytemuck::try_pod_read_unaligned::<BlockHeader>(&bytes).ok()
    };
    let header = read_header().filter(|header| header.length > 0)?;
    let damaged = || {
        source.warn(start, "a damaged buffer of calls is left out");
        None
    };
    if header.kind != block::RECORDS
        || header.length > slot.length.saturating_sub(HEADER_BYTES as u32)
    {
        return damaged();
    }
    let mut records = Vec::new();
    read_at(file, start + HEADER_BYTES as u64, header.length as usize, &mut records).ok()?;
    let after = read_header()?;
    let identity = |header: &BlockHeader| (header.stream, header.sequence, header.base_ticks);
    if identity(&after) != identity(&header) || after.length < header.length {
        return None;
    }
    if slot.flags & flag::CHECKED != 0 {
        let mut checksum = header.slot_checksum();
        checksum.update(&records);
        if checksum.finalize() != header.payload_crc {
            // The header of a running process may have been read while it changed.
            return if after.length == header.length { damaged() } else { None };
        }
    }
    Some((header, Block::new(start, &header, Content::Copied(Arc::new(records)))))
}
