//! One thread's records. The common path takes no lock, allocates nothing and makes no system call.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use super::clock::Clock;
use super::file::TraceFile;
use super::slot::Slot;
use crate::format::{BlockHeader, TAG_BITS, block, flag, run, tag};
use crate::varint;

/// The longest run that counts as a short item.
const SHORT_RUN: usize = 64;
/// Room is checked for this many bytes at once. That covers most records whole, so their items need no checks.
const HEADROOM: usize = 512;
const SHORT_HEAD: usize = 2;
const LONG_HEAD: usize = 8;
/// What a record needs besides its body: its head and its time.
const FRAME: usize = LONG_HEAD + varint::MAX_BYTES;
/// About 10 ms. A killed process leaves an anchor at most this much older than its last record.
const ANCHOR_TICKS: u64 = 1 << 25;

pub struct Stream<'a> {
    /// Where the next record starts.
    cursor: *mut u8,
    /// A cursor below this has `HEADROOM` and `FRAME` after it. It is null while there is no slot, which sends
    /// every write down the slow path.
    limit: *mut u8,
    first_record: *mut u8,
    /// Where the length of the finished records is published. With checked slots that is done later, and this
    /// leads into the sink.
    length: *const AtomicU32,
    last_ticks: u64,
    next_anchor: u64,
    /// A record from this time on is followed by [`Self::tend`]. With checked slots every record is.
    next_tending: u64,
    clock: Clock,
    file: &'a TraceFile,
    slot: Option<Slot>,
    /// The header of the block that is being filled.
    header: BlockHeader,
    /// Takes the writes once the file has failed, so that encoders need no error path.
    sink: Vec<u32>,
    has_failed: bool,
}

// SAFETY: the pointers lead into the slot and the sink, which the stream owns.
unsafe impl Send for Stream<'_> {}

impl<'a> Stream<'a> {
    /// Takes no room in the file until its first record.
    pub fn new(file: &'a TraceFile, stream: u32, tid: u32) -> Self {
        Self {
            cursor: null_mut(),
            limit: null_mut(),
            first_record: null_mut(),
            length: std::ptr::null(),
            last_ticks: 0,
            next_anchor: 0,
            next_tending: 0,
            clock: file.clock(),
            file,
            slot: None,
            header: BlockHeader { kind: block::RECORDS, stream, tid, ..BlockHeader::default() },
            sink: Vec::new(),
            has_failed: false,
        }
    }

    #[inline(always)]
    pub fn ticks(&self) -> u64 {
        self.clock.ticks()
    }

    /// The time of the last record.
    pub fn last_ticks(&self) -> u64 {
        self.last_ticks
    }

    /// Starts a record, which counts only once it is committed.
    #[inline(always)]
    pub fn record(&mut self, tag: u32) -> Record<'_, 'a> {
        // A short call and its leave stay in one block.
        let ahead = if tag >= tag::CALL { 128 } else { 0 };
        if self.cursor.addr() + ahead >= self.limit.addr() {
            self.make_room(tag, 0);
        }
        Record { cursor: self.cursor.wrapping_add(SHORT_HEAD), room: HEADROOM, tag, stream: self }
    }

    /// Writes the records out with a checksum and gives the slot to the next thread. The stream can go on.
    pub fn flush(&mut self) {
        if self.write_out() {
            if let Some(mut slot) = self.slot.take() {
                slot.reset(BlockHeader::default());
                self.file.return_slot(slot);
            }
            self.limit = null_mut();
        }
    }

