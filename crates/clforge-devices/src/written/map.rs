//! Mapped buffers and images.

use std::slice;

use clforge_safe::*;

use super::image::{FORMS, Form};
use super::rect::{Layout, copy_on_cpu};
use crate::check::{Outcome, advanced, equal, noise, numbers, same};
use crate::rig::COUNT;
use crate::{Rig, Test};

const NOW: NoEvent = NoEvent::NOW;

pub fn tests() -> Vec<Test> {
    let accesses = [MapFlags::READ, MapFlags::WRITE, MapFlags::WRITE_INVALIDATE_REGION];
    vec![
        Test::over("map.buffer", "The host reads or writes a part of a buffer", accesses, buffer),
        Test::one(
            "map.host_memory",
            "A map brings a kernel's result to the host's own memory",
            host_memory,
        ),
        Test::each("map.image", "The host reads and writes a region of an image", FORMS, image),
    ]
}

fn buffer(rig: &Rig, flags: MapFlags) -> Outcome {
    let keeps = flags != MapFlags::WRITE_INVALIDATE_REGION;
    rig.needs_provider(if keeps { "CL_VERSION_1_0" } else { "CL_VERSION_1_2" })?;
    let mut expected = noise(4096, 1);
    let buffer = rig.buffer(&expected)?;
    // SAFETY: nothing else uses or maps the object, which lives until it is unmapped.
    let (first, ended) =
        unsafe { rig.queue.enqueue_map_buffer(&buffer, false, flags, 100, 1000, &[]) }?;
    rig.queue.flush()?;
    Event::wait_for_events(&[ended])?;
    // SAFETY: the map has ended, and nothing else uses these bytes until they are unmapped.
    let mapped = unsafe { slice::from_raw_parts_mut(first.as_ptr().cast::<u8>(), 1000) };
    if keeps {
        same("the mapped part", mapped, &expected[100..1100])?;
    }
    if flags != MapFlags::READ {
        mapped.copy_from_slice(&noise(1000, 2));
        expected[100..1100].copy_from_slice(mapped);
    }
    // SAFETY: `mapped` is not used again.
    unsafe { rig.queue.enqueue_unmap_mem_object(&buffer, first.as_ptr(), NOW) }?;
    same("the buffer", &rig.read(&buffer)?, &expected)
}

fn host_memory(rig: &Rig) -> Outcome {
    let data = numbers(COUNT, 1);
    let host = data.clone().leak().as_mut_ptr();
    // SAFETY: the memory has that size and is never freed.
    let buffer =
        unsafe { rig.context.create_buffer(MemFlags::USE_HOST_PTR, 4 * COUNT, host.cast()) }?;
    rig.run_advance(&buffer, 3)?;
    // SAFETY: nothing else uses or maps the object, which lives until it is unmapped.
    let (first, ()) = unsafe {
        rig.queue.enqueue_map_buffer(&buffer, true, MapFlags::READ, 64, 4 * COUNT - 64, NOW)
    }?;
    let part = host.wrapping_add(16);
    equal("the mapped address", first.as_ptr(), part.cast())?;
    // SAFETY: the memory is mapped until it has been compared.
    unsafe {
        same(
            "the host's memory",
            slice::from_raw_parts(part, COUNT - 16),
            &advanced(&data, 3)[16..],
        )?;
        Ok(rig.queue.enqueue_unmap_mem_object(&buffer, first.as_ptr(), NOW)?)
    }
}

fn image(rig: &Rig, form: Form) -> Outcome {
    let (image, mut expected) = form.make(rig, 1)?;
    let [origin, _, region] = form.part();
    let flags = MapFlags::READ | MapFlags::WRITE;
    // SAFETY: nothing else uses or maps the object, which lives until it is unmapped.
    let (first, row, slice, ()) =
        unsafe { rig.queue.enqueue_map_image(&image, true, flags, origin, region, NOW) }?;
    // The images of a 1D array are a slice apart.
    let is_rows = form.description().image_type == MemObjectType::IMAGE1D_ARRAY;
    let there = Layout { origin: [0; 3], row: if is_rows { slice } else { row }, slice };
    let (here, region) = (form.layout(origin), [4 * region[0], region[1], region[2]]);
    let size = there.rows(region).max().unwrap_or_default() + region[0];
    // SAFETY: the region is mapped with those pitches, and nothing else uses it until it is unmapped.
    let mapped = unsafe { slice::from_raw_parts_mut(first.as_ptr().cast::<u8>(), size) };

    let mut seen = expected.clone();
    copy_on_cpu(mapped, there, &mut seen, here, region);
    same("the image as it is mapped", &seen, &expected)?;
    let new = noise(expected.len(), 2);
    copy_on_cpu(&new, here, mapped, there, region);
    copy_on_cpu(&new, here, &mut expected, here, region);
    // SAFETY: `mapped` is not used again.
    unsafe { rig.queue.enqueue_unmap_mem_object(&image, first.as_ptr(), NOW) }?;
    same("the image", &form.read(rig, &image)?, &expected)
}
