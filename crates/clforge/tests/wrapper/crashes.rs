//! Calls through `cl` that some driver is known to crash on. Each of these tests ends a process
//! without its check.

use std::thread;
use std::time::Duration;

use clforge::cl::{self, Mem, NoEvent};
use clforge::{Buffer, ChannelOrder, ChannelType, ErrorKind, Image, MemFlags};
use clforge::{Queue, Result, Svm, SvmKind};
use clforge_mock::Steer;
use clforge_test_support::{Driver, is_child, on_driver, on_drivers, require, rerun};

use crate::support::*;

const NOW: NoEvent = NoEvent::NOW;
const ZERO: [usize; 3] = [0; 3];
const ROWS: [usize; 3] = [4, 4, 1];
const KERNEL: &str = "kernel void k(global int *out) { *out = 1; }";

/// A valid call works, unless the driver is the one at fault. The system's PoCL may be new enough.
#[track_caller]
fn spared(result: Result<()>, at_fault: bool, says: &str) {
    if at_fault && result.is_err() {
        fails(result, ErrorKind::Unavailable, &["known to crash", says]);
    } else {
        result.unwrap();
    }
}

fn image_in(queue: &Queue, buffer: &Mem) -> Result<Mem> {
    let format = cl::ImageFormat {
        image_channel_order: ChannelOrder::RGBA,
        image_channel_data_type: ChannelType::UNORM_INT8,
    };
    let description = cl::ImageDesc {
        image_type: cl::MemObjectType::IMAGE1D_BUFFER,
        image_width: 4,
        buffer: cl::handle::Mem::from_raw(buffer.raw()),
        ..Default::default()
    };
    let host = std::ptr::null_mut();
    // SAFETY: the buffer is live and initialised.
    unsafe { queue.context().create_image(MemFlags::READ_WRITE, &format, &description, host) }
}

#[test]
fn a_box_in_a_sub_buffer_is_copied_or_refused() {
    everywhere(|queue, driver| {
        let (whole, other, image) = (bytes(&queue, 256)?, bytes(&queue, 64)?, square(&queue)?);
        let part = whole
            .create_sub_buffer(MemFlags::READ_WRITE, cl::BufferRegion { origin: 0, size: 64 })?;
        let (queue, image, says) = (queue.as_cl(), image.as_cl(), "use the whole buffer");
        let copy =
            |from, to| queue.enqueue_copy_buffer_rect(from, to, ZERO, ZERO, ROWS, 0, 0, 0, 0, NOW);
        for result in [
            copy(&part, &other),
            copy(&other, &part),
            queue.enqueue_copy_image_to_buffer(image, &part, ZERO, ROWS, 0, NOW),
        ] {
            spared(result, driver == Driver::Pocl, says);
        }
        let to_image = queue.enqueue_copy_buffer_to_image(&part, image, 0, ZERO, ROWS, NOW);
        assert!(driver != Driver::Rusticl || to_image.is_err());
        spared(to_image, matches!(driver, Driver::Pocl | Driver::Rusticl), says);
        copy(&whole, &other)
    });
}

#[test]
fn an_image_in_a_buffer_is_filled_and_copied_or_refused() {
    everywhere(|queue, driver| {
        let (buffer, other, row) = (bytes(&queue, 64)?, bytes(&queue, 64)?, [4, 1, 1]);
        let (image, queue) = (image_in(&queue, &buffer)?, queue.as_cl());
        let filled = queue.enqueue_fill_image(&image, [1_f32.to_bits(); 4], [1, 0, 0], [1; 3], NOW);
        if filled.is_ok() {
            let mut pixels = [9; 12];
            queue.read_buffer(&buffer, 0, &mut pixels, NOW)?;
            assert_eq!(pixels, *[[0; 4], [255; 4], [0; 4]].as_flattened());
        }
        spared(filled, matches!(driver, Driver::Pocl | Driver::Rusticl), "use the buffer");
        let copied = queue.enqueue_copy_image_to_buffer(&image, &other, ZERO, row, 0, NOW);
        spared(copied, driver == Driver::Pocl, "use the buffer");
        let copied_back = queue.enqueue_copy_buffer_to_image(&other, &image, 0, ZERO, row, NOW);
        spared(copied_back, driver == Driver::Rusticl, "use the buffer");
        Ok(())
    });
}

