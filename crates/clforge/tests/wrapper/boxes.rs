//! Random boxes, which move between images of every kind or between buffers, and a model of them on the host.

use std::{array, env};

use clforge::{Buffer, ChannelOrder, ChannelType, DeviceInfo, Dims, Image, Queue, Rect, Result};
use fastrand::Rng;

use crate::support::*;

type Point = [usize; 3];

const STEPS: usize = 60;
const LONGEST_SIDE: usize = 5;

/// An array on the device, as the host expects it.
struct Model {
    whole: Point,
    items: Vec<u32>,
}

impl Model {
    fn zeroed(whole: Point) -> Self {
        Self { whole, items: vec![0; whole.iter().product()] }
    }

    fn places(&self, [x, y, z]: Point, [width, height, depth]: Point) -> Vec<usize> {
        let rows = (z..z + depth).flat_map(|z| (y..y + height).map(move |y| (z, y)));
        let starts = rows.map(|(z, y)| (z * self.whole[1] + y) * self.whole[0] + x);
        starts.flat_map(|start| start..start + width).collect()
    }

    fn read(&self, origin: Point, size: Point) -> Vec<u32> {
        self.places(origin, size).into_iter().map(|place| self.items[place]).collect()
    }

    fn write(&mut self, origin: Point, size: Point, items: &[u32]) {
        for (place, item) in self.places(origin, size).into_iter().zip(items) {
            self.items[place] = *item;
        }
    }
}

trait Memory {
    fn read(&self, whole: Point, origin: Point, size: Point, to: &mut [u32]) -> Result<()>;
    fn write(&self, whole: Point, origin: Point, size: Point, from: &[u32]) -> Result<()>;
    fn copy(&self, place: [Point; 2], from: &Self, other: [Point; 2], size: Point) -> Result<()>;
}

impl Memory for Image<u32> {
    fn read(&self, _: Point, origin: Point, size: Point, to: &mut [u32]) -> Result<()> {
        self.read(origin, size, to)
    }

    fn write(&self, _: Point, origin: Point, size: Point, from: &[u32]) -> Result<()> {
        self.write(origin, size, from)
    }

    fn copy(&self, [_, at]: [Point; 2], from: &Self, other: [Point; 2], size: Point) -> Result<()> {
        self.copy_from(at, from, other[1], size)
    }
}

/// An image whose pixels come and go through a part of a buffer on this queue.
#[derive(Debug)]
struct Staged<'a>(&'a Image<u32>, &'a Queue);

impl Staged<'_> {
    /// The part starts within the whole, and has one element before the pixels.
    fn with_part(&self, len: usize, work: impl FnOnce(&Buffer<u32>) -> Result<()>) -> Result<()> {
        let start = alignment(self.1)?;
        work(&*Buffer::zeroed(self.1, start + 1 + len)?.sub_buffer(start..)?)
    }
}

impl Memory for Staged<'_> {
    fn read(&self, _: Point, origin: Point, size: Point, to: &mut [u32]) -> Result<()> {
        self.with_part(to.len(), |part| {
            refused(part.copy_from_image(2, self.0, origin, size), &["elements"]);
            part.copy_from_image(1, self.0, origin, size)?;
            part.read(1, to)
        })
    }

    fn write(&self, _: Point, origin: Point, size: Point, from: &[u32]) -> Result<()> {
        self.with_part(from.len(), |part| {
            part.write(1, from)?;
            self.0.copy_from_buffer(origin, part, 1, size)
        })
    }

    fn copy(&self, place: [Point; 2], from: &Self, other: [Point; 2], size: Point) -> Result<()> {
        self.0.copy(place, from.0, other, size)
    }
}

impl Memory for Buffer<u32> {
    fn read(&self, whole: Point, origin: Point, size: Point, to: &mut [u32]) -> Result<()> {
        self.read_rect(Rect::new(size).at(origin).within(whole), to, Rect::new(size))
    }

    fn write(&self, whole: Point, origin: Point, size: Point, from: &[u32]) -> Result<()> {
        self.write_rect(Rect::new(size).at(origin).within(whole), from, Rect::new(size))
    }

    fn copy(&self, place: [Point; 2], from: &Self, other: [Point; 2], size: Point) -> Result<()> {
        let [own, other] = [place, other].map(|[whole, at]| Rect::new(size).at(at).within(whole));
        self.copy_rect_from(own, from, other)
    }
}

