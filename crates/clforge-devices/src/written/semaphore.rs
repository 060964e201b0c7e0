//! Semaphores.

use std::slice;

use clforge_safe::*;

use crate::check::{Outcome, advanced, numbers, same, skip_unless};
use crate::rig::{ADVANCE, COUNT, enqueue_advance};
use crate::{Rig, Test};

pub fn tests() -> Vec<Test> {
    vec![Test::one("semaphore.two_queues", "One queue waits for another's signal", two_queues)]
}

pub fn make(rig: &Rig) -> Outcome<SemaphoreKhr> {
    rig.needs("clCreateSemaphoreWithPropertiesKHR")?;
    let binary = SemaphoreTypeKhr::BINARY_KHR;
    // A query that fails is another test's finding.
    let types = rig.device.info(DeviceInfo::SEMAPHORE_TYPES_KHR).ok();
    skip_unless(types.is_none_or(|types| types.contains(&binary)), "binary semaphores")?;
    let properties = SemaphorePropertiesKhr::new().with_type_khr(binary);
    Ok(rig.context.create_semaphore_with_properties_khr(&properties)?)
}

fn two_queues(rig: &Rig) -> Outcome {
    let (semaphore, other) = (make(rig)?, rig.new_queue(CommandQueueProperties::empty())?);
    let data = numbers(COUNT, 1);
    let buffer = rig.buffer(&data)?;
    enqueue_advance(&other, &rig.program(ADVANCE)?, &buffer, 3, NoEvent::NOW)?;
    // SAFETY: one signal comes before one wait, and the semaphore outlives both.
    unsafe {
        other.enqueue_signal_semaphores_khr(slice::from_ref(&semaphore), None, NoEvent::NOW)?;
        other.flush()?;
        rig.queue.enqueue_wait_semaphores_khr(slice::from_ref(&semaphore), None, NoEvent::NOW)?;
    }
    same("the buffer", &rig.read(&buffer)?, &advanced(&data, 3))
}
