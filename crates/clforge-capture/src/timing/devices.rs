//! PoCL frees a sub-device under the events of its queues, and the tracer's may outlive the program's.

use std::ptr::{null_mut, with_exposed_provenance_mut};

use clforge_sys::{CL_DEVICE_PARENT_DEVICE, CL_DEVICE_REFERENCE_COUNT, CL_SUCCESS, cl_device_id};

use super::Timing;
use crate::{Call, Query, attach};

impl Call {
    /// Takes one reference to a sub-device. No count tells whether the program's is the last that matters.
    ///
    /// # Safety
    /// The program is about to pass `device` to the driver.
    pub unsafe fn before_releasing_device(&mut self, device: cl_device_id) {
        if let Some(timing) = self.timing().filter(|timing| timing.follows_commands())
            && let Some(loader) = attach::loader()
            && let (Some(query), Some(retain)) = (loader.clGetDeviceInfo, loader.clRetainDevice)
        {
            let mut parent = 0_usize;
            // SAFETY: the caller vouches for the device. A driver that knows of parents has the command too.
            unsafe {
                let answer = (&raw mut parent).cast();
                query(device, CL_DEVICE_PARENT_DEVICE, size_of::<usize>(), answer, null_mut());
                if parent != 0
                    && retain(device) == CL_SUCCESS
                    && !timing.kept_devices.lock().insert(device.expose_provenance())
                {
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
        let status = ask(query);
        if query.name == CL_DEVICE_REFERENCE_COUNT
            && self.timing().is_some_and(|it| it.kept_devices.lock().contains(&device.addr()))
        {
            // SAFETY: the caller vouches that the driver has answered there.
            unsafe { query.amend(status, |count: u32| count.saturating_sub(1)) };
        }
        status
    }
}

impl Timing {
    /// It lets go of them once it holds no event.
    pub(super) fn release_devices(&self) {
        let mut kept = self.kept_devices.lock();
        if kept.is_empty() || self.follows_commands() {
            return;
        }
        let devices = std::mem::take(&mut *kept);
        drop(kept);
        for device in devices {
            // SAFETY: the reference is the tracer's own.
            unsafe { release(with_exposed_provenance_mut(device)) };
        }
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