    /// Whether the slot may be used again.
    fn write_out(&mut self) -> bool {
        let Some(slot) = &self.slot else { return !self.has_failed };
        if slot.records().is_empty() {
            return true;
        }
        let written = self.file.write_block(self.header, slot.records());
        self.header.sequence += u32::from(written);
        written
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self, tag: u32, flags: u16) {
        if self.write_out() {
            self.slot = self.slot.take().or_else(|| self.file.take_slot());
            if let Some(slot) = &mut self.slot {
                if self.header.sequence == 0 {
                    self.last_ticks = self.clock.ticks();
                }
                self.header = BlockHeader { flags, base_ticks: self.last_ticks, ..self.header };
                slot.reset(self.header);
                self.length = slot.length();
                if self.file.checks_slots() {
                    self.sink.resize(1, 0);
                    self.length = self.sink.as_mut_ptr().cast();
                }
                self.limit = slot.room().end.wrapping_sub(HEADROOM + FRAME);
                self.first_record = slot.room().start;
                self.cursor = self.first_record;
                return;
            }
        }
        self.has_failed = true;
        // The slot keeps what it holds, and stays readable.
        if let Some(mut slot) = self.slot.take() {
            slot.add_flag(flag::STOPPED);
        }
        if tag >= tag::CALL {
            self.file.count_lost_call();
        }
        self.sink.resize(1 + (HEADROOM + FRAME).div_ceil(4), 0);
        self.length = self.sink.as_mut_ptr().cast();
        self.limit = null_mut();
        self.first_record = self.length.wrapping_add(1).cast_mut().cast();
        self.cursor = self.first_record;
    }

    /// Ends the slot in the middle of a record, and gives the place where the record goes on.
    #[cold]
    #[inline(never)]
    fn split(&mut self, tag: u32, cursor: *mut u8) -> *mut u8 {
        if self.slot.is_some() {
            self.finish(tag::PART, cursor, 0);
            self.publish_checked();
            self.make_room(tag, flag::CONTINUES);
        }
        self.cursor.wrapping_add(SHORT_HEAD)
    }

    #[inline(always)]
    fn finish(&mut self, tag: u32, mut end_of_body: *mut u8, elapsed: u64) {
        let body = end_of_body.addr() - self.cursor.addr() - SHORT_HEAD;
        // SAFETY: the record lies in the slot or the sink, and `FRAME` leaves room for a long head and the time.
        unsafe {
            if tag < 1 << TAG_BITS && body < 1 << (u16::BITS - TAG_BITS) {
                self.cursor.cast::<u16>().write_unaligned((body as u16) << TAG_BITS | tag as u16);
            } else {
                end_of_body = write_long_head(self.cursor, tag, body);
            }
            self.cursor = end_of_body.add(varint::encode(elapsed, &mut *end_of_body.cast()));
            (*self.length)
                .store((self.cursor.addr() - self.first_record.addr()) as u32, Ordering::Release);
        }
    }

    #[cold]
    #[inline(never)]
    fn tend(&mut self) {
        self.publish_checked();
        if self.last_ticks >= self.next_anchor {
            self.next_anchor = self.last_ticks.saturating_add(ANCHOR_TICKS);
            if let Some(slot) = &mut self.slot {
                slot.set_anchor(self.clock.anchor());
            }
        }
        self.next_tending = if self.file.checks_slots() { 0 } else { self.next_anchor };
    }

    fn publish_checked(&mut self) {
        if let Some(slot) = self.slot.as_mut().filter(|_| self.file.checks_slots()) {
            slot.extend_checked((self.cursor.addr() - self.first_record.addr()) as u32);
        }
    }
}

/// Moves the body to make way for the head, and gives its new end.
///
/// # Safety
/// `LONG_HEAD` and `body` bytes at `record` must be writable.
#[cold]
#[inline(never)]
unsafe fn write_long_head(record: *mut u8, tag: u32, body: usize) -> *mut u8 {
    // SAFETY: the caller vouches for the room.
    unsafe {
        record.add(LONG_HEAD).copy_from(record.add(SHORT_HEAD), body);
        record.cast::<u64>().write_unaligned((body as u64) << 32 | u64::from(tag) << 16);
        record.add(LONG_HEAD + body)
    }
}

/// A record that is being written. It has no length limit.
#[must_use = "a record counts only once it is committed"]
pub struct Record<'s, 'a> {
    stream: &'s mut Stream<'a>,
    cursor: *mut u8,
    /// The bytes that may surely be written at the cursor. In straight-line code the compiler works this out.
    room: usize,
    tag: u32,
}

impl Record<'_, '_> {
    /// Makes sure that `bytes`, which are at most `HEADROOM`, may be written at the cursor.
    #[inline(always)]
    fn reserve(&mut self, bytes: usize) {
        if self.room < bytes {
            self.renew_room();
        }
        self.room -= bytes;
    }

