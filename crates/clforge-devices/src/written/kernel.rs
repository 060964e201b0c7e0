//! Ranges, arguments and the other ways to run a kernel.

use clforge_safe::*;

use crate::check::{Outcome, advanced, ensure, equal, numbers, same, skip_unless};
use crate::rig::{COUNT, bind};
use crate::{Rig, Test};

const KERNELS: &str = include_str!("kernel.cl");
const NOW: NoEvent = NoEvent::NOW;

pub fn tests() -> Vec<Test> {
    let suggesters = ["clGetKernelSuggestedLocalWorkSize", "clGetKernelSuggestedLocalWorkSizeKHR"];
    vec![
        Test::each(
            "kernel.range",
            "Work-items have their positions",
            [("1D", 1), ("2D", 2), ("3D", 3)],
            range,
        ),
        Test::one(
            "kernel.local_memory",
            "A group shares local memory across a barrier",
            local_memory,
        ),
        Test::one("kernel.task", "A task is one work-item", task),
        Test::one("kernel.clone", "A clone has the arguments, and then its own", clone),
        Test::one("kernel.describe", "A program's kernels and their parameters", describe),
        Test::over("kernel.suggested_size", "The suggested groups fit", suggesters, suggested_size),
        Test::one("kernel.pipe", "One kernel's packets reach another", pipe),
        Test::one("kernel.device_queue", "A queue on the device becomes the default", device_queue),
    ]
}

fn range(rig: &Rig, dimensions: usize) -> Outcome {
    rig.needs_provider("CL_VERSION_1_1")?;
    let (mut offset, mut size) = ([3, 5, 7], [8, 6, 4]);
    offset[dimensions..].fill(0);
    size[dimensions..].fill(1);
    let mut kernel = rig.program(KERNELS)?.create_kernel("locate")?;
    let most = kernel.work_group_info(Some(&rig.device), KernelWorkGroupInfo::WORK_GROUP_SIZE)?;
    let sides = rig.device.info(DeviceInfo::MAX_WORK_ITEM_SIZES)?;
    let group = if most >= 24 && sides.iter().all(|side| *side >= 4) { [4, 3, 2] } else { [1; 3] };
    let position = |place: usize| {
        let at = [place % size[0], place / size[0] % size[1], place / size[0] / size[1]];
        let along =
            |axis: usize| ((at[axis] % group[axis]) << 5 | (at[axis] + offset[axis])) << (8 * axis);
        (along(0) | along(1) | along(2)) as u32
    };
    let expected: Vec<_> = (0..size.iter().product()).map(position).collect();
    let out = rig.buffer(&vec![0_u32; expected.len()])?;
    let (offset, size, group) = (&offset[..dimensions], &size[..dimensions], &group[..dimensions]);
    // SAFETY: there is a number for each work-item.
    unsafe {
        bind(&mut kernel, &[ArgValue::Mem(Some(&out))])?;
        rig.queue.enqueue_nd_range_kernel(&kernel, Some(offset), size, Some(group), NOW)?;
    }
    same("the positions", &rig.read(&out)?, &expected)
}

fn local_memory(rig: &Rig) -> Outcome {
    let mut kernel = rig.program(KERNELS)?.create_kernel("reverse")?;
    let most = kernel.work_group_info(Some(&rig.device), KernelWorkGroupInfo::WORK_GROUP_SIZE)?;
    let group = most.clamp(1, 32);
    let mut expected = numbers(4 * group, 1);
    let data = rig.buffer(&expected)?;
    // SAFETY: both kinds of memory have a number for each work-item.
    unsafe {
        bind(&mut kernel, &[ArgValue::Mem(Some(&data)), ArgValue::Local(4 * group)])?;
        rig.queue.enqueue_nd_range_kernel(&kernel, None, &[4 * group], Some(&[group]), NOW)?;
    }
    expected.chunks_mut(group).for_each(<[u32]>::reverse);
    same("the buffer", &rig.read(&data)?, &expected)
}

fn task(rig: &Rig) -> Outcome {
    let data = rig.buffer(&[5_u32, 5])?;
    // SAFETY: there is a number for the one work-item.
    unsafe { rig.queue.enqueue_task(&rig.advance(&data, 3)?, NOW) }?;
    same("the buffer", &rig.read(&data)?, &[15_u32, 5])
}

fn clone(rig: &Rig) -> Outcome {
    rig.needs("clCloneKernel")?;
    let data = numbers(COUNT, 1);
    let buffer = rig.buffer(&data)?;
    let mut kernel = rig.advance(&buffer, 3)?;
    let mut clone = kernel.clone_kernel()?;
    // SAFETY: the factor is a number, and there is one for each work-item.
    unsafe {
        kernel.set_kernel_arg(1, ArgValue::Bytes(&5_u32.to_ne_bytes()))?;
        rig.launch(&clone, COUNT)?;
        clone.set_kernel_arg(1, ArgValue::Bytes(&7_u32.to_ne_bytes()))?;
        rig.launch(&clone, COUNT)?;
        rig.launch(&kernel, COUNT)?;
    }
    same(
        "the buffer",
        &rig.read(&buffer)?,
        &[3, 7, 5].iter().fold(data, |data, it| advanced(&data, *it)),
    )
}

