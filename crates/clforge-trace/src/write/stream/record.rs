//! A record that is being written.

use super::{HEADROOM, SHORT_HEAD, Stream};
use crate::format::run;
use crate::hint::usually;
use crate::varint;

/// The most bytes that [`Record::short_run`] takes.
pub const SHORT_RUN: usize = 64;

/// How soon a record is likely to follow the last. A wrong guess costs only speed.
#[derive(Clone, Copy)]
pub enum Pace {
    /// Within a few microseconds.
    Quick,
    /// Within about a millisecond, like the return of a call that wakes or awaits another thread.
    Slow,
}

impl Pace {
    #[inline(always)]
    pub(super) fn time_bytes(self) -> usize {
        match self {
            Self::Quick => 2,
            Self::Slow => 3,
        }
    }
}

/// It has no length limit. Its methods are inlined, so that the cursor stays in a register.
#[must_use = "a record counts only once it is committed"]
pub struct Record<'s, 'a> {
    stream: &'s mut Stream<'a>,
    cursor: *mut u8,
    /// The bytes that may surely be written at the cursor. In straight-line code the compiler works this out.
    room: usize,
    tag: u32,
}

impl<'s, 'a> Record<'s, 'a> {
    /// The stream's cursor must be below its limit, or in the sink.
    #[inline(always)]
    pub(super) fn new(stream: &'s mut Stream<'a>, tag: u32) -> Self {
        Self { cursor: stream.cursor.wrapping_add(SHORT_HEAD), room: HEADROOM, tag, stream }
    }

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

