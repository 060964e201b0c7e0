//! PoCL frees a sub-device under the events of its queues, and the tracer's may outlive the program's.

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::atomic::Ordering;

use clforge_sys::{CL_DEVICE_PARENT_DEVICE, CL_DEVICE_REFERENCE_COUNT, CL_SUCCESS, cl_device_id};

use super::Held;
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
            && let Some(loader) = attach::loader()
            && let (Some(query), Some(retain)) = (loader.clGetDeviceInfo, loader.clRetainDevice)
        {
            let mut parent = 0_usize;
            // SAFETY: the caller vouches for the device. A driver that knows of parents has the command too.
            unsafe {
                let answer = (&raw mut parent).cast();
                query(device, CL_DEVICE_PARENT_DEVICE, size_of::<usize>(), answer, null_mut());
                if parent != 0 && retain(device) == CL_SUCCESS && !process.held.keep(device) {
                    release(device);
                }
            }
        }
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
    fn has_events(&self, timing: Option<&Timing>) -> bool {
        self.adopted.load(Ordering::Acquire) > 0 || timing.is_some_and(Timing::follows_commands)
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

/// # Safety
/// The caller gives up a reference to the device.
unsafe fn release(device: cl_device_id) {
    if let Some(release) = attach::loader().and_then(|loader| loader.clReleaseDevice) {
        // SAFETY: the caller has the reference.
        unsafe { release(device) };
    }
}