fn describe(rig: &Rig) -> Outcome {
    rig.needs("clGetKernelArgInfo")?;
    let program = rig.program(KERNELS)?;
    let kernels = program.create_kernels_in_program()?;
    let names = kernels.iter().map(|kernel| kernel.info(KernelInfo::FUNCTION_NAME));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    names.sort();
    equal("the list of kernels", &*names.join(" "), "locate reverse")?;
    let kernel = program.create_kernel("reverse")?;
    equal("CL_KERNEL_NUM_ARGS", kernel.info(KernelInfo::NUM_ARGS)?, 2)?;
    equal("the first name", &*kernel.arg_info(0, KernelArgInfo::NAME)?, "data")?;
    equal("the name", &*kernel.arg_info(1, KernelArgInfo::NAME)?, "scratch")?;
    equal("the type", &*kernel.arg_info(1, KernelArgInfo::TYPE_NAME)?, "uint*")?;
    let space = kernel.arg_info(1, KernelArgInfo::ADDRESS_QUALIFIER)?;
    equal("the address space", space, KernelArgAddressQualifier::LOCAL)
}

fn suggested_size(rig: &Rig, command: &str) -> Outcome {
    rig.needs(command)?;
    let data = numbers(COUNT, 1);
    let buffer = rig.buffer(&data)?;
    let kernel = rig.advance(&buffer, 3)?;
    // SAFETY: the kernel's buffer is live.
    let group = unsafe {
        match command.ends_with("KHR") {
            true => rig.queue.kernel_suggested_local_work_size_khr(&kernel, None, &[COUNT])?,
            false => rig.queue.kernel_suggested_local_work_size(&kernel, None, &[COUNT])?,
        }
    };
    ensure(COUNT.is_multiple_of(group[0]), format!("{group:?} does not divide {COUNT}"))?;
    // SAFETY: there is a number for each work-item.
    unsafe { rig.queue.enqueue_nd_range_kernel(&kernel, None, &[COUNT], Some(&group), NOW) }?;
    same("the buffer", &rig.read(&buffer)?, &advanced(&data, 3))
}

pub fn make_pipe(rig: &Rig) -> Outcome<Mem> {
    rig.needs("clCreatePipe")?;
    skip_unless(rig.device.info(DeviceInfo::MAX_PIPE_ARGS)? > 0, "pipes")?;
    Ok(rig.context.create_pipe(MemFlags::empty(), 4, COUNT as u32, &PipeProperties::new())?)
}

fn pipe(rig: &Rig) -> Outcome {
    let pipe = make_pipe(rig)?;
    equal("CL_PIPE_MAX_PACKETS", pipe.pipe_info(PipeInfo::MAX_PACKETS)?, COUNT as u32)?;
    let program = rig.source(&[include_str!("pipe.cl")])?;
    let language = if rig.offer.has("CL_VERSION_3_0") { "-cl-std=CL3.0" } else { "-cl-std=CL2.0" };
    program.build_program(rig.devices(), language, None)?;
    let mut sent = numbers(COUNT, 1);
    let (source, target) = (rig.buffer(&sent)?, rig.buffer(&[0_u32; COUNT])?);
    for (name, data) in [("produce", &source), ("consume", &target)] {
        let mut kernel = program.create_kernel(name)?;
        // SAFETY: these are its parameters, and there is a number for each work-item.
        unsafe {
            bind(&mut kernel, &[ArgValue::Mem(Some(data)), ArgValue::Mem(Some(&pipe))])?;
            rig.launch(&kernel, COUNT)?;
        }
    }
    // Work-items reach a pipe in any order.
    let mut received: Vec<u32> = rig.read(&target)?;
    received.sort_unstable();
    sent.sort_unstable();
    same("the sorted packets", &received, &sent)
}

fn device_queue(rig: &Rig) -> Outcome {
    use CommandQueueProperties as Flag;
    rig.needs("clSetDefaultDeviceCommandQueue")?;
    skip_unless(rig.device.info(DeviceInfo::MAX_ON_DEVICE_QUEUES)? > 0, "queues on the device")?;
    let can_replace = !rig.offer.has("CL_VERSION_3_0") || {
        let abilities = rig.device.info(DeviceInfo::DEVICE_ENQUEUE_CAPABILITIES)?;
        abilities.contains(DeviceDeviceEnqueueCapabilities::QUEUE_REPLACEABLE_DEFAULT)
    };
    skip_unless(can_replace, "a default queue that can be replaced")?;
    // The default would stay with the shared context.
    let context = rig.new_context()?;
    let size = rig.device.info(DeviceInfo::QUEUE_ON_DEVICE_PREFERRED_SIZE)?;
    let flags = Flag::ON_DEVICE | Flag::OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let properties = QueueProperties::new().with_properties(flags).with_size(size);
    let queue = context.create_command_queue_with_properties(&rig.device, &properties)?;
    equal("CL_QUEUE_SIZE", queue.info(CommandQueueInfo::SIZE)?, size)?;
    context.set_default_device_command_queue(&rig.device, &queue)?;
    equal("the default", queue.info(CommandQueueInfo::DEVICE_DEFAULT)?, Address(queue.raw() as u64))
}
