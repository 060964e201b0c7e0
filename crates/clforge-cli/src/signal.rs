//! What this process does on a signal.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

/// Those by which a user ends a program.
const INTERRUPTS: [libc::c_int; 4] = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGHUP];

/// An interrupt still ends the process, but takes this file with it. Only the first file counts.
pub fn remove_on_interrupt(file: &Path) {
    static FILE: OnceLock<CString> = OnceLock::new();
    extern "C" fn handler(signal: libc::c_int) {
        // SAFETY: the name is never freed, and a signal handler may call all three.
        unsafe {
            if let Some(file) = FILE.get() {
                libc::unlink(file.as_ptr());
            }
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    FILE.get_or_init(|| CString::new(file.as_os_str().as_bytes()).unwrap_or_default());
    for signal in INTERRUPTS.into_iter().filter(|signal| action(*signal) == libc::SIG_DFL) {
        // SAFETY: the handler does only what a signal handler may.
        unsafe { libc::signal(signal, handler as *const () as libc::sighandler_t) };
    }
}

/// `SIG_DFL`, `SIG_IGN` or a handler's address.
pub fn action(signal: libc::c_int) -> libc::sighandler_t {
    // SAFETY: zeroes are a valid action, and without a new one the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut action);
        action.sa_sigaction
    }
}

/// For this thread, and those that it starts later. A signal handler may call it.
pub fn unblock(signal: libc::c_int) {
    // SAFETY: the set is initialised before use.
    unsafe {
        let mut only = std::mem::zeroed();
        libc::sigemptyset(&mut only);
        libc::sigaddset(&mut only, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, std::ptr::null_mut());
    }
}
