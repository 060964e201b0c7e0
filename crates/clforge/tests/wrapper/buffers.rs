//! Buffers, their parts, and their transfers.

use clforge::cl::{self, MemInfo, NoEvent};
use clforge::{Buffer, DeviceInfo, ErrorKind, MemFlags, Queue, Rect, Result, Status};
use clforge_test_support::Driver;

use crate::support::*;

fn counting(len: u32) -> Vec<u32> {
    (0..len).collect()
}

#[test]
fn transfers_agree_with_the_cpu_on_every_driver() {
    everywhere(|queue, driver| {
        fresh_buffers_are_zero(&queue)?;
        runs(&queue)?;
        rects(&queue)?;
        maps(&queue)?;
        empty(&queue)?;
        if driver != Driver::Rusticl { parts(&queue) } else { Ok(()) }
    });
}

fn fresh_buffers_are_zero(queue: &Queue) -> Result<()> {
    for len in [1, 3, 48, 4097] {
        // The allocator is likely to hand this memory out again.
        Buffer::from_slice(queue, &vec![0xffu8; len])?.to_vec()?;
        assert_eq!(Buffer::<u8>::zeroed(queue, len)?.to_vec()?, vec![0; len]);
    }
    Ok(())
}

fn runs(queue: &Queue) -> Result<()> {
    let buffer = Buffer::from_slice(queue, &counting(8))?;
    buffer.write(1, &[11, 12])?;
    buffer.fill(6.., 9)?;
    buffer.copy_from(3, &buffer, ..=1)?;
    assert_eq!(buffer.to_vec()?, [0, 11, 12, 0, 11, 5, 9, 9]);
    let mut two = [0; 2];
    buffer.read(4, &mut two)?;
    assert_eq!(two, [11, 5]);
    Ok(())
}

fn rects(queue: &Queue) -> Result<()> {
    let cube = Buffer::from_slice(queue, &counting(4 * 3 * 2))?;
    let corner = Rect::new([2, 2, 2]).at([2, 1, 0]).within([4, 3, 2]);
    let mut packed = [0; 8];
    cube.read_rect(corner, &mut packed, Rect::new([2, 2, 2]))?;
    assert_eq!(packed, [6, 7, 10, 11, 18, 19, 22, 23]);

    let grid = Buffer::zeroed(queue, 9)?;
    let column = |x| Rect::new([1, 3]).at([x, 0]).within([3, 3]);
    grid.write_rect(column(0), &counting(9), column(1))?;
    grid.copy_rect_from(column(2), &cube, Rect::new([1, 3]).at([3, 0, 1]).within([4, 3, 2]))?;
    assert_eq!(grid.to_vec()?, [1, 0, 15, 4, 0, 19, 7, 0, 23]);
    Ok(())
}

fn maps(queue: &Queue) -> Result<()> {
    let mut buffer = Buffer::from_slice(queue, &counting(6))?;
    buffer.fill(..1, 7)?;
    assert_eq!(*buffer.map(..2)?, [7, 1]);
    buffer.map_mut(2..5)?.reverse();
    assert_eq!(buffer.to_vec()?, [7, 1, 4, 3, 2, 5]);

    let mut backed = Buffer::from_host(queue, counting(4))?;
    backed.map_mut(..)?[3] = 9;
    assert_eq!(backed.to_vec()?, [0, 1, 2, 9]);
    Ok(())
}

fn empty(queue: &Queue) -> Result<()> {
    let mut buffer = Buffer::<u32>::from_slice(queue, &[])?;
    buffer.fill(.., 1)?;
    buffer.copy_from(0, &Buffer::from_host(queue, Vec::new())?, ..)?;
    buffer.write_rect(Rect::new([0, 3]), &[], Rect::new([0, 3]))?;
    buffer.read_rect(Rect::new([0, 3]), &mut [], Rect::new([0, 3]))?;
    buffer.copy_rect_from(Rect::new([3, 0]), &buffer, Rect::new([3, 0]))?;
    buffer.write(0, &[])?;
    assert!(buffer.is_empty() && buffer.write_async(0, Vec::new())?.wait()?.is_empty());
    assert!(buffer.read_async(0, Vec::new())?.wait()?.is_empty());
    assert!(buffer.sub_buffer(..)?.to_vec()?.is_empty());
    assert!(buffer.map_mut(..)?.is_empty());
    Ok(())
}