#[test]
fn rusticl_only_reads_an_image_in_a_buffer_and_from_its_start() {
    on_driver(Driver::Rusticl, || {
        finished(|queue| {
            let pixels = Buffer::from_slice(&queue, &[1u32, 2, 3, 4])?;
            let memory = Buffer::from_slice(&queue, &[5u32, 6, 7, 8])?.into_cl()?;
            let image = Image::<u32>::from_cl(&queue, image_in(&queue, &memory)?)?;
            for result in [
                image.write(0, 4, &[0; 4]),
                image.read(1, 1, &mut [0]),
                image.copy_from_buffer(0, &pixels, 0, 4),
                pixels.copy_from_image(0, &image, 1, 1),
                square(&queue)?.copy_from(0, &image, 0, 4),
            ] {
                fails(result, ErrorKind::Unavailable, &["use the buffer"]);
            }
            pixels.copy_from_image(0, &image, 0, 2)?;
            assert_eq!([image.to_vec()?, pixels.to_vec()?], [[5, 6, 7, 8], [5, 6, 3, 4]]);
            Ok(())
        });
    });
}

#[cfg(feature = "experimental")]
#[test]
fn pocl_records_no_image_in_a_buffer() {
    on_driver(Driver::Pocl7, || {
        finished(|queue| {
            let (buffer, none) = (bytes(&queue, 64)?, Default::default());
            let queues = [queue.as_cl().clone()];
            let mut commands =
                cl::CommandBufferKhr::create_command_buffer_khr(&queues, &Default::default())?;
            let mut fill = |image: &Mem| {
                commands.command_fill_image_khr(None, &none, image, [0; 4], ZERO, [1; 3], &[], None)
            };
            fails(fill(&image_in(&queue, &buffer)?), ErrorKind::Unavailable, &["known to crash"]);
            fill(square(&queue)?.as_cl()).map(drop)
        })
    });
}

#[test]
fn rusticl_copies_layers_only_to_layers() {
    on_driver(Driver::Rusticl, || {
        finished(|queue| {
            let (order, channel) = (ChannelOrder::RGBA, ChannelType::UNORM_INT8);
            let layers = || Image::<u32>::zeroed_array(&queue, [4, 4], order, channel);
            let (layers, others, image) = (layers()?, layers()?, square(&queue)?);
            let (queue, layers, image) = (queue.as_cl(), layers.as_cl(), image.as_cl());
            let copy = |from, to| queue.enqueue_copy_image(from, to, ZERO, ZERO, ROWS, NOW);
            fails(copy(layers, image), ErrorKind::Unavailable, &["go through a buffer"]);
            copy(layers, others.as_cl())
        })
    });
}

#[test]
fn a_program_is_not_taken_for_one_at_another_stage() {
    everywhere(|queue, _| {
        let context = queue.context();
        let link =
            |part: &cl::Program| context.link_program(&[], "", std::slice::from_ref(part), None);
        let source = |text| context.create_program_with_source(&[text]);
        let part = source(KERNEL)?;
        refused(link(&part), &["part 0 has not been compiled"]);

        part.compile_program(&[], "", &[source("")?], &["empty.h"], None)?;
        refused(part.create_kernels_in_program(), &["not been linked"]);
        let linked = link(&part)?;
        assert_eq!(linked.create_kernels_in_program()?.len(), 1);

        refused(link(&linked), &["part 0 is an executable"]);

        let binary = part.info(cl::ProgramInfo::BINARIES)?.remove(0);
        // SAFETY: this driver has just made it.
        let loaded =
            unsafe { context.create_program_with_binary(&[queue.device().clone()], &[&binary]) }?;
        link(&loaded.0)?;

        let included = source(KERNEL)?.compile_program(&[], "", &[linked], &["code.h"], None);
        refused(included, &["header 0 is not made from source"]);
        Ok(())
    });
}

#[test]
fn a_copy_within_a_buffer_waits_only_for_events_of_its_context() {
    everywhere(|queue, _| {
        let (buffer, other) = (bytes(&queue, 8)?, Queue::open()?);
        let copy = |after: &Queue| {
            queue.as_cl().enqueue_copy_buffer(&buffer, &buffer, 0, 4, 4, after.marker()?.as_cl())
        };
        refused(copy(&other), &["event 0 belongs to another context"]);
        copy(&queue)?;
        other.finish()
    });
}

#[test]
fn on_nvidia_no_fill_counts_past_an_int() {
    const SIZE: usize = (1 << 31) + 1;
    let capable = Steer::Answer("CL_DEVICE_SVM_CAPABILITIES".into(), 1u64.to_ne_bytes().into());
    with_mock(&[as_nvidia(), capable], |mock| {
        let count = |names: Vec<String>, name| names.iter().filter(|it| *it == name).count();
        let queue = Queue::open()?;
        let buffer = bytes(&queue, SIZE)?;
        assert_eq!(count(received(mock), "clEnqueueCopyBuffer"), 33);

        let fill = |pattern| queue.as_cl().enqueue_fill_buffer(&buffer, pattern, SIZE - 5, 4, NOW);
        fails(fill(&[7]), ErrorKind::Unavailable, &["use a longer pattern"]);
        fill(&[7; 4])?;

        Svm::<u8>::zeroed(&queue, SvmKind::CoarseGrained, (1 << 29) + 1)?;
        assert_eq!(count(received(mock), "clEnqueueSVMMemFill"), 2);
        Ok(())
    });
}

