//! What this process does on a signal.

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
