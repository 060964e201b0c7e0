//! Keeps the tracer's work and the thread that it runs on from disturbing each other.

use super::valgrind::Muted;

unsafe extern "C" {
    fn pthread_setcancelstate(state: libc::c_int, previous: *mut libc::c_int) -> libc::c_int;
}

/// While it lives, the tracer's system calls neither change the thread's `errno` nor act on its cancellation,
/// and Valgrind does not blame the program for them.
pub struct Undisturbed {
    errno: libc::c_int,
    cancel_state: libc::c_int,
    _muted: Muted,
}

impl Undisturbed {
    #[allow(clippy::new_without_default, reason = "it has an effect")]
    pub fn new() -> Self {
        const PTHREAD_CANCEL_DISABLE: libc::c_int = 1;
        let mut cancel_state = 0;
        // SAFETY: both touch only this thread's state.
        unsafe {
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut cancel_state);
            Self { errno: *libc::__errno_location(), cancel_state, _muted: Muted::new() }
        }
    }
}

impl Drop for Undisturbed {
    fn drop(&mut self) {
        // SAFETY: as in `new`.
        unsafe {
            pthread_setcancelstate(self.cancel_state, &mut 0);
            *libc::__errno_location() = self.errno;
        }
    }
}

/// While it lives, the program's signals wait. A handler that exits, jumps away or calls OpenCL would otherwise
/// find a lock held by its own thread. No driver may run meanwhile, since its new threads would inherit the mask.
pub struct Uninterrupted(libc::sigset_t);

impl Uninterrupted {
    #[allow(clippy::new_without_default, reason = "it has an effect")]
    pub fn new() -> Self {
        // SAFETY: the sets are plain data, and only this thread's mask changes.
        unsafe {
            let (mut held, mut before) = std::mem::zeroed();
            libc::sigfillset(&mut held);
            // These cannot wait: blocked, they kill. Sandboxes and collectors of garbage handle them.
            for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGSYS, libc::SIGTRAP] {
                libc::sigdelset(&mut held, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before);
            Self(before)
        }
    }
}

impl Drop for Uninterrupted {
    fn drop(&mut self) {
        // SAFETY: as in `new`.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
