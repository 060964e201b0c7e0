//! Calls that a real driver takes on trust, and crashes on.

use std::cell::Cell;

use clforge::cl::{self, ImageInfo, NoEvent, PipeInfo};
use clforge::{AddressingMode, FilterMode, NdRange, Pipe, Queue, Rect, Result, Sampler};
use clforge::{Arg, Buffer, ChannelType, DeviceInfo, KernelArg, Local};
use clforge_mock::Steer;
use clforge_test_support::{Driver, on_driver, on_each_driver};

use crate::support::*;

const NOW: NoEvent = NoEvent::NOW;
const FAR: usize = 1 << 30;

#[test]
fn an_event_outlives_its_queue() {
    everywhere(|queue, _| {
        let event = queue.sibling()?.marker()?;
        event.wait()?;
        event.on_complete(|_| ())?;
        queue.wait_for(&event)?;
        pollster::block_on(event.into_future())
    });
}

#[test]
fn an_object_can_name_the_parents_that_it_has_outlived() {
    on_each_driver(|_| {
        let orphans = || -> Result<_> {
            let queue = Queue::open()?;
            let (context, program) = (queue.context(), queue.build(SLOW)?);
            Ok((
                Queue::open()?.as_cl().clone(),
                bytes(&Queue::open()?, 4)?,
                program.as_cl().create_kernel("slow")?,
                Queue::open()?.context().create_program_with_source(&[SLOW])?,
                context.info(cl::ContextInfo::DEVICES)?,
            ))
        };
        let (queue, buffer, kernel, program, devices) = orphans().unwrap();
        let contexts = [
            queue.info(cl::CommandQueueInfo::CONTEXT),
            buffer.info(cl::MemInfo::CONTEXT),
            kernel.info(cl::KernelInfo::CONTEXT),
            kernel.info(cl::KernelInfo::PROGRAM).and_then(|it| it.info(cl::ProgramInfo::CONTEXT)),
            program.info(cl::ProgramInfo::CONTEXT),
        ];
        // Intel's runtime refuses to retain what the program has released.
        for context in contexts.into_iter().flatten() {
            assert_eq!(context.info(cl::ContextInfo::DEVICES).unwrap(), devices);
        }
    });
}

#[test]
fn a_sampler_lives_until_its_launch_has_ended() {
    on_pocl(|queue| {
        let source =
            "kernel void peek(read_only image2d_t image, sampler_t how, global float *out) {
            *out = read_imagef(image, how, (int2)(0, 0)).x;
        }";
        let (mut peek, image) = (kernel(&queue, source)?, square(&queue)?);
        let sampler = Sampler::new(&queue, AddressingMode::CLAMP, FilterMode::NEAREST)?;
        let references = || sampler.as_cl().info(cl::SamplerInfo::REFERENCE_COUNT).unwrap();
        let (out, gate) = (Buffer::<f32>::zeroed(&queue, 1)?, gate(&queue)?);
        // SAFETY: it writes one element.
        unsafe { peek.launch(&queue, 1, (&image, &sampler, &out)) }?;
        assert_eq!(references(), 2);
        gate.complete()?;
        queue.finish()?;
        eventually(|| references() == 1);
        Ok(())
    });
}

#[test]
fn no_handle_gets_out_before_its_zeroes_are_in() {
    with_mock(&[], |mock| {
        let queue = Queue::open()?;
        let waited_after = |fill: &str| {
            let calls = received(mock);
            calls.iter().skip_while(|name| *name != fill).any(|name| name == "clFinish")
        };
        let _buffer = bytes(&queue, 4)?;
        assert!(waited_after("clEnqueueFillBuffer"));
        as_square(mock, ChannelType::UNORM_INT8, 4);
        let _image = square(&queue)?;
        assert!(waited_after("clEnqueueFillImage"));
        Ok(())
    });
}

