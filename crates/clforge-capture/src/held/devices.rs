//! PoCL frees a sub-device under the events of its queues, and the tracer's may outlive the program's.

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::Ordering;

use clforge_sys::*;

use super::Held;
use crate::quirks::{Quirks, name_of};
use crate::reference::event_info;
use crate::timing::Timing;
use crate::{Call, Query, attach};

impl Call {
    /// Takes one reference to a sub-device. No count tells whether the program's is the last that matters.
    ///
    /// # Safety
    /// The program is about to pass `device` to the driver.
    pub unsafe fn before_releasing_device(&mut self, device: cl_device_id) {
        if let Some(process) = self.options().filter(|_| !attach::layer::is_shut_down())
            && process.held.has_events(process.timing.as_ref())
            && let Some(retain) = attach::loader().and_then(|loader| loader.clRetainDevice)
        {
            // SAFETY: the caller vouches for the device. A driver that knows of parents has the command too.
            unsafe {
                if has_parent(device) && retain(device) == CL_SUCCESS && !process.held.keep(device)
                {
                    release(device);
                }
            }
        }
    }

    /// # Safety
    /// The driver has just made `queue` on `device`.
    pub unsafe fn after_making_queue(&mut self, queue: cl_command_queue, device: cl_device_id) {
        // SAFETY: the caller vouches for the device.
        unsafe { self.describe_device(device) };
        let Some(process) = self.options() else { return };
        // SAFETY: as above.
        let name = unsafe { has_parent(device).then(|| name_of(device)) }.flatten();
        let mut fragile = process.held.fragile_queues.lock();
        match name.is_some_and(|name| Quirks::of(&name).frees_context_before_queue) {
            true => fragile.insert(queue.addr(), false),
            false => fragile.remove(&queue.addr()),
        };
    }

    /// Leaves the tracer's reference out of the count.
    ///
    /// # Safety
    /// `ask` must pass a query about `device` to the driver.
    #[inline(always)]
    pub unsafe fn query_device(
        &mut self,
        device: cl_device_id,
        query: Query,
        ask: impl Fn(Query) -> i32,
    ) -> i32 {
        if query.name != CL_DEVICE_REFERENCE_COUNT || self.options().is_none() {
            return ask(query);
        }
        // SAFETY: the caller vouches for `ask`.
        unsafe { self.count_references(device.addr(), query, &ask) }
    }
}

impl Held {
    pub(super) fn has_events(&self, timing: Option<&Timing>) -> bool {
        self.adopted.load(Ordering::Acquire) > 0 || timing.is_some_and(Timing::follows_commands)
    }

    pub(super) fn note_release(&self, owner: usize, timing: Option<&Timing>) {
        if self.has_events(timing)
            && let Some(is_left) = self.fragile_queues.lock().get_mut(&owner)
        {
            *is_left = true;
            self.has_left_queue.store(true, Ordering::Relaxed);
        }
    }

    /// Only for an event of a fragile queue that the program has released. Before PoCL 7, each release of a context
    /// waits for any context's destructor callback, which may be waiting for this thread.
    ///
    /// # Safety
    /// The caller must hold a reference to the event.
    #[cold]
    pub(super) unsafe fn keep_context(&self, event: cl_event) -> Option<KeptContext> {
        let retain = attach::loader()?.clRetainContext?;
        // SAFETY: the caller vouches for the event, which keeps its context alive.
        unsafe {
            let queue: cl_command_queue = event_info(event, CL_EVENT_COMMAND_QUEUE, null_mut());
            self.fragile_queues.lock().get(&queue.addr()).filter(|is_left| **is_left)?;
            let context: cl_context = event_info(event, CL_EVENT_CONTEXT, null_mut());
            (retain(context) == CL_SUCCESS).then(|| KeptContext(context))
        }
    }

    /// Takes over a reference, unless it has one already.
    fn keep(&self, device: cl_device_id) -> bool {
        let mut shared = self.shared.lock();
        shared.references.insert(device.addr(), 1);
        shared.devices.insert(device.expose_provenance())
    }

    /// Lets go of the sub-devices, if the tracer holds no event.
    pub fn release_devices(&self, timing: Option<&Timing>) {
        let mut shared = self.shared.lock();
        if shared.devices.is_empty() || self.has_events(timing) {
            return;
        }
        let devices = std::mem::take(&mut shared.devices);
        shared.references.retain(|object, _| !devices.contains(object));
        shared.releasing += 1;
        drop(shared);
        for device in devices {
            // SAFETY: the reference is the tracer's own.
            unsafe { release(with_exposed_provenance_mut(device)) };
        }
        self.shared.lock().releasing -= 1;
    }
}

/// Keeps an event's context, and so its sub-device, until the event and its queue have been freed.
pub struct KeptContext(cl_context);

impl Drop for KeptContext {
    fn drop(&mut self) {
        if let Some(release) = attach::loader().and_then(|loader| loader.clReleaseContext) {
            // SAFETY: the reference is the tracer's own.
            unsafe { release(self.0) };
        }
    }
}

/// # Safety
/// The device must be fit to pass to the driver.
unsafe fn has_parent(device: cl_device_id) -> bool {
    let mut parent = 0_usize;
    if let Some(query) = attach::loader().and_then(|loader| loader.clGetDeviceInfo) {
        let answer = (&raw mut parent).cast();
        // SAFETY: the caller vouches for the device, and the buffer has the size given.
        unsafe { query(device, CL_DEVICE_PARENT_DEVICE, size_of::<usize>(), answer, null_mut()) };
    }
    parent != 0
}

/// # Safety
/// The caller gives up a reference to the device.
unsafe fn release(device: cl_device_id) {
    if let Some(release) = attach::loader().and_then(|loader| loader.clReleaseDevice) {
        // SAFETY: the caller has the reference.
        unsafe { release(device) };
    }
}