fn parts(queue: &Queue) -> Result<()> {
    let step = queue.device().info(DeviceInfo::MEM_BASE_ADDR_ALIGN)? as usize / 8;
    let whole = Buffer::<u8>::zeroed(queue, 4 * step)?;
    let part = whole.sub_buffer(step..)?;
    part.sub_buffer(step..2 * step)?.fill(.., 2)?;
    part.write(0, &vec![1; step])?;
    assert_eq!(whole.to_vec()?, [0, 1, 2, 0].map(|byte| vec![byte; step]).concat());
    Ok(())
}

#[test]
fn a_box_is_copied_to_from_and_between_parts() {
    everywhere(|queue, _| {
        let whole = Buffer::from_slice(&queue, &counting(2048))?;
        let (low, high) = (whole.sub_buffer(..1024)?, whole.sub_buffer(1024..)?);
        let (packed, tile) = (Buffer::zeroed(&queue, 4)?, Rect::new([2, 1, 2]));
        packed.copy_rect_from(tile, &high, tile.at([1, 1, 1]).within([4, 2, 3]))?;
        assert_eq!(packed.to_vec()?, [1037, 1038, 1045, 1046]);
        high.copy_rect_from(tile.within([3, 1, 2]), &packed, tile)?;
        low.copy_rect_from(tile, &high, tile.at(1).within([3, 1, 2]))?;
        assert_eq!(low.to_vec()?[..5], [1038, 1026, 1046, 1029, 4]);
        Ok(())
    });
}

#[test]
fn a_copy_is_refused_only_if_it_writes_what_it_reads() {
    everywhere(|queue, _| {
        let whole = Buffer::from_slice(&queue, &counting(4096))?;
        let (low, high) = (whole.sub_buffer(..2048)?, whole.sub_buffer(1024..)?);
        refused(whole.copy_from(7, &whole, ..8), &["overlap"]);
        refused(high.copy_from(0, &low, ..1025), &["overlap"]);
        let tile = |x, y| Rect::new([4, 4]).at([x, y]).within([16, 16]);
        refused(whole.copy_rect_from(tile(3, 3), &whole, tile(0, 0)), &["overlap"]);
        refused(whole.copy_rect_from(tile(0, 0), &whole, tile(3, 3)), &["overlap"]);
        assert_eq!(whole.to_vec()?, counting(4096));

        high.copy_from(0, &low, ..1024)?;
        assert_eq!(high.to_vec()?[1023..1025], [1023, 2048]);
        whole.copy_rect_from(tile(4, 0), &whole, tile(0, 0))?;
        assert_eq!(whole.to_vec()?[50..57], [50, 51, 48, 49, 50, 51, 56]);
        Ok(())
    });
}

#[test]
fn a_fill_sets_just_its_range_for_elements_of_any_size() {
    fn check<const N: usize>(queue: &Queue) -> Result<()> {
        let whole = Buffer::<[u8; N]>::zeroed(queue, 4096 + 70)?;
        let (part, mut model) = (whole.sub_buffer(4096..)?, [[0; N]; 70]);
        for (round, range) in [0..70, 1..68, 3..4, 2..35, 64..69].into_iter().enumerate() {
            let element = std::array::from_fn(|byte| (byte + 50 * round + 1) as u8);
            part.fill(range.clone(), element)?;
            model[range].fill(element);
            assert!(whole.to_vec()? == [&vec![[0; N]; 4096][..], &model].concat(), "{N} bytes");
        }
        Ok(())
    }
    let patterns = [
        check::<1>,
        check::<2>,
        check::<4>,
        check::<8>,
        check::<16>,
        check::<32>,
        check::<64>,
        check::<128>,
    ];
    let others = [check::<3>, check::<12>, check::<256>];
    everywhere(|queue, _| patterns.iter().chain(&others).try_for_each(|check| check(&queue)));
}