    #[inline(always)]
    fn renew_room(&mut self) {
        if self.cursor >= self.stream.limit {
            self.cursor = self.stream.split(self.tag, self.cursor);
        }
        self.room = HEADROOM;
    }

    #[inline(always)]
    fn encode(&mut self, encode: impl FnOnce(&mut [u8; varint::MAX_BYTES]) -> usize) {
        self.reserve(varint::MAX_BYTES);
        // SAFETY: the bytes are reserved, and no integer is longer.
        self.cursor = unsafe { self.cursor.add(encode(&mut *self.cursor.cast())) };
    }

    #[inline(always)]
    pub fn integer(&mut self, value: u64) {
        self.encode(|room| varint::encode(value, room));
    }

    /// An integer that is most likely a pointer.
    #[inline(always)]
    pub fn address(&mut self, value: u64) {
        self.encode(|room| varint::encode_address(value, room));
    }

    #[inline(always)]
    pub fn signed(&mut self, value: i64) {
        self.integer(varint::zigzag(value));
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) {
        // SAFETY: a slice is readable.
        unsafe { self.run(bytes.as_ptr(), bytes.len()) }
    }

    /// Writes the run of a `size_t`.
    #[inline(always)]
    pub fn size(&mut self, size: usize) {
        match u8::try_from(size) {
            Ok(byte) if size_of::<usize>() == 8 => {
                self.integer(run::SMALL_WORD);
                self.encode(|room| {
                    room[0] = byte;
                    1
                });
            }
            _ => self.bytes(&size.to_le_bytes()),
        }
    }

    /// Writes a run of bytes that may be uninitialised, or changing.
    ///
    /// # Safety
    /// `length` bytes at `source` must be readable.
    #[inline(always)]
    pub unsafe fn run(&mut self, source: *const u8, length: usize) {
        self.integer(run::BYTES + length as u64);
        self.reserve(SHORT_RUN);
        // SAFETY: the caller vouches for the source, and a short run is reserved.
        unsafe {
            match length {
                // The usual sizes need no call of `memcpy`.
                4 => self.cursor.copy_from_nonoverlapping(source, 4),
                8 => self.cursor.copy_from_nonoverlapping(source, 8),
                0..=SHORT_RUN => self.cursor.copy_from_nonoverlapping(source, length),
                _ => {
                    self.cursor = long_run(self.stream, self.tag, self.cursor, source, length);
                    return self.renew_room();
                }
            }
            self.cursor = self.cursor.add(length);
        }
    }

    /// Commits the record, stamped with the present time, which it gives.
    #[inline(always)]
    pub fn commit_now(self) -> u64 {
        let ticks = self.stream.ticks();
        self.commit(ticks);
        ticks
    }

    /// Commits the record. One with a time earlier than the last gets the last's.
    #[inline(always)]
    pub fn commit(self, ticks: u64) {
        let Self { stream, cursor, tag, .. } = self;
        let ticks = ticks.max(stream.last_ticks);
        stream.finish(tag, cursor, ticks - stream.last_ticks);
        stream.last_ticks = ticks;
        if ticks >= stream.next_tending {
            stream.tend();
        }
    }
}

/// Takes the record's fields by value, so that they stay in registers on the common path.
///
/// # Safety
/// `length` bytes at `source` must be readable.
#[inline(never)]
unsafe fn long_run(
    stream: &mut Stream,
    tag: u32,
    mut cursor: *mut u8,
    mut source: *const u8,
    mut length: usize,
) -> *mut u8 {
    while length > 0 {
        if cursor >= stream.limit {
            cursor = stream.split(tag, cursor);
        }
        if stream.slot.is_none() {
            break;
        }
        let piece = length.min(stream.limit.addr() - cursor.addr());
        // SAFETY: the piece ends within the source and at the limit or before.
        unsafe {
            cursor.copy_from_nonoverlapping(source, piece);
            (cursor, source, length) = (cursor.add(piece), source.add(piece), length - piece);
        }
    }
    cursor
}
