//! One reference of the tracer's to an event, which several threads may be using when it is given up.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut;

use clforge_sys::*;

use crate::held::Held;
use crate::process::Process;
use crate::{Call, attach};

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

    /// Has the driver run `act` with the command's last status: at once, on any thread, or never if it fails.
    /// rusticl 22 holds the event's lock meanwhile, so there `act` must not ask about the event.
    pub fn when_ended<F: FnOnce(cl_int) + Send + 'static>(&self, act: F) {
        unsafe extern "system" fn ended<F: FnOnce(cl_int)>(
            _: cl_event,
            status: cl_int,
            act: *mut c_void,
        ) {
            // While it lives, what `act` asks of the driver is not taken for the program's calls.
            let _call = Process::started().and_then(|process| Call::unrecorded(process.api));
            // SAFETY: the driver calls back once, with the box that it was given.
            let act = unsafe { Box::from_raw(act.cast::<F>()) };
            act(status);
        }
        let Some(set) = attach::loader().and_then(|loader| loader.clSetEventCallback) else {
            return;
        };
        let act = Box::into_raw(Box::new(act));
        // SAFETY: the event is held, and a driver that refuses the callback does not call it.
        unsafe {
            if set(self.raw(), CL_COMPLETE, Some(ended::<F>), act.cast()) != CL_SUCCESS {
                drop(Box::from_raw(act));
            }
        }
    }
}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: this reference is the tracer's own.
        unsafe { self.held.release([(self.address, self.is_shared)].into_iter()) };
    }
}
