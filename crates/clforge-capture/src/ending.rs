//! The tracer's own callbacks. Those that come while the program releases an event wait until that has returned: the
//! driver may [hold a lock](crate::quirks::Quirks::locks_events_in_release) that they need.

use std::ffi::c_void;
use std::ptr::NonNull;

use clforge_sys::{cl_event, cl_int};
use clforge_trace::hint::rarely;
use clforge_trace::write::Undisturbed;

use crate::process::Process;
use crate::thread::{self, Thread};
use crate::{Busy, Call, attach};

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

pub extern "system" fn callback<L: Listener>(_: cl_event, status: cl_int, serial: *mut c_void) {
    if let Some(process) = Process::started().filter(|_| !attach::layer::is_shut_down()) {
        Ending { tell: L::ended, serial: serial.addr() as u64, status }.report(process);
    }
}

impl Ending {
    fn report(self, process: &Process) {
        // While it lives, what the listener asks of the driver is not taken for the program's calls.
        let _call = Call::unrecorded(process.api);
        // SAFETY: the state is this thread's, and a call that the callback interrupts is not borrowing it.
        let thread = thread::existing().map(|mut thread| unsafe { thread.as_mut() });
        match thread.filter(|thread| thread.is_releasing_event) {
            Some(thread) => {
                process.held.note_status(self.status);
                thread.postponed.push(self);
            }
            None => (self.tell)(process, self.serial, self.status),
        }
    }
}

impl Call {
    #[inline(always)]
    pub fn release_event(&mut self, release: impl FnOnce() -> cl_int) -> cl_int {
        match self.options() {
            // SAFETY: the state is this thread's, and outlives its calls.
            Some(_) => unsafe { release_event(self.thread, release) },
            None => release(),
        }
    }
}

impl Busy {
    #[inline(always)]
    pub fn release_event(&self, release: impl FnOnce() -> cl_int) -> cl_int {
        // SAFETY: the state is this thread's, and outlives its calls.
        unsafe { release_event(self.0, release) }
    }
}

/// # Safety
/// The state must be this thread's, and not be borrowed.
#[inline(always)]
unsafe fn release_event(mut thread: NonNull<Thread>, release: impl FnOnce() -> cl_int) -> cl_int {
    // SAFETY: the caller vouches for it, and no borrow lasts while the driver or a listener runs.
    unsafe {
        let was_releasing = std::mem::replace(&mut thread.as_mut().is_releasing_event, true);
        let status = release();
        thread.as_mut().is_releasing_event = was_releasing;
        if rarely(!thread.as_ref().postponed.is_empty()) {
            report_all(thread.as_ref().process, std::mem::take(&mut thread.as_mut().postponed));
        }
        status
    }
}

/// Within an outer release they are postponed again.
#[cold]
#[inline(never)]
fn report_all(process: &Process, endings: Vec<Ending>) {
    let _undisturbed = Undisturbed::new();
    endings.into_iter().for_each(|ending| ending.report(process));
}