#[test]
fn a_fill_needs_neither_the_hosts_access_nor_aligned_host_memory() {
    /// It starts one element after a multiple of any alignment that a device asks for.
    struct Askew(Vec<u32>);
    impl AsMut<[u32]> for Askew {
        fn as_mut(&mut self) -> &mut [u32] {
            let start = self.0.as_ptr().align_offset(4096) + 1;
            &mut self.0[start..][..2048]
        }
    }
    everywhere(|queue, _| {
        let odd = Buffer::zeroed_with_flags(&queue, 3, MemFlags::HOST_READ_ONLY)?;
        odd.fill(1.., [1u8, 2, 3])?;
        assert_eq!(odd.to_vec()?, [[0; 3], [1, 2, 3], [1, 2, 3]]);

        let whole = Buffer::from_host(&queue, Askew(vec![0; 4096]))?;
        whole.sub_buffer(1024..)?.fill(1..3, 7)?;
        assert_eq!(whole.to_vec()?[1024..1028], [0, 7, 7, 0]);
        Ok(())
    });
}

#[test]
fn what_is_out_of_bounds_never_reaches_the_driver() {
    with_mock(&[], |mock| {
        let queue = Queue::open()?;
        let mut buffer = Buffer::<u32>::zeroed(&queue, 16)?;
        received(mock);

        refused(buffer.read(15, &mut [0; 2]), &["15..17", "16 elements"]);
        refused(buffer.write(usize::MAX, &[0; 2]), &["16 elements"]);
        refused(buffer.read_async(0, vec![0; 17]), &["0..17"]);
        refused(buffer.fill(..=usize::MAX, 0), &["16 elements"]);
        refused(buffer.copy_from(9, &buffer, ..8), &["9..17"]);
        refused(buffer.sub_buffer(17..), &["17..16"]);
        refused(buffer.map(..17), &["0..17"]);
        refused(Buffer::<u32>::zeroed(&queue, usize::MAX / 2), &["more than any memory"]);
        let dangling = Buffer::<u32>::zeroed_with_flags(&queue, 1, MemFlags::USE_HOST_PTR);
        refused(dangling, &["CL_MEM_USE_HOST_PTR"]);

        let square = Rect::new([4, 4]);
        refused(buffer.read_rect(square, &mut [0; 15], square), &["[4, 4]", "15 elements"]);
        refused(buffer.read_rect(square.at([1, 0]), &mut [0; 16], square), &["at [1, 0]"]);
        refused(buffer.write_rect(square, &[0; 16], Rect::new([8, 2])), &["differ in size"]);
        let wrapping = square.within([1 << 32, 1 << 32]);
        refused(buffer.read_rect(square, &mut [0; 16], wrapping), &["does not fit"]);

        assert_eq!(received(mock), [""; 0]);

        // The generated methods check for themselves.
        let (queue, mem) = (queue.as_cl(), buffer.into_cl()?);
        received(mock);
        let read = |origin, row, out: &mut [u8]| {
            queue.read_buffer_rect(&mem, [0; 3], origin, [4, 4, 1], 0, 0, row, 0, out, NoEvent::NOW)
        };
        refused(read([0; 3], 0, &mut [0; 15]), &["needs 16 bytes", "has 15"]);
        refused(read([0, 1, 0], 8, &mut [0; 35]), &["needs 36 bytes"]);
        refused(read([0; 3], usize::MAX / 3 + 1, &mut [0; 16]), &["larger than any memory"]);
        assert_eq!(received(mock), [""; 0]);

        // A slice's pitch is not multiplied by rows, so only the buffer's size is at fault.
        let (last_row, one, mut out) = ([0, 1 << 28, 0], [4, 1, 1], [0; 4]);
        let tall = queue.read_buffer_rect(
            &mem,
            last_row,
            [0; 3],
            one,
            4,
            1 << 31,
            0,
            0,
            &mut out,
            NoEvent::NOW,
        );
        refused(tall, &["but the buffer has"]);
        Ok(())
    });
}