/// Each step writes a box to one array, copies a box from that to another, and reads that back.
fn shuffle<M: Memory + std::fmt::Debug>(all: &[(&M, Point)], random: &mut Rng) -> Result<()> {
    let mut models = Vec::from_iter(all.iter().map(|(_, whole)| Model::zeroed(*whole)));
    for _ in 0..STEPS {
        let [one, other] = [(); 2].map(|()| random.usize(..all.len()));
        let [(from, from_whole), (to, whole)] = [all[one], all[other]];
        let size: Point =
            array::from_fn(|axis| random.usize(1..=whole[axis].min(from_whole[axis])));
        let [written, read, at] = [from_whole, from_whole, whole]
            .map(|whole| array::from_fn(|axis| random.usize(..=whole[axis] - size[axis])));
        let mut items = Vec::from_iter((0..size.iter().product()).map(|_| random.u32(..)));
        from.write(from_whole, written, size, &items)?;
        models[one].write(written, size, &items);

        let what = format!("{size:?} from {read:?} in {from:?} to {at:?} in {to:?}");
        let copied = to.copy([whole, at], from, [from_whole, read], size);
        if one == other && (0..3).all(|axis| read[axis].abs_diff(at[axis]) < size[axis]) {
            refused(copied, &["overlap"]);
        } else {
            copied.expect(&what);
            let moved = models[one].read(read, size);
            models[other].write(at, size, &moved);
        }
        to.read(whole, at, size, &mut items)?;
        assert_eq!(items, models[other].read(at, size), "{what}");
        items.resize(models[other].items.len(), 0);
        to.read(whole, [0; 3], whole, &mut items)?;
        assert_eq!(items, models[other].items, "{what}");
    }
    Ok(())
}

/// Drivers refuse a 3D image of one slice.
fn sides<const N: usize>(random: &mut Rng) -> [usize; N] {
    array::from_fn(|_| random.usize(2..=LONGEST_SIDE))
}

fn among_images(queue: &Queue, random: &mut Rng) -> Result<()> {
    let (order, channel) = (ChannelOrder::RGBA, ChannelType::UNSIGNED_INT8);
    let images = [
        Image::zeroed(queue, sides::<1>(random), order, channel)?,
        Image::zeroed(queue, sides::<2>(random), order, channel)?,
        Image::zeroed(queue, sides::<3>(random), order, channel)?,
        Image::zeroed_array(queue, sides::<2>(random), order, channel)?,
        Image::zeroed_array(&queue.sibling()?, sides::<3>(random), order, channel)?,
    ];
    let whole = |size: Dims| array::from_fn(|axis| *size.as_slice().get(axis).unwrap_or(&1));
    if random.bool() {
        return shuffle(&images.each_ref().map(|image| (image, whole(image.size()))), random);
    }
    let staged = images.each_ref().map(|image| Staged(image, queue));
    shuffle(&staged.each_ref().map(|it| (it, whole(it.0.size()))), random)
}

/// Of a part, in elements.
fn alignment(queue: &Queue) -> Result<usize> {
    Ok(queue.device().info(DeviceInfo::MEM_BASE_ADDR_ALIGN)? as usize / 32)
}

fn among_buffers(queue: &Queue, random: &mut Rng) -> Result<()> {
    let stride = LONGEST_SIDE.pow(3).next_multiple_of(alignment(queue)?);
    let wholes: [Point; 4] = array::from_fn(|_| sides(random));
    let lens = wholes.map(|whole| whole.iter().product::<usize>());
    let parent = Buffer::zeroed(queue, 2 * stride)?;
    let all = [
        &Buffer::zeroed(queue, lens[0])?,
        &Buffer::zeroed(&queue.sibling()?, lens[1])?,
        &*parent.sub_buffer(..lens[2])?,
        &*parent.sub_buffer(stride..stride + lens[3])?,
    ];
    shuffle(&Vec::from_iter(all.into_iter().zip(wholes)), random)
}

fn play(queue: &Queue, seeds: u64) -> Result<()> {
    (0..seeds).map(Rng::with_seed).try_for_each(|mut random| {
        among_images(queue, &mut random)?;
        among_buffers(queue, &mut random)
    })
}

/// With `CLFORGE_DEVICE` it runs on that device instead, and for longer.
#[test]
fn random_boxes_agree_with_a_model() {
    if env::var_os("CLFORGE_DEVICE").is_some() {
        return finished(|queue| play(&queue, 100));
    }
    everywhere(|queue, _| play(&queue, 10));
}
