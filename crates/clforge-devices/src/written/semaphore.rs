//! Semaphores.

use std::panic::resume_unwind;
use std::{slice, thread};

use clforge_safe::*;

use super::event::{PAUSE, launch_after};
use crate::check::{Outcome, advanced, numbers, same, skip_unless};
use crate::rig::COUNT;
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
    let (buffer, copy) = (rig.buffer(&data)?, rig.buffer(&data)?);
    let (kernel, semaphores) = (rig.advance(&buffer, 3)?, slice::from_ref(&semaphore));
    let gate = rig.context.create_user_event()?;
    launch_after(&other, &kernel, &gate)?;
    thread::scope(|scope| -> Outcome {
        // On a thread of its own, since NVIDIA 580 enqueues no signal until the event is set.
        let opener = scope.spawn(|| {
            thread::sleep(PAUSE);
            // SAFETY: it is no failure, and is set once.
            unsafe { gate.set_user_event_status(ExecutionStatus::COMPLETE) }
        });
        // SAFETY: one signal comes before one wait, and the semaphore outlives both.
        unsafe {
            other.enqueue_signal_semaphores_khr(semaphores, None, NoEvent::NOW)?;
            other.flush()?;
            rig.queue.enqueue_wait_semaphores_khr(semaphores, None, NoEvent::NOW)?;
        }
        rig.queue.enqueue_copy_buffer(&buffer, &copy, 0, 0, 4 * COUNT, NoEvent::NOW)?;
        rig.queue.flush()?;
        Ok(opener.join().unwrap_or_else(|panic| resume_unwind(panic))?)
    })?;
    same("the copy", &rig.read(&copy)?, &advanced(&data, 3))
}
