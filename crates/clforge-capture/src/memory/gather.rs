//! Copies memory that another thread may unmap at any moment, as it may a result once it knows that it has come.

use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

use clforge_trace::write::Undisturbed;
use libc::iovec;

use super::{Memory, PAGE};
use crate::{errno, thread};

impl Memory {
    /// Fills `to` with the runs of addresses, one after another, if all can be read.
    pub fn gather(&mut self, runs: impl Iterator<Item = Range<usize>>, mut to: &mut [u8]) -> bool {
        let _undisturbed = Undisturbed::new();
        let mut runs = runs.map(|run| iovec {
            iov_base: with_exposed_provenance_mut(run.start),
            iov_len: run.len(),
        });
        while !to.is_empty() {
            let some = Vec::from_iter(runs.by_ref().take(libc::UIO_MAXIOV as usize));
            let length = some.iter().map(|run| run.iov_len).sum();
            let Some(place) = to.split_off_mut(..length) else { return false };
            let is_copied = kernel_copies(&some, place).unwrap_or_else(|| self.copy(&some, place));
            if some.is_empty() || !is_copied {
                return false;
            }
        }
        true
    }

    /// For a sandbox in which the kernel does not copy.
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

/// Where a copy of our own would fault, this one only ends early. It gives nothing if the kernel refuses to try.
///
/// The runs are the local side of a write, since the remote side cannot be a device's memory.
fn kernel_copies(runs: &[iovec], to: &mut [u8]) -> Option<bool> {
    let place = iovec { iov_base: to.as_mut_ptr().cast(), iov_len: to.len() };
    // SAFETY: only `to` is written. The thread's id serves even once the main thread has ended.
    let copied = unsafe {
        let this = thread::id() as usize;
        // Not through libc's function, which a sanitizer replaces with one that aborts at freed memory.
        let call = libc::SYS_process_vm_writev;
        libc::syscall(call, this, runs.as_ptr(), runs.len(), &raw const place, 1_usize, 0_usize)
    };
    match usize::try_from(copied) {
        Ok(copied) => Some(copied == to.len()),
        Err(_) => (errno() == libc::EFAULT).then_some(false),
    }
}

#[cold]
pub(super) fn can_copy(address: usize) -> Option<bool> {
    let _undisturbed = Undisturbed::new();
    let byte = iovec { iov_base: with_exposed_provenance_mut(address), iov_len: 1 };
    kernel_copies(&[byte], &mut [0])
}

/// Pages can still be read for a while after `munmap` has taken their mapping away.
fn is_unmapped(start: usize, length: usize) -> bool {
    let (page, length) = (start - start % PAGE, length.saturating_add(start % PAGE));
    // SAFETY: with this flag the call only looks at the mappings.
    let status = unsafe { libc::msync(with_exposed_provenance_mut(page), length, libc::MS_ASYNC) };
    status != 0 && errno() == libc::ENOMEM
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

    fn run(start: usize, length: usize) -> iovec {
        iovec { iov_base: with_exposed_provenance_mut(start), iov_len: length }
    }

    #[test]
    fn the_kernel_copies_what_is_mapped_like_a_devices_memory() {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let line = maps.lines().find(|line| line.ends_with("[vvar]")).unwrap();
        let start = usize::from_str_radix(line.split('-').next().unwrap(), 16).unwrap();
        assert_eq!(kernel_copies(&[run(start, 8)], &mut [0; 8]), Some(true));
    }

    #[test]
    fn memory_that_the_kernel_finds_missing_is_not_tried_again() {
        let there = b"data".as_ptr().expose_provenance();
        assert_eq!(kernel_copies(&[run(PAGE, 4)], &mut [0; 4]), Some(false));
        assert_eq!(kernel_copies(&[run(there, 4), run(PAGE, 4)], &mut [0; 8]), Some(false));
    }

    #[test]
    fn copies_by_itself_in_a_sandbox() {
        use libc::*;
        let step = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
        let steps = [
            step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            step(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev as u32, 1),
            step(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM as u32, 0),
            step(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0),
        ];
        let confined = move || {
            let filter = sock_fprog { len: steps.len() as u16, filter: steps.as_ptr().cast_mut() };
            // SAFETY: the filter is valid, and binds only this thread.
            unsafe {
                assert_eq!(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
                assert_eq!(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
            }
            let (there, mut to) = (b"data".as_ptr().expose_provenance(), [0; 4]);
            assert_eq!(kernel_copies(&[run(there, 4)], &mut to), None);
            let mut memory = Memory::of_this_thread();
            assert!(memory.gather(iter::once(there..there + 4), &mut to));
            assert_eq!(&to, b"data");
            assert!(!memory.gather(iter::once(PAGE..PAGE + 4), &mut to));
        };
        std::thread::spawn(confined).join().unwrap();
    }
}
