//! Ends a process whose queues still hold commands.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering;

use crate::CURRENT_CALL;

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), data: *mut c_void) -> c_int;
    fn fflush(stream: *mut c_void) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

/// Intel's runtime finishes all queues in its own clean-up, and hangs or crashes on what a user event holds back.
pub fn skip_the_drivers_clean_up() {
    extern "C" fn leave(status: c_int, _: *mut c_void) {
        // Within a later run it is the driver that exits, which an older handler reports.
        if CURRENT_CALL.load(Ordering::Relaxed) != 0 {
            return;
        }
        // SAFETY: null stands for all streams, in which a kernel's `printf` may have left text.
        unsafe { fflush(null_mut()) };
        _exit(status);
    }
    // SAFETY: the handler is part of the program, and takes no data. The last one to be added runs first.
    unsafe { on_exit(leave, null_mut()) };
}
