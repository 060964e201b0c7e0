//! PoCL frees a sub-device under the events of its queues, and the tracer's may outlive the program's.

use std::ptr::{null_mut, with_exposed_provenance_mut};

use clforge_sys::{CL_DEVICE_REFERENCE_COUNT, CL_SUCCESS, cl_device_id};

use super::Timing;
use crate::{Call, attach};

impl Call {
    /// Only a last reference is taken over, so that the program sees no other count.
    ///
    /// # Safety
    /// The program is about to pass `device` to the driver.
    pub unsafe fn before_releasing_device(&mut self, device: cl_device_id) {
        if let Some(timing) = self.timing().filter(|timing| timing.follows_commands())
            && let Some(loader) = attach::loader()
            && let (Some(query), Some(retain)) = (loader.clGetDeviceInfo, loader.clRetainDevice)
        {
            let mut count = 0_u32;
            // SAFETY: the caller vouches for the device. A driver that has the count has the command too.
            let is_kept = unsafe {
                query(device, CL_DEVICE_REFERENCE_COUNT, 4, (&raw mut count).cast(), null_mut());
                count == 1 && retain(device) == CL_SUCCESS
            };
            timing.kept_devices.lock().extend(is_kept.then(|| device.expose_provenance()));
        }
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
        let Some(release) = attach::loader().and_then(|loader| loader.clReleaseDevice) else {
            return;
        };
        for device in devices {
            // SAFETY: the reference is the tracer's own.
            unsafe { release(with_exposed_provenance_mut(device)) };
        }
    }
}
