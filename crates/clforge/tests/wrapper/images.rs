//! Images of every kind.

use clforge::cl::{ImageFormat, MemObjectType, NoEvent};
use clforge::{AddressingMode, Buffer, ChannelOrder, ChannelType, Dims, FilterMode, Image};
use clforge::{MemFlags, Queue, Result, Sampler};
use clforge_test_support::{Driver, on_driver};

use crate::support::*;

const RGBA: ChannelOrder = ChannelOrder::RGBA;
const BYTES: ChannelType = ChannelType::UNSIGNED_INT8;

fn counting(len: u8) -> Vec<[u8; 4]> {
    (0..len).map(|n| [n, 1, 2, 3]).collect()
}

fn reds(pixels: &[[u8; 4]]) -> Vec<u8> {
    pixels.iter().map(|pixel| pixel[0]).collect()
}

#[test]
fn transfers_agree_with_the_cpu_on_every_driver() {
    everywhere(|queue, _| {
        for size in [Dims::from(12), [4, 3].into(), [2, 3, 2].into()] {
            round_trip(&Image::zeroed(&queue, size, RGBA, BYTES)?, size)?;
        }
        for size in [Dims::from([4, 3]), [2, 3, 2].into()] {
            round_trip(&Image::zeroed_array(&queue, size, RGBA, BYTES)?, size)?;
        }
        boxes(&queue)
    });
}

fn round_trip(image: &Image<[u8; 4]>, size: Dims) -> Result<()> {
    assert_eq!((image.size(), image.to_vec()?), (size, vec![[0; 4]; 12]));
    image.write(0, size, &counting(12))?;
    assert_eq!(image.to_vec()?, counting(12), "{image:?}");
    Ok(())
}

fn boxes(queue: &Queue) -> Result<()> {
    let from = Image::from_pixels(queue, [4, 3], RGBA, BYTES, &counting(12))?;
    let mut corner = [[0; 4]; 4];
    from.read([2, 1], [2, 2], &mut corner)?;
    assert_eq!(reds(&corner), [6, 7, 10, 11]);

    let to = Image::zeroed(queue, [3, 2], RGBA, BYTES)?;
    to.fill(0, to.size(), [99u32, 0, 0, 0])?;
    to.copy_from([1, 0], &from, [0, 1], [2, 2])?;
    assert_eq!(reds(&to.to_vec()?), [99, 4, 5, 99, 8, 9]);
    to.fill([1, 1], [2, 1], [7, 0, 0, 0])?;
    refused(to.fill([2, 0], [2, 1], [0; 4]), &["not within [3, 2]"]);

    // A driver would refuse an empty box.
    to.fill(0, [0, 2], [0; 4])?;
    to.write(0, [3, 0], &[])?;
    to.read(0, [3, 0], &mut [])?;
    to.copy_from(0, &from, 0, [0, 2])?;
    assert_eq!(reds(&to.to_vec()?), [99, 4, 5, 99, 7, 7]);

    refused(from.copy_from([1, 1], &from, [0, 0], [2, 2]), &["overlap"]);
    from.copy_from([2, 1], &from, [0, 0], [2, 2])?;
    assert_eq!(reds(&from.to_vec()?)[4..], [4, 5, 0, 1, 8, 9, 4, 5]);
    Ok(())
}

#[test]
fn a_colour_counts_by_its_values_whatever_their_type() {
    on_pocl(|queue| {
        let pixel = |channel| Image::<[u8; 4]>::zeroed(&queue, [1, 1], RGBA, channel);
        let (fractions, signed) =
            (pixel(ChannelType::UNORM_INT8)?, pixel(ChannelType::SIGNED_INT8)?);
        fractions.fill(0, 1, [1, 0, 0, 1])?;
        signed.fill(0, 1, [-2.0, 0.0, 3.0, 4.0])?;
        assert_eq!([fractions.to_vec()?, signed.to_vec()?], [[[255, 0, 0, 255]], [[254, 0, 3, 4]]]);
        let floats = Image::<[f32; 4]>::zeroed(&queue, [1, 1], RGBA, ChannelType::FLOAT)?;
        floats.fill(0, 1, [7, -1, 0, 2])?;
        assert_eq!(floats.to_vec()?, [[7.0, -1.0, 0.0, 2.0]]);

        refused(fractions.fill(0, 1, [255, 0, 0, 255]), &["CL_UNORM_INT8 is from 0 to 1", "255"]);
        refused(pixel(ChannelType::SNORM_INT8)?.fill(0, 1, [0, 0, 0, -2]), &["from -1 to 1"]);
        refused(signed.fill(0, 1, [0.5; 4]), &["a whole number from -128 to 127"]);
        for number in [-1, 256] {
            refused(pixel(BYTES)?.fill(0, 1, [number; 4]), &["from 0 to 255"]);
        }
        Ok(())
    });
}

