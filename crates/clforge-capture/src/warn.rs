//! Tells the user on standard error, which the program may have closed or filled.

use std::mem::zeroed;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clforge_trace::write::{Undisturbed, Uninterrupted};

/// How long a full pipe may hold the program up. Its reader may be waiting for the program.
const PATIENCE_MS: libc::c_int = 1000;

const UNKNOWN: u64 = u64::MAX;
const TAKEN: u64 = u64::MAX - 1;
/// Standard error at the process's first call. A program that closes it may get the number again for its data.
static NOTED: AtomicU64 = AtomicU64::new(UNKNOWN);

pub fn note_standard_error() {
    if NOTED.load(Relaxed) != TAKEN {
        NOTED.store(standard_error(), Relaxed);
    }
}

/// A forked child may go on to choose a standard error of its own, but may also have inherited its parent's data there.
pub fn in_child() {
    let _undisturbed = Undisturbed::new();
    if has_changed() {
        NOTED.store(TAKEN, Relaxed);
    }
}

fn has_changed() -> bool {
    ![UNKNOWN, standard_error()].contains(&NOTED.load(Relaxed))
}

/// Its device and inode in one word, which needs no lock.
fn standard_error() -> u64 {
    // SAFETY: zeroes are valid facts, and stay if the file is closed.
    unsafe {
        let mut facts: libc::stat64 = zeroed();
        libc::fstat64(libc::STDERR_FILENO, &mut facts);
        facts.st_dev.rotate_left(32) ^ facts.st_ino
    }
}

pub fn warn(message: std::fmt::Arguments) {
    let _guards = (Undisturbed::new(), Uninterrupted::new());
    if has_changed() {
        return;
    }
    let line = format!("clforge: {message}\n");
    let mut stream = libc::pollfd { fd: libc::STDERR_FILENO, events: libc::POLLOUT, revents: 0 };
    // SAFETY: the line is readable, and the rest is plain data of this function's own.
    unsafe {
        let (mut earlier, mut own) = zeroed();
        libc::sigpending(&mut earlier);
        if libc::poll(&mut stream, 1, PATIENCE_MS) == 0
            || libc::write(stream.fd, line.as_ptr().cast(), line.len()) != -1
        {
            return;
        }
        // The signal that comes with the error would end the program.
        let signal = match crate::errno() {
            libc::EPIPE => libc::SIGPIPE,
            libc::EFBIG => libc::SIGXFSZ,
            _ => return,
        };
        if libc::sigismember(&earlier, signal) == 0 {
            libc::sigaddset(&mut own, signal);
            libc::sigtimedwait(&own, std::ptr::null_mut(), &zeroed());
        }
    }
}
