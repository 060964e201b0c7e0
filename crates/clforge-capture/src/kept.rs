//! Memory that is never freed. It stays reachable, or LeakSanitizer would fail the program for it.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

/// Each link has the one before it, and a block. No fork clears it.
static NEWEST: AtomicPtr<[*const (); 2]> = AtomicPtr::new(null_mut());

pub fn forever<T>(value: T) -> *mut T {
    let block = Box::into_raw(Box::new(value));
    adopt(block);
    block
}

pub fn adopt<T>(block: *const T) {
    let link = Box::into_raw(Box::new([block.cast(); 2]));
    // SAFETY: no other thread reads a link.
    unsafe { (*link)[0] = NEWEST.swap(link, Ordering::Relaxed).cast() };
}