/// The real driver returns early only if another thread flushes at the right moment.
#[test]
fn on_rusticl_each_blocking_call_also_waits_for_a_marker() {
    let answers = [
        ("CL_PLATFORM_NAME", &b"rusticl\0"[..]),
        ("CL_MEM_TYPE", &cl::MemObjectType::BUFFER.raw().to_ne_bytes()),
        ("CL_MEM_SIZE", &4_usize.to_ne_bytes()),
    ];
    with_mock(&answers.map(|(name, answer)| Steer::Answer(name.into(), answer.into())), |mock| {
        let waited = |what: &str| {
            assert!(received(mock).iter().any(|name| name == "clWaitForEvents"), "{what}");
        };
        let (queue, one, mut host) = (Queue::open()?, Rect::new(1), [0_u32]);
        let mut buffer = Buffer::from_slice(&queue, &host)?;
        buffer.read(0, &mut host).map(|()| waited("read"))?;
        buffer.write(0, &host).map(|()| waited("write"))?;
        buffer.read_rect(one, &mut host, one).map(|()| waited("read_rect"))?;
        buffer.write_rect(one, &host, one).map(|()| waited("write_rect"))?;
        buffer.map(..).map(|_| waited("map"))?;
        let mem = buffer.into_cl().inspect(|_| waited("into_cl"))?;
        queue.as_cl().read_buffer(&mem, 0, &mut [0; 4], NOW).map(|()| waited("a read in `cl`"))?;
        as_square(mock, ChannelType::UNORM_INT8, 4);
        let image = square(&queue).inspect(|_| waited("a new image"))?;
        image.read(0, 1, &mut host).map(|()| waited("an image's read"))?;
        image.write(0, 1, &host).map(|()| waited("an image's write"))
    });
}

#[test]
fn a_box_beyond_a_buffer_is_refused() {
    everywhere(|queue, _| {
        let (one, other, queue) = (bytes(&queue, 64)?, bytes(&queue, 64)?, queue.as_cl());
        let (zero, rows, says) = ([0; 3], [4, 2, 1], ["the buffer has 64"]);
        let read = |origin, row| {
            queue.read_buffer_rect(&one, origin, zero, rows, row, 0, 0, 0, &mut [0; 8], NOW)
        };
        read([0; 3], 60)?;
        refused(read([0; 3], 61), &["needs 65 bytes"]);
        refused(read([0, 9, 0], FAR), &says);
        let deep = queue.write_buffer_rect(&one, zero, zero, [4, 1, 2], 0, FAR, 0, 0, &[0; 8], NOW);
        refused(deep, &says);
        for [from, to] in [[FAR, 0], [0, FAR]] {
            let copy =
                queue.enqueue_copy_buffer_rect(&one, &other, zero, zero, rows, from, 0, to, 0, NOW);
            refused(copy, &says);
        }
        Ok(())
    });
}

#[test]
fn a_buffer_is_not_copied_to_or_from_its_own_part() {
    everywhere(|queue, _| {
        let (whole, other) = (Buffer::<u8>::zeroed(&queue, 64)?, Buffer::zeroed(&queue, 64)?);
        let (part, says) = (whole.sub_buffer(..32)?, ["a part of the other"]);
        refused(whole.copy_from(32, &part, ..), &says);
        refused(part.copy_from(8, &whole, ..8), &says);
        refused(whole.copy_rect_from(Rect::new(8).at(8).within(16), &part, Rect::new(8)), &says);
        other.copy_from(0, &part, ..)
    });
}

#[test]
fn a_packed_pixel_is_not_taken_for_a_byte() {
    with_mock(&[], |mock| {
        let queue = Queue::open()?;
        let (image, zero, row) = (bytes(&queue, 64)?, [0; 3], [8, 1, 1]);
        as_square(mock, ChannelType::UNSIGNED_INT_RAW10_EXT, 1);
        let read = queue.as_cl().read_image(&image, zero, row, 0, 0, &mut [0; 8], NOW);
        refused(read, &["larger than the driver says"]);
        Ok(())
    });
}

#[test]
fn a_query_that_looks_into_a_kernels_arguments_is_refused() {
    on_pocl(|queue| {
        let (slow, name) = (kernel(&queue, SLOW)?, cl::KernelWorkGroupInfo::ALLOCATIONS_INFO_INTEL);
        let says = ["CL_KERNEL_ALLOCATIONS_INFO_INTEL", "may be gone"];
        refused(slow.as_cl().work_group_info(None, name), &says);
        refused(slow.as_cl().work_group_info(None, name.untyped()), &says);
        refused(slow.as_cl().work_group_info(None, cl::Undecoded(name.untyped())), &says);
        Ok(())
    });
}

