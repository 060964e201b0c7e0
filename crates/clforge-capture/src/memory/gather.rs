//! Copies memory that another thread may unmap at any moment, as it may a result once it knows that it has come.

use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

use clforge_trace::write::Undisturbed;
use libc::iovec;

use super::{Memory, PAGE};

impl Memory {
    /// Fills `to` with the runs of addresses, one after another, if all can be read.
    pub fn gather(&mut self, runs: impl Iterator<Item = Range<usize>>, mut to: &mut [u8]) -> bool {
        let _errno_is_kept = Undisturbed::new();
        let mut runs = runs.map(|run| iovec {
            iov_base: with_exposed_provenance_mut(run.start),
            iov_len: run.len(),
        });
        while !to.is_empty() {
            let some = Vec::from_iter(runs.by_ref().take(libc::UIO_MAXIOV as usize));
            let length = some.iter().map(|run| run.iov_len).sum();
            let Some(place) = to.split_off_mut(..length) else { return false };
            if some.is_empty() || !(kernel_copies(&some, place) || self.copy(&some, place)) {
                return false;
            }
        }
        true
    }

    /// For a device's memory, which the kernel does not copy, and for sandboxes in which it copies none.
    fn copy(&mut self, runs: &[iovec], mut to: &mut [u8]) -> bool {
        runs.iter().all(|&iovec { iov_base: first, iov_len: length }| {
            let is_there =
                !is_unmapped(first.addr(), length) && self.is_readable(first.addr(), length);
            let Some(place) = to.split_off_mut(..length).filter(|_| is_there) else { return false };
            // SAFETY: the run is readable, and `place` has its length.
            unsafe { place.as_mut_ptr().copy_from_nonoverlapping(first.cast(), length) };
            true
        })
    }
}

/// Where a copy of our own would fault, this one only ends early.
fn kernel_copies(runs: &[iovec], to: &mut [u8]) -> bool {
    let place = iovec { iov_base: to.as_mut_ptr().cast(), iov_len: to.len() };
    // SAFETY: only `to` is written. The thread's id serves even once the main thread has ended.
    let copied = unsafe {
        let this = libc::syscall(libc::SYS_gettid) as libc::pid_t;
        libc::process_vm_readv(this, &place, 1, runs.as_ptr(), runs.len() as _, 0)
    };
    usize::try_from(copied) == Ok(to.len())
}

/// Pages can still be read for a while after `munmap` has taken their mapping away.
fn is_unmapped(start: usize, length: usize) -> bool {
    let (page, length) = (start - start % PAGE, length.saturating_add(start % PAGE));
    // SAFETY: with this flag the call only looks at the mappings, and `errno` is this thread's.
    unsafe {
        libc::msync(with_exposed_provenance_mut(page), length, libc::MS_ASYNC) != 0
            && *libc::__errno_location() == libc::ENOMEM
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use super::*;

    #[test]
    fn joins_more_runs_than_one_system_call_takes() {
        let bytes = Vec::from_iter((0..30_000).map(|index| (index % 251) as u8));
        let start = bytes.as_ptr().expose_provenance();
        let runs = (start..start + bytes.len()).step_by(10).map(|row| row..row + 3);
        let mut joined = vec![0; 9000];
        assert!(Memory::of_this_thread().gather(runs, &mut joined));
        assert_eq!(joined, Vec::from_iter(bytes.chunks(10).flat_map(|row| row[..3].to_vec())));
    }

    #[test]
    fn reads_what_is_mapped_like_a_devices_memory() {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let line = maps.lines().find(|line| line.ends_with("[vvar]")).unwrap();
        let start = usize::from_str_radix(line.split('-').next().unwrap(), 16).unwrap();
        assert!(Memory::of_this_thread().gather(iter::once(start..start + 8), &mut [0; 8]));
    }
}
