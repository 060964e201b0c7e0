//! Events, markers, barriers and timers.

use std::time::Duration;
use std::{slice, thread};

use clforge_safe::*;

use crate::check::{Outcome, advanced, ensure, equal, numbers, refused, same, skip_unless};
use crate::rig::{ADVANCE, COUNT, enqueue_advance};
use crate::{Rig, Test};

/// Long enough for a driver to start what it should not.
pub const PAUSE: Duration = Duration::from_millis(50);

pub fn tests() -> Vec<Test> {
    let waits =
        ["clEnqueueMarkerWithWaitList", "clEnqueueBarrierWithWaitList", "clEnqueueWaitForEvents"];
    vec![
        Test::one("event.user", "A user event holds a kernel back until it is set", user),
        Test::one("event.failed_user", "Waiting for a failed event is an error", failed_user),
        Test::over(
            "event.two_queues",
            "One queue waits for a kernel of another",
            waits,
            two_queues,
        ),
        Test::one("event.old_marker", "OpenCL 1.0's marker ends after its barrier", old_marker),
        Test::one("event.profiling", "A kernel's four times are in order", profiling),
        Test::one("event.no_profiling", "A plain queue has no times", no_profiling),
        Test::one("event.timers", "The host's and the device's timers do not go back", timers),
    ]
}

/// Enqueues a kernel, and gives its buffer and its event.
fn start(rig: &Rig, queue: &CommandQueue) -> Outcome<(Mem, Event)> {
    let buffer = rig.buffer(&numbers(COUNT, 1))?;
    let event = enqueue_advance(queue, &rig.program(ADVANCE)?, &buffer, 3, &[])?;
    Ok((buffer, event))
}

fn status(event: &Event) -> Result<ExecutionStatus> {
    event.info(EventInfo::COMMAND_EXECUTION_STATUS)
}

/// Gives `enqueue` a user event, and sets that only when the command which it returns has had time to pass it.
pub fn behind_a_gate(rig: &Rig, enqueue: impl FnOnce(&Event) -> Outcome<Event>) -> Outcome<Event> {
    rig.needs("clCreateUserEvent")?;
    let gate = rig.context.create_user_event()?;
    equal("a new user event", status(&gate)?, ExecutionStatus::SUBMITTED)?;
    let held = enqueue(&gate).and_then(|last| {
        // Oclgrind runs a queue within its flush, which would never return.
        if !rig.platform.info(PlatformInfo::NAME)?.contains("Oclgrind") {
            rig.queue.flush()?;
        }
        thread::sleep(PAUSE);
        Ok((status(&last)?, last))
    });
    // SAFETY: it is no failure, and is set once.
    unsafe { gate.set_user_event_status(ExecutionStatus::COMPLETE) }?;
    let (held, last) = held?;
    let is_held = matches!(held, ExecutionStatus::QUEUED | ExecutionStatus::SUBMITTED);
    ensure(is_held, format!("a command was {held} before the event that it waits for was set"))?;
    Ok(last)
}

/// The caller keeps the kernel to the end, since NVIDIA 580 frees a released one that has yet to start.
pub fn launch_after(queue: &CommandQueue, advance: &Kernel, event: &Event) -> Outcome<Event> {
    // SAFETY: each caller's buffer has a number for each work-item.
    Ok(unsafe { queue.enqueue_nd_range_kernel(advance, None, &[COUNT], None, event) }?)
}

fn user(rig: &Rig) -> Outcome {
    // A first launch may take long to start, as if it were waiting.
    rig.check_advance(&rig.program(ADVANCE)?)?;
    let data = numbers(COUNT, 1);
    let buffer = rig.buffer(&data)?;
    let kernel = rig.advance(&buffer, 3)?;
    let event = behind_a_gate(rig, |gate| launch_after(&rig.queue, &kernel, gate))?;
    same("the buffer", &rig.read(&buffer)?, &advanced(&data, 3))?;
    Event::wait_for_events(slice::from_ref(&event))?;
    equal("the kernel's event", status(&event)?, ExecutionStatus::COMPLETE)?;
    equal("its type", event.info(EventInfo::COMMAND_TYPE)?, CommandType::NDRANGE_KERNEL)
}

