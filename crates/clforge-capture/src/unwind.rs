//! The return addresses on this thread's stack, from the innermost frame on.

/// glibc's `backtrace` opens the unwinder's library at its first use, and so waits for any constructor that is running.
#[cfg(not(target_arch = "arm"))]
pub fn fill(addresses: &mut [usize]) {
    use std::ffi::{c_int, c_void};
    use std::slice::IterMut;

    const CONTINUE: c_int = 0;
    const END_OF_STACK: c_int = 5;

    type Visit = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, data: *mut c_void) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }

    unsafe extern "C" fn visit(frame: *mut c_void, places: *mut c_void) -> c_int {
        // SAFETY: `fill` has lent its iterator.
        let Some(place) = unsafe { &mut *places.cast::<IterMut<usize>>() }.next() else {
            return END_OF_STACK;
        };
        // SAFETY: the unwinder vouches for the frame.
        *place = unsafe { _Unwind_GetIP(frame) };
        CONTINUE
    }
    let mut places = addresses.iter_mut();
    // SAFETY: `visit` takes its data for just this type.
    unsafe { _Unwind_Backtrace(visit, (&raw mut places).cast()) };
}

/// This unwinder has no `_Unwind_GetIP`.
#[cfg(target_arch = "arm")]
pub fn fill(addresses: &mut [usize]) {
    // SAFETY: the buffer has the size given.
    unsafe { libc::backtrace(addresses.as_mut_ptr().cast(), addresses.len() as _) };
}
