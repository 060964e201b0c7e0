//! Command buffers.

use std::{mem, slice};

use clforge_safe::*;
use clforge_sys::{cl_mutable_dispatch_arg_khr, cl_mutable_dispatch_config_khr};

use super::image::{self, FLAT};
use super::rect::{SIZE, SOURCE, TARGET, copy_on_cpu};
use super::svm;
use crate::check::{Outcome, PATTERN, advanced, equal, noise, numbers, same, skip_unless};
use crate::rig::COUNT;
use crate::{Rig, Test};

pub fn tests() -> Vec<Test> {
    let fields =
        [MutableDispatchFieldsKhr::ARGUMENTS_KHR, MutableDispatchFieldsKhr::GLOBAL_SIZE_KHR];
    vec![
        Test::one("command_buffer.kernel", "A recorded kernel runs each time", kernel),
        Test::one("command_buffer.buffers", "A fill, a barrier and two kinds of copy", buffers),
        Test::one("command_buffer.images", "A fill and three kinds of copy", images),
        Test::one("command_buffer.svm", "A fill and a copy of shared memory", shared),
        Test::over("command_buffer.update", "A recorded launch is changed", fields, update),
        Test::one("command_buffer.remap", "A copy runs on another queue", remap),
    ]
}

fn none() -> CommandPropertiesKhr {
    CommandPropertiesKhr::new()
}

pub fn make(rig: &Rig) -> Outcome<CommandBufferKhr> {
    make_with(rig, &CommandBufferPropertiesKhr::new())
}

fn make_with(rig: &Rig, properties: &CommandBufferPropertiesKhr) -> Outcome<CommandBufferKhr> {
    rig.needs("clCreateCommandBufferKHR")?;
    let required = rig.device.info(DeviceInfo::COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR)?;
    skip_unless(required.is_empty(), "command buffers for plain queues")?;
    Ok(CommandBufferKhr::create_command_buffer_khr(slice::from_ref(&rig.queue), properties)?)
}

/// Records `advance` with a factor of 3 for `COUNT` numbers, and ends the recording.
fn record_advance(
    rig: &Rig,
    commands: &mut CommandBufferKhr,
    data: &Mem,
    handle: Option<&mut handle::MutableCommandKhr>,
) -> Outcome {
    equal("the buffer's size", data.info(MemInfo::SIZE)?, 4 * COUNT)?;
    let kernel = rig.advance(data, 3)?;
    // SAFETY: there is a number for each work-item.
    unsafe {
        commands.command_nd_range_kernel_khr(
            None,
            &none(),
            &kernel,
            None,
            &[COUNT],
            None,
            &[],
            handle,
        )
    }?;
    Ok(commands.finalize_command_buffer_khr()?)
}

pub fn make_mutable(
    rig: &Rig,
    data: &Mem,
) -> Outcome<(CommandBufferKhr, handle::MutableCommandKhr)> {
    rig.needs("clUpdateMutableCommandsKHR")?;
    let flags =
        CommandBufferPropertiesKhr::new().with_flags_khr(CommandBufferFlagsKhr::MUTABLE_KHR);
    let (mut commands, mut command) = (make_with(rig, &flags)?, Default::default());
    record_advance(rig, &mut commands, data, Some(&mut command))?;
    Ok((commands, command))
}

fn run(rig: &Rig, commands: &mut CommandBufferKhr) -> Result<()> {
    // SAFETY: each test keeps what it has recorded until the queue has finished.
    unsafe { commands.enqueue_command_buffer_khr(&[], NoEvent::NOW) }?;
    rig.queue.finish()
}

fn kernel(rig: &Rig) -> Outcome {
    let (mut commands, data) = (make(rig)?, numbers(COUNT, 1));
    let buffer = rig.buffer(&data)?;
    record_advance(rig, &mut commands, &buffer, None)?;
    same("the buffer before a run", &rig.read(&buffer)?, &data)?;
    run(rig, &mut commands)?;
    run(rig, &mut commands)?;
    same("the buffer", &rig.read(&buffer)?, &advanced(&advanced(&data, 3), 3))
}

#[rustfmt::skip]
fn buffers(rig: &Rig) -> Outcome {
    let (mut commands, mut data, mut expected) = (make(rig)?, noise(SIZE, 1), noise(SIZE, 2));
    let (source, target) = (rig.buffer(&data)?, rig.buffer(&expected)?);
    let (from, to, region) = (SOURCE, TARGET, [9, 7, 2]);
    let filled = commands.command_fill_buffer_khr(None, &none(), &source, &[1, 2, 3, 4], 400, 200, &[], None)?;
    let passed = commands.command_barrier_with_wait_list_khr(None, &none(), &[filled], None)?;
    let copied = commands.command_copy_buffer_khr(None, &none(), &source, &target, 390, 10, 99, &[passed], None)?;
    commands.command_copy_buffer_rect_khr(
        None, &none(), &source, &target, from.origin, to.origin, region, from.row, from.slice, to.row, to.slice,
        &[copied], None,
    )?;
    commands.finalize_command_buffer_khr()?;
    run(rig, &mut commands)?;
    data[400..600].copy_from_slice(&[1, 2, 3, 4].repeat(50));
    expected[10..109].copy_from_slice(&data[390..489]);
    copy_on_cpu(&data, from, &mut expected, to, region);
    same("the target", &rig.read(&target)?, &expected)
}

