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
        {
            // SAFETY: the caller vouches for the device.
            unsafe {
                if has_parent(device) {
                    process.held.keep(device);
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
            true => fragile.insert(queue.addr(), device.expose_provenance()),
            false => fragile.remove(&queue.addr()),
        };
        process.held.has_fragile_queue.store(!fragile.is_empty(), Ordering::Relaxed);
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

    /// The event's release may free its queue, and with that the context, which may be all that holds the sub-device.
    ///
    /// # Safety
    /// The caller must hold a reference to the event.
    #[cold]
    pub(super) unsafe fn keep_device_of(&self, event: cl_event) {
        // SAFETY: the caller vouches for the event, which keeps its context alive, and so the device.
        unsafe {
            let queue: cl_command_queue = event_info(event, CL_EVENT_COMMAND_QUEUE, null_mut());
            let Some(device) = self.fragile_queues.lock().get(&queue.addr()).copied() else {
                return;
            };
            if !self.shared.lock().devices.contains(&device) {
                self.keep(with_exposed_provenance_mut(device));
            }
        }
    }

    /// Makes sure that the tracer has one reference.
    ///
    /// # Safety
    /// The sub-device must be valid.
    unsafe fn keep(&self, device: cl_device_id) {
        let Some(retain) = attach::loader().and_then(|loader| loader.clRetainDevice) else {
            return;
        };
        self.shared.lock().changing += 1;
        // SAFETY: the caller vouches for the device. A driver that knows of parents has the command too.
        if unsafe { retain(device) } == CL_SUCCESS {
            let mut shared = self.shared.lock();
            shared.references.insert(device.addr(), 1);
            let is_second = !shared.devices.insert(device.expose_provenance());
            drop(shared);
            if is_second {
                // SAFETY: the reference has just been taken.
                unsafe { release(device) };
            }
        }
        self.shared.lock().changing -= 1;
    }

    /// Lets go of the sub-devices, if the tracer holds no event.
    pub fn release_devices(&self, timing: Option<&Timing>) {
        let mut shared = self.shared.lock();
        if shared.devices.is_empty() || self.has_events(timing) {
            return;
        }
        let devices = std::mem::take(&mut shared.devices);
        shared.references.retain(|object, _| !devices.contains(object));
        shared.changing += 1;
        drop(shared);
        for device in devices {
            // SAFETY: the reference is the tracer's own.
            unsafe { release(with_exposed_provenance_mut(device)) };
        }
        self.shared.lock().changing -= 1;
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
