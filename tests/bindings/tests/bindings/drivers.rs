//! Real drivers answer each query with the size that its type map says.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

use clforge_api::schema::{Content, Decoder, Id, Member, SCHEMA, id};
use clforge_api::{DeviceInfo, PlatformInfo, Status, Value};
use clforge_sys::*;
use clforge_test_support::{Driver, on_each_driver};

use crate::opencl::{answer, devices, platforms};

/// Answers that break the specification.
const DRIVERS_FAULTS: &[(Driver, &str)] = &[
    // Four bytes for a bitfield, which has eight.
    (Driver::Pocl, "CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES"),
    (Driver::Pocl7, "CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES"),
    // One byte for an empty list.
    (Driver::Pocl, "CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR"),
];

struct Survey {
    driver: Driver,
    answered: BTreeSet<&'static str>,
    wrong: BTreeSet<String>,
}

impl Survey {
    /// Asks for every name of a query. The driver must know at least one.
    fn ask(&mut self, group: Id, query: impl Fn(u32) -> Result<Vec<u8>, Status>) {
        let group = &SCHEMA.groups[group as usize];
        let mut any = false;
        for Member { name, value, content, .. } in group.members.iter() {
            let Ok(bytes) = query(*value as u32) else { continue };
            any = true;
            self.answered.insert(name);
            let content = content.expect("every info name has a type");
            let fits = match Decoder::native().content(content, &bytes, &mut |_| None) {
                Some(Value::Text(_)) => bytes.last().is_none_or(|last| *last == 0),
                value => value.is_some(),
            };
            if !fits && !DRIVERS_FAULTS.contains(&(self.driver, name)) {
                self.wrong.insert(format!("{name} has {} bytes, not {content:?}", bytes.len()));
            }
        }
        assert!(any, "no name of {} was answered", group.name);
    }
}

#[test]
fn every_answer_has_the_size_of_its_type() {
    on_each_driver(|driver| {
        let mut survey = Survey { driver, answered: BTreeSet::new(), wrong: BTreeSet::new() };
        let platform = platforms()[0];
        let device = devices(platform)[0];
        let properties = [CL_CONTEXT_PLATFORM, platform as isize, 0];
        let context = create!(clCreateContext(properties.as_ptr(), 1, &device, None, null_mut()));
        let queue = create!(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE));
        survey.ask(id::cl_platform_info, |name| query!(clGetPlatformInfo(platform, name)));
        survey.ask(id::cl_device_info, |name| query!(clGetDeviceInfo(device, name)));
        survey.ask(id::cl_context_info, |name| query!(clGetContextInfo(context, name)));
        survey.ask(id::cl_command_queue_info, |name| query!(clGetCommandQueueInfo(queue, name)));

        let mut part = null_mut();
        let equally = [CL_DEVICE_PARTITION_EQUALLY, 1, 0];
        let mut parts = [null_mut(); 1024];
        let most = query!(clGetDeviceInfo(device, CL_DEVICE_PARTITION_MAX_SUB_DEVICES)).unwrap();
        // rusticl leaves this slot empty, and the loader would call it.
        if DeviceInfo::PARTITION_MAX_SUB_DEVICES.decode(&most).unwrap() > 1
            && cl!(clCreateSubDevices(
                device,
                equally.as_ptr(),
                1024,
                parts.as_mut_ptr(),
                null_mut()
            )) == 0
        {
            part = parts[0];
            survey.ask(id::cl_device_info, |name| query!(clGetDeviceInfo(part, name)));
        }
        let has_cores = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        assert!(!part.is_null() || driver != Driver::Pocl || !has_cores);

        let buffer = memory(&mut survey, context, device);
        kernels(&mut survey, context, device, queue, buffer);
        extensions(&mut survey, platform, context, device);

        println!("{driver} answered {} names", survey.answered.len());
        assert!(survey.answered.len() > 150, "{:?}", survey.answered);
        assert!(survey.wrong.is_empty(), "{:#?}", survey.wrong);
    });
}

fn memory(survey: &mut Survey, context: cl_context, device: cl_device_id) -> cl_mem {
    let flags = CL_MEM_READ_WRITE;
    let buffer = create!(clCreateBuffer(context, flags, 4096, null_mut()));
    let region = cl_buffer_region { origin: 0, size: 64 };
    let region = (&raw const region).cast();
    let part = create!(clCreateSubBuffer(buffer, flags, CL_BUFFER_CREATE_TYPE_REGION, region));
    let format =
        cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    let image = create!(clCreateImage2D(context, CL_MEM_READ_ONLY, &format, 8, 8, 0, null_mut()));
    for object in [buffer, part, image] {
        survey.ask(id::cl_mem_info, |name| query!(clGetMemObjectInfo(object, name)));
    }
    survey.ask(id::cl_image_info, |name| query!(clGetImageInfo(image, name)));

    let sampler = create!(clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST));
    survey.ask(id::cl_sampler_info, |name| query!(clGetSamplerInfo(sampler, name)));

    let has_pipes = query!(clGetDeviceInfo(device, CL_DEVICE_PIPE_SUPPORT));
    if has_pipes.is_ok_and(|bytes| DeviceInfo::PIPE_SUPPORT.decode(&bytes) == Ok(true)) {
        let pipe = create!(clCreatePipe(context, flags, 4, 16, null()));
        survey.ask(id::cl_pipe_info, |name| query!(clGetPipeInfo(pipe, name)));
    }
    buffer
}

