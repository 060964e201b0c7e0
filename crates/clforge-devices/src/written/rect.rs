//! Rectangular parts of buffers.

use clforge_safe::NoEvent;

use crate::check::{Outcome, noise, same};
use crate::{Rig, Test};

/// Where a region lies in memory, in bytes.
#[derive(Clone, Copy)]
pub struct Layout {
    pub origin: [usize; 3],
    pub row: usize,
    pub slice: usize,
}

pub const SOURCE: Layout = Layout { origin: [3, 2, 1], row: 32, slice: 32 * 12 };
pub const TARGET: Layout = Layout { origin: [5, 1, 2], row: 24, slice: 24 * 10 };
/// Enough for each region in either layout.
pub const SIZE: usize = 4096;

#[derive(Clone, Copy)]
enum Way {
    Read,
    Write,
    Copy,
}

pub fn tests() -> Vec<Test> {
    let regions = [[1, 1, 1], [17, 1, 1], [9, 7, 1], [1, 8, 3], [19, 9, 5]];
    let test = |name, about, way| {
        let rows = regions.map(|[x, y, z]| (format!("{x}x{y}x{z}"), [x, y, z]));
        Test::each(name, about, rows, move |rig, region| transfer(rig, way, region))
    };
    vec![
        test("rect.read", "A region goes to the host, between two pitches", Way::Read),
        test("rect.write", "A region goes to a buffer, between two pitches", Way::Write),
        test("rect.copy", "A region goes between buffers with two pitches", Way::Copy),
    ]
}

impl Layout {
    /// The offset of each row of a region.
    pub fn rows(self, [_, height, depth]: [usize; 3]) -> impl Iterator<Item = usize> {
        let [x, y, z] = self.origin;
        (z..z + depth)
            .flat_map(move |z| (y..y + height).map(move |y| x + y * self.row + z * self.slice))
    }
}

/// What OpenCL's rectangular copies do.
pub fn copy_on_cpu(source: &[u8], from: Layout, target: &mut [u8], to: Layout, region: [usize; 3]) {
    for (from, to) in from.rows(region).zip(to.rows(region)) {
        target[to..][..region[0]].copy_from_slice(&source[from..][..region[0]]);
    }
}

#[rustfmt::skip]
fn transfer(rig: &Rig, way: Way, region: [usize; 3]) -> Outcome {
    rig.needs("clEnqueueCopyBufferRect")?;
    let (data, mut actual) = (noise(SIZE, 1), noise(SIZE, 2));
    let mut expected = actual.clone();
    copy_on_cpu(&data, SOURCE, &mut expected, TARGET, region);
    let (source, target) = (rig.buffer(&data)?, rig.buffer(&actual)?);
    let (queue, from, to, now) = (&rig.queue, SOURCE, TARGET, NoEvent::NOW);
    match way {
        Way::Read => queue.read_buffer_rect(
            &source, from.origin, to.origin, region, from.row, from.slice, to.row, to.slice, &mut actual, now,
        )?,
        Way::Write => queue.write_buffer_rect(
            &target, to.origin, from.origin, region, to.row, to.slice, from.row, from.slice, &data, now,
        )?,
        Way::Copy => queue.enqueue_copy_buffer_rect(
            &source, &target, from.origin, to.origin, region, from.row, from.slice, to.row, to.slice, now,
        )?,
    }
    if !matches!(way, Way::Read) {
        actual = rig.read(&target)?;
    }
    same("the target", &actual, &expected)
}
