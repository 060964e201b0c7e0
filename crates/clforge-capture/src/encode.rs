//! One encoder for each shape of parameter. Whatever the pointers are, none of them faults.
//!
//! Those that frequent commands use are inlined: one call out of line would keep the cursor out of a register.

use std::ffi::{c_char, c_void};

use clforge_trace::format::run;
use clforge_trace::write::Record;

use crate::memory::{MAX_BYTES, Memory};

/// A longer array is taken for a mistake, and only its address is recorded.
const MAX_ITEMS: usize = 1 << 20;

#[must_use = "a record counts only once it is committed"]
pub struct Encoder<'a> {
    pub(crate) record: Record<'a, 'static>,
    pub(crate) memory: &'a mut Memory,
    /// When the call returned. A call that begins is stamped at the commit.
    pub(crate) returned: Option<u64>,
    pub(crate) stamp: &'a mut u64,
    /// False for the outputs of a call that failed.
    pub(crate) filled: bool,
}

impl Encoder<'_> {
    #[inline(always)]
    pub fn commit(self) {
        match self.returned {
            Some(ticks) => self.record.commit(ticks),
            None => *self.stamp = self.record.commit_now(),
        }
    }

    /// A number or a constant.
    #[inline(always)]
    pub fn value(&mut self, value: u64) {
        self.record.integer(value);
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
            self.record.integer(why);
            self.record.address(address as u64);
        }
    }

    /// The size in bytes, if the items are there to be read. If not, it records why.
    #[inline(always)]
    fn admit<T>(&mut self, items: *const T, count: Option<usize>) -> Option<usize> {
        let limit = if size_of::<T>() == 1 { MAX_BYTES } else { MAX_ITEMS };
        if self.filled && !items.is_null() {
            let bytes = count.filter(|&count| count <= limit).map(|count| count * size_of::<T>());
            if let Some(bytes) = bytes
                && self.memory.is_readable(items.addr(), bytes)
            {
                return Some(bytes);
            }
        }
        self.unfollowed(if self.filled { run::UNREADABLE } else { run::UNREAD }, items.addr());
        None
    }

    #[inline(always)]
    fn items<T>(&mut self, items: *const T, count: Option<usize>) {
        if let Some(bytes) = self.admit(items, count) {
            // SAFETY: `admit` found them readable.
            unsafe { self.record.run(items.cast(), bytes) };
        }
    }

    #[inline(always)]
    pub fn array<T>(&mut self, items: *const T, count: usize) {
        self.items(items, Some(count));
    }

    #[inline(always)]
    pub fn bytes(&mut self, bytes: *const c_void, length: usize) {
        self.array(bytes.cast::<u8>(), length);
    }

    /// A size that the call reports, as every query does. It is nearly always small.
    #[inline(always)]
    #[allow(clippy::not_unsafe_ptr_arg_deref, reason = "`admit` checks the pointer")]
    pub fn size(&mut self, place: *const usize) {
        if self.admit(place, Some(1)).is_some() {
            // SAFETY: `admit` found it readable.
            self.record.size(unsafe { place.read_unaligned() });
        }
    }

    /// The one output that a failed call fills in too.
    #[inline(always)]
    pub fn status(&mut self, place: *const i32) {
        let filled = std::mem::replace(&mut self.filled, true);
        self.array(place, 1);
        self.filled = filled;
    }

    /// How many items a call filled in: what it reported, within the room that it had.
    #[inline(always)]
    pub fn returned<T: Copy + TryInto<usize>>(
        &mut self,
        capacity: usize,
        count: *const T,
    ) -> usize {
        let count = if count.is_null() { None } else { self.memory.read(count) };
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
        let length = if text.is_null() { None } else { self.memory.text_length(text.cast()) };
        self.items(text, length);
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
        mut follow: impl FnMut(&mut Self, usize, T),
    ) {
        let Some(bytes) = self.admit(items, Some(count)) else { return };
        self.record.integer(run::NESTED);
        // SAFETY: `admit` found them readable.
        unsafe { self.record.run(items.cast(), bytes) };
        self.record.integer((count * runs) as u64);
        for index in 0..count {
            // SAFETY: as above.
            follow(self, index, unsafe { items.add(index).read_unaligned() });
        }
    }

    /// An item of an array that goes with the one being written.
    #[inline(always)]
    pub fn item<T: Copy>(&mut self, items: *const T, index: usize) -> Option<T> {
        if items.is_null() { None } else { self.memory.read(items.wrapping_add(index)) }
    }

    /// Strings that end at their NUL, unless `lengths` has a length for them.
    #[inline(always)]
    pub fn texts(&mut self, texts: *const *const c_char, count: usize, lengths: *const usize) {
        self.nested(
            texts,
            count,
            1,
            #[inline(always)]
            |this, index, text| {
                this.address(text.addr() as u64);
                match this.item(lengths, index) {
                    None | Some(0) => this.text(text),
                    length => this.items(text, length),
                }
            },
        );
    }

    pub fn blobs(&mut self, blobs: *const *const u8, count: usize, lengths: *const usize) {
        self.nested(blobs, count, 1, |this, index, blob| {
            this.address(blob.addr() as u64);
            let length = this.item(lengths, index);
            this.items(blob, length);
        });
    }

    /// A property list, with its zero key. `runs` has the keys that take several values, each with what ends them.
    pub fn properties<T: Copy>(&mut self, list: *const T, runs: &[(i64, i64)]) {
        let length = if list.is_null() { None } else { list_length(self.memory, list, runs) };
        self.items(list, length);
    }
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