    /// Lets `write` go on with the record in a function of its own, which keeps the usual path short.
    #[inline(always)]
    pub fn aside(&mut self, write: impl for<'r> FnOnce(Record<'r, 'a>) -> Record<'r, 'a>) {
        #[inline(never)]
        fn apart<'a>(
            stream: &mut Stream<'a>,
            tag: u32,
            cursor: *mut u8,
            write: impl for<'r> FnOnce(Record<'r, 'a>) -> Record<'r, 'a>,
        ) -> *mut u8 {
            let own = std::ptr::from_ref(stream);
            let mut record = write(Record { stream, cursor, room: 0, tag });
            assert!(std::ptr::eq(record.stream, own), "the record is another stream's");
            record.renew_room();
            record.cursor
        }
        self.cursor = apart(self.stream, self.tag, self.cursor, write);
        self.room = HEADROOM;
    }

    /// Writes an integer in `length` bytes if it fits, as it usually does.
    #[inline(always)]
    fn integer_of(&mut self, length: usize, value: u64) {
        self.reserve(varint::MAX_BYTES);
        // SAFETY: just reserved.
        unsafe { self.put(length, value) };
    }

    /// # Safety
    /// The most bytes that an integer takes must be reserved.
    #[inline(always)]
    unsafe fn put(&mut self, length: usize, value: u64) {
        // SAFETY: the caller vouches for the room.
        unsafe {
            if usually(value < 1 << (7 * length)) {
                let bytes = varint::pack(value, length).to_le_bytes();
                self.cursor.copy_from_nonoverlapping(bytes.as_ptr(), length.next_power_of_two());
            } else {
                // So both ways end with the same step, which the compiler folds into the next store.
                self.cursor = write_any(self.cursor, value).wrapping_sub(length);
            }
        }
        self.cursor = self.cursor.wrapping_add(length);
    }

    #[inline(always)]
    pub fn integer(&mut self, value: u64) {
        self.integer_of(1, value);
    }

    /// An integer that is most likely one of OpenCL's constants.
    #[inline(always)]
    pub fn constant(&mut self, value: u64) {
        self.integer_of(2, value);
    }

    /// An integer that is most likely a pointer.
    #[inline(always)]
    pub fn address(&mut self, value: u64) {
        self.integer_of(7, value);
    }

    /// Writes a run that has only an address, usually with one store.
    #[inline(always)]
    pub fn unfollowed(&mut self, why: u64, address: u64) {
        self.reserve(2 * varint::MAX_BYTES);
        // SAFETY: the bytes are reserved.
        unsafe {
            if usually(why < 1 << 7 && address < 1 << 49) {
                let both = varint::pack(why, 1) | varint::pack(address, 7) << 8;
                self.cursor.cast::<[u8; 8]>().write(both.to_le_bytes());
            } else {
                self.cursor = write_any(write_any(self.cursor, why), address).wrapping_sub(8);
            }
        }
        self.cursor = self.cursor.wrapping_add(8);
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
        if usually(size_of::<usize>() == 8 && size <= u8::MAX.into()) {
            self.integer(run::SMALL_WORD);
            self.reserve(1);
            // SAFETY: the byte is reserved.
            unsafe {
                self.cursor.write(size as u8);
                self.cursor = self.cursor.add(1);
            }
        } else {
            let bytes = size.to_le_bytes();
            // SAFETY: the array is readable, and short.
            unsafe { self.short_run(bytes.as_ptr(), bytes.len()) };
        }
    }

    /// Writes the run of a range, an origin or a region. Only a call's record may hold it, and not nested.
    ///
    /// # Safety
    /// There must be `count` readable sizes, from one to [`run::MOST_SIZES`].
    #[inline(always)]
    pub unsafe fn sizes(&mut self, sizes: *const u64, count: usize) {
        self.integer(run::SIZES + count as u64 - 1);
        // Up to a fixed bound, so that the compiler unrolls it and knows the room that is left.
        for index in 0..run::MOST_SIZES {
            self.reserve(varint::MAX_BYTES);
            if index == 0 || index < count {
                // SAFETY: the caller vouches for the size, and its room is reserved.
                unsafe { self.put(3, sizes.add(index).read_unaligned()) };
            }
        }
    }

    /// Like [`Self::run`].
    ///
    /// # Safety
    /// The length must also be at most [`SHORT_RUN`].
    #[inline(always)]
    pub unsafe fn short_run(&mut self, source: *const u8, length: usize) {
        self.integer(run::BYTES + length as u64);
        self.reserve(SHORT_RUN);
        // SAFETY: the caller vouches for the source, and a short run is reserved.
        unsafe {
            // Two copies that may overlap serve the usual sizes, with no call and no branch between them.
            if usually((4..=8).contains(&length)) {
                for offset in [0, length - 4] {
                    self.cursor.add(offset).copy_from_nonoverlapping(source.add(offset), 4);
                }
            } else {
                self.cursor.copy_from_nonoverlapping(source, length);
            }
            self.cursor = self.cursor.add(length);
        }
    }

    /// Writes a run of bytes that may be uninitialised, or changing.
    ///
    /// # Safety
    /// `length` bytes at `source` must be readable.
    #[inline]
    pub unsafe fn run(&mut self, mut source: *const u8, mut length: usize) {
        if length <= SHORT_RUN {
            // SAFETY: the caller vouches for the source.
            return unsafe { self.short_run(source, length) };
        }
        self.integer(run::BYTES + length as u64);
        self.renew_room();
        while length > 0 && self.stream.slot.is_some() {
            let piece = length.min(self.stream.limit.addr() - self.cursor.addr());
            // SAFETY: the piece ends within the source and at the limit or before.
            unsafe {
                self.cursor.copy_from_nonoverlapping(source, piece);
                (self.cursor, source) = (self.cursor.add(piece), source.add(piece));
            }
            length -= piece;
            self.renew_room();
        }
    }

    /// Commits the record, stamped with the present time, which it gives.
    #[inline(always)]
    pub fn commit_now(self) -> u64 {
        let ticks = self.stream.ticks();
        self.commit(ticks);
        ticks
    }

    /// Commits a record whose time does not matter. It gets the last one's.
    #[inline(always)]
    pub fn commit_untimed(self) {
        let ticks = self.stream.last_ticks;
        self.commit(ticks);
    }

    /// Commits the record. One with a time earlier than the last gets the last's.
    #[inline(always)]
    pub fn commit(self, ticks: u64) {
        self.commit_paced(Pace::Quick, ticks);
    }

    #[inline(always)]
    pub fn commit_paced(self, pace: Pace, ticks: u64) {
        self.stream.commit(self.tag, self.cursor, pace, ticks);
    }
}

/// Gives the end of the integer.
///
/// # Safety
/// The most bytes that an integer takes must be writable at `place`.
#[cold]
#[inline(never)]
unsafe fn write_any(place: *mut u8, value: u64) -> *mut u8 {
    // SAFETY: the caller vouches for the room.
    unsafe { place.add(varint::encode(value, &mut *place.cast())) }
}
