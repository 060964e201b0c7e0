//! Sums a million numbers, each work-group in its local memory, and times the kernel.

use clforge::{Buffer, Local, NdRange, Queue};

const SOURCE: &str = "
kernel void sum(global const uint *numbers, uint count, local ulong *partial, global ulong *sums) {
    size_t me = get_local_id(0);
    partial[me] = 0;
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0))
        partial[me] += numbers[i];
    for (size_t reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach) partial[me] += partial[me + reach];
    }
    if (me == 0) sums[get_group_id(0)] = partial[0];
}";

const GROUPS: usize = 64;

fn main() -> clforge::Result<()> {
    let count: u32 = 1_000_003;
    let numbers: Vec<u32> = (0..count).map(|n| n.wrapping_mul(2_654_435_761)).collect();

    let queue = Queue::open()?.profiling_sibling()?;
    let mut sum = queue.build(SOURCE)?.kernel("sum")?;
    // The kernel halves the group, so its size must be a power of two.
    let group: usize = 1 << sum.max_group_size(queue.device())?.min(256).ilog2();
    let input = Buffer::from_slice(&queue, &numbers)?;
    let sums = Buffer::<u64>::zeroed(&queue, GROUPS)?;

    let range = NdRange::new(GROUPS * group).local(group);
    let args = (&input, count, Local::<u64>::new(group), &sums);
    // SAFETY: it reads `count` numbers, and has a partial sum for each item and a sum for each group.
    let event = unsafe { sum.launch_with_event(&queue, range, args) }?;

    let total: u64 = sums.to_vec()?.iter().sum();
    assert_eq!(total, numbers.iter().map(|n| u64::from(*n)).sum());
    println!("the sum is {total}, after {:?} on the device", event.profile()?.duration());
    Ok(())
}
