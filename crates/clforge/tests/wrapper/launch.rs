//! Arguments, their checks, and ranges.

use clforge::{
    AddressingMode, Arg, Buffer, ChannelOrder, ChannelType, Compiler, ErrorKind, FilterMode, Image,
    KernelArg, Local, NdRange, Null, Pipe, Pod, Queue, Result, Sampler, Status, Zeroable,
};
use clforge_test_support::{Driver, on_driver};

use crate::support::*;

const SOURCE: &str = "
typedef struct { int x, y; } Point;
typedef long Print;

kernel void scale(float factor, global float *data) {
    if (data) data[get_global_id(0)] *= factor;
}
kernel void mixed(Point point, Print wide, int4 vector, constant int *table, local int *scratch,
                  global int *out) {
    scratch[0] = table[1];
    *out = point.x + point.y + (int)wide + vector.w + scratch[0];
}
kernel void peek(read_only image2d_t image, sampler_t sampler, global uint *out) {
    *out = read_imageui(image, sampler, (int2)(9, 0)).x;
}
kernel void where(global uint *out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    out[y * 4 + x] = 10 * get_local_size(0) + get_local_size(1);
}";

#[derive(Clone, Copy)]
#[repr(C)]
struct Point {
    x: i32,
    y: i32,
}

// SAFETY: it is two integers, without padding.
unsafe impl Zeroable for Point {}
// SAFETY: as above.
unsafe impl Pod for Point {}

#[test]
fn arguments_are_checked_and_arrive_on_every_driver() {
    everywhere(|queue, _| {
        let program = queue.build(SOURCE)?;
        let [mut scale, mut mixed, mut peek] =
            ["scale", "mixed", "peek"].map(|name| program.kernel(name).unwrap());
        let floats = Buffer::from_slice(&queue, &[1.0f32, 2.0])?;
        let (ints, out) =
            (Buffer::from_slice(&queue, &[0, 50_000])?, Buffer::<i32>::zeroed(&queue, 1)?);
        let (order, channel) = (ChannelOrder::RGBA, ChannelType::UNSIGNED_INT8);
        let image = Image::from_pixels(&queue, [2, 1], order, channel, &[[1u8; 4], [7; 4]])?;
        let line = Image::<u32>::zeroed(&queue, 2, order, channel)?;
        let edge = Sampler::new(&queue, AddressingMode::CLAMP_TO_EDGE, FilterMode::NEAREST)?;
        let seen = Buffer::<u32>::zeroed(&queue, 1)?;

        // SAFETY: those that are not refused stay within their arguments.
        unsafe {
            let first = "kernel `scale`, argument 0 (`float factor`)";
            let second = "kernel `scale`, argument 1 (`global float* data`)";
            scale.launch(&queue, 2, (3.0f32, &floats))?;
            refused(scale.launch(&queue, 2, (3.0f64, &floats)), &[first, "`f64`"]);
            refused(scale.launch(&queue, 2, (3i32, &floats)), &[first, "`i32`"]);
            refused(scale.launch(&queue, 2, (&floats, &floats)), &[first, "global memory"]);
            refused(scale.launch(&queue, 2, (3.0f32, 0xdead_u64)), &[second, "`u64`"]);
            refused(scale.launch(&queue, 2, (3.0f32, Arg::bytes(&[1; 8]))), &[second]);
            refused(scale.launch(&queue, 2, (3.0f32, &ints)), &[second, "`i32`"]);
            refused(scale.launch(&queue, 2, (3.0f32, &image)), &[second, "IMAGE2D"]);
            refused(scale.launch(&queue, 2, (3.0f32, Local::<f32>::new(2))), &[second, "local"]);
            refused(scale.launch(&queue, 2, (3.0f32,)), &["`scale`", "2 arguments, not 1"]);
            scale.launch(&queue, 2, (3.0f32, Null))?;
            let [one, two] = [1f32, 2.0].map(f32::to_ne_bytes);
            let list = std::thread::scope(|scope| {
                scope.spawn(|| vec![Arg::bytes(&one), floats.as_arg()]).join().unwrap()
            });
            scale.launch(&queue, 2, &list)?;
            scale.launch(&queue, 2, &list[..])?;
            scale.launch(&queue, 2, &[Arg::bytes(&two), floats.as_arg()])?;
            scale.launch(&queue, [2, 0], (0.0f32, &floats))?;

            let (point, scratch) = (Point { x: 1, y: 20 }, Local::<i32>::new(1));
            mixed.launch(&queue, 1, (point, 300i64, [0, 0, 0, 4000], &ints, scratch, &out))?;

            refused(peek.launch(&queue, 1, (&seen, &edge, &seen)), &["argument 0", "image2d_t"]);
            refused(peek.launch(&queue, 1, (&line, &edge, &seen)), &["argument 0", "IMAGE1D"]);
            refused(peek.launch(&queue, 1, (&image, 0u64, &seen)), &["argument 1", "sampler_t"]);
            peek.launch(&queue, 1, (&image, &edge, &seen))?;
        }
        assert_eq!(floats.to_vec()?, [6.0, 12.0]);
        assert_eq!((out.to_vec()?, seen.to_vec()?), (vec![54_321], vec![7]));
        Ok(())
    });
}

