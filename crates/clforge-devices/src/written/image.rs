//! Images.

use clforge_safe::*;

use super::rect::{Layout, copy_on_cpu};
use crate::check::{Outcome, ensure, equal, noise, same};
use crate::{Rig, Test};

const NOW: NoEvent = NoEvent::NOW;

/// Four bytes for each pixel.
pub const BYTES: ImageFormat = rgba(ChannelType::UNORM_INT8);

const fn rgba(image_channel_data_type: ChannelType) -> ImageFormat {
    ImageFormat { image_channel_order: ChannelOrder::RGBA, image_channel_data_type }
}

/// A kind of image, and its size in pixels. An array's length is its last dimension.
#[derive(Clone, Copy)]
pub struct Form(MemObjectType, pub [usize; 3]);

pub const FLAT: Form = Form(MemObjectType::IMAGE2D, [16, 12, 1]);

pub const FORMS: [(&str, Form); 5] = [
    ("1D", Form(MemObjectType::IMAGE1D, [16, 1, 1])),
    ("1D_array", Form(MemObjectType::IMAGE1D_ARRAY, [16, 6, 1])),
    ("2D", FLAT),
    ("2D_array", Form(MemObjectType::IMAGE2D_ARRAY, [16, 12, 5])),
    ("3D", Form(MemObjectType::IMAGE3D, [16, 12, 5])),
];

pub fn tests() -> Vec<Test> {
    let constructors =
        ["clCreateImage", "clCreateImageWithProperties", "clCreateImage2D", "clCreateImage3D"];
    let types = [ChannelType::SIGNED_INT16, ChannelType::UNSIGNED_INT32, ChannelType::FLOAT];
    vec![
        Test::over(
            "image.create",
            "Each constructor takes the host's pixels",
            constructors,
            create,
        ),
        Test::one("image.formats", "The formats that every device must have", formats),
        Test::each("image.write_read", "A region goes there and back", FORMS, write_read),
        Test::each("image.copy", "A region goes between images", FORMS, copy),
        Test::each(
            "image.through_buffer",
            "A region goes to a buffer and on",
            FORMS,
            through_buffer,
        ),
        Test::each("image.fill", "A colour fills a region", FORMS, |rig, form| {
            fill(rig, form, ChannelType::UNORM_INT8)
        }),
        Test::over("image.fill_color", "A colour is converted", types, |rig, channel| {
            fill(rig, FLAT, channel)
        }),
    ]
}

pub fn flat(width: usize, height: usize) -> ImageDesc {
    Form(MemObjectType::IMAGE2D, [width, height, 1]).description()
}

impl Form {
    pub fn description(self) -> ImageDesc {
        let Self(image_type, [image_width, height, depth]) = self;
        let [image_height, image_depth, image_array_size] = match image_type {
            MemObjectType::IMAGE1D => [0, 0, 0],
            MemObjectType::IMAGE1D_ARRAY => [0, 0, height],
            MemObjectType::IMAGE2D => [height, 0, 0],
            MemObjectType::IMAGE2D_ARRAY => [height, 0, depth],
            _ => [height, depth, 0],
        };
        ImageDesc {
            image_type,
            image_width,
            image_height,
            image_depth,
            image_array_size,
            ..Default::default()
        }
    }

    /// An image of noise, and its bytes.
    pub fn make(self, rig: &Rig, seed: u32) -> Outcome<(Mem, Vec<u8>)> {
        let pixels = noise(4 * self.1.iter().product::<usize>(), seed);
        Ok((make(rig, self.description(), &pixels)?, pixels))
    }

    pub fn read(self, rig: &Rig, image: &Mem) -> Outcome<Vec<u8>> {
        let size = image.image_info(ImageInfo::ELEMENT_SIZE)? * self.1.iter().product::<usize>();
        let mut pixels = vec![0; size];
        rig.queue.read_image(image, [0; 3], self.1, 0, 0, &mut pixels, NOW)?;
        Ok(pixels)
    }

