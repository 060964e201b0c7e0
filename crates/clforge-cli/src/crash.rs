//! A driver or a kernel can take this process down. This says where that happened.

use std::io::{Cursor, Write};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use clforge_replay::CURRENT_CALL;

const IN_THE_SEARCH: &str = "to find the driver, set OCL_ICD_VENDORS to a folder with one file of \
    /etc/OpenCL/vendors at a time";

const FAULTS: [libc::c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT];

/// It is set when the replay starts.
static REMEDY: OnceLock<&str> = OnceLock::new();

/// The loader starts every installed driver, so a broken one stops work on the others too.
pub fn watch_the_search() {
    FAULTS.into_iter().for_each(catch);
}

/// For after the search, in which drivers set handlers of their own.
pub fn name_the_call(remedy: &'static str) {
    REMEDY.get_or_init(|| remedy);
    // SAFETY: the handler is part of the program.
    unsafe { libc::atexit(at_exit) };
    // PoCL lets a kernel go on after a division by zero, in a handler of its own.
    let is_unhandled =
        [libc::SIG_DFL, libc::SIG_IGN].contains(&crate::signal::action(libc::SIGFPE));
    FAULTS.into_iter().chain(is_unhandled.then_some(libc::SIGFPE)).for_each(catch);
}

fn catch(signal: libc::c_int) {
    // SAFETY: the handler does only what a signal handler may.
    unsafe { libc::signal(signal, handle as *const () as libc::sighandler_t) };
}

/// The signal still ends the process, so that a debugger or a core dump can take over.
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
    let _ = match (REMEDY.get(), call) {
        (None, _) => writeln!(
            line,
            "clforge: a driver crashed when it was loaded or asked about itself; {IN_THE_SEARCH}"
        ),
        (Some(_), 0) => writeln!(line, "clforge: {what} outside the trace's calls"),
        (Some(remedy), _) => {
            writeln!(line, "clforge: {what} during call {call}, or in work from before it{remedy}")
        }
    };
    // SAFETY: the line has that length, and a signal handler may write.
    unsafe {
        libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize)
    };
}
