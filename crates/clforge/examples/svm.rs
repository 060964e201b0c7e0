//! Links a list with the host's pointers, and has a kernel follow them.

use clforge::{Queue, Svm, SvmKind};

const SOURCE: &str = "
typedef struct Node { ulong next; ulong value; } Node;

kernel void sum(global const Node *node, global ulong *total) {
    for (; node; node = (global const Node *)node->next) *total += node->value;
}";

/// The address of the next node, and a value.
type Node = [u64; 2];

const NODES: usize = 1000;

fn main() -> clforge::Result<()> {
    let queue = Queue::open()?;
    let mut nodes = Svm::<Node>::zeroed(&queue, SvmKind::CoarseGrained, NODES)?;
    let mut total = Svm::<u64>::zeroed(&queue, SvmKind::CoarseGrained, 1)?;

    // Each node points seven further on, so the list skips most of them.
    let first = nodes.as_ptr();
    for (at, node) in nodes.map_mut(..)?.iter_mut().enumerate() {
        let next = if at + 7 < NODES { first.wrapping_add(at + 7).addr() } else { 0 };
        *node = [next as u64, (at * at) as u64];
    }

    // SAFETY: a `Node` has the kernel's layout, and every link is null or within `nodes`.
    unsafe { queue.build(SOURCE)?.kernel("sum")?.launch(&queue, 1, (&nodes, &total)) }?;

    let total = total.map(..)?[0];
    assert_eq!(total, (0..NODES as u64).step_by(7).map(|at| at * at).sum());
    println!("the list sums to {total}");
    Ok(())
}
