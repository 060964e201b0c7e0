//! One reference of the tracer's to an event, which several threads may be using when it is given up.

use std::ptr::{null_mut, with_exposed_provenance_mut, without_provenance_mut};
use std::sync::atomic::Ordering;

use clforge_sys::*;

use crate::attach;
use crate::ending::{Listener, callback};
use crate::held::Held;

pub struct Reference {
    address: usize,
    /// The program has the event too.
    is_shared: bool,
    held: &'static Held,
}

impl Reference {
    /// # Safety
    /// The caller gives up a reference to the event, which it has from [`Held::share`] if that `is_shared`.
    pub unsafe fn adopt(address: usize, is_shared: bool, held: &'static Held) -> Self {
        held.adopted.fetch_add(1, Ordering::Relaxed);
        Self { address, is_shared, held }
    }

    pub fn raw(&self) -> cl_event {
        with_exposed_provenance_mut(self.address)
    }

    /// Whether it would keep a context's destructor callback waiting, now that `owner` is being released.
    pub fn is_in_the_way(&self, owner: usize) -> bool {
        // SAFETY: the event is held.
        unsafe { self.held.is_in_the_way(self.address, owner) }
    }

    /// Has the driver tell the listener: at once, on any thread, or on rusticl never if the command fails. A serial
    /// number is all that the driver keeps, so nothing leaks then.
    pub fn when_ended<L: Listener>(&self, serial: u64) {
        if let Some(set) = attach::loader().and_then(|loader| loader.clSetEventCallback)
            && let Ok(serial) = usize::try_from(serial)
        {
            // SAFETY: the event is held, and the library is never unloaded.
            unsafe {
                set(self.raw(), CL_COMPLETE, Some(callback::<L>), without_provenance_mut(serial))
            };
        }
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: this reference is the tracer's own.
        unsafe { self.held.release([(self.address, self.is_shared)].into_iter()) };
        self.held.adopted.fetch_sub(1, Ordering::Release);
    }
}

/// The driver's answer about an event, or `value` if it gives none.
///
/// # Safety
/// The event must be valid, and `T` must be the type of the answer.
#[inline]
pub unsafe fn event_info<T>(event: cl_event, name: cl_event_info, mut value: T) -> T {
    if let Some(query) = attach::loader().and_then(|loader| loader.clGetEventInfo) {
        // SAFETY: the caller vouches for the event, and the buffer has the size given.
        unsafe { query(event, name, size_of::<T>(), (&raw mut value).cast(), null_mut()) };
    }
    value
}
