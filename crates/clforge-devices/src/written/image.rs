//! Images and samplers.

use clforge_safe::*;

use super::rect::{Layout, copy_on_cpu};
use crate::check::{Outcome, ensure, equal, noise, same};
use crate::rig::bind;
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
    let types = [
        ChannelType::UNORM_INT8,
        ChannelType::SIGNED_INT16,
        ChannelType::UNSIGNED_INT32,
        ChannelType::FLOAT,
    ];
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
        Test::over("image.fill", "A colour is converted and fills a region", types, fill),
        Test::over(
            "image.sample",
            "A kernel reads through a sampler",
            [FilterMode::NEAREST, FilterMode::LINEAR],
            sample,
        ),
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

pub fn make_sampler(rig: &Rig, filter: FilterMode) -> Outcome<Sampler> {
    rig.needs_images()?;
    let edge = AddressingMode::CLAMP_TO_EDGE;
    if !rig.offer.has("CL_VERSION_2_0") {
        return Ok(rig.context.create_sampler(false, edge, filter)?);
    }
    let properties = SamplerProperties::new().with_normalized_coords(false);
    let properties = properties.with_addressing_mode(edge).with_filter_mode(filter);
    Ok(rig.context.create_sampler_with_properties(&properties)?)
}

fn create(rig: &Rig, command: &str) -> Outcome {
    rig.needs_images()?;
    rig.needs(command)?;
    let form @ Form(_, [width, height, depth]) =
        if command.ends_with("2D") { FLAT } else { FORMS[4].1 };
    let mut pixels = noise(4 * width * height * depth, 1);
    let (context, flags, host) =
        (&rig.context, MemFlags::COPY_HOST_PTR, pixels.as_mut_ptr().cast());
    let (none, description) = (MemProperties::new(), form.description());
    // SAFETY: there are bytes for the whole image, which the driver reads during the call.
    let image = unsafe {
        match command {
            "clCreateImage" => context.create_image(flags, &BYTES, &description, host),
            "clCreateImage2D" => context.create_image_2d(flags, &BYTES, width, height, 0, host),
            "clCreateImage3D" => {
                context.create_image_3d(flags, &BYTES, width, height, depth, 0, 0, host)
            }
            _ => context.create_image_with_properties(&none, flags, &BYTES, &description, host),
        }
    }?;
    equal("CL_IMAGE_FORMAT", image.image_info(ImageInfo::FORMAT)?, BYTES)?;
    equal("CL_IMAGE_HEIGHT", image.image_info(ImageInfo::HEIGHT)?, height)?;
    same("the image", &form.read(rig, &image)?, &pixels)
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

fn fill(rig: &Rig, channel: ChannelType) -> Outcome {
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
    let [width, height, _] = FLAT.1;
    let mut expected = vec![0; pixel.len() * width * height];
    let image = make_as(rig, rgba(channel), FLAT.description(), &expected)?;
    rig.queue.enqueue_fill_image(&image, color, [2, 3, 0], [5, 4, 1], NOW)?;
    for y in 3..7 {
        expected[pixel.len() * (width * y + 2)..][..5 * pixel.len()]
            .copy_from_slice(&pixel.repeat(5));
    }
    same("the image", &FLAT.read(rig, &image)?, &expected)
}

fn sample(rig: &Rig, filter: FilterMode) -> Outcome {
    let ((source, data), (target, _)) = (FLAT.make(rig, 1)?, FLAT.make(rig, 2)?);
    let sampler = make_sampler(rig, filter)?;
    equal("CL_SAMPLER_FILTER_MODE", sampler.info(SamplerInfo::FILTER_MODE)?, filter)?;
    let mut kernel = rig.program(include_str!("image.cl"))?.create_kernel("shift")?;
    // SAFETY: these are the kernel's parameters, and there is a pixel for each work-item.
    unsafe {
        let [source, target] = [&source, &target].map(|image| ArgValue::Mem(Some(image)));
        bind(&mut kernel, &[source, ArgValue::Sampler(&sampler), target])?;
        rig.queue.enqueue_nd_range_kernel(&kernel, None, &FLAT.1[..2], None, NOW)?;
    }
    // The specification does not bound the error of linear filtering. Two steps of 255 are ample.
    let (share, tolerance) = if filter == FilterMode::LINEAR { (0.25, 2.0) } else { (0.0, 0.0) };
    FLAT.read(rig, &target)?.iter().enumerate().try_for_each(|(at, &actual)| {
        let right = if (at / 4 + 1) % FLAT.1[0] == 0 { at } else { at + 4 };
        let expected = (1.0 - share) * f32::from(data[at]) + share * f32::from(data[right]);
        let is_close = (f32::from(actual) - expected).abs() <= tolerance;
        ensure(is_close, format!("byte {at} of the target is {actual}, not {expected}"))
    })
}
