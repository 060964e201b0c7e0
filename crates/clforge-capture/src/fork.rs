//! What a forked child must forget: its parent's slots are still mapped, and its locks may be held.
//!
//! The kernel clears it. A handler alone would miss `_Fork` and `clone`, and run after the program's own handlers.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, Ordering};

use clforge_trace::write::Mutex;

use crate::process::Process;
use crate::roster::Roster;
use crate::thread::{self, Thread};

/// It has a page to itself.
#[repr(C, align(4096))]
pub struct Roots {
    pub threads: Roster<Thread>,
    /// Never freed, since calls can come at any point of the program's exit.
    pub process: AtomicPtr<Process>,
    /// Held while the process is set.
    pub starting: Mutex<()>,
    /// The pthread key plus one, or zero before the first call.
    pub key: AtomicU32,
}

const _: () = assert!(size_of::<Roots>() == 4096);

pub static ROOTS: Roots = Roots {
    process: AtomicPtr::new(null_mut()),
    starting: Mutex::new(()),
    key: AtomicU32::new(0),
    threads: Roster::new(),
};

/// It is due before the roots are set. Threads that race here each do all of it, which does no harm.
pub fn prepare() {
    static PREPARED: AtomicBool = AtomicBool::new(false);
    if PREPARED.load(Ordering::Acquire) {
        return;
    }
    // SAFETY: the page holds only the roots, for which zeroes are valid, and the library is never unloaded.
    unsafe {
        if libc::sysconf(libc::_SC_PAGESIZE) as usize == size_of::<Roots>() {
            let page = (&raw const ROOTS).cast_mut().cast();
            libc::madvise(page, size_of::<Roots>(), libc::MADV_WIPEONFORK);
        }
        libc::pthread_atfork(None, None, Some(in_child));
    }
    PREPARED.store(true, Ordering::Release);
}

/// For larger pages and older kernels, and for a fork in the middle of a call.
extern "C" fn in_child() {
    ROOTS.process.store(null_mut(), Ordering::Release);
    // SAFETY: its holder blocks signals and does not fork, so it was another thread.
    unsafe { ROOTS.starting.force_unlock() };
    ROOTS.threads.clear();
    thread::abandon();
    crate::warn::in_child();
}
