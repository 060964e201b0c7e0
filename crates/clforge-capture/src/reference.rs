//! One reference of the tracer's to an event, which several threads may be using when it is given up.

use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut, without_provenance_mut};

use clforge_sys::*;
use clforge_trace::write::Undisturbed;

use crate::held::Held;
use crate::process::Process;
use crate::{Call, attach, thread};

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

    /// Has the driver tell the listener: at once, on any thread, or never if the command fails. A serial number
    /// is all that the driver keeps, so nothing leaks then.
    pub fn when_ended<L: Listener>(&self, serial: u64) {
        unsafe extern "system" fn ended<L: Listener>(
            _: cl_event,
            status: cl_int,
            serial: *mut c_void,
        ) {
            if let Some(process) = Process::started().filter(|_| !attach::layer::is_shut_down()) {
                Ending { tell: L::ended, serial: serial.addr() as u64, status }.report(process);
            }
        }
        if let Some(set) = attach::loader().and_then(|loader| loader.clSetEventCallback)
            && let Ok(serial) = usize::try_from(serial)
        {
            // SAFETY: the event is held, and the library is never unloaded.
            unsafe {
                set(self.raw(), CL_COMPLETE, Some(ended::<L>), without_provenance_mut(serial))
            };
        }
    }
}

pub trait Listener {
    /// rusticl 22 holds the event's lock meanwhile, so there it must not be asked about.
    fn ended(process: &Process, serial: u64, status: cl_int);
}

/// What a [`Listener`] is to be told.
pub struct Ending {
    tell: fn(&Process, u64, cl_int),
    serial: u64,
    status: cl_int,
}

impl Ending {
    fn report(self, process: &Process) {
        // While it lives, what the listener asks of the driver is not taken for the program's calls.
        let _call = Call::unrecorded(process.api);
        // SAFETY: the state is this thread's, and a call that the callback interrupts is not borrowing it.
        let thread = thread::existing().map(|mut thread| unsafe { thread.as_mut() });
        match thread.and_then(|thread| thread.postponed.as_mut()) {
            Some(postponed) => {
                process.held.note_status(self.status);
                postponed.push(self);
            }
            None => (self.tell)(process, self.serial, self.status),
        }
    }
}

impl Call {
    /// Passes on the release of an event, and only then tells the listeners of the commands that it has cancelled: the
    /// driver may [hold a lock](crate::quirks::Quirks::locks_events_in_release) that they need.
    #[inline(always)]
    pub fn release_event(&mut self, release: impl FnOnce() -> cl_int) -> cl_int {
        if self.options().is_none() || self.is_releasing_event() {
            return release();
        }
        self.thread().postponed = Some(Vec::new());
        let status = release();
        let postponed = self.thread().postponed.take().unwrap_or_default();
        if !postponed.is_empty() {
            let _undisturbed = Undisturbed::new();
            postponed.into_iter().for_each(|ending| ending.report(self.process()));
        }
        status
    }

    pub(crate) fn is_releasing_event(&mut self) -> bool {
        self.thread().postponed.is_some()
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: this reference is the tracer's own.
        unsafe { self.held.release([(self.address, self.is_shared)].into_iter()) };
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
