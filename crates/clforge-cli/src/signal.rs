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
