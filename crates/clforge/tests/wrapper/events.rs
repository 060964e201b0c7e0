//! Waiting, awaiting, callbacks and profiles.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Wake, Waker};
use std::thread;
use std::time::Duration;

use clforge::cl::ExecutionStatus;
use clforge::{Buffer, ErrorKind, Queue, Result, Status, UserEvent};
use clforge_mock::Steer;
use clforge_test_support::{Driver, on_driver};
use pollster::block_on;

use crate::support::*;

#[test]
fn awaiting_and_callbacks_need_no_flush_on_any_driver() {
    everywhere(|queue, _| {
        let buffer = Buffer::<u32>::zeroed(&queue, 4)?;
        buffer.fill(.., 3)?;
        block_on(queue.marker()?.into_future())?;
        assert_eq!(block_on(buffer.write_async(1, vec![4, 5])?)?, [4, 5]);
        let mut read = buffer.read_async(0, vec![0; 4])?;
        assert_eq!(block_on(&mut read)?, [3, 4, 5, 3]);
        refused(read.wait(), &["already"]);

        let (sender, receiver) = mpsc::channel();
        buffer.fill(.., 6)?;
        let event = queue.marker()?;
        event.on_complete(|_| panic!("this goes no further"))?;
        event.on_complete(move |outcome| sender.send(outcome).unwrap())?;
        receiver.recv().unwrap()?;

        let (mut left, mut right) = ([0; 2], [0; 2]);
        clforge::scope(|scope| {
            scope.write(&buffer, 1, &[7, 8])?;
            scope.read(&buffer, 0, &mut left)?;
            scope.read(&buffer, 2, &mut right)
        })?;
        assert_eq!([left, right], [[6, 7], [8, 6]]);
        Ok(())
    });
}

#[test]
fn finishing_ends_each_command_whether_flushed_or_not() {
    everywhere(|queue, driver| {
        let (mut slow, data) = (kernel(&queue, SLOW)?, Buffer::<u32>::zeroed(&queue, 1)?);
        let rounds: u32 = if driver == Driver::Oclgrind { 100 } else { 100_000 };
        for flushes in [true, false].repeat(50) {
            // SAFETY: it writes one element.
            let launch = unsafe { slow.launch_with_event(&queue, 1, (&data, rounds)) }?;
            if flushes {
                queue.flush()?;
            }
            queue.finish()?;
            assert!(launch.is_complete()?, "with a flush: {flushes}");
        }
        Ok(())
    });
}

