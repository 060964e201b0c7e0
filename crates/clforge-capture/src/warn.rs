//! Tells the user on standard error, which the program may have closed or filled.

use std::mem::zeroed;

use clforge_trace::write::{Undisturbed, Uninterrupted};

/// How long a full pipe may hold the program up. Its reader may be waiting for the program.
const PATIENCE_MS: libc::c_int = 1000;

pub fn warn(message: std::fmt::Arguments) {
    let _guards = (Undisturbed::new(), Uninterrupted::new());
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
