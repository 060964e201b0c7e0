//! Mapped parts of the file.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

use crate::format::{ALIGNMENT, Anchor, BlockHeader, HEADER_BYTES};

/// What a thread starts with. Most never fill it.
pub(super) const SMALL_SLOT: usize = ALIGNMENT as usize;
/// For a thread that keeps filling its slot. A program's work leaves the kernel's code cold, so each block has a fixed
/// cost of tens of microseconds. A still larger slot would save little more, and pause its thread for longer.
pub(super) const LARGE_SLOT: usize = 4 * SMALL_SLOT;

pub(super) struct Mapping {
    pages: *mut libc::c_void,
    length: usize,
    pub start: *mut u8,
    end: *mut u8,
}

// SAFETY: a mapping belongs to no thread.
unsafe impl Send for Mapping {}
// SAFETY: sharing it gives only a raw pointer.
unsafe impl Sync for Mapping {}

impl Mapping {
    /// The range must have been written already: a store to a hole raises SIGBUS when the disk is full.
    pub fn new(file: &File, offset: u64, length: usize) -> io::Result<Self> {
        // SAFETY: a query without side effects.
        let lead = offset % unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        let length = length + lead as usize;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let (fd, offset) = (file.as_raw_fd(), (offset - lead) as libc::off_t);
        // SAFETY: the kernel chooses the address, so nothing is replaced.
        let pages = unsafe {
            libc::mmap(std::ptr::null_mut(), length, access, libc::MAP_SHARED, fd, offset)
        };
        if pages == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let [start, end] = [lead as usize, length].map(|at| pages.cast::<u8>().wrapping_add(at));
        Ok(Self { pages, length, start, end })
    }

    /// Leaves private zeroes in its place for good, so that a store which is under way neither faults nor reaches the
    /// file.
    pub fn abandon(self) {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED | libc::MAP_NORESERVE;
        // SAFETY: only the pages that `new` mapped are replaced, and any bytes are valid in them.
        unsafe { libc::mmap(self.pages, self.length, access, flags, -1, 0) };
        std::mem::forget(self);
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages were mapped by `new`, and pointers into them do not outlive `self`.
        unsafe { libc::munmap(self.pages, self.length) };
    }
}

/// A block header and room for records. Its length is stored last, so whatever it covers is whole.
pub(super) struct Slot(pub Mapping);

impl Slot {
    fn place(&self) -> *mut BlockHeader {
        self.0.start.cast()
    }

    pub fn size(&self) -> usize {
        self.0.end.addr() - self.0.start.addr()
    }

    pub fn header(&self) -> BlockHeader {
        // SAFETY: the mapping starts with a header, at a multiple of eight.
        unsafe { self.place().read() }
    }

    pub fn length(&self) -> &AtomicU32 {
        // SAFETY: as in `header`.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.place()).length) }
    }

    /// Takes in the records up to `length`, which is stored together with their checksum.
    pub fn extend_checked(&mut self, length: u32) {
        let _muted = super::valgrind::Muted::new();
        let header = self.header();
        let (known, length) = (header.length as usize, length as usize);
        let mut checksum = match known {
            0 => header.slot_checksum(),
            _ => crc32fast::Hasher::new_with_initial(header.payload_crc),
        };
        checksum.update(self.first(length).get(known..).unwrap_or_default());
        let both = length as u64 | u64::from(checksum.finalize()) << 32;
        // SAFETY: as in `header`. The checksum follows the length, which is at a multiple of eight.
        unsafe { AtomicU64::from_ptr((&raw mut (*self.place()).length).cast()) }
            .store(both, Ordering::Release);
    }

    pub fn room(&self) -> std::ops::Range<*mut u8> {
        self.0.start.wrapping_add(HEADER_BYTES)..self.0.end
    }

    pub fn records(&self) -> &[u8] {
        self.first(self.header().length as usize)
    }

    fn first(&self, length: usize) -> &[u8] {
        let length = length.min(self.size() - HEADER_BYTES);
        // SAFETY: the range lies within the mapping.
        unsafe { std::slice::from_raw_parts(self.room().start, length) }
    }

    /// Empties the slot first, so that the old records are never seen under the new header.
    pub fn reset(&mut self, header: BlockHeader) {
        self.length().store(0, Ordering::Relaxed);
        fence(Ordering::Release);
        // SAFETY: as in `header`.
        unsafe { self.place().write_volatile(header) };
        fence(Ordering::Release);
    }

    pub fn add_flag(&mut self, flag: u16) {
        // SAFETY: as in `header`.
        unsafe { (*self.place()).flags |= flag };
    }

    pub fn set_anchor(&mut self, anchor: Anchor) {
        // SAFETY: as in `header`.
        unsafe {
            ((*self.place()).anchor, (*self.place()).anchor_check) = (anchor, anchor.check())
        };
    }
}