#[test]
fn only_a_built_in_kernel_that_a_device_has_is_asked_for() {
    everywhere(|queue, driver| {
        let devices = [queue.device().clone()];
        let program = |names| queue.context().create_program_with_built_in_kernels(&devices, names);
        if driver == Driver::Rusticl {
            // Version 22 lacks the command.
            assert_eq!(program("absent").unwrap_err().status(), None);
            return Ok(());
        }
        refused(program("absent"), &[r#"built-in kernel "absent""#]);
        refused(program(";"), &["no kernel is named"]);
        let known = queue.device().info(cl::DeviceInfo::BUILT_IN_KERNELS)?;
        known
            .split(';')
            .take(1)
            .filter(|it| !it.is_empty())
            .try_for_each(|it| program(it).map(drop))
    });
}

#[test]
fn a_queue_still_finishes_after_a_buffer_has_moved_to_its_sub_device() {
    on_driver(Driver::Intel, || {
        finished(|queue| {
            let [first, second] = on_sub_devices(&queue)?;
            let mut slow = kernel(&first, SLOW)?;
            let (mut moved, other) =
                (Buffer::<u32>::zeroed(&first, 4)?, Buffer::<u32>::zeroed(&first, 1)?);
            let mapped = moved.map_mut(..)?;
            // SAFETY: it touches one element. It keeps the unmap waiting.
            unsafe { slow.launch(&first, 1, (&other, 50_000_000u32)) }?;
            drop(mapped);
            moved.move_to(&second)?;
            drop(moved.map_mut(..)?);
            second.finish()?;

            // SAFETY: as above.
            let last = unsafe { slow.launch_with_event(&second, 1, (&moved, 50_000_000u32)) }?;
            second.finish()?;
            assert!(last.is_complete()?);
            first.finish()
        });
    });
}

#[test]
fn an_image_on_a_sub_device_works_or_is_refused() {
    on_drivers(&[Driver::Pocl, Driver::Pocl7, Driver::Intel], |driver| {
        finished(|queue| {
            let [queue, _] = on_sub_devices(&queue)?;
            let pixels = square(&queue).and_then(|image| image.to_vec());
            spared(pixels.map(drop), driver != Driver::Intel, "the whole device");
            Ok(())
        });
    });
}

#[test]
fn a_wait_outlasts_its_command_on_pocls_basic_device() {
    if !is_child() {
        return drop(rerun(&require!(Driver::Pocl7.environment()).with("POCL_DEVICES", "basic")));
    }
    finished(|queue| {
        let buffer = Buffer::from_slice(&queue, &[7u32])?;
        let waits: [&dyn Fn() -> Result<()>; 3] =
            [&|| buffer.to_vec().map(|read| assert_eq!(read, [7])), &|| queue.finish(), &|| {
                queue.marker()?.wait()
            }];
        waits.into_iter().try_for_each(|wait| {
            let (gate, held) = (gate(&queue)?, queue.marker()?);
            thread::scope(|threads| {
                threads.spawn(|| {
                    thread::sleep(Duration::from_millis(100));
                    gate.complete().unwrap();
                });
                wait()?;
                held.is_complete().map(|has_ended| assert!(has_ended))
            })
        })
    });
}

#[test]
fn a_program_is_built_only_for_its_own_devices() {
    if !is_child() {
        for driver in [Driver::Pocl, Driver::Pocl7] {
            rerun(&require!(driver.environment()).with("POCL_DEVICES", "pthread pthread"));
        }
        return;
    }
    finished(|queue| {
        let both = clforge::devices()?;
        let source = || queue.context().create_program_with_source(&[KERNEL]);
        refused(source()?.build_program(&both, "", None), &["device 1 is not one of"]);
        refused(source()?.compile_program(&both, "", &[], &[], None), &["device 1"]);

        let [part, _] = on_sub_devices(&queue)?;
        let program = part.context().create_program_with_source(&[KERNEL])?;
        program.build_program(std::slice::from_ref(part.device()), "", None)
    });
}

#[test]
fn a_queue_takes_no_memory_of_another_context() {
    everywhere(|queue, _| {
        let other = Queue::new(queue.device())?;
        let (own, foreign) = (Buffer::from_slice(&queue, &[1_u8; 4])?, bytes(&other, 4)?);
        let image = square(&other)?;
        other.finish()?;
        assert!(queue.as_cl().write_buffer(&foreign, 0, &[9; 4], NOW).is_err());
        assert!(queue.as_cl().enqueue_fill_image(image.as_cl(), [0; 4], ZERO, ROWS, NOW).is_err());
        assert_eq!(own.to_vec()?, [1; 4]);
        Ok(())
    });
}
