//! Buffers.

use std::{ptr, slice};

use clforge_safe::*;

use super::event::behind_a_gate;
use crate::check::{Outcome, advanced, ensure, equal, noise, numbers, same};
use crate::rig::{ADVANCE, COUNT, advance_in};
use crate::{Rig, Test};

const NOW: NoEvent = NoEvent::NOW;

pub fn tests() -> Vec<Test> {
    let in_bytes = |size: usize| (format!("{size}B"), size);
    let sizes = [1, 7, 64, 4095, 4096, 65_537, 1 << 20].map(in_bytes);
    let patterns = [1, 2, 4, 8, 16, 32, 64, 128].map(in_bytes);
    let hosts = [MemFlags::COPY_HOST_PTR, MemFlags::USE_HOST_PTR];
    vec![
        Test::each("buffer.write_read", "Bytes go there and back", sizes.clone(), write_read),
        Test::one("buffer.non_blocking", "A transfer waits, but its call does not", non_blocking),
        Test::over("buffer.host_memory", "A kernel sees the host's data", hosts, host_memory),
        Test::each("buffer.fill", "A pattern fills a part", patterns, fill),
        Test::each("buffer.copy", "Bytes are copied between offsets", sizes, copy),
        Test::one("buffer.sub_buffer", "A kernel changes just a sub-buffer's part", sub_buffer),
        Test::one("buffer.migrate", "Contents survive a move to the host and back", migrate),
        Test::one("buffer.with_properties", "OpenCL 3.0's constructor", with_properties),
        Test::one("buffer.content_size", "A copy keeps the stated content", content_size),
        Test::one("buffer.device_address", "A kernel takes a buffer's address", device_address),
    ]
}

fn write_read(rig: &Rig, size: usize) -> Outcome {
    let (mut expected, part) = (noise(size + 8, 1), noise(size, 2));
    let buffer = rig.buffer(&expected)?;
    rig.queue.write_buffer(&buffer, 3, &part, NOW)?;
    expected[3..][..size].copy_from_slice(&part);
    same("the buffer", &rig.read(&buffer)?, &expected)?;
    let mut back = vec![0; size];
    rig.queue.read_buffer(&buffer, 5, &mut back, NOW)?;
    same("the part", &back, &expected[5..][..size])
}

fn non_blocking(rig: &Rig) -> Outcome {
    let buffer = rig.blank_buffer(MemFlags::READ_WRITE, 4096)?;
    // After a failure the driver may still use them.
    let (data, back) = (&*noise(4096, 1).leak(), vec![0_u8; 4096].leak());
    // SAFETY: both are never freed, and are not touched until the read has ended.
    let read = unsafe {
        behind_a_gate(rig, |gate| {
            Ok(rig.queue.enqueue_write_buffer(&buffer, false, 0, data, gate)?)
        })?;
        behind_a_gate(rig, |gate| {
            Ok(rig.queue.enqueue_read_buffer(&buffer, false, 0, back, gate)?)
        })?
    };
    Event::wait_for_events(&[read])?;
    same("what was read", back, data)
}

fn host_memory(rig: &Rig, flags: MemFlags) -> Outcome {
    let data = numbers(COUNT, 1);
    let host = data.clone().leak().as_mut_ptr().cast();
    // SAFETY: the memory has that size, and is never freed or touched again.
    let buffer = unsafe { rig.context.create_buffer(flags, 4 * COUNT, host) }?;
    let reported = if flags == MemFlags::USE_HOST_PTR { host as u64 } else { 0 };
    equal("CL_MEM_HOST_PTR", buffer.info(MemInfo::HOST_PTR)?, Address(reported))?;
    rig.run_advance(&buffer, 3)?;
    same("the buffer", &rig.read(&buffer)?, &advanced(&data, 3))
}

fn fill(rig: &Rig, size: usize) -> Outcome {
    rig.needs("clEnqueueFillBuffer")?;
    let (mut expected, pattern) = (noise(12 * size, 1), noise(size, 2));
    let buffer = rig.buffer(&expected)?;
    rig.queue.enqueue_fill_buffer(&buffer, &pattern, 2 * size, 9 * size, NOW)?;
    expected[2 * size..11 * size].copy_from_slice(&pattern.repeat(9));
    same("the buffer", &rig.read(&buffer)?, &expected)
}