#[test]
fn a_box_is_filled_in_each_kind() {
    everywhere(|queue, _| {
        let (solid, flat) = (Dims::from([2, 3, 2]), Dims::from([4, 3]));
        for (image, origin, size, filled) in [
            (Image::zeroed(&queue, 12, RGBA, BYTES)?, 9.into(), 2.into(), [9, 10]),
            (Image::zeroed_array(&queue, flat, RGBA, BYTES)?, [1, 1].into(), [1, 2].into(), [5, 9]),
            (Image::zeroed(&queue, solid, RGBA, BYTES)?, [1, 1, 1].into(), [1, 2].into(), [9, 11]),
            (
                Image::zeroed_array(&queue, solid, RGBA, BYTES)?,
                Dims::from([1, 2]),
                Dims::from([1, 1, 2]),
                [5, 11],
            ),
        ] {
            image.fill(origin, size, [1; 4])?;
            let expected = Vec::from_iter((0..12).map(|at| u8::from(filled.contains(&at))));
            assert_eq!(reds(&image.to_vec()?), expected, "{image:?}");
        }
        Ok(())
    });
}

#[test]
fn a_handle_is_taken_only_if_it_is_an_image_of_the_queues_context() {
    on_pocl(|queue| {
        let (image, other) = (square(&queue)?, Queue::open()?);
        refused(Image::<u32>::from_cl(&other, image.as_cl().clone()), &["another context"]);
        refused(Image::<u32>::from_cl(&queue, bytes(&queue, 4)?), &["not an image"]);
        refused(Image::<u32>::zeroed_array(&queue, 4, RGBA, BYTES), &["end with its layers"]);
        Ok(())
    });
}

#[test]
fn a_normalized_sampler_goes_from_0_to_1() {
    const PEEK: &str =
        "kernel void peek(read_only image2d_t image, sampler_t how, global uint *out) {
        *out = read_imageui(image, how, (float2)(0.6f, 0.9f)).x;
    }";
    on_pocl(|queue| {
        let image = Image::from_pixels(&queue, [4, 3], RGBA, BYTES, &counting(12))?;
        let (mut peek, out) = (kernel(&queue, PEEK)?, Buffer::<u32>::zeroed(&queue, 1)?);
        let (edge, nearest) = (AddressingMode::CLAMP_TO_EDGE, FilterMode::NEAREST);
        for (sampler, red) in [
            (Sampler::normalized(&queue, edge, nearest)?, 10),
            (Sampler::new(&queue, edge, nearest)?, 0),
        ] {
            // SAFETY: it writes one element.
            unsafe { peek.launch(&queue, 1, (&image, &sampler, &out)) }?;
            assert_eq!(out.to_vec()?, [red]);
        }
        Ok(())
    });
}

#[test]
fn layers_are_copied_to_and_from_the_rows_of_each_kind() {
    everywhere(|queue, _| {
        let kinds: [(&dyn Fn() -> Result<_>, usize); 4] = [
            (&|| Image::zeroed_array(&queue, [4, 3], RGBA, BYTES), 0),
            (&|| Image::zeroed(&queue, [4, 3], RGBA, BYTES), 0),
            (&|| Image::zeroed_array(&queue, [4, 3, 2], RGBA, BYTES), 1),
            (&|| Image::zeroed(&queue, [4, 3, 2], RGBA, BYTES), 1),
        ];
        for ((from, from_z), (to, z)) in
            kinds.iter().flat_map(|&it| [(kinds[0], it), (it, kinds[0])])
        {
            let (from, to) = (from()?, to()?);
            from.write([0, 0, from_z], [4, 3], &counting(12))?;
            to.copy_from([1, 0, z], &from, [2, 1, from_z], [2, 2])?;
            let mut expected = vec![0; 12 * z];
            expected.extend([0, 6, 7, 0, 0, 10, 11, 0, 0, 0, 0, 0]);
            assert_eq!(reds(&to.to_vec()?), expected, "{from:?} to {to:?}");
        }
        Ok(())
    });
}

