//! One encoder for each shape of parameter. Whatever the pointers are, none of them faults.
//!
//! Those that frequent commands use are inlined: one call out of line would keep the cursor out of a register.

use std::ffi::{c_char, c_void};

use clforge_trace::format::run;
use clforge_trace::hint::usually;
use clforge_trace::write::{Clock, Record, SHORT_RUN};

use crate::memory::{MAX_BYTES, Memory, Plain};

/// A longer array is taken for a mistake, and only its address is recorded.
const MAX_ITEMS: usize = 1 << 20;

#[must_use = "a record counts only once it is committed"]
pub struct Encoder<'r, 'a> {
    pub(crate) record: Record<'r, 'static>,
    pub(crate) memory: &'a mut Memory,
    pub(crate) clock: Clock,
    pub(crate) stamp: &'a mut u64,
    /// False for the outputs of a call that failed.
    pub(crate) filled: bool,
}

impl Encoder<'_, '_> {
    /// Ends the record of the inputs, and starts the call's clock.
    #[inline(always)]
    pub fn commit(self) {
        *self.stamp = self.clock.ticks();
        self.record.commit(*self.stamp);
    }

    /// For what is long or rare.
    #[inline(always)]
    pub(crate) fn aside(&mut self, write: impl FnOnce(&mut Encoder<'_, '_>)) {
        let (memory, clock, filled) = (&mut *self.memory, self.clock, self.filled);
        self.record.aside(move |record| {
            let mut encoder = Encoder { record, memory, clock, stamp: &mut 0, filled };
            write(&mut encoder);
            encoder.record
        });
    }

    #[inline(always)]
    pub fn value(&mut self, value: u64) {
        self.record.integer(value);
    }

    #[inline(always)]
    pub fn constant(&mut self, value: u64) {
        self.record.constant(value);
    }

    /// A handle, or a pointer that is not followed.
    #[inline(always)]
    pub fn address(&mut self, address: u64) {
        self.record.address(address);
    }

    /// A pointer to an output, before the call.
    #[inline(always)]
    pub fn unread<T>(&mut self, pointer: *const T) {
        self.unfollowed(run::UNREAD, pointer.addr());
    }

    #[inline(always)]
    fn unfollowed(&mut self, why: u64, address: usize) {
        if address == 0 {
            self.record.integer(run::NULL);
        } else {
            self.record.unfollowed(why, address as u64);
        }
    }

    /// Whether the bytes are there to be read. If not, it records why.
    fn admit(&mut self, start: usize, bytes: Option<usize>) -> Option<usize> {
        let bytes = bytes.filter(|&bytes| self.filled && self.memory.is_readable(start, bytes));
        if bytes.is_none() {
            self.refuse(start);
        }
        bytes
    }

    #[inline(always)]
    fn refuse(&mut self, start: usize) {
        self.unfollowed(if self.filled { run::UNREADABLE } else { run::UNREAD }, start);
    }

    #[inline(always)]
    fn items<T>(&mut self, items: *const T, count: Option<usize>) {
        if let Some(count) = count
            && usually(self.filled)
            && usually(count <= SHORT_RUN / size_of::<T>())
            && self.memory.is_readable(items.addr(), count * size_of::<T>())
        {
            // SAFETY: the run is short and readable.
            unsafe { self.record.short_run(items.cast(), count * size_of::<T>()) };
        } else if items.is_null() {
            self.record.integer(run::NULL);
        } else {
            self.run_aside(items.cast(), count.and_then(size_in_bytes::<T>));
        }
    }

    #[inline(always)]
    fn run_aside(&mut self, start: *const u8, bytes: Option<usize>) {
        self.aside(move |this| {
            if let Some(bytes) = this.admit(start.addr(), bytes) {
                // SAFETY: `admit` found them readable.
                unsafe { this.record.run(start, bytes) };
            }
        });
    }

    /// The frequent ones are wait lists, which most calls leave out.
    #[inline(always)]
    pub fn array<T>(&mut self, items: *const T, count: usize) {
        if usually(items.is_null()) {
            self.record.integer(run::NULL);
        } else {
            self.items(items, Some(count));
        }
    }

