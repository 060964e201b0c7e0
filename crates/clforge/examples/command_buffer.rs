//! Records one step of a diffusion, and runs it a hundred times. It needs `--features experimental`
//! and a driver with a recent cl_khr_command_buffer, such as PoCL 7.

use clforge::{Buffer, CommandBuffer, Queue};

const SOURCE: &str = "
kernel void diffuse(global const uint *old, global uint *next) {
    size_t i = get_global_id(0), n = get_global_size(0);
    next[i] = (old[(i + n - 1) % n] + 2 * old[i] + old[(i + 1) % n]) / 4;
}";

const CELLS: usize = 256;

fn main() -> clforge::Result<()> {
    let mut heat = vec![0u32; CELLS];
    heat[CELLS / 2] = 1 << 24;

    let queue = Queue::open()?;
    let mut diffuse = queue.build(SOURCE)?.kernel("diffuse")?;
    let (ring, next) = (Buffer::from_slice(&queue, &heat)?, Buffer::<u32>::zeroed(&queue, CELLS)?);

    let mut step = CommandBuffer::record(&queue)?;
    // SAFETY: the kernel wraps its indices around the length of both buffers.
    unsafe { step.launch(&mut diffuse, CELLS, (&ring, &next)) }?;
    step.copy(&ring, 0, &next, ..)?;
    let mut step = step.finish()?;

    for _ in 0..100 {
        step.run()?;
        let at = |i: usize| heat[i % CELLS];
        heat = (0..CELLS).map(|i| (at(i + CELLS - 1) + 2 * at(i) + at(i + 1)) / 4).collect();
    }
    assert_eq!(ring.to_vec()?, heat);
    println!("the peak fell to {}", heat[CELLS / 2]);
    Ok(())
}