#[test]
fn each_format_starts_as_zeroes_and_keeps_its_bytes() {
    /// Gives false if the pixels have another size.
    fn check<const N: usize>(queue: &Queue, format: ImageFormat) -> Result<bool> {
        let (order, channel) = (format.image_channel_order, format.image_channel_data_type);
        let pixels = Vec::from_iter((1..=12).map(|n| [n; N]));
        // The second may get the memory of the first.
        for _ in 0..2 {
            let image = match Image::<[u8; N]>::zeroed(queue, [4, 3], order, channel) {
                Err(error) if error.to_string().contains("a pixel has") => return Ok(false),
                image => image?,
            };
            assert_eq!(image.to_vec()?, [[0; N]; 12], "{format}");
            image.write(0, [4, 3], &pixels)?;
            assert_eq!(image.to_vec()?, pixels, "{format}");
        }
        Ok(true)
    }
    everywhere(|queue, _| {
        let sizes = [
            check::<1>,
            check::<2>,
            check::<3>,
            check::<4>,
            check::<6>,
            check::<8>,
            check::<12>,
            check::<16>,
        ];
        let formats = queue
            .context()
            .supported_image_formats(MemFlags::READ_WRITE, MemObjectType::IMAGE2D)?;
        assert!(formats.len() > 8);
        for format in formats {
            let fits = |check: &fn(&Queue, _) -> Result<bool>| {
                check(&queue, format).unwrap_or_else(|error| panic!("{format}: {error}"))
            };
            assert!(sizes.iter().any(fits), "{format}");
        }
        Ok(())
    });
}

#[test]
fn a_slice_or_a_pixel_of_the_wrong_size_is_refused() {
    on_pocl(|queue| {
        refused(Image::<u16>::zeroed(&queue, [4, 4], RGBA, BYTES), &["4 bytes", "`u16` has 2"]);
        refused(Image::<u32>::zeroed(&queue, [1 << 32, 1 << 32], RGBA, BYTES), &["no image can"]);
        refused(Image::from_pixels(&queue, [4, 4], RGBA, BYTES, &[0u32; 15]), &["15 pixels"]);

        let image = Image::<u32>::zeroed(&queue, [4, 4], RGBA, BYTES)?;
        refused(image.read(0, [4, 4], &mut [0; 15]), &["15 pixels"]);
        refused(image.read([usize::MAX, 0], [2, 1], &mut [0; 2]), &["not within [4, 4]"]);
        let (queue, mem) = (queue.as_cl(), image.as_cl());
        let short = queue.read_image(mem, [0; 3], [4, 4, 1], 0, 0, &mut [0; 63], NoEvent::NOW);
        refused(short, &["clEnqueueReadImage", "needs 64 bytes"]);
        Ok(())
    });
}

#[test]
fn typedefs_of_an_image_and_a_sampler_work_or_are_refused() {
    everywhere(|queue, driver| {
        let image = Image::from_pixels(&queue, [1, 1], RGBA, BYTES, &[[9_u8; 4]])?;
        let sampler = Sampler::new(&queue, AddressingMode::NONE, FilterMode::NEAREST)?;
        for params in ["Picture image, sampler_t sampler", "image2d_t image, Sampler sampler"] {
            let source = format!(
                "typedef image2d_t Picture; typedef sampler_t Sampler;
                 kernel void k({params}, global uint *red) {{ *red = read_imageui(image, sampler, (int2)0).x; }}"
            );
            let red = Buffer::<u32>::zeroed(&queue, 1)?;
            // SAFETY: it reads the one pixel and writes the one element.
            let launch =
                unsafe { kernel(&queue, &source)?.launch(&queue, 1, (&image, &sampler, &red)) };
            match driver {
                Driver::Pocl | Driver::Pocl7 => refused(launch, &["typedef"]),
                _ => assert_eq!(launch.and_then(|()| red.to_vec())?, [9]),
            }
        }
        Ok(())
    });
}

#[test]
fn a_format_that_the_device_only_reads_can_be_sampled() {
    let body = |queue: Queue| {
        let (order, pixel) = (ChannelOrder::sRGBA, [255u8, 0, 255, 255]);
        let image = Image::from_pixels(&queue, [1, 1], order, ChannelType::UNORM_INT8, &[pixel])?;
        let source = "kernel void k(read_only image2d_t from, global float4 *to) { *to = read_imagef(from, (int2)0); }";
        let color = Buffer::<[f32; 4]>::zeroed(&queue, 1)?;
        // SAFETY: it writes the one element.
        unsafe { kernel(&queue, source)?.launch(&queue, 1, (&image, &color)) }?;
        assert_eq!(color.to_vec()?[0].map(f32::round), [1.0, 0.0, 1.0, 1.0]);
        Ok(())
    };
    on_driver(Driver::Intel, || finished(body));
}

#[test]
fn a_packed_format_has_three_channels() {
    on_pocl(|queue| {
        let image = Image::<u16>::zeroed(&queue, [2, 2], RGBA, ChannelType::UNORM_SHORT_565);
        refused(image, &["cannot be CL_RGBA"]);
        Ok(())
    });
}