#[test]
fn a_future_is_pending_until_its_command_has_run() {
    on_pocl(|queue| {
        let buffer = Buffer::from_slice(&queue, &[1u32, 2])?;
        let gate = gate(&queue)?;
        let mut read = pin!(buffer.read_async(0, vec![0; 2])?);
        assert!(read.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        // Another waker takes over, and another thread lets the command run.
        let opener = std::thread::spawn(|| gate.complete());
        assert_eq!(block_on(read)?, [1, 2]);
        opener.join().unwrap()
    });
}

/// A future that has been polled with `waker` just before its command was let run.
fn due_to_wake(queue: &Queue, waker: &Waker) -> Result<impl Sized> {
    let gate = gate(queue)?;
    let mut future = Box::pin(queue.marker()?.into_future());
    assert!(future.as_mut().poll(&mut Context::from_waker(waker)).is_pending());
    gate.complete().map(|()| future)
}

/// A waker may poll or drop its task, and within a callback that deadlocks rusticl and Intel's runtime.
#[test]
fn no_waker_runs_on_a_drivers_thread() {
    struct Teller(mpsc::Sender<Option<String>>);
    impl Wake for Teller {
        fn wake(self: Arc<Self>) {
            self.0.send(thread::current().name().map(str::to_owned)).unwrap();
        }
    }
    on_pocl(|queue| {
        let (sender, receiver) = mpsc::channel();
        let waker = Waker::from(Arc::new(Teller(sender)));
        // The timer may come before the callback, but hardly each time.
        for _ in 0..20 {
            let _future = due_to_wake(&queue, &waker)?;
            assert_eq!(receiver.recv().unwrap().as_deref(), Some("clforge-timer"));
        }
        Ok(())
    });
}

#[test]
fn a_future_ends_after_another_waker_has_panicked_twice() {
    struct Panicky(mpsc::Sender<()>);
    struct Payload;
    impl Wake for Panicky {
        fn wake(self: Arc<Self>) {
            self.0.send(()).unwrap();
            std::panic::panic_any(Payload);
        }
    }
    impl Drop for Payload {
        fn drop(&mut self) {
            panic!("as planned");
        }
    }
    on_pocl(|queue| {
        let (sender, woken) = mpsc::channel();
        let waker = Waker::from(Arc::new(Panicky(sender)));
        for _ in 0..2 {
            let _future = due_to_wake(&queue, &waker)?;
            eventually(|| woken.try_recv().is_ok());
        }
        Ok(())
    });
}

#[test]
fn a_future_ends_when_a_dependency_fails_and_no_callback_comes() {
    on_pocl(|queue| {
        let doomed = queue.sibling()?;
        let cause = queue.context().create_user_event()?;
        let event = doomed.as_cl().enqueue_marker_with_wait_list(&cause)?;
        let mut future = pin!(clforge::Event::from_cl(&doomed, event).into_future());
        assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        let failing = std::thread::spawn(move || {
            std::thread::sleep(Duration::from_millis(20));
            // SAFETY: only a marker waits for it, on a queue that owns no memory.
            unsafe { cause.set_user_event_status(ExecutionStatus::from_raw(-5)) }
        });
        let error = block_on(future).unwrap_err();
        assert!(error.status().is_some() && error.to_string().contains("failed"), "{error}");
        failing.join().unwrap()
    });
}

#[test]
fn a_future_ends_on_a_driver_that_refuses_callbacks() {
    with_mock(&[Steer::Fail("clSetEventCallback".into(), -6)], |mock| {
        set_status(mock, 1);
        let mut future = pin!(Queue::open()?.marker()?.into_future());
        let mut polls = 0;
        block_on(std::future::poll_fn(|context| {
            polls += 1;
            if polls == 3 {
                set_status(mock, 0);
            }
            future.as_mut().poll(context)
        }))?;
        assert_eq!(polls, 3);
        assert!(received(mock).contains(&"clFlush".into()));
        Ok(())
    });
}

#[test]
fn a_profile_is_in_order_and_needs_its_queue() {
    on_pocl(|plain| {
        let queue = plain.profiling_sibling()?.sibling()?;
        let buffer = Buffer::<u32>::zeroed(&queue, 1 << 16)?;
        let profile = buffer.write_async(0, vec![1; 1 << 16])?.event().profile()?;
        assert!([profile.queued, profile.submit, profile.start, profile.end].is_sorted());
        assert_eq!(profile.start + profile.duration(), profile.end);

        let kind = ErrorKind::Driver(Status::PROFILING_INFO_NOT_AVAILABLE);
        fails(plain.marker()?.profile(), kind, &["profiling_sibling"]);
        Ok(())
    });
}

#[test]
fn a_clone_of_a_queue_or_an_event_is_the_same_key() {
    on_pocl(|queue| {
        let (first, second) = (queue.marker()?, queue.marker()?);
        pollster::block_on((&first).into_future())?;
        assert_eq!(HashSet::from([first.clone(), first, second]).len(), 2);
        let rewrapped = Queue::from_cl(queue.as_cl().clone())?;
        assert_eq!(HashSet::from([queue.sibling()?, queue, rewrapped]).len(), 2);
        Ok(())
    });
}

/// A blocking call of rusticl's would keep the queue locked.
#[test]
fn a_queue_takes_commands_while_another_thread_waits_for_it() {
    everywhere(|queue, driver| {
        // Oclgrind is not thread-safe.
        if driver == Driver::Oclgrind {
            return Ok(());
        }
        type Wait = fn(&mut Buffer<u8>) -> Result<()>;
        let waits: [Wait; 4] = [
            |it| it.to_vec().map(|read| assert_eq!(read, [7])),
            |it| it.map(..).map(|mapped| assert_eq!(*mapped, [7])),
            |it| it.write(0, &[8]),
            |it| it.queue().finish(),
        ];
        let (mut awaited, other) = (Buffer::zeroed(&queue, 1)?, Buffer::<u8>::zeroed(&queue, 1)?);
        for wait in waits {
            let gate = gate(&queue)?;
            awaited.fill(.., 7)?;
            thread::scope(|threads| {
                let waiter = threads.spawn(|| wait(&mut awaited));
                thread::sleep(Duration::from_millis(50));
                other.fill(.., 1)?;
                gate.complete()?;
                waiter.join().unwrap()
            })?;
        }
        Ok(())
    });
}

/// Oclgrind's own does not, and then reads it for a profile.
#[test]
fn a_user_event_keeps_its_context() {
    with_mock(&[], |mock| {
        let event = UserEvent::new(Queue::open()?.context())?.event().clone();
        received(mock);
        drop(event);
        assert_eq!(received(mock), ["clReleaseEvent", "clReleaseContext"]);
        Ok(())
    });
}

#[test]
fn on_rusticl_a_read_behind_a_failed_event_fails() {
    on_driver(Driver::Rusticl, || {
        finished(|queue| {
            let (mem, failed) = (bytes(&queue, 4)?, queue.context().create_user_event()?);
            // SAFETY: it is a user event, and nothing relies on the read.
            unsafe { failed.set_user_event_status(ExecutionStatus::from_raw(-1)) }?;
            let read = queue.as_cl().read_buffer(&mem, 0, &mut [0; 4], &failed);
            let kind = ErrorKind::Driver(Status::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            fails(read, kind, &["event 0 has failed"]);
            Ok(())
        })
    });
}