    /// Two origins, and a region that fits at either.
    pub fn part(self) -> [[usize; 3]; 3] {
        let along = |numbers: [usize; 3], or| {
            [0, 1, 2].map(|axis| if self.1[axis] > 1 { numbers[axis] } else { or })
        };
        let region = self.1.map(|side| side.saturating_sub(3));
        [along([1, 2, 3], 0), along([3, 1, 2], 0), along(region, 1)]
    }

    pub fn layout(self, [x, y, z]: [usize; 3]) -> Layout {
        Layout { origin: [4 * x, y, z], row: 4 * self.1[0], slice: 4 * self.1[0] * self.1[1] }
    }

    /// Does on the CPU what a copy between the two origins of [`Self::part`] does.
    pub fn copy_part(self, source: &[u8], target: &mut [u8]) {
        self.copy_part_to(source, target, self.layout(self.part()[1]));
    }

    fn copy_part_to(self, source: &[u8], target: &mut [u8], to: Layout) {
        let [from, _, [width, height, depth]] = self.part();
        copy_on_cpu(source, self.layout(from), target, to, [4 * width, height, depth]);
    }
}

pub fn make(rig: &Rig, description: ImageDesc, pixels: &[u8]) -> Outcome<Mem> {
    make_as(rig, BYTES, description, pixels)
}

pub fn make_as(
    rig: &Rig,
    format: ImageFormat,
    description: ImageDesc,
    pixels: &[u8],
) -> Outcome<Mem> {
    rig.needs_images()?;
    rig.needs("clCreateImage")?;
    let pixels = pixels.as_ptr().cast_mut().cast();
    // SAFETY: each caller has bytes for the whole image, which the driver reads during the call.
    Ok(unsafe { rig.context.create_image(MemFlags::COPY_HOST_PTR, &format, &description, pixels) }?)
}

fn create(rig: &Rig, command: &str) -> Outcome {
    rig.needs_images()?;
    rig.needs(command)?;
    let form @ Form(_, [width, height, depth]) =
        if command.ends_with("2D") { FLAT } else { FORMS[4].1 };
    let row = 4 * width + 8;
    let slice = row * (height + 1);
    let (mut pixels, mut expected) = (noise(slice * depth, 1), vec![0; 4 * width * height * depth]);
    let with_gaps = Layout { origin: [0; 3], row, slice };
    copy_on_cpu(&pixels, with_gaps, &mut expected, form.layout([0; 3]), [4 * width, height, depth]);
    let (context, flags, host) =
        (&rig.context, MemFlags::COPY_HOST_PTR, pixels.as_mut_ptr().cast());
    let none = MemProperties::new();
    let description =
        ImageDesc { image_row_pitch: row, image_slice_pitch: slice, ..form.description() };
    // SAFETY: there are bytes for the whole image, which the driver reads during the call.
    let image = unsafe {
        match command {
            "clCreateImage" => context.create_image(flags, &BYTES, &description, host),
            "clCreateImage2D" => context.create_image_2d(flags, &BYTES, width, height, row, host),
            "clCreateImage3D" => {
                context.create_image_3d(flags, &BYTES, width, height, depth, row, slice, host)
            }
            _ => context.create_image_with_properties(&none, flags, &BYTES, &description, host),
        }
    }?;
    equal("CL_IMAGE_FORMAT", image.image_info(ImageInfo::FORMAT)?, BYTES)?;
    equal("CL_IMAGE_HEIGHT", image.image_info(ImageInfo::HEIGHT)?, height)?;
    same("the image", &form.read(rig, &image)?, &expected)
}

fn formats(rig: &Rig) -> Outcome {
    use ChannelType as T;
    rig.needs_images()?;
    let all = rig.context.supported_image_formats(MemFlags::READ_ONLY, MemObjectType::IMAGE2D)?;
    let signed = [T::SIGNED_INT8, T::SIGNED_INT16, T::SIGNED_INT32];
    let unsigned = [T::UNSIGNED_INT8, T::UNSIGNED_INT16, T::UNSIGNED_INT32];
    let real = [T::UNORM_INT8, T::UNORM_INT16, T::HALF_FLOAT, T::FLOAT];
    let mut required = signed.into_iter().chain(unsigned).chain(real);
    required.try_for_each(|it| ensure(all.contains(&rgba(it)), format!("CL_RGBA lacks {it}")))
}

