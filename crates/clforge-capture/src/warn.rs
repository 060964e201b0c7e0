//! Tells the user on standard error, which the program may have closed or filled.

use std::mem::zeroed;
use std::sync::atomic::{AtomicU64, Ordering};

use clforge_trace::write::{Undisturbed, Uninterrupted};

/// How long a full pipe may hold the program up. Its reader may be waiting for the program.
const PATIENCE_MS: libc::c_int = 1000;

/// Whether standard error is the file that it was when this was first asked. A program that has closed it may have
/// got the number again for its data.
pub fn is_first_standard_error() -> bool {
    const UNKNOWN: u64 = u64::MAX;
    static FIRST: AtomicU64 = AtomicU64::new(UNKNOWN);
    // SAFETY: zeroes are valid facts, which stay if the file is closed.
    let facts = unsafe {
        let mut facts: libc::stat64 = zeroed();
        libc::fstat64(libc::STDERR_FILENO, &mut facts);
        facts
    };
    let file = facts.st_dev.rotate_left(32) ^ facts.st_ino;
    match FIRST.compare_exchange(UNKNOWN, file, Ordering::Relaxed, Ordering::Relaxed) {
        Ok(_) => true,
        Err(first) => first == file,
    }
}

pub fn warn(message: std::fmt::Arguments) {
    let _guards = (Undisturbed::new(), Uninterrupted::new());
    if !is_first_standard_error() {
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
