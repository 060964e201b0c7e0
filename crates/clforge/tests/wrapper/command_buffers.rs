//! Recorded commands.

use clforge::{Buffer, CommandBuffer, Queue, Status};
use clforge_mock::Steer;
use clforge_test_support::{Driver, on_driver};

use crate::support::*;

#[test]
fn commands_run_in_order_with_the_arguments_they_were_recorded_with() {
    on_driver(Driver::Pocl7, || {
        finished(|queue| {
            let mut slow = kernel(&queue, SLOW)?;
            let [first, second] = [(); 2].map(|()| Buffer::<u32>::zeroed(&queue, 2).unwrap());
            let foreign = Buffer::<u32>::zeroed(&queue.sibling()?, 2)?;

            let mut recording = CommandBuffer::record(&queue)?;
            recording.fill(&first, 1.., 10)?;
            recording.fill(&first, ..0, 99)?;
            recording.copy(&first, 2, &second, 2..)?;
            // SAFETY: each work-item touches one element.
            unsafe {
                recording.launch(&mut slow, 2, (&first, 1_000_000u32))?;
                recording.launch(&mut slow, 0, (&first, 0u32))?;
                recording.copy(&second, 0, &first, ..)?;
                recording.launch(&mut slow, 2, (&second, 0u32))?;
                refused(recording.launch(&mut slow, 2, (&foreign, 0u32)), &["another queue"]);
            }
            refused(recording.fill(&foreign, .., 0), &["another queue"]);
            let mut commands = recording.finish()?;
            for _ in 0..3 {
                commands.run()?;
            }
            assert_eq!([first.to_vec()?, second.to_vec()?], [[3, 11], [4, 12]]);
            Ok(())
        });
    });
}

#[test]
fn arguments_outlive_the_command_buffer_and_its_last_run() {
    let one = Steer::Answer("CL_KERNEL_NUM_ARGS".into(), 1u32.to_ne_bytes().into());
    with_mock(&[one, Steer::Fail("clGetKernelArgInfo".into(), -19)], |mock| {
        let queue = Queue::open()?;
        let (mut slow, buffer) = (kernel(&queue, SLOW)?, Buffer::<u32>::zeroed(&queue, 1)?);
        {
            let mut recording = CommandBuffer::record(&queue)?;
            // SAFETY: the mock runs no kernel.
            unsafe { recording.launch(&mut slow, 1, (&buffer,)) }?;
            let mut commands = recording.finish()?;
            commands.run()?;
            drop(buffer);
            assert!(mock.live().iter().any(|live| live.kind == "cl_mem"));
            received(mock);
        }
        let order = ["clWaitForEvents", "clReleaseCommandBufferKHR", "clReleaseMemObject"];
        let mut calls = received(mock);
        calls.retain(|call| order.contains(&call.as_str()));
        assert_eq!(calls, order);
        Ok(())
    });
}

#[test]
fn a_run_waits_for_a_driver_that_is_late_to_let_go_of_the_last() {
    const ENQUEUE: &str = "clEnqueueCommandBufferKHR";
    with_mock(&[], |mock| {
        let mut commands = CommandBuffer::record(&Queue::open()?)?.finish()?;
        commands.run()?;
        received(mock);
        mock.steer(Steer::Fail(ENQUEUE.into(), Status::INVALID_OPERATION.raw()));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                eventually(|| received(mock).iter().any(|call| call == ENQUEUE));
                mock.steer(Steer::Restore(ENQUEUE.into()));
            });
            commands.run().map(drop)
        })
    });
}