fn failed_user(rig: &Rig) -> Outcome {
    rig.needs("clCreateUserEvent")?;
    // A failure may leave its context unusable.
    let context = rig.new_context()?;
    let event = context.create_user_event()?;
    // SAFETY: no command waits for it.
    unsafe { event.set_user_event_status(ExecutionStatus::from_raw(-7)) }?;
    equal("the event", status(&event)?.raw(), -7)?;
    refused(Event::wait_for_events(&[event]), Status::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

fn two_queues(rig: &Rig, command: &str) -> Outcome {
    rig.needs(command)?;
    let other = rig.new_queue(CommandQueueProperties::empty())?;
    let data = numbers(COUNT, 1);
    let (buffer, copy) = (rig.buffer(&data)?, rig.buffer(&data)?);
    let (kernel, queue) = (rig.advance(&buffer, 3)?, &rig.queue);
    behind_a_gate(rig, |gate| {
        let events = &[launch_after(&other, &kernel, gate)?];
        match command {
            "clEnqueueMarkerWithWaitList" => queue.enqueue_marker_with_wait_list(NoEvent(events)),
            "clEnqueueBarrierWithWaitList" => queue.enqueue_barrier_with_wait_list(NoEvent(events)),
            _ => queue.enqueue_wait_for_events(events),
        }?;
        Ok(queue.enqueue_copy_buffer(&buffer, &copy, 0, 0, size_of_val(&data[..]), &[])?)
    })?;
    other.flush()?;
    same("the copy", &rig.read(&copy)?, &advanced(&data, 3))
}

fn old_marker(rig: &Rig) -> Outcome {
    let (_buffer, kernel) = start(rig, &rig.queue)?;
    rig.queue.enqueue_barrier()?;
    let marker = rig.queue.enqueue_marker()?;
    equal("its type", marker.info(EventInfo::COMMAND_TYPE)?, CommandType::MARKER)?;
    Event::wait_for_events(&[marker])?;
    equal("the kernel's event", status(&kernel)?, ExecutionStatus::COMPLETE)
}

fn profiling(rig: &Rig) -> Outcome {
    use ProfilingInfo as At;
    let queue = rig.new_queue(CommandQueueProperties::PROFILING_ENABLE)?;
    let (_buffer, event) = start(rig, &queue)?;
    queue.finish()?;
    let names = [At::QUEUED, At::SUBMIT, At::START, At::END];
    let times = names.iter().map(|name| event.profiling_info(*name)).collect::<Result<Vec<_>>>()?;
    ensure(times.is_sorted() && times[0] < times[3], format!("the times are {times:?}"))
}

fn no_profiling(rig: &Rig) -> Outcome {
    let (_buffer, event) = start(rig, &rig.queue)?;
    rig.queue.finish()?;
    refused(event.profiling_info(ProfilingInfo::END), Status::PROFILING_INFO_NOT_AVAILABLE)
}

fn timers(rig: &Rig) -> Outcome {
    rig.needs("clGetHostTimer")?;
    skip_unless(rig.platform.info(PlatformInfo::HOST_TIMER_RESOLUTION)? > 0, "a host timer")?;
    let (device, host) = rig.device.device_and_host_timer()?;
    std::thread::sleep(std::time::Duration::from_millis(2));
    let between = rig.device.host_timer()?;
    let (later_device, later_host) = rig.device.device_and_host_timer()?;
    let hosts = [host, between, later_host];
    ensure(hosts.is_sorted() && host < later_host, format!("the host's times are {hosts:?}"))?;
    ensure(device < later_device, format!("the device's times are {device} and {later_device}"))
}
