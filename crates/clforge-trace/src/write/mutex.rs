//! A lock that a program's race detector can see. Rust's own is a futex, so ThreadSanitizer would take what the
//! tracer does under it for a race, and fail the program.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

pub struct Mutex<T> {
    /// glibc's may move while it is unlocked, and needs no destruction.
    raw: UnsafeCell<libc::pthread_mutex_t>,
    value: UnsafeCell<T>,
}

// SAFETY: the lock gives the value to one thread at a time.
unsafe impl<T: Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self {
            raw: UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER),
            value: UnsafeCell::new(value),
        }
    }

    pub fn lock(&self) -> Guard<'_, T> {
        // SAFETY: it is initialised, and cannot move while the guard borrows it. One of this kind never fails.
        unsafe { libc::pthread_mutex_lock(self.raw.get()) };
        Guard { mutex: self, stays_on_its_thread: PhantomData }
    }

    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        // SAFETY: as in `lock`.
        let is_taken = unsafe { libc::pthread_mutex_trylock(self.raw.get()) } == 0;
        is_taken.then(|| Guard { mutex: self, stays_on_its_thread: PhantomData })
    }

    /// # Safety
    /// No guard of it may be used again, as holds for other threads' after a fork.
    pub unsafe fn force_unlock(&self) {
        // SAFETY: the caller vouches that nobody else uses it.
        unsafe { self.raw.get().write(libc::PTHREAD_MUTEX_INITIALIZER) };
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub struct Guard<'m, T> {
    mutex: &'m Mutex<T>,
    stays_on_its_thread: PhantomData<*mut T>,
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.mutex.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock.
        unsafe { &mut *self.mutex.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        // SAFETY: this thread has locked it.
        unsafe { libc::pthread_mutex_unlock(self.mutex.raw.get()) };
    }
}
