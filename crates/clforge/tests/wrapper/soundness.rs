//! Calls that a real driver takes on trust, and crashes on.

use std::cell::Cell;

use clforge::cl::{ImageInfo, Mem, NoEvent, PipeInfo};
use clforge::{Arg, Buffer, ChannelOrder, ChannelType, DeviceInfo, Image, KernelArg, Local};
use clforge::{NdRange, Pipe, Queue, Result};
use clforge_test_support::{Driver, on_driver};

use crate::support::*;

const NOW: NoEvent = NoEvent::NOW;
const FAR: usize = 1 << 30;

fn bytes(queue: &Queue, len: usize) -> Result<Mem> {
    Ok(Buffer::<u8>::zeroed(queue, len)?.into_cl())
}

fn square(queue: &Queue) -> Result<Image<u32>> {
    Image::zeroed(queue, [8, 8], ChannelOrder::RGBA, ChannelType::UNORM_INT8)
}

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
            last.launch(&queue, 1, args(8))
        }
    });
}

#[test]
fn a_pipe_whose_size_wraps_around_is_refused() {
    on_driver(Driver::Intel, || {
        finished(|queue| {
            refused(Pipe::<u32>::new(&queue, u32::MAX), &["exceed 2 GiB"]);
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
