//! What the launcher was started with belongs to the program.

use std::ffi::c_int;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

/// `clforge` ignores these, so that a write that fails can be cleaned up, and cannot replace the program's exit status.
const IGNORED: [c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];

struct Start {
    actions: [libc::sighandler_t; IGNORED.len()],
    /// By standard stream.
    closed: [bool; 3],
}

static START: OnceLock<Start> = OnceLock::new();

/// Rust's run time ignores SIGPIPE and opens missing streams before `main`, so they are noted earlier still.
#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_START: extern "C" fn() = {
    extern "C" fn note() {
        let actions = IGNORED.map(crate::signal::action);
        START.get_or_init(|| Start { actions, closed: [0, 1, 2].map(|fd| flags(fd) == -1) });
    }
    note
};

fn flags(fd: c_int) -> c_int {
    // SAFETY: a query without side effects.
    unsafe { libc::fcntl(fd, libc::F_GETFD) }
}

pub fn ignore_failed_writes() {
    for signal in IGNORED {
        // SAFETY: no handler is involved.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// For the child, just before `exec`. It makes only async-signal-safe calls.
pub fn restore() {
    let Some(start) = START.get() else { return };
    for (signal, action) in IGNORED.into_iter().zip(start.actions) {
        // SAFETY: a new process has no handlers, so the action is the default or to ignore.
        unsafe { libc::signal(signal, action) };
    }
    for (fd, _) in (0..).zip(start.closed).filter(|(_, closed)| *closed) {
        // SAFETY: the child does not use its streams again.
        unsafe { libc::close(fd) };
    }
}

/// An alarm and its like outlive `exec`, but a child has none of its parent's.
pub struct Timers([(c_int, libc::itimerval); 3]);

impl Timers {
    /// Stops the launcher's own.
    pub fn take() -> Self {
        let zero = libc::timeval { tv_sec: 0, tv_usec: 0 };
        let stopped = libc::itimerval { it_interval: zero, it_value: zero };
        let kinds = [libc::ITIMER_REAL, libc::ITIMER_VIRTUAL, libc::ITIMER_PROF];
        Self(kinds.map(|kind| (kind, set_timer(kind, stopped))))
    }

    /// It makes only async-signal-safe calls.
    pub fn start(&self) {
        for (kind, left) in self.0 {
            set_timer(kind, left);
        }
    }
}

/// Gives the setting that it had.
fn set_timer(kind: c_int, new: libc::itimerval) -> libc::itimerval {
    let mut old = new;
    // SAFETY: both pointers are valid.
    unsafe { libc::setitimer(kind, &new, &mut old) };
    old
}

/// Lets go of all but standard error. Whoever is at the other end of a pipe must see the program close it.
pub fn close_descriptors() {
    if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
        for fd in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
            // SAFETY: the streams stay open.
            unsafe { libc::dup2(null.as_raw_fd(), fd) };
        }
    }
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for fd in open.filter(|&fd| fd > libc::STDERR_FILENO && flags(fd) == 0) {
        // SAFETY: nothing here owns it, since the launcher's own are all closed on `exec`.
        unsafe { libc::close(fd) };
    }
}
