//! Threads that share a buffer and its queue.

use std::thread;

use clforge::{Buffer, Program, Result};
use clforge_test_support::Driver;

use crate::support::*;

/// Adds 1 to each element of its own quarter and of the whole, and moves data in between.
fn add_among_transfers(program: &Program, whole: &Buffer<u32>, quarter: usize) -> Result<()> {
    let (queue, mut add) = (whole.queue(), program.kernel("slow")?);
    let part = whole.sub_buffer(quarter * 1024..(quarter + 1) * 1024)?;
    let spare = Buffer::from_slice(queue, &[0; 1024])?;
    // SAFETY: each work-item touches one element.
    unsafe { add.launch(queue, 1024, (&part, 100u32)) }?;
    drop(whole.read_async(0, vec![0; 4096])?);
    spare.copy_from(0, &part, ..)?;
    // SAFETY: as above.
    unsafe { add.launch(queue, 4096, (whole, 100u32)) }?;
    assert!(spare.to_vec()?.iter().all(|sum| (1..=4).contains(sum)));
    Ok(())
}

#[test]
fn every_threads_launches_count_on_a_whole_and_its_parts() {
    everywhere(|queue, driver| {
        // It is not thread-safe.
        if driver == Driver::Oclgrind {
            return Ok(());
        }
        let program = &queue.build(SLOW)?;
        for _ in 0..20 {
            let whole = &Buffer::zeroed(&queue, 4096)?;
            thread::scope(|threads| {
                for quarter in 0..4 {
                    threads.spawn(move || add_among_transfers(program, whole, quarter).unwrap());
                }
            });
            assert_eq!(whole.to_vec()?, [5; 4096]);
        }
        Ok(())
    });
}
