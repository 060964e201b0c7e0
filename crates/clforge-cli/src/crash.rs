//! A driver or a kernel can take this process down. This says where that happened.

use std::io::{Cursor, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use clforge_replay::CURRENT_CALL;

const IN_THE_SEARCH: &str = "when it was loaded or asked about itself; to find which, set \
    OCL_ICD_VENDORS to a folder with one file of /etc/OpenCL/vendors at a time";

const FAULTS: [libc::c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGABRT];

/// This process's ID during the search. A driver may fork a helper, whose exit is its own affair.
static SEARCHER: AtomicU32 = AtomicU32::new(0);
/// It is set when the replay starts.
static REMEDY: OnceLock<&str> = OnceLock::new();

/// The loader starts every installed driver, so a broken one stops work on the others too.
pub fn watch_the_search<T>(search: impl FnOnce() -> T) -> T {
    watch(FAULTS);
    SEARCHER.store(std::process::id(), Ordering::Relaxed);
    let found = search();
    SEARCHER.store(0, Ordering::Relaxed);
    found
}

fn is_searching() -> bool {
    SEARCHER.load(Ordering::Relaxed) == std::process::id()
}

/// For after the search, in which drivers set handlers of their own.
pub fn name_the_call(remedy: &'static str) {
    REMEDY.get_or_init(|| remedy);
    // PoCL lets a kernel go on after a division by zero, in a handler of its own.
    let is_unhandled =
        [libc::SIG_DFL, libc::SIG_IGN].contains(&crate::signal::action(libc::SIGFPE));
    watch(FAULTS.into_iter().chain(is_unhandled.then_some(libc::SIGFPE)));
}

fn watch(signals: impl IntoIterator<Item = libc::c_int>) {
    // SAFETY: zeroes are a valid action, both handlers are part of the program, and the signals' does only what it may.
    unsafe {
        libc::atexit(at_exit);
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as libc::sighandler_t;
        // The thread's own stack may be what has run out.
        action.sa_flags = libc::SA_ONSTACK;
        for signal in signals {
            libc::sigaction(signal, &raw const action, std::ptr::null_mut());
        }
    }
}

/// The signal still ends the process, so that a debugger or a core dump can take over.
extern "C" fn handle(signal: libc::c_int) {
    match is_searching() {
        true => tell("a driver crashed"),
        false => tell("the driver or a kernel crashed"),
    }
    // SAFETY: a signal handler may call both.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// PoCL exits where it lacks a feature, and a driver's status could pass for a verdict.
extern "C" fn at_exit() {
    let what = match is_searching() {
        true => "a driver ended the process",
        false if CURRENT_CALL.load(Ordering::Relaxed) != 0 => "the driver ended the process",
        false => return,
    };
    // SAFETY: null stands for all streams, in which the driver may have left its reason.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    tell(what);
    // SAFETY: nothing is left to do.
    unsafe { libc::_exit(2) };
}

/// Says nothing where no driver was at work.
fn tell(what: &str) {
    // One write, since several threads may crash at once. Formatting a number allocates nothing.
    let (mut line, call) = (Cursor::new([0; 256]), CURRENT_CALL.load(Ordering::Relaxed));
    let _ = match REMEDY.get() {
        None if is_searching() => {
            writeln!(line, "clforge: {what} {IN_THE_SEARCH}")
        }
        None => Ok(()),
        Some(_) if call == 0 => writeln!(line, "clforge: {what} outside the trace's calls"),
        Some(remedy) => {
            writeln!(line, "clforge: {what} during call {call}, or in work from before it{remedy}")
        }
    };
    // SAFETY: the line has that length, and a signal handler may write.
    unsafe {
        libc::write(libc::STDERR_FILENO, line.get_ref().as_ptr().cast(), line.position() as usize)
    };
}
