//! Closures as callbacks. The driver gets only a number, so one that calls twice, late or never
//! cannot reach freed memory.

use std::any::Any;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr, slice};

type Closures = BTreeMap<usize, Box<dyn Any + Send>>;

static CLOSURES: Mutex<Closures> = Mutex::new(BTreeMap::new());

fn closures() -> MutexGuard<'static, Closures> {
    CLOSURES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A closure that is dropped again, unless the driver accepts it.
pub struct Ticket(usize);

impl Ticket {
    pub fn new<C: Any + Send>(closure: Option<C>) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        let Some(closure) = closure else { return Self(0) };
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        closures().insert(number, Box::new(closure));
        Self(number)
    }

    /// `trampoline`, if there is a closure for it to call.
    pub fn function<F>(&self, trampoline: F) -> Option<F> {
        (self.0 != 0).then_some(trampoline)
    }

    pub fn user_data(&self) -> *mut c_void {
        ptr::without_provenance_mut(self.0)
    }

    pub fn accepted(self) {
        mem::forget(self);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // The closure's own `drop` may register another, so the lock is released first.
        let closure = (self.0 != 0).then(|| closures().remove(&self.0));
        drop(closure);
    }
}

/// Runs a closure for the only time.
pub fn once<C: Any>(user_data: *mut c_void, run: impl FnOnce(C)) {
    let closure = closures().remove(&user_data.addr());
    if let Some(Ok(closure)) = closure.map(|closure| closure.downcast()) {
        contain_panic(|| run(*closure));
    }
}

/// Runs a closure that the driver may call again, for as long as the process lives.
pub fn again<C: Any + Clone>(user_data: *mut c_void, run: impl FnOnce(C)) {
    let closure = closures().get(&user_data.addr()).and_then(|it| it.downcast_ref().cloned());
    if let Some(closure) = closure {
        contain_panic(|| run(closure));
    }
}

/// The panic hook has reported a panic. It must not unwind further, nor must its payload's.
pub fn contain_panic(run: impl FnOnce()) {
    if let Err(payload) = catch_unwind(AssertUnwindSafe(run))
        && let Err(second) = catch_unwind(AssertUnwindSafe(|| drop(payload)))
    {
        mem::forget(second);
    }
}

/// # Safety
/// `text` is null or a C string that outlives `'a`.
pub unsafe fn text<'a>(text: *const c_char) -> Cow<'a, str> {
    if text.is_null() {
        return Cow::Borrowed("");
    }
    // SAFETY: the caller vouches for it.
    unsafe { CStr::from_ptr(text) }.to_string_lossy()
}

/// # Safety
/// `first` is null or `length` items that outlive `'a`.
pub unsafe fn items<'a, T>(first: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller vouches for them.
    if first.is_null() { &[] } else { unsafe { slice::from_raw_parts(first, length) } }
}