fn kernels(
    survey: &mut Survey,
    context: cl_context,
    device: cl_device_id,
    queue: cl_command_queue,
    buffer: cl_mem,
) {
    let mut source = c"kernel void one(global int *out) { *out = 1; }".as_ptr();
    let program = create!(clCreateProgramWithSource(context, 1, &mut source, null()));
    let options = c"-cl-kernel-arg-info".as_ptr();
    assert_eq!(cl!(clBuildProgram(program, 1, &device, options, None, null_mut())), CL_SUCCESS);
    let mut binary = vec![0_u8; 1 << 24];
    let binary = binary.as_mut_ptr();
    survey.ask(id::cl_program_info, |name| {
        answer(|room, bytes, size| {
            if name == CL_PROGRAM_BINARIES && room == size_of_val(&binary) {
                // SAFETY: there is room for the one pointer.
                unsafe { bytes.cast::<*mut u8>().write_unaligned(binary) };
            }
            cl!(clGetProgramInfo(program, name, room, bytes, size))
        })
    });
    survey.ask(id::cl_program_build_info, |name| {
        query!(clGetProgramBuildInfo(program, device, name))
    });

    let kernel = create!(clCreateKernel(program, c"one".as_ptr()));
    survey.ask(id::cl_kernel_info, |name| query!(clGetKernelInfo(kernel, name)));
    survey.ask(id::cl_kernel_arg_info, |name| query!(clGetKernelArgInfo(kernel, 0, name)));
    survey.ask(id::cl_kernel_work_group_info, |name| {
        query!(clGetKernelWorkGroupInfo(kernel, device, name))
    });
    let sub_groups = query!(clGetDeviceInfo(device, CL_DEVICE_MAX_NUM_SUB_GROUPS));
    if sub_groups.is_ok_and(|bytes| DeviceInfo::MAX_NUM_SUB_GROUPS.decode(&bytes).unwrap() > 1) {
        let input = 1_usize;
        let (size, input) = (size_of_val(&input), (&raw const input).cast::<c_void>());
        survey.ask(id::cl_kernel_sub_group_info, |name| {
            // The room that is offered chooses the number of dimensions, so it cannot be asked for.
            let (mut bytes, mut used) = (vec![0_u8; size], 0);
            let out = bytes.as_mut_ptr().cast();
            match cl!(clGetKernelSubGroupInfo(
                kernel, device, name, size, input, size, out, &mut used
            )) {
                CL_SUCCESS => Ok(vec![0; used]),
                status => Err(Status::from_raw(status)),
            }
        });
    }

    let mut event = null_mut();
    assert_eq!(cl!(clSetKernelArg(kernel, 0, size_of::<cl_mem>(), (&raw const buffer).cast())), 0);
    let status =
        cl!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &1, null(), 0, null(), &mut event));
    assert_eq!((status, cl!(clFinish(queue))), (CL_SUCCESS, CL_SUCCESS));
    survey.ask(id::cl_event_info, |name| query!(clGetEventInfo(event, name)));
    survey.ask(id::cl_profiling_info, |name| query!(clGetEventProfilingInfo(event, name)));
}

fn extensions(
    survey: &mut Survey,
    platform: cl_platform_id,
    context: cl_context,
    device: cl_device_id,
) {
    let listed = query!(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS)).unwrap();
    let listed = PlatformInfo::EXTENSIONS.decode(&listed).unwrap();
    let has = |name| listed.split(' ').any(|known| known == name);

    // These two commands are the same in every revision.
    if has("cl_khr_command_buffer") {
        let create = extension!(platform, cl_khr_command_buffer.clCreateCommandBufferKHR).unwrap();
        let info = extension!(platform, cl_khr_command_buffer.clGetCommandBufferInfoKHR).unwrap();
        let queue = create!(clCreateCommandQueue(context, device, 0));
        // SAFETY: one queue is passed.
        let buffer = unsafe { create(1, &queue, null(), null_mut()) };
        survey.ask(id::cl_command_buffer_info_khr, |name| {
            // SAFETY: `answer` passes the room that it has.
            answer(|room, bytes, size| unsafe { info(buffer, name, room, bytes, size) })
        });
    }
    if has("cl_intel_unified_shared_memory") {
        let allocate = extension!(platform, cl_intel_unified_shared_memory.clHostMemAllocINTEL);
        let info = extension!(platform, cl_intel_unified_shared_memory.clGetMemAllocInfoINTEL);
        // SAFETY: no pointer is passed.
        let memory = unsafe { allocate.unwrap()(context, null(), 64, 0, null_mut()) };
        survey.ask(id::cl_mem_info_intel, |name| {
            // SAFETY: `answer` passes the room that it has.
            answer(|room, bytes, size| unsafe {
                info.unwrap()(context, memory, name, room, bytes, size)
            })
        });
    }
}

#[test]
fn the_survey_notices_an_answer_of_another_size() {
    let mut survey =
        Survey { driver: Driver::Pocl, answered: BTreeSet::new(), wrong: BTreeSet::new() };
    survey.ask(id::cl_profiling_info, |name| {
        Ok(vec![0; if name == CL_PROFILING_COMMAND_END { 4 } else { 8 }])
    });
    let content =
        Content::One(clforge_api::schema::Element::Number(clforge_api::schema::Primitive::U64));
    let expected = format!("CL_PROFILING_COMMAND_END has 4 bytes, not {content:?}");
    assert_eq!(survey.wrong, BTreeSet::from([expected]));
}