#[test]
fn a_box_beyond_an_image_is_refused() {
    everywhere(|queue, _| {
        let (image, buffer, queue) = (square(&queue)?, bytes(&queue, 256)?, queue.as_cl());
        let (image, zero, one, all) = (image.as_cl(), [0; 3], [1; 3], [8, 8, 1]);
        for origin in [[8, 0, 0], [0, FAR, 0], [0, 0, 1]] {
            let says = ["not within an image of [8, 8, 1]"];
            refused(queue.read_image(image, origin, one, 0, 0, &mut [0; 4], NOW), &says);
            refused(queue.write_image(image, origin, one, 0, 0, &[0; 4], NOW), &says);
            refused(queue.enqueue_fill_image(image, [0; 4], origin, one, NOW), &says);
            refused(queue.enqueue_copy_image(image, image, origin, zero, one, NOW), &says);
            refused(queue.enqueue_copy_image(image, image, zero, origin, one, NOW), &says);
        }
        refused(queue.enqueue_fill_image(image, [0; 4], zero, [0, 1, 1], NOW), &["is empty"]);
        let says = ["needs 260 bytes", "the buffer has 256"];
        refused(queue.enqueue_copy_image_to_buffer(image, &buffer, zero, all, 4, NOW), &says);
        refused(queue.enqueue_copy_buffer_to_image(&buffer, image, 4, zero, all, NOW), &says);
        queue.enqueue_copy_image_to_buffer(image, &buffer, zero, all, 0, NOW)
    });
}

#[test]
fn a_buffer_is_never_taken_for_an_image_or_a_pipe() {
    everywhere(|queue, _| {
        let (image, buffer, queue) = (square(&queue)?, bytes(&queue, 64)?, queue.as_cl());
        let (image, zero, one) = (image.as_cl(), [0; 3], [1; 3]);
        let says = ["not a CL_MEM_OBJECT_BUFFER"];
        refused(buffer.image_info(ImageInfo::BUFFER), &says);
        refused(queue.enqueue_fill_image(&buffer, [0; 4], zero, one, NOW), &says);
        refused(queue.enqueue_copy_image(image, &buffer, zero, zero, one, NOW), &says);
        let to_image = queue.enqueue_copy_image_to_buffer(image, image, zero, one, 0, NOW);
        refused(to_image, &["not a CL_MEM_OBJECT_IMAGE2D"]);
        // Oclgrind has OpenCL 1.2, and so no such query.
        assert_eq!(buffer.pipe_info(PipeInfo::MAX_PACKETS).unwrap_err().status(), None);
        Ok(())
    });
}

/// Intel's runtime would take the length for pixels, and write past the slice.
#[test]
fn an_image_is_never_taken_for_a_buffer() {
    everywhere(|queue, _| {
        let (image, buffer, queue) = (square(&queue)?, bytes(&queue, 64)?, queue.as_cl());
        let (image, says) = (image.as_cl(), ["not a CL_MEM_OBJECT_IMAGE2D"]);
        refused(queue.read_buffer(image, 0, &mut [0; 4], NOW), &says);
        refused(queue.write_buffer(image, 0, &[0; 4], NOW), &says);
        refused(queue.enqueue_fill_buffer(image, &[0], 0, 4, NOW), &says);
        refused(queue.enqueue_copy_buffer(image, &buffer, 0, 0, 4, NOW), &says);
        refused(queue.enqueue_copy_buffer(&buffer, image, 0, 0, 4, NOW), &says);
        Ok(())
    });
}

