//! What a launch and a query do besides calling the driver.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use clforge::{Buffer, DeviceInfo, Queue, Result};
use clforge_mock::Steer;

use crate::support::*;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it hands everything on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, address: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(address, layout) }
    }
}

fn allocations<T>(work: impl FnOnce() -> Result<T>) -> usize {
    let before = ALLOCATIONS.get();
    work().unwrap();
    ALLOCATIONS.get() - before
}

#[test]
fn a_launch_and_a_scalar_query_allocate_nothing() {
    on_pocl(|queue| {
        let (mut slow, buffer) = (kernel(&queue, SLOW)?, Buffer::<u32>::zeroed(&queue, 1)?);
        // SAFETY: it touches one element.
        let mut launch = || unsafe { slow.launch(&queue, 1, (&buffer, 0u32)) };
        launch()?;
        assert_eq!(allocations(launch), 0);
        assert_eq!(allocations(|| queue.device().info(DeviceInfo::MAX_COMPUTE_UNITS)), 0);
        assert_ne!(allocations(|| queue.device().info(DeviceInfo::NAME)), 0);
        Ok(())
    });
}

#[test]
fn a_launch_makes_only_the_calls_that_c_would() {
    launches_as_c_would(None);
}

#[test]
fn on_nvidia_too_a_launch_makes_only_the_calls_that_c_would() {
    launches_as_c_would(Some(as_nvidia()));
}

fn launches_as_c_would(driver: Option<Steer>) {
    let two = Steer::Answer("CL_KERNEL_NUM_ARGS".into(), 2u32.to_ne_bytes().into());
    let steps = [two, Steer::Fail("clGetKernelArgInfo".into(), -19)].into_iter().chain(driver);
    with_mock(&Vec::from_iter(steps), |mock| {
        let queue = Queue::open()?;
        let (mut slow, buffer) = (kernel(&queue, SLOW)?, Buffer::<u32>::zeroed(&queue, 1)?);
        received(mock);
        for _first_and_repeated in 0..2 {
            // SAFETY: the mock runs no kernel.
            unsafe { slow.launch(&queue, 1, (&buffer, 0u32)) }?;
            assert_eq!(
                received(mock),
                ["clSetKernelArg", "clSetKernelArg", "clEnqueueNDRangeKernel"]
            );
        }
        Ok(())
    });
}