    /// A command's argument that is a list of sizes. Most are a range or a region, whose numbers are small.
    #[inline(always)]
    pub fn sizes(&mut self, sizes: *const usize, count: usize) {
        if sizes.is_null() {
            self.record.integer(run::NULL);
        } else if usually(size_of::<usize>() == 8 && (1..=run::MOST_SIZES).contains(&count))
            && usually(self.memory.is_readable(sizes.addr(), count * 8))
        {
            // SAFETY: they are few, readable, and of that width.
            unsafe { self.record.sizes(sizes.cast(), count) };
        } else {
            self.run_aside(sizes.cast(), size_in_bytes::<usize>(count));
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: *const c_void, length: usize) {
        self.items(bytes.cast::<u8>(), Some(length));
    }

    /// A size that the call reports, as every query does. It is nearly always small.
    #[inline(always)]
    pub fn size(&mut self, place: *const usize) {
        if usually(self.filled)
            && let Some(size) = self.memory.read(place)
        {
            self.record.size(size);
        } else {
            self.refuse(place.addr());
        }
    }

    /// The two outputs of a query: its value, which has room for `capacity` bytes, and the size of that. Most
    /// values are one number or handle, and all queries share the code for the rest.
    #[inline(always)]
    pub fn answer(&mut self, value: *const c_void, capacity: usize, size: *const usize) {
        if usually(self.filled)
            && let Some(length) = self.memory.read(size)
            && usually(length <= capacity && (4..=8).contains(&length))
            && self.memory.is_readable(value.addr(), length)
        {
            // SAFETY: the run is short and readable.
            unsafe { self.record.short_run(value.cast(), length) };
            self.record.size(length);
        } else {
            self.aside(move |this| {
                let filled = this.returned(capacity, size);
                this.bytes(value, filled);
                this.size(size);
            });
        }
    }

    /// The one output that a failed call fills in too.
    #[inline(always)]
    pub fn status(&mut self, place: *const i32) {
        let filled = std::mem::replace(&mut self.filled, true);
        self.items(place, Some(1));
        self.filled = filled;
    }

    /// How many items a call filled in: what it reported, within the room that it had.
    #[inline(always)]
    pub fn returned<T: Plain + TryInto<usize>>(
        &mut self,
        capacity: usize,
        count: *const T,
    ) -> usize {
        let count = self.memory.read(count);
        count.and_then(|count| count.try_into().ok()).map_or(0, |count| capacity.min(count))
    }

    /// The size of a fill colour. Asking whether the image holds depths, whose colour is one float, would touch a
    /// handle that the driver might have refused unseen.
    #[inline(always)]
    pub fn color_size(&mut self, color: *const c_void) -> usize {
        if self.memory.is_readable(color.addr(), 16) { 16 } else { 4 }
    }

    #[inline(always)]
    pub fn text(&mut self, text: *const c_char) {
        self.aside(move |this| {
            let length = if text.is_null() { None } else { this.memory.text_length(text.cast()) };
            this.items(text, length);
        });
    }

    /// An array whose items hold pointers. `follow` gets each item with its index, and writes `runs` runs, each after
    /// its address.
    #[inline(always)]
    #[allow(clippy::not_unsafe_ptr_arg_deref, reason = "`admit` checks the pointer")]
    pub fn nested<T: Copy>(
        &mut self,
        items: *const T,
        count: usize,
        runs: usize,
        mut follow: impl FnMut(&mut Encoder<'_, '_>, usize, T),
    ) {
        self.aside(move |this| {
            let Some(bytes) = this.admit(items.addr(), size_in_bytes::<T>(count)) else { return };
            this.record.integer(run::NESTED);
            // SAFETY: `admit` found them readable.
            unsafe { this.record.run(items.cast(), bytes) };
            this.record.integer((count * runs) as u64);
            for index in 0..count {
                // SAFETY: as above.
                follow(this, index, unsafe { items.add(index).read_unaligned() });
            }
        });
    }

    /// An item of an array that goes with the one being written.
    #[inline(always)]
    pub fn item<T: Plain>(&mut self, items: *const T, index: usize) -> Option<T> {
        if items.is_null() { None } else { self.memory.read(items.wrapping_add(index)) }
    }

    /// Strings that end at their NUL, unless `lengths` has a length for them.
    #[inline(always)]
    pub fn texts(&mut self, texts: *const *const c_char, count: usize, lengths: *const usize) {
        self.nested(texts, count, 1, move |this, index, text| {
            this.address(text.addr() as u64);
            match this.item(lengths, index) {
                None | Some(0) => this.text(text),
                length => this.items(text, length),
            }
        });
    }

    #[inline(always)]
    pub fn blobs(&mut self, blobs: *const *const u8, count: usize, lengths: *const usize) {
        self.nested(blobs, count, 1, move |this, index, blob| {
            this.address(blob.addr() as u64);
            let length = this.item(lengths, index);
            this.items(blob, length);
        });
    }

    /// A property list, with its zero key. `runs` has the keys that take several values, each with what ends them.
    #[inline(always)]
    pub fn properties<T: Copy>(&mut self, list: *const T, runs: &[(i64, i64)]) {
        self.aside(move |this| {
            let length = if list.is_null() { None } else { list_length(this.memory, list, runs) };
            this.items(list, length);
        });
    }
}

/// Gives nothing for an absurd count.
#[inline(always)]
fn size_in_bytes<T>(count: usize) -> Option<usize> {
    let limit = if size_of::<T>() == 1 { MAX_BYTES } else { MAX_ITEMS };
    (count <= limit).then(|| count * size_of::<T>())
}

/// The number of slots in a property list, with its zero key.
pub(crate) fn list_length<T>(
    memory: &mut Memory,
    list: *const T,
    runs: &[(i64, i64)],
) -> Option<usize> {
    let mut slot = |index: usize| {
        let place = (index < MAX_ITEMS).then(|| list.wrapping_add(index))?;
        if size_of::<T>() == 4 {
            memory.read(place.cast::<i32>()).map(i64::from)
        } else {
            memory.read(place.cast())
        }
    };
    let mut length = 0;
    loop {
        let key = slot(length)?;
        length += 1;
        if key == 0 {
            return Some(length);
        }
        if let Some(&(_, end)) = runs.iter().find(|(known, _)| *known == key) {
            while slot(length)? != end {
                length += 1;
            }
        }
        length += 1;
    }
}