fn write_read(rig: &Rig, form: Form) -> Outcome {
    let ((source, data), (target, mut expected)) = (form.make(rig, 1)?, form.make(rig, 2)?);
    let [from, to, region] = form.part();
    // The host's rows have gaps, except in a 1D array, whose pitches drivers take in two ways.
    let row = 4 * region[0] + if form.0 == MemObjectType::IMAGE1D_ARRAY { 0 } else { 8 };
    let slice = row * (region[1] + 1);
    let (mut part, mut wanted) = (noise(slice * region[2], 3), noise(slice * region[2], 3));
    form.copy_part_to(&data, &mut wanted, Layout { origin: [0; 3], row, slice });
    let pitch = if region[2] > 1 { slice } else { 0 };
    rig.queue.read_image(&source, from, region, row, pitch, &mut part, NOW)?;
    same("the host's memory", &part, &wanted)?;
    rig.queue.write_image(&target, to, region, row, pitch, &part, NOW)?;
    form.copy_part(&data, &mut expected);
    same("the target", &form.read(rig, &target)?, &expected)
}

fn copy(rig: &Rig, form: Form) -> Outcome {
    let ((source, data), (target, mut expected)) = (form.make(rig, 1)?, form.make(rig, 2)?);
    let [from, to, region] = form.part();
    rig.queue.enqueue_copy_image(&source, &target, from, to, region, NOW)?;
    form.copy_part(&data, &mut expected);
    same("the target", &form.read(rig, &target)?, &expected)
}

fn through_buffer(rig: &Rig, form: Form) -> Outcome {
    let ((source, data), (target, mut expected)) = (form.make(rig, 1)?, form.make(rig, 2)?);
    let [from, to, region] = form.part();
    let (mut between, row) = (noise(data.len() + 16, 3), 4 * region[0]);
    let buffer = rig.buffer(&between)?;
    rig.queue.enqueue_copy_image_to_buffer(&source, &buffer, from, region, 16, NOW)?;
    let packed = Layout { origin: [16, 0, 0], row, slice: row * region[1] };
    form.copy_part_to(&data, &mut between, packed);
    same("the buffer", &rig.read(&buffer)?, &between)?;
    rig.queue.enqueue_copy_buffer_to_image(&buffer, &target, 16, to, region, NOW)?;
    form.copy_part(&data, &mut expected);
    same("the target", &form.read(rig, &target)?, &expected)
}

fn fill(rig: &Rig, form: Form, channel: ChannelType) -> Outcome {
    let (bytes, shorts) = ([1_u8, 20, 100, 200], [1_i16, -20, 300, -3000]);
    let color = match channel {
        ChannelType::UNORM_INT8 => bytes.map(|it| (f32::from(it) / 255.0).to_bits()),
        ChannelType::SIGNED_INT16 => shorts.map(|it| i32::from(it).cast_unsigned()),
        _ => shorts.map(|it| f32::from(it).to_bits()),
    };
    let pixel = match channel {
        ChannelType::UNORM_INT8 => bytes.to_vec(),
        ChannelType::SIGNED_INT16 => shorts.map(i16::to_ne_bytes).concat(),
        _ => color.map(u32::to_ne_bytes).concat(),
    };
    let (size, [origin, _, region]) = (pixel.len(), form.part());
    let mut expected = vec![0; size * form.1.iter().product::<usize>()];
    let image = make_as(rig, rgba(channel), form.description(), &expected)?;
    rig.queue.enqueue_fill_image(&image, color, origin, region, NOW)?;
    let in_pixels = Layout { origin, row: form.1[0], slice: form.1[0] * form.1[1] };
    for first in in_pixels.rows(region) {
        expected[size * first..][..size * region[0]].copy_from_slice(&pixel.repeat(region[0]));
    }
    same("the image", &form.read(rig, &image)?, &expected)
}
