//! Tells whether the program's memory can be read, without a signal handler that the program could see or replace.
//!
//! The thread's own stack needs no check. Elsewhere the kernel is asked, once for each page and read. Its answer
//! is remembered only for the [`Heaps`] from which `free` takes no page unseen.

mod gather;
mod heaps;
mod pages;
mod peek;
mod plain;

use std::ops::Range;

use clforge_trace::hint::{rarely, usually};
use clforge_trace::write::{SHORT_RUN, valgrind};

use self::heaps::Heaps;
use self::pages::Pages;
pub use self::peek::Peek;
pub use self::plain::Plain;

/// No system has smaller pages.
const PAGE: usize = 4096;
/// No string or block is followed further than this.
pub const MAX_BYTES: usize = 1 << 30;

/// The fields that a read of the stack needs come first, next to the flags of its thread.
#[repr(C)]
pub struct Memory {
    /// The stack that the thread has been seen to use stays mapped. A short run may start at any of the
    /// `used_bytes` from `used_start` on.
    used_start: usize,
    used_bytes: usize,
    heaps: Heaps,
    stack: Range<usize>,
    /// Pages of those heaps that were readable.
    seen: Pages,
}

impl Memory {
    pub fn of_this_thread() -> Self {
        let (stack, heaps) = (stack().unwrap_or(0..0), Heaps::of_this_thread());
        Self { stack, used_start: 0, used_bytes: 0, heaps, seen: Pages::NONE }
    }

    pub fn is_on_own_stack(&self) -> bool {
        self.stack.contains(&frame())
    }

    /// Null never is, whatever the length.
    #[inline(always)]
    pub fn is_readable(&mut self, start: usize, length: usize) -> bool {
        if usually(length <= SHORT_RUN)
            && usually(start.wrapping_sub(self.used_start) < self.used_bytes)
        {
            return true;
        }
        start != 0 && self.check(start, length)
    }

    #[inline(never)]
    fn check(&mut self, start: usize, length: usize) -> bool {
        let is_seen = self.seen.contains(start / PAGE) && length <= PAGE - start % PAGE;
        (is_seen && self.heaps.hold(start..start + length)) || self.check_anew(start, length)
    }

    #[inline(never)]
    fn check_anew(&mut self, start: usize, length: usize) -> bool {
        let Some(end) = start.checked_add(length) else { return false };
        // Only the part above a frame is known to be mapped, and a fibre may run on another stack.
        let frame = frame();
        if self.stack.start <= frame && frame <= start && end <= self.stack.end {
            let bytes = (self.stack.end - frame).saturating_sub(SHORT_RUN);
            if bytes > self.used_bytes {
                (self.used_start, self.used_bytes) = (frame, bytes);
            }
            return true;
        }
        let lasts = self.heaps.hold(start..end);
        length == 0
            || (start / PAGE..end.div_ceil(PAGE)).all(|page| {
                let readable = (lasts && self.seen.contains(page)) || probe(page * PAGE);
                if readable && lasts {
                    self.seen.insert(page);
                }
                readable
            })
    }

    #[inline(always)]
    pub fn read<T: Plain>(&mut self, place: *const T) -> Option<T> {
        // SAFETY: it is readable.
        self.is_readable(place.addr(), size_of::<T>()).then(|| unsafe { place.read_unaligned() })
    }

    /// The length of the C string at `text`, if all of it can be read.
    pub fn text_length(&mut self, text: *const u8) -> Option<usize> {
        let mut length = 0;
        while length < MAX_BYTES {
            let piece = text.wrapping_add(length);
            let room = PAGE - piece.addr() % PAGE;
            if !self.is_readable(piece.addr(), 1) {
                return None;
            }
            // SAFETY: the rest of the page is as readable as its first byte.
            let found = unsafe { libc::strnlen(piece.cast(), room) };
            length += found;
            if found < room {
                return Some(length);
            }
        }
        None
    }
}

/// An address in the caller's frame.
#[inline(always)]
fn frame() -> usize {
    let local = std::mem::MaybeUninit::<u8>::uninit();
    local.as_ptr().addr()
}

/// Only its top: without a limit the main thread's is said to span terabytes, in which a fibre's stack may lie.
fn stack() -> Option<Range<usize>> {
    const MOST_BYTES: usize = 64 << 20;
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut start, mut length) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only once they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut length);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    let end = start.addr() + length;
    Some(end - length.min(MOST_BYTES)..end)
}

/// The cheapest system call that reads user memory: it fetches the new signal mask first, and only then finds
/// that the operation is unknown, so the error tells the two cases apart and nothing changes.
fn probe(page: usize) -> bool {
    const NO_SUCH_OPERATION: libc::c_long = -1;
    const MASK_BYTES: usize = 8;
    // Valgrind would print a remark on that operation.
    if rarely(valgrind::is_running())
        && let Some(answer) = gather::can_copy(page)
    {
        return answer;
    }
    // SAFETY: the call changes nothing, and `errno` is this thread's.
    unsafe {
        let errno = libc::__errno_location();
        let before = *errno;
        let result =
            libc::syscall(libc::SYS_rt_sigprocmask, NO_SUCH_OPERATION, page, 0_usize, MASK_BYTES);
        errno.replace(before) == libc::EINVAL && result == -1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_mappings_as_they_change() {
        let mut memory = Memory::of_this_thread();
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the test touches only the pages that it maps.
        unsafe {
            let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let start =
                libc::mmap(std::ptr::null_mut(), 2 * page, access, flags, -1, 0).cast::<u8>();
            start.write_bytes(b'x', page + 5);
            assert_eq!(memory.text_length(start.add(1)), Some(page + 4));
            libc::mprotect(start.add(page).cast(), page, libc::PROT_NONE);
            assert_eq!(memory.text_length(start.add(1)), None);
            assert!(memory.is_readable(start.addr(), page));
            assert!(!memory.is_readable(start.addr() + 1, page));
        }
    }

    #[test]
    fn no_unchecked_run_passes_the_end_of_the_stack() {
        let check = || {
            let mut memory = Memory::of_this_thread();
            let local = 7_u8;
            assert_eq!(memory.read(&local), Some(7));
            assert!(memory.used_bytes > 0);
            assert!(memory.used_start + memory.used_bytes + SHORT_RUN <= memory.stack.end);
        };
        std::thread::spawn(check).join().unwrap();
    }

    #[test]
    fn trusts_only_the_top_of_a_vast_stack() {
        let thread = std::thread::Builder::new().stack_size(1 << 30).spawn(stack).unwrap();
        assert_eq!(thread.join().unwrap().unwrap().len(), 64 << 20);
    }

    #[test]
    fn refuses_wild_ranges() {
        let mut memory = Memory::of_this_thread();
        let local = 7_u64;
        assert_eq!(memory.read(&local), Some(7));
        let stack = (&raw const local).addr();
        for (start, length) in
            [(0, 1), (8, 8), (usize::MAX - 3, 8), (stack, usize::MAX), (1 << 62, 1)]
        {
            assert!(!memory.is_readable(start, length), "{start:#x} + {length}");
        }
    }
}
