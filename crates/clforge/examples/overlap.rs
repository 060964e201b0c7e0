//! Streams chunks through two queues, so that one's transfers overlap the other's kernel.

use std::collections::VecDeque;

use clforge::{Buffer, Queue, Result};

const SOURCE: &str = "
kernel void square(global uint *numbers) {
    numbers[get_global_id(0)] *= numbers[get_global_id(0)];
}";

const CHUNK: usize = 1 << 16;

async fn squares(numbers: &[u32]) -> Result<Vec<u32>> {
    let queue = Queue::open()?;
    let mut square = queue.build(SOURCE)?.kernel("square")?;
    let lanes = [Buffer::<u32>::zeroed(&queue, CHUNK)?, Buffer::zeroed(&queue.sibling()?, CHUNK)?];

    let (mut in_flight, mut squares) = (VecDeque::new(), Vec::new());
    for (chunk, lane) in numbers.chunks(CHUNK).zip(lanes.iter().cycle()) {
        // Nothing needs this vector back. It is freed when the transfer has ended.
        drop(lane.write_async(0, chunk.to_vec())?);
        // SAFETY: each work-item touches one element, and no chunk is longer than the buffer.
        unsafe { square.launch(lane.queue(), chunk.len(), (lane,)) }?;
        in_flight.push_back(lane.read_async(0, vec![0; chunk.len()])?);
        if in_flight.len() == lanes.len()
            && let Some(oldest) = in_flight.pop_front()
        {
            squares.extend(oldest.await?);
        }
    }
    for read in in_flight {
        squares.extend(read.await?);
    }
    Ok(squares)
}

fn main() -> Result<()> {
    let numbers: Vec<u32> = (0..500_000).collect();
    let squares = pollster::block_on(squares(&numbers))?;
    assert!(squares.iter().copied().eq(numbers.iter().map(|n| n.wrapping_mul(*n))));
    println!("squared {} numbers in chunks of {CHUNK}", squares.len());
    Ok(())
}
