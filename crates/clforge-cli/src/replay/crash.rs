//! A kernel or a driver that crashed the program crashes its replay too. This says where.

use std::io::{Cursor, Write};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use clforge_replay::CURRENT_CALL;

static REMEDY: OnceLock<&str> = OnceLock::new();

/// The signal still ends the process, so that a debugger or a core dump can take over.
pub fn name_the_call(remedy: &'static str) {
    REMEDY.get_or_init(|| remedy);
    // SAFETY: the handler is part of the program.
    unsafe { libc::atexit(at_exit) };
    // PoCL lets a kernel go on after a division by zero, in a handler of its own.
    let is_unhandled =
        [libc::SIG_DFL, libc::SIG_IGN].contains(&crate::signal::action(libc::SIGFPE));
    let arithmetic = is_unhandled.then_some(libc::SIGFPE);
    for signal in
        [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT].into_iter().chain(arithmetic)
    {
        // SAFETY: the handler does only what a signal handler may.
        unsafe { libc::signal(signal, handle as *const () as libc::sighandler_t) };
    }
}

extern "C" fn handle(signal: libc::c_int) {
    tell("the driver or a kernel crashed");
    // SAFETY: a signal handler may call both.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// PoCL exits where it lacks a feature, and a driver's status could pass for a verdict.
extern "C" fn at_exit() {
    if CURRENT_CALL.load(Ordering::Relaxed) != 0 {
        // SAFETY: null stands for all streams, in which the driver may have left its reason.
        unsafe { libc::fflush(std::ptr::null_mut()) };
        tell("the driver ended the process");
        // SAFETY: nothing is left to do.
        unsafe { libc::_exit(2) };
    }
}

fn tell(what: &str) {
    // One write, since several threads may crash at once. Formatting a number allocates nothing.
    let (mut line, call) = (Cursor::new([0; 256]), CURRENT_CALL.load(Ordering::Relaxed));
    let remedy = REMEDY.get().unwrap_or(&"");
    let _ = writeln!(line, "clforge: {what} during call {call}, or in work from before it{remedy}");
    // SAFETY: the line has that length, and a signal handler may write.
    unsafe {
        libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize)
    };
}