#[rustfmt::skip]
fn images(rig: &Rig) -> Outcome {
    let mut commands = make(rig)?;
    let ((source, mut data), (target, mut expected)) = (FLAT.make(rig, 1)?, FLAT.make(rig, 2)?);
    let (buffer, middle) = (rig.buffer(&expected)?, image::make(rig, FLAT.description(), &expected)?);
    let ([from, to, region], color) = (FLAT.part(), [1.0_f32, 0.0, 1.0, 0.0].map(f32::to_bits));
    let step = commands.command_fill_image_khr(None, &none(), &source, color, [2, 3, 0], [5, 1, 1], &[], None)?;
    let step = commands.command_copy_image_to_buffer_khr(None, &none(), &source, &buffer, from, region, 16, &[step], None)?;
    let step = commands.command_copy_buffer_to_image_khr(None, &none(), &buffer, &middle, 16, from, region, &[step], None)?;
    commands.command_copy_image_khr(None, &none(), &middle, &target, from, to, region, &[step], None)?;
    commands.finalize_command_buffer_khr()?;
    run(rig, &mut commands)?;
    data[4 * (16 * 3 + 2)..][..4 * 5].copy_from_slice(&[255, 0, 255, 0].repeat(5));
    FLAT.copy_part(&data, &mut expected);
    same("the target", &FLAT.read(rig, &target)?, &expected)
}

fn shared(rig: &Rig) -> Outcome {
    let (source, target) = (svm::Allocation::new(rig, false)?, svm::Allocation::new(rig, false)?);
    let (mut commands, mut expected) = (make(rig)?, numbers(COUNT, 1));
    source.mapped(|numbers| numbers.copy_from_slice(&expected))?;
    expected[..COUNT / 2].fill(PATTERN);
    // SAFETY: both have that size, and outlive the commands.
    unsafe {
        let filled = commands.command_svm_mem_fill_khr(
            None,
            &none(),
            source.0,
            &PATTERN.to_ne_bytes(),
            svm::SIZE / 2,
            &[],
            None,
        )?;
        commands.command_svm_memcpy_khr(
            None,
            &none(),
            target.0,
            source.0,
            svm::SIZE,
            &[filled],
            None,
        )?;
    }
    commands.finalize_command_buffer_khr()?;
    run(rig, &mut commands)?;
    target.mapped(|numbers| same("the target", numbers, &expected))?
}

fn update(rig: &Rig, field: MutableDispatchFieldsKhr) -> Outcome {
    let data = numbers(COUNT, 1);
    let buffer = rig.buffer(&data)?;
    let (mut commands, command) = make_mutable(rig, &buffer)?;
    let fields = rig.device.info(DeviceInfo::MUTABLE_DISPATCH_CAPABILITIES_KHR)?;
    skip_unless(fields.contains(field), &field.to_string())?;
    run(rig, &mut commands)?;

    let is_argument = field == MutableDispatchFieldsKhr::ARGUMENTS_KHR;
    let (factor, size) = if is_argument { (5_u32, COUNT) } else { (3, COUNT / 2) };
    let argument = cl_mutable_dispatch_arg_khr {
        arg_index: 1,
        arg_size: 4,
        arg_value: (&raw const factor).cast(),
    };
    // SAFETY: it has only numbers and pointers. Zero leaves a field of the command as it is.
    let mut config =
        cl_mutable_dispatch_config_khr { command: command.raw(), ..unsafe { mem::zeroed() } };
    match is_argument {
        true => (config.num_args, config.arg_list) = (1, &argument),
        false => (config.work_dim, config.global_work_size) = (1, &size),
    }
    let tag = CommandBufferUpdateTypeKhr::STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR;
    // SAFETY: the new argument fits the kernel, and the new size the buffer.
    unsafe { commands.update_mutable_commands_khr(&[tag], &[(&raw mut config).cast()]) }?;
    run(rig, &mut commands)?;
    let mut expected = advanced(&data, 3);
    let changed = &mut expected[..size];
    changed.copy_from_slice(&advanced(changed, factor));
    same("the buffer", &rig.read(&buffer)?, &expected)
}

fn remap(rig: &Rig) -> Outcome {
    rig.needs("clRemapCommandBufferKHR")?;
    let (mut commands, data) = (make(rig)?, numbers(COUNT, 1));
    let abilities = rig.platform.info(PlatformInfo::COMMAND_BUFFER_CAPABILITIES_KHR)?;
    skip_unless(
        abilities.contains(PlatformCommandBufferCapabilitiesKhr::PLATFORM_REMAP_QUEUES_KHR),
        "remapping",
    )?;
    let (buffer, other) = (rig.buffer(&data)?, rig.new_queue(CommandQueueProperties::empty())?);
    record_advance(rig, &mut commands, &buffer, None)?;
    // SAFETY: the buffer and the copy outlive the copy's run.
    unsafe {
        let (mut copy, _) =
            commands.remap_command_buffer_khr(false, slice::from_ref(&other), &[])?;
        copy.enqueue_command_buffer_khr(&[], NoEvent::NOW)?;
        other.finish()?;
    }
    same("the buffer", &rig.read(&buffer)?, &advanced(&data, 3))
}