#[test]
fn a_sub_buffer_lies_within_a_whole_buffer() {
    everywhere(|queue, _| {
        let part = |whole: &cl::Mem, origin, size| {
            whole.create_sub_buffer(cl::MemFlags::READ_WRITE, cl::BufferRegion { origin, size })
        };
        let whole = bytes(&queue, 64)?;
        refused(part(&whole, 0, 65), &["needs 65 bytes", "the buffer has 64"]);
        refused(part(&whole, 64, 1), &["needs 65 bytes"]);
        refused(part(&whole, 2, usize::MAX), &["the buffer has 64"]);
        refused(part(&part(&whole, 0, 64)?, 0, 4), &["not a sub-buffer"]);
        Ok(())
    });
}

#[test]
fn a_buffer_in_svm_is_a_whole_one() {
    on_driver(Driver::Intel, || {
        finished(|queue| {
            let (context, flags) = (queue.context(), cl::MemFlags::USE_HOST_PTR);
            let memory = context.svm_alloc(cl::SvmMemFlags::READ_WRITE, 64, 0)?;
            // SAFETY: the memory is never freed, and never read.
            let whole = unsafe { context.create_buffer(flags, 64, memory.as_ptr()) }?;
            let region = cl::BufferRegion { origin: 0, size: 8 };
            let part = whole.create_sub_buffer(cl::MemFlags::empty(), region)?;
            assert_eq!(part.info(cl::MemInfo::SIZE)?, 8);
            Ok(())
        })
    });
}

#[test]
fn a_samplers_properties_are_never_null() {
    with_mock(&[], |mock| {
        Queue::open()?.context().create_sampler_with_properties(&Default::default())?;
        let calls: Vec<_> = mock.take_received().iter().map(|it| it.call.to_string()).collect();
        assert!(calls.iter().any(|call| call.contains("sampler_properties={}")), "{calls:?}");
        Ok(())
    });
}

#[test]
fn groups_that_cannot_exist_are_refused() {
    everywhere(|queue, _| {
        let mut last = kernel(
            &queue,
            "kernel void last(local uchar *a, local uchar *b, uint n) { a[n - 1] = b[n - 1] = 1; }",
        )?;
        let over_half = queue.device().info(DeviceInfo::LOCAL_MEM_SIZE)? as usize / 2 + 1;
        let args = |len| (Local::<u8>::new(len), Local::<u8>::new(len), len as u32);
        // SAFETY: it stays within the memory that it asks for.
        unsafe {
            refused(last.launch(&queue, 1, args(over_half)), &["`last`", "local memory"]);
            refused(last.launch(&queue, NdRange::new(4).local(0), args(8)), &["size of 0"]);
            last.launch(&queue, NdRange::new(0).local(0), args(8))?;
            last.launch(&queue, 1, args(8))
        }
    });
}

#[test]
fn a_pipe_whose_size_wraps_around_is_refused() {
    on_driver(Driver::Intel, || {
        finished(|queue| {
            for capacity in [u32::MAX as usize, usize::MAX] {
                refused(Pipe::<u32>::new(&queue, capacity), &["exceed 2 GiB"]);
            }
            let (flags, plain) = (clforge::MemFlags::empty(), clforge::cl::PipeProperties::new());
            refused(queue.context().create_pipe(flags, 1024, 1 << 22, &plain), &["exceed 2 GiB"]);
            Ok(())
        })
    });
}

#[test]
fn an_argument_that_changes_its_mind_is_ordered_as_it_was_bound() {
    struct Fickle<'a>([&'a Buffer<u32>; 2], Cell<usize>);
    impl KernelArg for Fickle<'_> {
        fn as_arg(&self) -> Arg<'_> {
            self.0[self.1.replace(self.1.get() + 1) % 2].as_arg()
        }
    }
    on_pocl(|queue| {
        let (mut slow, other) = (kernel(&queue, SLOW)?, queue.sibling()?);
        for start in 0..2 {
            let (own, foreign) = (Buffer::zeroed(&queue, 1)?, Buffer::zeroed(&other, 1)?);
            let (gate, fickle) = (gate(&queue)?, Fickle([&own, &foreign], Cell::new(start)));
            // SAFETY: it touches one element.
            unsafe { slow.launch_with_event(&queue, 1, (fickle, 0u32)) }?;
            let read = foreign.read_async(0, vec![0])?;
            drop(gate);
            assert_eq!(read.wait()?[0] + own.to_vec()?[0], 1);
        }
        Ok(())
    });
}
