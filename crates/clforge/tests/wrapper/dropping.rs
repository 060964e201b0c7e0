//! Memory that is dropped while commands still use it.

use std::sync::Arc;

use clforge::Buffer;
use clforge_test_support::Driver;

use crate::support::*;

/// The test sees through the count whether it lives. It spoils its elements when it goes.
struct Watched(Vec<u32>, #[expect(dead_code)] Arc<()>);

impl AsMut<[u32]> for Watched {
    fn as_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.0.fill(0);
        // Leaked, so that a driver which is late finds zeroes and no other object.
        std::mem::take(&mut self.0).leak();
    }
}

#[test]
fn host_memory_is_dropped_after_the_kernel_that_uses_it() {
    on_pocl(|queue| {
        let (mut slow, watch) = (kernel(&queue, SLOW)?, Arc::new(()));
        let buffer = Buffer::from_host(&queue, Watched(vec![7; 64], Arc::clone(&watch)))?;
        let gate = gate(&queue)?;
        // SAFETY: each work-item touches one element.
        let event = unsafe { slow.launch_with_event(&queue, 64, (&buffer, 100_000u32)) }?;
        drop(buffer);
        assert_eq!(Arc::strong_count(&watch), 2);
        gate.complete()?;
        eventually(|| Arc::strong_count(&watch) == 1);
        event.wait()
    });
}

#[test]
fn a_kernel_still_reads_host_memory_that_was_dropped() {
    everywhere(|queue, _| {
        let mut copy = kernel(
            &queue,
            "kernel void copy(global uint *to, global uint *from) {
                 to[get_global_id(0)] = from[get_global_id(0)];
             }",
        )?;
        let to = Buffer::<u32>::zeroed(&queue, 64)?;
        let from = Buffer::from_host(&queue, Watched(vec![7; 64], Arc::default()))?;
        // SAFETY: each work-item touches one element of each.
        unsafe {
            copy.launch(&queue, 64, (&to, &from))?;
            // In rusticl only the kernel holds its arguments, until it gets others.
            copy.launch(&queue, 64, (&to, &to))?;
        }
        drop(from);
        assert_eq!(to.to_vec()?, [7; 64]);
        Ok(())
    });
}

#[test]
fn overlapping_parts_are_dropped_between_commands_on_their_whole() {
    everywhere(|queue, driver| {
        let mut add = kernel(&queue, SLOW)?;
        // It takes many rounds to meet PoCL 7's race.
        for _ in 0..if driver == Driver::Pocl7 { 200 } else { 2 } {
            let whole = Buffer::<u32>::zeroed(&queue, 1024)?;
            for start in [0, 256, 512].repeat(4) {
                // SAFETY: each work-item touches one element.
                unsafe {
                    add.launch(&queue, 512, (&whole.sub_buffer(start..start + 512)?, 0u32))?;
                    add.launch(&queue, 1024, (&whole, 0u32))?;
                }
            }
            assert_eq!(whole.to_vec()?, [16, 20, 20, 16].map(|sum| [sum; 256]).concat());
        }
        Ok(())
    });
}