#[test]
fn a_range_has_groups_and_an_offset() {
    on_pocl(|queue| {
        let mut kernel = queue.build(SOURCE)?.kernel("where")?;
        let out = Buffer::<u32>::zeroed(&queue, 8)?;
        // SAFETY: the one that is not refused stays within 4 by 2.
        unsafe {
            kernel.launch(&queue, NdRange::new([2, 1]).local([2, 1]).offset([2, 1]), (&out,))?;
            refused(kernel.launch(&queue, NdRange::new([2, 2]).local(2), (&out,)), &["`where`"]);
            let uneven = kernel.launch(&queue, NdRange::new([3, 1]).local([2, 1]), (&out,));
            let says =
                ["clEnqueueNDRangeKernel: CL_INVALID_WORK_GROUP_SIZE", "`where`", "must divide"];
            fails(uneven, ErrorKind::Driver(Status::INVALID_WORK_GROUP_SIZE), &says);
            let stranger = Buffer::<u32>::zeroed(&Queue::open()?, 8)?;
            refused(kernel.launch(&queue, 1, (&stranger,)), &["argument 0", "another context"]);
            stranger.queue().finish()?;
        }
        assert_eq!(out.to_vec()?, [0, 0, 0, 0, 0, 0, 21, 21]);
        fails(Pipe::<u32>::new(&queue, 8), ErrorKind::Unavailable, &["no pipes"]);
        Ok(())
    });
}

#[test]
fn a_pipe_carries_packets_between_kernels() {
    const PIPES: &str = "
        kernel void put(write_only pipe uint out) { for (uint n = 1; n <= 4; n++) write_pipe(out, &n); }
        kernel void sum(read_only pipe uint in, global uint *total) {
            for (uint n; read_pipe(in, &n) == 0;) *total += n;
        }";
    let body = |queue: Queue| -> Result<()> {
        let program = Compiler::new(queue.context()).options("-cl-std=CL2.0").build(PIPES)?;
        let (pipe, total) = (Pipe::<u32>::new(&queue, 8)?, Buffer::<u32>::zeroed(&queue, 1)?);
        let mut put = program.kernel("put")?;
        // SAFETY: they touch the pipe and one element.
        unsafe {
            refused(put.launch(&queue, 1, (&total,)), &["pipe uint out"]);
            refused(put.launch(&queue, 1, (&Pipe::<f32>::new(&queue, 8)?,)), &["a pipe of `f32`"]);
            put.launch(&queue, 1, (&pipe,))?;
            let same = Pipe::<u32>::from_cl(&queue, pipe.as_cl().clone())?;
            program.kernel("sum")?.launch(&queue, 1, (&same, &total))?;
        }
        assert_eq!(total.to_vec()?, [10]);
        let wider = Pipe::<u64>::from_cl(&queue, pipe.as_cl().clone());
        fails(wider, ErrorKind::InvalidArgument, &["8-byte packets"]);
        let buffer = Pipe::<u32>::from_cl(&queue, total.into_cl()?);
        fails(buffer, ErrorKind::InvalidArgument, &["not a pipe"]);
        Ok(())
    };
    on_driver(Driver::Intel, || finished(body));
}
