//! Builds through a cache on disk: `binary_cache [FOLDER]`. The second run skips the compiler.

use std::env;
use std::time::Instant;

use clforge::{Buffer, Compiler, Queue};

const SOURCE: &str = "
kernel void multiples(global uint *out) {
    out[get_global_id(0)] = FACTOR * get_global_id(0);
}";

fn main() -> clforge::Result<()> {
    let folder = env::args_os().nth(1).unwrap_or("target/kernel-cache".into());
    let queue = Queue::open()?;

    let start = Instant::now();
    let program =
        Compiler::new(queue.context()).options("-DFACTOR=7").cache(folder)?.build(SOURCE)?;
    let origin = if program.was_cached() { "loaded" } else { "compiled" };
    println!("{origin} in {:?}", start.elapsed());

    let out = Buffer::<u32>::zeroed(&queue, 100)?;
    // SAFETY: the argument is of the kernel's type, and each work-item writes one element.
    unsafe { program.kernel("multiples")?.launch(&queue, out.len(), (&out,)) }?;
    assert!(out.to_vec()?.into_iter().eq((0..100).map(|n| 7 * n)));
    Ok(())
}
