//! Kernels that read images through samplers.

use clforge_safe::*;

use super::image::FLAT;
use crate::check::{Outcome, ensure, equal, same};
use crate::rig::bind;
use crate::{Rig, Test};

const WIDTH: usize = FLAT.1[0];

pub fn tests() -> Vec<Test> {
    use AddressingMode as Edge;
    let filters = [FilterMode::NEAREST, FilterMode::LINEAR];
    let edges = [Edge::CLAMP, Edge::CLAMP_TO_EDGE, Edge::REPEAT, Edge::MIRRORED_REPEAT];
    vec![
        Test::over("sampler.filter", "A kernel reads between two pixels", filters, filter),
        Test::over("sampler.edge", "A kernel reads beyond an edge", edges, edge),
    ]
}

pub fn make(rig: &Rig, filter: FilterMode) -> Outcome<Sampler> {
    rig.needs_images()?;
    let edge = AddressingMode::CLAMP_TO_EDGE;
    if !rig.offer.has("CL_VERSION_2_0") {
        return Ok(rig.context.create_sampler(false, edge, filter)?);
    }
    let properties = SamplerProperties::new().with_normalized_coords(false);
    let properties = properties.with_addressing_mode(edge).with_filter_mode(filter);
    Ok(rig.context.create_sampler_with_properties(&properties)?)
}

/// An image's bytes, and what a kernel reads at `scale` times the place that is `shift` to the right of each pixel.
fn shifted(rig: &Rig, sampler: &Sampler, shift: f32, scale: [f32; 2]) -> Outcome<[Vec<u8>; 2]> {
    let ((source, data), (target, _)) = (FLAT.make(rig, 1)?, FLAT.make(rig, 2)?);
    let mut kernel = rig.program(include_str!("sampler.cl"))?.create_kernel("shifted")?;
    let numbers = [&shift.to_ne_bytes(), bytemuck::bytes_of(&scale)];
    let [shift, scale] = numbers.map(ArgValue::Bytes);
    // SAFETY: these are the kernel's parameters, and there is a pixel for each work-item.
    unsafe {
        let [source, target] = [&source, &target].map(|image| ArgValue::Mem(Some(image)));
        bind(&mut kernel, &[source, ArgValue::Sampler(sampler), shift, scale, target])?;
        rig.queue.enqueue_nd_range_kernel(&kernel, None, &FLAT.1[..2], None, NoEvent::NOW)?;
    }
    Ok([data, FLAT.read(rig, &target)?])
}

fn filter(rig: &Rig, filter: FilterMode) -> Outcome {
    let sampler = make(rig, filter)?;
    equal("CL_SAMPLER_FILTER_MODE", sampler.info(SamplerInfo::FILTER_MODE)?, filter)?;
    let [data, read] = shifted(rig, &sampler, 0.25, [1.0; 2])?;
    // The specification does not bound the error of linear filtering. Two steps of 255 are ample.
    let (share, tolerance) = if filter == FilterMode::LINEAR { (0.25, 2.0) } else { (0.0, 0.0) };
    read.iter().enumerate().try_for_each(|(at, &actual)| {
        let right = if (at / 4 + 1) % WIDTH == 0 { at } else { at + 4 };
        let expected = (1.0 - share) * f32::from(data[at]) + share * f32::from(data[right]);
        let is_close = (f32::from(actual) - expected).abs() <= tolerance;
        ensure(is_close, format!("byte {at} of the target is {actual}, not {expected}"))
    })
}

fn edge(rig: &Rig, edge: AddressingMode) -> Outcome {
    const SHIFT: usize = 3;
    rig.needs_images()?;
    let is_mirrored = edge == AddressingMode::MIRRORED_REPEAT;
    rig.needs_provider(if is_mirrored { "CL_VERSION_1_1" } else { "CL_VERSION_1_0" })?;
    let sampler = rig.context.create_sampler(true, edge, FilterMode::NEAREST)?;
    let scale = [WIDTH, FLAT.1[1]].map(|side| 1.0 / side as f32);
    let [data, read] = shifted(rig, &sampler, SHIFT as f32, scale)?;
    let column = |x| match edge {
        _ if x < WIDTH => Some(x),
        AddressingMode::CLAMP => None,
        AddressingMode::CLAMP_TO_EDGE => Some(WIDTH - 1),
        AddressingMode::REPEAT => Some(x - WIDTH),
        _ => Some(2 * WIDTH - 1 - x),
    };
    let rows = data.as_chunks::<4>().0.chunks(WIDTH);
    let expected = rows
        .flat_map(|row| (SHIFT..SHIFT + WIDTH).flat_map(|x| column(x).map_or([0; 4], |x| row[x])));
    same("the target", &read, &Vec::from_iter(expected))
}
