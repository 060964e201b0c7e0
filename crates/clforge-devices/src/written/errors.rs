//! Mistakes that depend on what a command means, which its signature does not show.

use std::ptr::{null, null_mut};

use clforge_safe::*;

use crate::check::{Outcome, Stop, equal, refused};
use crate::rig::{ADVANCE, COUNT, advance_in};
use crate::{Rig, Test};

const SIZE: usize = 4 * COUNT;

/// It gets a buffer of `SIZE` bytes.
type Mistake = fn(&Rig, &Mem) -> Outcome;

pub fn tests() -> Vec<Test> {
    let run = |rig: &Rig, mistake: Mistake| mistake(rig, &rig.buffer(&[0_u8; SIZE])?);
    vec![
        Test::each("errors.memory", "Mistakes with buffers get their error codes", MEMORY, run),
        Test::each("errors.kernel", "Mistakes with kernels get their error codes", KERNEL, run),
    ]
}

const MEMORY: [(&str, Mistake); 7] = [
    ("empty_buffer", |rig, _| {
        refused(rig.blank_buffer(MemFlags::READ_WRITE, 0), Status::INVALID_BUFFER_SIZE)
    }),
    ("exclusive_flags", |rig, _| {
        let flags = MemFlags::READ_ONLY | MemFlags::WRITE_ONLY;
        refused(rig.blank_buffer(flags, SIZE), Status::INVALID_VALUE)
    }),
    ("missing_host_pointer", |rig, _| {
        refused(rig.blank_buffer(MemFlags::COPY_HOST_PTR, SIZE), Status::INVALID_HOST_PTR)
    }),
    ("read_past_the_end", |rig, buffer| {
        let read = rig.queue.read_buffer(buffer, SIZE - 1, &mut [0; 2], NoEvent::NOW);
        refused(read, Status::INVALID_VALUE)
    }),
    ("overlapping_copy", |rig, buffer| {
        let copy = rig.queue.enqueue_copy_buffer(buffer, buffer, 0, 8, 16, NoEvent::NOW);
        refused(copy, Status::MEM_COPY_OVERLAP)
    }),
    ("host_has_no_access", |rig, _| {
        rig.needs_provider("CL_VERSION_1_2")?;
        let hidden = rig.blank_buffer(MemFlags::HOST_NO_ACCESS, SIZE)?;
        refused(
            rig.queue.write_buffer(&hidden, 0, &[0; 4], NoEvent::NOW),
            Status::INVALID_OPERATION,
        )
    }),
    ("buffer_of_another_context", |rig, buffer| {
        let context = rig.new_context()?;
        let queue = context.create_command_queue(&rig.device, CommandQueueProperties::empty())?;
        // Past the wrapper, which makes this check itself for a driver that lacks it.
        let write = clforge_sys::library().ok().and_then(|loader| loader.clEnqueueWriteBuffer);
        let write = write.ok_or(Stop::Skip("needs clEnqueueWriteBuffer".to_owned()))?;
        let bytes = b"data".as_ptr().cast();
        // SAFETY: OpenCL defines the error, and the bytes are static.
        let status =
            unsafe { write(queue.raw(), buffer.raw(), 1, 0, 4, bytes, 0, null(), null_mut()) };
        equal("the status", Status::from_raw(status), Status::INVALID_CONTEXT)
    }),
];

const KERNEL: [(&str, Mistake); 7] = [
    ("unknown_name", |rig, _| {
        refused(rig.program(ADVANCE)?.create_kernel("retreat"), Status::INVALID_KERNEL_NAME)
    }),
    ("unbuilt_program", |rig, _| {
        let kernel = rig.source(&[ADVANCE])?.create_kernel("advance");
        refused(kernel, Status::INVALID_PROGRAM_EXECUTABLE)
    }),
    ("argument_index", |rig, buffer| {
        // SAFETY: OpenCL defines the error.
        let set = unsafe { rig.advance(buffer, 1)?.set_kernel_arg(2, ArgValue::Bytes(&[0; 4])) };
        refused(set, Status::INVALID_ARG_INDEX)
    }),
    ("argument_size", |rig, buffer| {
        // SAFETY: OpenCL defines the error.
        let set = unsafe { rig.advance(buffer, 1)?.set_kernel_arg(1, ArgValue::Bytes(&[0; 8])) };
        refused(set, Status::INVALID_ARG_SIZE)
    }),
    ("unset_argument", |rig, _| {
        let kernel = advance_in(&rig.program(ADVANCE)?, None, 1)?;
        // SAFETY: OpenCL defines the error.
        refused(unsafe { rig.launch(&kernel, COUNT) }, Status::INVALID_KERNEL_ARGS)
    }),
    ("too_many_dimensions", |rig, buffer| {
        let sizes = vec![1; 1 + rig.device.info(DeviceInfo::MAX_WORK_ITEM_DIMENSIONS)? as usize];
        refused(launch(rig, buffer, &sizes, None)?, Status::INVALID_WORK_DIMENSION)
    }),
    // Groups may differ in size only in a program that is built for OpenCL C 2.0 or later.
    ("uneven_groups", |rig, buffer| {
        refused(launch(rig, buffer, &[3], Some(&[2]))?, Status::INVALID_WORK_GROUP_SIZE)
    }),
];

fn launch(rig: &Rig, data: &Mem, global: &[usize], local: Option<&[usize]>) -> Outcome<Result<()>> {
    let kernel = rig.advance(data, 1)?;
    // SAFETY: should a driver accept it, the few work-items stay within the buffer.
    Ok(unsafe { rig.queue.enqueue_nd_range_kernel(&kernel, None, global, local, NoEvent::NOW) })
}