fn copy(rig: &Rig, size: usize) -> Outcome {
    let (data, mut expected) = (noise(size + 8, 1), noise(size + 8, 2));
    let (source, target) = (rig.buffer(&data)?, rig.buffer(&expected)?);
    rig.queue.enqueue_copy_buffer(&source, &target, 5, 3, size, NOW)?;
    expected[3..][..size].copy_from_slice(&data[5..][..size]);
    same("the target", &rig.read(&target)?, &expected)
}

fn sub_buffer(rig: &Rig) -> Outcome {
    rig.needs("clCreateSubBuffer")?;
    let origin = rig.device.info(DeviceInfo::MEM_BASE_ADDR_ALIGN)? as usize / 8;
    let mut expected = numbers(origin / 4 + 2 * COUNT, 1);
    let whole = rig.buffer(&expected)?;
    let part =
        whole.create_sub_buffer(MemFlags::READ_WRITE, BufferRegion { origin, size: 4 * COUNT })?;
    equal("CL_MEM_OFFSET", part.info(MemInfo::OFFSET)?, origin)?;
    equal("the parent", part.info(MemInfo::ASSOCIATED_MEMOBJECT)?.as_ref(), Some(&whole))?;
    rig.run_advance(&part, 3)?;
    let changed = &mut expected[origin / 4..][..COUNT];
    changed.copy_from_slice(&advanced(changed, 3));
    same("the parent", &rig.read(&whole)?, &expected)
}

fn migrate(rig: &Rig) -> Outcome {
    rig.needs("clEnqueueMigrateMemObjects")?;
    let mut expected = numbers(COUNT, 1);
    let buffer = rig.buffer(&expected)?;
    for flags in [MemMigrationFlags::HOST, MemMigrationFlags::empty()] {
        rig.run_advance(&buffer, 3)?;
        expected = advanced(&expected, 3);
        // SAFETY: the flags keep the contents.
        unsafe { rig.queue.enqueue_migrate_mem_objects(slice::from_ref(&buffer), flags, NOW) }?;
    }
    same("the buffer", &rig.read(&buffer)?, &expected)
}

fn blank_with(rig: &Rig, properties: &MemProperties, data: &[u32]) -> Outcome<Mem> {
    rig.needs("clCreateBufferWithProperties")?;
    let (flags, size) = (MemFlags::READ_WRITE, size_of_val(data));
    // SAFETY: there is no host memory.
    let buffer = unsafe {
        rig.context.create_buffer_with_properties(properties, flags, size, ptr::null_mut())
    }?;
    rig.queue.write_buffer(&buffer, 0, bytemuck::cast_slice(data), NOW)?;
    Ok(buffer)
}

fn with_properties(rig: &Rig) -> Outcome {
    let data = numbers(COUNT, 1);
    let buffer = blank_with(rig, &MemProperties::new(), &data)?;
    equal("CL_MEM_PROPERTIES", buffer.info(Undecoded(MemInfo::PROPERTIES.untyped()))?, Vec::new())?;
    same("the buffer", &rig.read(&buffer)?, &data)
}

fn content_size(rig: &Rig) -> Outcome {
    rig.needs("clSetContentSizeBufferPoCL")?;
    let data = noise(256, 1);
    let (source, target) = (rig.buffer(&data)?, rig.buffer(&[0_u8; 256])?);
    let size = rig.buffer(&[100_u64])?;
    // SAFETY: `size` lives for as long as the source is used.
    unsafe { source.set_content_size_buffer_pocl(&size) }?;
    rig.queue.enqueue_copy_buffer(&source, &target, 0, 0, 256, NOW)?;
    same("the content", &rig.read(&target)?[..100], &data[..100])
}

fn device_address(rig: &Rig) -> Outcome {
    rig.needs("clSetKernelArgDevicePointerEXT")?;
    let data = numbers(COUNT, 1);
    let buffer =
        blank_with(rig, &MemProperties::new().with_device_private_address_ext(true), &data)?;
    let addresses = buffer.info(MemInfo::DEVICE_ADDRESS_EXT)?;
    ensure(addresses.len() == 1, format!("one device has {} addresses", addresses.len()))?;
    let mut kernel = advance_in(&rig.program(ADVANCE)?, None, 3)?;
    // SAFETY: the address is that of a number for each work-item.
    unsafe {
        kernel.set_kernel_arg_device_pointer_ext(0, addresses[0])?;
        rig.launch(&kernel, COUNT)?;
    }
    same("the buffer", &rig.read(&buffer)?, &advanced(&data, 3))
}
