//! Intel's unified shared memory.

use std::ffi::c_void;

use clforge_safe::*;

use super::svm::SIZE;
use crate::check::{Outcome, PATTERN, advanced, equal, numbers, same, skip_unless};
use crate::rig::{ADVANCE, COUNT, advance_in};
use crate::{Rig, Test};

const NOW: NoEvent = NoEvent::NOW;

/// The registry has this command, but the extension's text does not.
pub const WITHDRAWN: &str = "clEnqueueMemsetINTEL";

#[derive(Clone, Copy)]
pub enum Place {
    Host,
    Device,
    Shared,
}

pub fn tests() -> Vec<Test> {
    let places = [("host", Place::Host), ("device", Place::Device), ("shared", Place::Shared)];
    vec![
        Test::each("usm.kernel", "A kernel changes an allocation", places, kernel),
        Test::each("usm.describe", "An inner pointer leads to its allocation", places, describe),
        Test::over("usm.fill", "A part is filled", ["clEnqueueMemFillINTEL", WITHDRAWN], fill),
        Test::over(
            "usm.hint",
            "A hint leaves the contents alone",
            ["clEnqueueMigrateMemINTEL", "clEnqueueMemAdviseINTEL"],
            hint,
        ),
        Test::one("usm.free", "A freed pointer is no allocation", free),
    ]
}

/// `SIZE` bytes, which are freed when nothing uses them.
pub struct Allocation(pub *mut c_void, Context, CommandQueue);

pub fn allocate(rig: &Rig, place: Place) -> Outcome<Allocation> {
    rig.needs("clDeviceMemAllocINTEL")?;
    let (context, device, none) = (&rig.context, &rig.device, &MemPropertiesIntel::new());
    let abilities = match place {
        Place::Host => DeviceInfo::HOST_MEM_CAPABILITIES_INTEL,
        Place::Device => DeviceInfo::DEVICE_MEM_CAPABILITIES_INTEL,
        Place::Shared => DeviceInfo::SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
    };
    skip_unless(!device.info(abilities)?.is_empty(), &abilities.to_string())?;
    let first = match place {
        Place::Host => context.host_mem_alloc_intel(none, SIZE, 0),
        Place::Device => context.device_mem_alloc_intel(device, none, SIZE, 0),
        Place::Shared => context.shared_mem_alloc_intel(Some(device), none, SIZE, 0),
    };
    Ok(Allocation(first?.as_ptr(), context.clone(), rig.queue.clone()))
}

impl Allocation {
    /// Fills it with noise, and gives that.
    fn scramble(&self) -> Result<Vec<u32>> {
        let data = numbers(COUNT, 1);
        // SAFETY: both have `SIZE` bytes, and the copy blocks.
        unsafe { self.2.enqueue_memcpy_intel(true, self.0, data.as_ptr().cast(), SIZE, NOW) }?;
        Ok(data)
    }

    fn holds(&self, expected: &[u32]) -> Outcome {
        let mut data = [0_u32; COUNT];
        // SAFETY: both have `SIZE` bytes, and the copy blocks.
        unsafe { self.2.enqueue_memcpy_intel(true, data.as_mut_ptr().cast(), self.0, SIZE, NOW) }?;
        same("the allocation", &data, expected)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: nothing uses it once the queue has finished.
        let _leaks = self.2.finish().and_then(|()| unsafe { self.1.mem_free_intel(self.0) });
    }
}

fn kernel(rig: &Rig, place: Place) -> Outcome {
    let memory = allocate(rig, place)?;
    let data = memory.scramble()?;
    let mut kernel = advance_in(&rig.program(ADVANCE)?, None, 3)?;
    // SAFETY: there is a number for each work-item.
    unsafe {
        kernel.set_kernel_arg_mem_pointer_intel(0, memory.0)?;
        rig.launch(&kernel, COUNT)?;
    }
    memory.holds(&advanced(&data, 3))
}

fn describe(rig: &Rig, place: Place) -> Outcome {
    let memory = allocate(rig, place)?;
    let (context, inner) = (&rig.context, memory.0.wrapping_byte_add(100));
    let kind = match place {
        Place::Host => UnifiedSharedMemoryTypeIntel::HOST_INTEL,
        Place::Device => UnifiedSharedMemoryTypeIntel::DEVICE_INTEL,
        Place::Shared => UnifiedSharedMemoryTypeIntel::SHARED_INTEL,
    };
    equal("the type", context.mem_alloc_info_intel(inner, MemInfoIntel::ALLOC_TYPE_INTEL)?, kind)?;
    equal("the size", context.mem_alloc_info_intel(inner, MemInfoIntel::ALLOC_SIZE_INTEL)?, SIZE)?;
    let base = context.mem_alloc_info_intel(inner, MemInfoIntel::ALLOC_BASE_PTR_INTEL)?;
    equal("the base", base, Address(memory.0 as u64))
}

fn fill(rig: &Rig, command: &str) -> Outcome {
    let memory = allocate(rig, Place::Device)?;
    let is_memset = command == WITHDRAWN;
    skip_unless(!is_memset || rig.needs(command).is_ok(), WITHDRAWN)?;
    let (mut expected, part) = (memory.scramble()?, memory.0.wrapping_byte_add(64));
    // SAFETY: the part lies within the allocation.
    unsafe {
        match is_memset {
            true => rig.queue.enqueue_memset_intel(part, 7, 128, NOW),
            false => rig.queue.enqueue_mem_fill_intel(part, &PATTERN.to_ne_bytes(), 128, NOW),
        }
    }?;
    expected[16..48].fill(if is_memset { 0x0707_0707 } else { PATTERN });
    memory.holds(&expected)
}

fn hint(rig: &Rig, command: &str) -> Outcome {
    let memory = allocate(rig, Place::Shared)?;
    let data = memory.scramble()?;
    let is_move = command == "clEnqueueMigrateMemINTEL";
    // SAFETY: the allocation has that size.
    let hinted = unsafe {
        match is_move {
            true => {
                rig.queue.enqueue_migrate_mem_intel(memory.0, SIZE, MemMigrationFlags::HOST, NOW)
            }
            false => {
                rig.queue.enqueue_mem_advise_intel(memory.0, SIZE, MemAdviceIntel::from_raw(0), NOW)
            }
        }
    };
    // The extension defines no advice, so a device may refuse any.
    let is_refused = hinted.as_ref().is_err_and(|it| it.status() == Some(Status::INVALID_VALUE));
    skip_unless(is_move || !is_refused, "a device that takes advice")?;
    hinted?;
    memory.holds(&data)
}

fn free(rig: &Rig) -> Outcome {
    rig.needs("clMemBlockingFreeINTEL")?;
    let first =
        rig.context.device_mem_alloc_intel(&rig.device, &MemPropertiesIntel::new(), SIZE, 0)?;
    // SAFETY: nothing uses it.
    unsafe { rig.context.mem_blocking_free_intel(first.as_ptr()) }?;
    let kind = rig.context.mem_alloc_info_intel(first.as_ptr(), MemInfoIntel::ALLOC_TYPE_INTEL)?;
    equal("the type", kind, UnifiedSharedMemoryTypeIntel::UNKNOWN_INTEL)
}
