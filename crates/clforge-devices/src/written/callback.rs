//! What the driver calls back.

use std::ffi::c_void;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use std::{ptr, slice};

use clforge_safe::*;

use super::event::{PAUSE, behind_a_gate};
use crate::check::{Outcome, Stop, advanced, ensure, equal, numbers, same, skip_unless};
use crate::rig::{ADVANCE, COUNT};
use crate::{Rig, Test};

pub fn tests() -> Vec<Test> {
    let states = [ExecutionStatus::SUBMITTED, ExecutionStatus::RUNNING, ExecutionStatus::COMPLETE];
    vec![
        Test::over("callback.event", "An event reports that it has reached a state", states, event),
        Test::one("callback.build", "A build reports its end", build),
        Test::one(
            "callback.buffer_destructor",
            "The last one registered runs first",
            buffer_destructor,
        ),
        Test::one(
            "callback.context_destructor",
            "It runs after the last release",
            context_destructor,
        ),
        Test::one("callback.program_release", "It runs after the last release", program_release),
        Test::one("callback.native_kernel", "A host function changes a buffer", native_kernel),
    ]
}

/// Callbacks may come on the driver's own threads, a little after their cause.
pub fn heard<T>(from: &Receiver<T>) -> Outcome<T> {
    let silence = |_| Stop::Fail("the callback was not called".to_owned());
    from.recv_timeout(Duration::from_secs(5)).map_err(silence)
}

pub fn unheard<T>(from: &Receiver<T>) -> Outcome {
    ensure(
        from.recv_timeout(PAUSE).is_err(),
        "the callback was called before its command could start",
    )
}

/// A callback, and where it is heard.
fn bell() -> (impl FnOnce() + Send + 'static, Receiver<()>) {
    let (sender, receiver) = channel();
    (move || sender.send(()).unwrap_or_default(), receiver)
}

fn event(rig: &Rig, state: ExecutionStatus) -> Outcome {
    let is_end = state == ExecutionStatus::COMPLETE;
    rig.needs_provider(if is_end { "CL_VERSION_1_1" } else { "CL_VERSION_1_2" })?;
    let (source, target) = (rig.buffer(&[1_u32])?, rig.buffer(&[0_u32])?);
    let (sender, receiver) = channel();
    behind_a_gate(rig, |gate| {
        let event = rig.queue.enqueue_copy_buffer(&source, &target, 0, 0, 4, gate)?;
        event.set_event_callback(state, move |now| sender.send(now).unwrap_or_default())?;
        if state != ExecutionStatus::SUBMITTED {
            unheard(&receiver)?;
        }
        Ok(event)
    })?;
    rig.queue.finish()?;
    equal("the callback's status", heard(&receiver)?, state)
}

fn build(rig: &Rig) -> Outcome {
    let (program, (ring, ended)) = (rig.source(&[ADVANCE])?, bell());
    program.build_program(rig.devices(), "", Some(Box::new(ring)))?;
    // A build may take long, so only the test's time limit ends the wait.
    ensure(ended.recv().is_ok(), "the callback was not called")?;
    let status = program.build_info(&rig.device, ProgramBuildInfo::STATUS)?;
    equal("the build's status", status, BuildStatus::SUCCESS)?;
    rig.check_advance(&program)
}

fn buffer_destructor(rig: &Rig) -> Outcome {
    rig.needs("clSetMemObjectDestructorCallback")?;
    let (buffer, (sender, receiver)) = (rig.buffer(&[0_u32])?, channel());
    for number in 1..=2 {
        let sender = sender.clone();
        buffer
            .set_mem_object_destructor_callback(move || sender.send(number).unwrap_or_default())?;
    }
    last_release(buffer, &receiver)?;
    equal("the order", [heard(&receiver)?, heard(&receiver)?], [2, 1])
}

fn last_release<T>(object: impl Clone, calls: &Receiver<T>) -> Outcome {
    drop(object.clone());
    ensure(calls.try_recv().is_err(), "the callback was called before the last release")
}

fn context_destructor(rig: &Rig) -> Outcome {
    rig.needs("clSetContextDestructorCallback")?;
    let (context, (ring, destroyed)) = (rig.new_context()?, bell());
    context.set_context_destructor_callback(ring)?;
    last_release(context, &destroyed)?;
    heard(&destroyed)
}

fn program_release(rig: &Rig) -> Outcome {
    rig.needs("clSetProgramReleaseCallback")?;
    let (program, (ring, released)) = (rig.source(&[ADVANCE])?, bell());
    // Any error is allowed.
    let is_set = program.set_program_release_callback(ring).is_ok();
    skip_unless(is_set, "destructors of a program's variables")?;
    last_release(program, &released)?;
    heard(&released)
}

fn native_kernel(rig: &Rig) -> Outcome {
    /// The block holds the address of `COUNT` numbers, and then a factor.
    unsafe extern "system" fn advance(block: *mut c_void) {
        // SAFETY: the driver has copied the block, and put the buffer's address in place of its handle.
        unsafe {
            let [address, factor] = block.cast::<[usize; 2]>().read_unaligned();
            let data = slice::from_raw_parts_mut(ptr::with_exposed_provenance_mut(address), COUNT);
            data.copy_from_slice(&advanced(data, factor as u32));
        }
    }
    let abilities = rig.device.info(DeviceInfo::EXECUTION_CAPABILITIES)?;
    skip_unless(abilities.contains(DeviceExecCapabilities::NATIVE_KERNEL), "native kernels")?;
    let data = numbers(COUNT, 1);
    let buffer = rig.buffer(&data)?;
    let block = [buffer.raw() as usize, 3];
    let (bytes, places) = (bytemuck::bytes_of(&block), [block.as_ptr().cast_mut().cast()]);
    let buffers = slice::from_ref(&buffer);
    // SAFETY: the block is what the function expects, and its first word is the buffer's handle.
    unsafe {
        rig.queue.enqueue_native_kernel(Some(advance), Some(bytes), buffers, &places, NoEvent::NOW)
    }?;
    same("the buffer", &rig.read(&buffer)?, &advanced(&data, 3))
}
