//! Blurs a test card with a sampler, and writes it as a PNG: `image_filter [FILE]`.

use std::env;
use std::error::Error;
use std::fs::File;

use clforge::{AddressingMode, ChannelOrder, ChannelType, FilterMode, Image, Queue, Sampler};

const SOURCE: &str = "
kernel void blur(read_only image2d_t sharp, sampler_t edges, write_only image2d_t blurred) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    uint4 sum = 0;
    for (int y = -2; y <= 2; y++)
        for (int x = -2; x <= 2; x++)
            sum += read_imageui(sharp, edges, at + (int2)(x, y));
    write_imageui(blurred, at, sum / 25);
}";

const WIDTH: usize = 256;
const HEIGHT: usize = 128;

type Rgba = [u8; 4];

fn test_card(x: usize, y: usize) -> Rgba {
    let square = if (x / 16 + y / 16).is_multiple_of(2) { 255 } else { 0 };
    [x as u8, (2 * y) as u8, square, 255]
}

fn blurred_on_cpu(x: usize, y: usize) -> Rgba {
    let near = |at: usize, step: usize, side: usize| (at + step).saturating_sub(2).min(side - 1);
    let around = (0..25).map(|n| test_card(near(x, n % 5, WIDTH), near(y, n / 5, HEIGHT)));
    [0, 1, 2, 3].map(|at| (around.clone().map(|it| u32::from(it[at])).sum::<u32>() / 25) as u8)
}

fn paint(pixel: fn(usize, usize) -> Rgba) -> Vec<Rgba> {
    (0..WIDTH * HEIGHT).map(|n| pixel(n % WIDTH, n / WIDTH)).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let queue = Queue::open()?;
    let (size, order, channel) = ([WIDTH, HEIGHT], ChannelOrder::RGBA, ChannelType::UNSIGNED_INT8);
    let sharp = Image::from_pixels(&queue, size, order, channel, &paint(test_card))?;
    let blurred = Image::<Rgba>::zeroed(&queue, size, order, channel)?;
    let edges = Sampler::new(&queue, AddressingMode::CLAMP_TO_EDGE, FilterMode::NEAREST)?;

    let mut blur = queue.build(SOURCE)?.kernel("blur")?;
    // SAFETY: the sampler keeps the reads within the image, and each work-item writes its own pixel.
    unsafe { blur.launch(&queue, size, (&sharp, &edges, &blurred)) }?;
    let pixels = blurred.to_vec()?;
    assert!(pixels == paint(blurred_on_cpu), "the device and the CPU disagree");

    let path = env::args_os().nth(1).unwrap_or("blurred.png".into());
    let file = File::create(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    let mut png = png::Encoder::new(file, WIDTH as u32, HEIGHT as u32);
    png.set_color(png::ColorType::Rgba);
    png.write_header()?.write_image_data(pixels.as_flattened())?;
    println!("wrote {}", path.display());
    Ok(())
}
