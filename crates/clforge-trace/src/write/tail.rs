//! The end of a file, where blocks are appended. Most of a call's cost is the kernel's work here.

use std::fs::{File, OpenOptions};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::slot::{LARGE_SLOT, Slot};
use crate::format::ALIGNMENT;

/// The most room that is reserved ahead of the blocks, and so may be left unused. Truncating at exit would give that
/// back, but on XFS it waits until the whole file is on the disk.
const MOST_RESERVED: u64 = 8 << 20;

/// For new slots and for padding. Allocating them could fail, which would end the program.
pub(super) static ZEROES: [u8; LARGE_SLOT] = [0; LARGE_SLOT];

/// Blocks are appended under one lock, so a file has no holes.
pub(super) struct Tail {
    /// Closed only while it is still the trace: the program may have closed the number and reused it.
    pub file: ManuallyDrop<File>,
    pub end: u64,
    pub spare_slots: Vec<Slot>,
    identity: (u64, u64),
    /// The bytes that may be spent on alignment.
    allowance: u64,
    reserved_end: u64,
}

impl Tail {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self {
            identity: identity(&file)?,
            file: ManuallyDrop::new(out_of_the_way(file)),
            end: 0,
            spare_slots: Vec::new(),
            allowance: 0,
            reserved_end: 0,
        })
    }

    /// Whether a block of this size should be padded to `ALIGNMENT`. An aligned block takes a few large folios of
    /// the page cache in place of many small ones, and the full slots after it stay aligned for next to nothing.
    pub fn aligns(&mut self, bytes: u64) -> bool {
        self.allowance = ALIGNMENT.min(self.allowance + bytes / 16);
        let padding = (self.end + bytes).wrapping_neg() % ALIGNMENT;
        let aligns = bytes > ALIGNMENT / 2 && padding <= self.allowance;
        self.allowance -= if aligns { padding } else { 0 };
        aligns
    }

    /// Writes both parts, and zeroes from there up to `end`.
    pub fn append(
        &mut self,
        path: &Path,
        [header, payload]: [&[u8]; 2],
        end: u64,
    ) -> io::Result<()> {
        if !self.is_open() {
            let file = OpenOptions::new().read(true).write(true).open(path)?;
            if identity(&file)? != self.identity {
                return Err(io::Error::from_raw_os_error(libc::ESTALE));
            }
            self.file = ManuallyDrop::new(out_of_the_way(file));
        }
        // Writing past this limit would raise SIGXFSZ and end the program.
        let limit = file_size_limit();
        if end > limit {
            return Err(io::Error::from_raw_os_error(libc::EFBIG));
        }
        if end > self.reserved_end && end.is_multiple_of(ALIGNMENT) {
            self.reserve(limit.min(end + MOST_RESERVED.min(end / 8)));
        }
        let length = (end - self.end) as usize;
        let parts = [header, payload, &ZEROES[..length - header.len() - payload.len()]];
        let (fd, offset) = (self.file.as_raw_fd(), self.end as libc::off_t);
        // SAFETY: `IoSlice` has the layout of `iovec`.
        let written =
            unsafe { libc::pwritev(fd, parts.map(io::IoSlice::new).as_ptr().cast(), 3, offset) };
        if written != length as isize {
            // Rare: go on through signals and short writes, or learn the cause.
            parts.into_iter().try_fold(self.end, |offset, part| {
                self.file.write_all_at(part, offset).map(|()| offset + part.len() as u64)
            })?;
        }
        self.end = end;
        Ok(())
    }

    /// Spares the file system from finding room page by page. It is only a hint, so failure does not matter.
    fn reserve(&mut self, end: u64) {
        let (start, length) = (self.end as libc::off_t, (end - self.end) as libc::off_t);
        // SAFETY: the file is open, and neither its size nor its content changes.
        unsafe { libc::fallocate(self.file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, start, length) };
        self.reserved_end = end;
    }

    fn is_open(&self) -> bool {
        identity(&self.file).is_ok_and(|identity| identity == self.identity)
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        if self.is_open() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

/// Moves to a high descriptor, so that the program's own get the numbers that they would get untraced.
fn out_of_the_way(file: File) -> File {
    // SAFETY: `file` is open.
    let copy = |lowest: libc::c_int| unsafe {
        libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, lowest)
    };
    // The limit on open files may be low.
    let moved = (3..=200).rev().map(copy).find(|&fd| fd != -1);
    // SAFETY: the new descriptor has no other owner.
    moved.map_or(file, |fd| unsafe { File::from_raw_fd(fd) })
}

/// It asks for no times, where it can. After that question a kernel stamps the next write anew, and NFS flushes the file.
fn identity(file: &File) -> io::Result<(u64, u64)> {
    let (fd, mask) = (file.as_raw_fd(), libc::STATX_INO);
    // SAFETY: zeroes are valid facts, and the kernel has room for them. Older C libraries have no function for this.
    unsafe {
        let mut facts: libc::statx = std::mem::zeroed();
        if libc::syscall(
            libc::SYS_statx,
            fd,
            c"".as_ptr(),
            libc::AT_EMPTY_PATH,
            mask,
            &raw mut facts,
        ) == 0
        {
            return Ok((libc::makedev(facts.stx_dev_major, facts.stx_dev_minor), facts.stx_ino));
        }
    }
    file.metadata().map(|metadata| (metadata.dev(), metadata.ino()))
}

fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit64(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}