#[test]
fn ten_thousand_fills_leave_no_events() {
    with_mock(&[], |mock| {
        let buffer = Buffer::<u32>::zeroed(&Queue::open()?, 4)?;
        (0..10_000).try_for_each(|value| buffer.fill(.., value))?;
        (0..100).try_for_each(|_| buffer.write_async(0, vec![1]).map(drop))?;
        assert!(mock.live().iter().all(|live| live.kind != "cl_event"));
        Ok(())
    });
}

#[test]
fn memory_of_another_queue_keeps_its_place_in_both_orders() {
    on_pocl(|queue| {
        let (mut slow, other) = (kernel(&queue, SLOW)?, queue.sibling()?);
        let mut buffer = Buffer::<u32>::zeroed(&queue, 4)?;

        let gate = gate(&queue)?;
        buffer.fill(.., 5)?;
        // SAFETY: each work-item touches one element.
        let event = unsafe { slow.launch_with_event(&other, 4, (&buffer, 10_000_000u32)) }?;
        assert!(!event.is_complete()?);
        drop(gate);
        assert_eq!(*buffer.map(..)?, [6; 4]);

        // SAFETY: as above.
        unsafe { slow.launch(&queue, 4, (&buffer, 10_000_000u32)) }?;
        buffer.move_to(&other)?;
        assert_eq!((buffer.queue(), buffer.to_vec()?), (&other, vec![7; 4]));

        let stranger = Queue::open()?;
        refused(buffer.move_to(&stranger), &["another context"]);
        refused(Buffer::zeroed(&stranger, 4)?.copy_from(0, &buffer, ..), &["another context"]);
        Ok(())
    });
}

#[test]
fn a_misaligned_part_says_what_to_align_to() {
    on_pocl(|queue| {
        let kind = ErrorKind::Driver(Status::MISALIGNED_SUB_BUFFER_OFFSET);
        let whole = Buffer::<u16>::zeroed(&queue, 512)?;
        fails(whole.sub_buffer(3..), kind, &["byte 6", "MEM_BASE_ADDR_ALIGN"]);
        Ok(())
    });
}

#[test]
fn raw_handles_go_out_and_come_back() {
    on_pocl(|queue| {
        let raw = Buffer::from_slice(&queue, &[1u32, 2, 3])?.into_cl()?.into_raw();
        // SAFETY: the reference was just given up.
        let mem = unsafe { cl::Mem::from_raw(raw) }.unwrap();
        assert_eq!(mem.info(MemInfo::REFERENCE_COUNT)?, 1);

        let queue = Queue::from_cl(queue.as_cl().clone())?;
        // SAFETY: neither is mapped.
        unsafe {
            refused(Buffer::<u64>::from_cl(&queue, mem.clone()), &["8-byte elements"]);
            assert_eq!(Buffer::<u32>::from_cl(&queue, mem)?.to_vec()?, [1, 2, 3]);
        }
        let flags = cl::CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
        let unordered = queue.context().create_command_queue(queue.device(), flags)?;
        refused(Queue::from_cl(unordered), &["in order"]);
        Ok(())
    });
}

#[test]
fn an_element_may_be_larger_than_the_stack() {
    on_pocl(|queue| {
        let large = Buffer::<[u32; 1 << 22]>::zeroed(&queue, 2)?;
        assert_eq!(large.to_vec()?[1][1 << 21], 0);
        Ok(())
    });
}

#[test]
fn a_buffer_that_is_too_large_names_the_limit() {
    on_pocl(|queue| {
        let most = queue.device().info(DeviceInfo::MAX_MEM_ALLOC_SIZE)?;
        let error = Buffer::<u32>::zeroed(&queue, 1 << 40).unwrap_err().to_string();
        assert!(
            error.contains(&format!("4398046511104 bytes, where the device allows {most} ")),
            "{error}"
        );
        Ok(())
    });
}
