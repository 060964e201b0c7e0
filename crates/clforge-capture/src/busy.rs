//! The short way of a call that a filter leaves out.

use std::ptr::NonNull;

use clforge_trace::hint::rarely;

use crate::fork::ROOTS;
use crate::thread::Thread;
use crate::timing::Timing;

/// Marks the thread while such a call is in the driver, so that the driver's own calls are not taken for the
/// program's. A signal handler may also call `exit` meanwhile, and collecting device times then could wait for a
/// lock that the thread holds.
pub struct Busy(pub(crate) NonNull<Thread>);

impl Busy {
    /// Gives nothing if the thread is busy already, or has no place in the roster.
    #[inline(always)]
    pub fn mark() -> Option<Self> {
        // SAFETY: the state is this thread's.
        let thread = unsafe { ROOTS.threads.find()?.as_mut() };
        let was_busy = std::mem::replace(&mut thread.busy, true);
        (!was_busy).then(|| Self(thread.into()))
    }

    #[inline(always)]
    pub fn pass_on<T>(&self, call: impl FnOnce() -> T) -> T {
        call()
    }

    /// A wait for a user event may cover commands that are enqueued during it, so this looks afterwards.
    #[inline(always)]
    pub fn wait_if<T>(&self, waits: bool, call: impl FnOnce() -> T) -> T {
        let returned = call();
        if waits && rarely(self.has_times_to_collect()) {
            self.collect_times();
        }
        returned
    }

    #[inline(always)]
    pub(crate) fn timing(&self) -> Option<&'static Timing> {
        // SAFETY: the state is this thread's, and outlives its calls.
        unsafe { self.0.as_ref() }.process.timing.as_ref()
    }

    #[inline(always)]
    pub fn is_timing(&self) -> bool {
        self.timing().is_some()
    }

    #[inline(always)]
    pub fn has_times_to_collect(&self) -> bool {
        self.timing().is_some_and(Timing::follows_commands)
    }

    #[inline(always)]
    pub fn hides_profiling(&self) -> bool {
        self.timing().is_some_and(Timing::has_hidden_profiling)
    }
}

impl Drop for Busy {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the state is this thread's, and outlives its calls.
        unsafe { self.0.as_mut() }.busy = false;
    }
}
