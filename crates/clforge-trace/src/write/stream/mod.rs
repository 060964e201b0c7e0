//! One thread's records. The common path takes no lock, allocates nothing and makes no system call.

mod record;

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

pub use self::record::{Pace, Record, SHORT_RUN};
use super::clock::Clock;
use super::file::TraceFile;
use super::guards::Uninterrupted;
use super::slot::Slot;
use crate::format::{BlockHeader, TAG_BITS, block, flag, tag};
use crate::hint::{rarely, usually};
use crate::varint;

/// Room is checked for this many bytes at once. That covers most records whole, so their items need no checks.
const HEADROOM: usize = 512;
const SHORT_HEAD: usize = 2;
const LONG_HEAD: usize = 8;
/// What a record needs besides its body: its head and its time.
const FRAME: usize = LONG_HEAD + varint::MAX_BYTES;
/// About 10 ms. A killed process leaves an anchor little more than this much older than its last record.
const ANCHOR_TICKS: u64 = 1 << 25;
/// By then a large slot would have saved about as much time as it takes to make one.
const BLOCKS_BEFORE_LARGE_SLOT: u32 = 16;

/// The fields that every record needs come first, and fit one cache line.
#[repr(C)]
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
    /// A head and the top of a time below this are committed the short way. With checked slots it is zero.
    brief: u64,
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
            brief: if file.checks_slots() { 0 } else { 1 << u16::BITS },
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
        if rarely(self.cursor.addr() + ahead >= self.limit.addr()) {
            self.make_room(tag, 0);
        }
        Record::new(self, tag)
    }

    /// Writes the records out with a checksum and gives the slot to the next thread. The stream can go on.
    pub fn flush(&mut self) {
        if self.write_out(TraceFile::write_copy) {
            if let Some(slot) = self.slot.take() {
                self.file.return_slot(slot);
            }
            self.limit = null_mut();
        }
    }

    /// For a forked child, whose slot is still its parent's. Further records go nowhere.
    pub fn abandon(&mut self) {
        // A signal handler may have forked in the middle of a record, which the child then finishes.
        if let Some(slot) = self.slot.take() {
            slot.0.abandon();
        }
        (self.limit, self.has_failed) = (null_mut(), true);
    }

    /// Whether the slot may be used again.
    fn write_out(&mut self, write: fn(&TraceFile, BlockHeader, &[u8]) -> bool) -> bool {
        let Some(slot) = &self.slot else { return !self.has_failed };
        if slot.records().is_empty() {
            return true;
        }
        let written = write(self.file, self.header, slot.records());
        self.header.sequence += u32::from(written);
        written
    }

    fn choose_slot(&mut self) {
        if self.slot.is_none() {
            self.slot = self.file.take_small_slot();
        } else if self.header.sequence == BLOCKS_BEFORE_LARGE_SLOT
            && let Some(large) = self.file.take_large_slot()
            && let Some(outgrown) = self.slot.replace(large)
        {
            self.file.return_slot(outgrown);
        }
    }

    #[cold]
    #[inline(never)]
    fn make_room(&mut self, tag: u32, flags: u16) {
        // A handler that forks or jumps away must not find the stream between two slots. Once it has failed, every
        // record comes here.
        let _uninterrupted = (!self.has_failed).then(Uninterrupted::new);
        if self.write_out(TraceFile::write_block) {
            self.choose_slot();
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
    fn commit(&mut self, tag: u32, end_of_body: *mut u8, pace: Pace, ticks: u64) {
        let body = end_of_body.addr() - self.cursor.addr() - SHORT_HEAD;
        // The length is fixed even if less would do, so that later stores need not wait for the clock.
        let length = pace.time_bytes();
        let time = varint::pack(ticks.wrapping_sub(self.last_ticks), length);
        // Each fits its place if it fits 16 bits, so one comparison serves both.
        let (head, top_of_time) = (short_head(tag, body), time >> (8 * length as u32 - u16::BITS));
        // A leave that comes so soon can leave the anchor to the next call.
        if usually(head | top_of_time < self.brief)
            && usually(tag == tag::LEAVE || ticks < self.next_anchor)
        {
            // SAFETY: the record lies in the slot or the sink, and `FRAME` leaves room for the time.
            unsafe {
                self.cursor.cast::<u16>().write_unaligned(head as u16);
                end_of_body.cast::<[u8; 4]>().write((time as u32).to_le_bytes());
                self.publish(end_of_body.add(length));
            }
            self.last_ticks = ticks;
        } else {
            self.commit_any(tag, end_of_body, ticks);
        }
    }

    #[inline(never)]
    fn commit_any(&mut self, tag: u32, end_of_body: *mut u8, ticks: u64) {
        let elapsed = ticks.saturating_sub(self.last_ticks);
        self.last_ticks += elapsed;
        self.finish(tag, end_of_body, elapsed);
        if self.brief == 0 || self.last_ticks >= self.next_anchor {
            self.tend();
        }
    }

    #[inline(always)]
    fn finish(&mut self, tag: u32, mut end_of_body: *mut u8, elapsed: u64) {
        let (record, body) = (self.cursor, end_of_body.addr() - self.cursor.addr() - SHORT_HEAD);
        // SAFETY: the record lies in the slot or the sink, and `FRAME` leaves room for a long head and the time.
        unsafe {
            if let Ok(head) = u16::try_from(short_head(tag, body)) {
                record.cast::<u16>().write_unaligned(head);
            } else {
                record.add(LONG_HEAD).copy_from(record.add(SHORT_HEAD), body);
                record.cast::<u64>().write_unaligned((body as u64) << 32 | u64::from(tag) << 16);
                end_of_body = record.add(LONG_HEAD + body);
            }
            self.publish(end_of_body.add(varint::encode(elapsed, &mut *end_of_body.cast())));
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
    }

    fn publish_checked(&mut self) {
        if let Some(slot) = self.slot.as_mut().filter(|_| self.file.checks_slots()) {
            slot.extend_checked((self.cursor.addr() - self.first_record.addr()) as u32);
        }
    }

    /// # Safety
    /// A whole record must lie between the cursor and `end`.
    #[inline(always)]
    unsafe fn publish(&mut self, end: *mut u8) {
        self.cursor = end;
        // SAFETY: with a cursor there is a place for the length.
        unsafe { &*self.length }
            .store((end.addr() - self.first_record.addr()) as u32, Ordering::Release);
    }
}

/// It is valid only if it fits 16 bits.
#[inline(always)]
fn short_head(tag: u32, body: usize) -> u64 {
    if tag < 1 << TAG_BITS { ((body as u64) << TAG_BITS) + u64::from(tag) } else { u64::MAX }
}
