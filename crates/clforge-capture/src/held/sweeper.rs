//! A thread that lets go of the events of ended commands, for a program that may wait for a context's destructor
//! callback and call OpenCL no more. It serves only a release that could not let go of them itself, as within a
//! callback, where the driver may hold their locks. It ends once the tracer holds no event, or the program has no
//! thread left.

use std::ffi::c_void;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use clforge_trace::write::{Undisturbed, Uninterrupted};

use crate::Call;
use crate::patience::Patience;
use crate::process::Process;
use crate::quirks::Quirks;

const PERIOD: Duration = Duration::from_millis(10);
/// A sweep may have led to a destructor callback that waits for the program.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Sweeper {
    is_running: AtomicBool,
    is_stopped: AtomicBool,
    pub times: Turn,
    pub contents: Turn,
}

/// Keeps the sweeper from events that the program's threads collect themselves. They would else find some of them
/// taken, and so see other reference counts.
#[derive(Default)]
pub struct Turn {
    is_claimed: AtomicBool,
    is_sweeping: AtomicBool,
}

impl Sweeper {
    /// It is due before a thread of the program's collects, outside a callback.
    #[inline(always)]
    pub fn make_way(&self, turn: impl FnOnce(&Self) -> &Turn) {
        if self.is_running.load(SeqCst) {
            turn(self).claim();
        }
    }

    /// It is due for each driver whose events the tracer will hold.
    pub fn heed(&self, quirks: Quirks) {
        if quirks.serves_one_thread {
            self.stop();
        }
    }

    fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
        self.times.claim();
        self.contents.claim();
    }

    fn sweep(&self, turn: &Turn, let_go: impl FnOnce()) {
        turn.is_sweeping.store(true, SeqCst);
        if !turn.is_claimed.swap(false, SeqCst) && !self.is_stopped.load(SeqCst) {
            let_go();
        }
        turn.is_sweeping.store(false, SeqCst);
    }
}

impl Turn {
    #[cold]
    fn claim(&self) {
        self.is_claimed.store(true, SeqCst);
        let mut patience = Patience::default();
        while self.is_sweeping.load(SeqCst) {
            if !patience.nap(PATIENCE) {
                // No later call waits for the same sweep.
                self.is_sweeping.store(false, SeqCst);
            }
        }
    }
}

impl Process {
    #[cold]
    pub(super) fn start_sweeper(&'static self) {
        if !self.appoints_sweeper() {
            return;
        }
        static HOOKED: AtomicBool = AtomicBool::new(false);
        // The thread inherits the mask, and so takes none of the program's signals.
        let _guards = (Undisturbed::new(), Uninterrupted::new());
        let (mut thread, process) = (0, std::ptr::from_ref(self).cast_mut().cast());
        // SAFETY: the process's state is never freed, and the library is never unloaded. The default stack is
        // what a destructor callback has on a driver's thread.
        unsafe {
            if !HOOKED.swap(true, SeqCst) {
                // Registered this late, it runs before the handlers with which the driver shuts down.
                libc::atexit(stop_sweeper);
            }
            match libc::pthread_create(&mut thread, null(), run, process) {
                0 => _ = libc::pthread_detach(thread),
                _ => self.held.sweeper.is_running.store(false, SeqCst),
            }
        }
    }

    fn needs_sweeper(&self) -> bool {
        self.held.has_events(self.timing.as_ref()) && !self.held.sweeper.is_stopped.load(SeqCst)
    }

    fn appoints_sweeper(&self) -> bool {
        self.needs_sweeper() && !self.held.sweeper.is_running.swap(true, SeqCst)
    }

    fn sweep_until_done(&self) {
        let sweeper = &self.held.sweeper;
        while self.needs_sweeper() {
            std::thread::sleep(PERIOD);
            if is_last_thread() {
                return sweeper.stop();
            }
            // While it lives, what is asked of the driver is not taken for the program's calls.
            let Some(mut call) = Call::unrecorded(self.api) else { continue };
            sweeper.sweep(&sweeper.contents, || call.sweep_contents());
            sweeper.sweep(&sweeper.times, || call.sweep_times());
        }
    }
}

/// After `pthread_exit` in `main`, a process exits with its last thread. This opens no file, which the program could see.
fn is_last_thread() -> bool {
    // The folder has two links, and one for each thread. The main thread counts to the end, but loses its executable.
    std::fs::metadata("/proc/self/task").is_ok_and(|threads| threads.nlink() == 4)
        && std::fs::read_link("/proc/self/exe").is_err_and(|it| it.kind() == ErrorKind::NotFound)
}

pub extern "C" fn stop_sweeper() {
    if let Some(process) = Process::started() {
        process.held.sweeper.stop();
    }
}

extern "C" fn run(process: *mut c_void) -> *mut c_void {
    // SAFETY: `start_sweeper` has passed a process's state, which is never freed.
    let process = unsafe { &*process.cast::<Process>() };
    loop {
        process.sweep_until_done();
        // A release that has just come has found it running. The swap shows that release's events.
        process.held.sweeper.is_running.swap(false, SeqCst);
        if !process.appoints_sweeper() {
            return null_mut();
        }
    }
}
