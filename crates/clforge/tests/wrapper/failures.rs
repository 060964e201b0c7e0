//! A call that fails halfway must leave no command loose on memory that the caller gets back.

use std::panic::catch_unwind;
use std::thread;

use clforge::{Buffer, Queue, Rect, Result};
use clforge_mock::{Mock, Steer};
use clforge_test_support::is_child;

use crate::support::*;

const OUT_OF_HOST_MEMORY: i32 = -6;

fn on_mock_named(platform: &str, body: impl FnOnce(Mock, Buffer<u8>) -> Result<()>) {
    let answers = [
        ("CL_PLATFORM_NAME", format!("{platform}\0").into_bytes()),
        ("CL_MEM_SIZE", 4096usize.to_ne_bytes().into()),
    ];
    with_mock(&answers.map(|(name, answer)| Steer::Answer(name.into(), answer)), |mock| {
        body(mock, Buffer::zeroed(&Queue::open()?, 4096)?)
    });
}

/// Makes every wait fail while a command runs.
fn assert_fails_only_once_ended(mock: Mock, call: impl FnOnce() -> Result<()> + Send) {
    set_status(mock, 1);
    mock.steer(Steer::Fail("clWaitForEvents".into(), OUT_OF_HOST_MEMORY));
    thread::scope(|threads| {
        let (call, mut waits) = (threads.spawn(call), 0);
        eventually(|| {
            waits += received(mock).iter().filter(|it| *it == "clWaitForEvents").count();
            waits > 3 || call.is_finished()
        });
        assert!(!call.is_finished());
        set_status(mock, 0);
        assert!(call.join().unwrap().is_err());
    });
}

#[test]
fn on_rusticl_a_read_whose_wait_fails_returns_only_once_it_has_ended() {
    on_mock_named("rusticl", |mock, buffer| {
        assert_fails_only_once_ended(mock, || buffer.read(0, &mut [0]));
        Ok(())
    });
}

#[test]
#[cfg(feature = "experimental")]
fn a_command_buffer_does_not_forget_a_run_whose_wait_fails() {
    on_mock_named("Any", |mock, buffer| {
        let mut commands = clforge::CommandBuffer::record(buffer.queue())?.finish()?;
        commands.run()?;
        assert_fails_only_once_ended(mock, || commands.run().map(drop));
        Ok(())
    });
}

#[test]
fn on_rusticl_a_read_without_a_marker_aborts() {
    let run = || {
        on_mock_named("rusticl", |mock, mut buffer| {
            mock.steer(Steer::Fail("clEnqueueMarkerWithWaitList".into(), OUT_OF_HOST_MEMORY));
            assert!(buffer.queue().finish().is_err() && buffer.map(..).is_err());
            assert_eq!(received(mock).last().unwrap(), "clEnqueueUnmapMemObject");
            eprintln!("no memory was lent yet");
            buffer.read(0, &mut [0])
        });
    };
    if is_child() {
        return run();
    }
    let report = catch_unwind(run).unwrap_err().downcast::<String>().unwrap();
    assert!(report.contains("SIGABRT"), "{report}");
    assert!(report.contains("lent yet\nclforge: cannot tell whether"), "{report}");
}

#[test]
fn the_owner_of_a_copys_source_waits_for_it_although_it_has_failed() {
    on_mock_named("Portable Computing Language", |mock, to| {
        let whole = Buffer::<u8>::zeroed(&to.queue().sibling()?, 4096)?;
        let (part, rows) = (whole.sub_buffer(..1024)?, Rect::new([2, 2]));
        mock.steer(Steer::Fail("clEnqueueCopyBuffer".into(), OUT_OF_HOST_MEMORY));
        assert!(to.copy_rect_from(rows, &part, rows).is_err());
        let mut calls = mock.take_received().into_iter().map(|it| it.call.to_string());
        let last = calls.rfind(|call| call.starts_with("clEnqueue")).unwrap();
        let owner = format!("{:?}", whole.queue().as_cl().raw());
        assert!(last.starts_with("clEnqueueBarrier") && last.contains(&owner), "{last}");

        mock.steer(Steer::Block("clEnqueueCopyBuffer".into()));
        thread::scope(|threads| {
            let copy = threads.spawn(|| to.copy_rect_from(rows, &part, rows));
            eventually(|| mock.blocked() == 1);
            mock.steer(Steer::Fail("clEnqueueMarkerWithWaitList".into(), OUT_OF_HOST_MEMORY));
            mock.steer(Steer::Restore("clEnqueueCopyBuffer".into()));
            assert!(copy.join().unwrap().is_err());
        });
        assert_eq!(received(mock).last().unwrap(), "clFinish");
        Ok(())
    });
}
