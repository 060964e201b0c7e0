//! The ways round NVIDIA's faults. CI lacks that driver, so the mock takes its name.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use clforge::cl::MemObjectType;
use clforge::{
    AddressingMode, Buffer, ChannelType, ErrorKind, FilterMode, Null, Queue, Rect, Result, Sampler,
    Status, Svm, SvmKind,
};
use clforge_mock::{Mock, Steer};
use clforge_test_support::{Environment, cdylib, is_child, rerun};

use crate::support::*;

/// For a wrong step to show. A slow machine can only miss one.
const CHANCE: Duration = Duration::from_millis(30);

fn on_nvidia(body: impl FnOnce(Mock) -> Result<()>) {
    let steps = [
        as_nvidia(),
        Steer::Answer("CL_MEM_SIZE".into(), 4096usize.to_ne_bytes().into()),
        Steer::Answer("CL_KERNEL_NUM_ARGS".into(), 2u32.to_ne_bytes().into()),
        Steer::Answer("CL_DEVICE_SVM_CAPABILITIES".into(), 1u64.to_ne_bytes().into()),
        Steer::Fail("clGetKernelArgInfo".into(), -19),
    ];
    with_mock(&steps, |mock| body(mock).inspect(|()| eventually(|| mock.live().is_empty())));
}

fn count_live(mock: Mock, kind: &str) -> usize {
    mock.live().iter().filter(|it| it.kind == kind).count()
}

#[test]
fn callbacks_run_without_the_drivers_even_after_a_panic() {
    on_nvidia(|mock| {
        let (queue, (sender, outcomes)) = (Queue::open()?, mpsc::channel());
        for status in [0, -5] {
            set_status(mock, 1);
            drop(Buffer::<u8>::zeroed(&queue, 4096)?.read_async(0, vec![0; 4096])?);
            let sender = sender.clone();
            queue.marker()?.on_complete(|_| panic!("as planned"))?;
            queue.marker()?.on_complete(move |outcome| sender.send(outcome).unwrap())?;
            assert!(outcomes.recv_timeout(CHANCE).is_err());
            set_status(mock, status);
            eventually(|| outcomes.try_recv().is_ok_and(|it| it.is_ok() == (status == 0)));
        }
        let sampler = Sampler::new(&queue, AddressingMode::CLAMP, FilterMode::NEAREST)?;
        // SAFETY: the mock runs no kernel.
        unsafe { queue.build(SLOW)?.kernel("slow")?.launch(&queue, 1, (Null, &sampler)) }?;
        assert!(!received(mock).contains(&"clSetEventCallback".into()));
        Ok(())
    });
}

#[test]
fn a_refusal_of_arguments_that_were_all_set_has_its_remedy() {
    on_nvidia(|mock| {
        let (queue, refusal) = (Queue::open()?, Status::INVALID_KERNEL_ARGS);
        mock.steer(Steer::Fail("clEnqueueNDRangeKernel".into(), refusal.raw()));
        // SAFETY: the mock runs no kernel.
        let launched = unsafe { queue.build(SLOW)?.kernel("slow")?.launch(&queue, 1, (Null, 1)) };
        fails(launched, ErrorKind::Driver(refusal), &["make another kernel"]);
        Ok(())
    });
}

#[test]
fn the_exit_waits_for_the_callback_of_a_command_that_has_ended() {
    let library = cdylib("clforge-mock-icd");
    if !is_child() {
        return assert!(
            rerun(&Environment::with_drivers(&[library])).stderr.contains("called back")
        );
    }
    let mock = Mock::open(&library);
    mock.steer(as_nvidia());
    set_status(mock, 1);
    let slow = |_| {
        thread::sleep(CHANCE);
        eprintln!("called back");
    };
    Queue::open().unwrap().marker().unwrap().on_complete(slow).unwrap();
    thread::sleep(CHANCE);
    set_status(mock, 0);
}

#[test]
fn a_kernel_outlives_its_launches_and_keeps_only_its_latest_queues() {
    on_nvidia(|mock| {
        let markers = || received(mock).iter().filter(|it| it.contains("Marker")).count();
        let first = Queue::open()?;
        let mut slow = first.build(SLOW)?.kernel("slow")?;
        set_status(mock, 1);
        for _ in 0..20 {
            // SAFETY: the mock runs no kernel.
            unsafe { slow.launch(&first.sibling()?, 1, (Null, 0u32)) }?;
        }
        assert_eq!((markers(), count_live(mock, "cl_command_queue")), (12, 1 + 8));

        drop(slow);
        thread::sleep(CHANCE);
        assert_eq!((markers(), count_live(mock, "cl_kernel")), (8, 1));
        set_status(mock, 0);
        Ok(())
    });
}

#[test]
fn layers_are_copied_one_at_a_time_or_through_a_buffer() {
    on_nvidia(|mock| {
        let queue = Queue::open()?;
        as_square(mock, ChannelType::UNORM_INT8, 4);
        mock.steer(Steer::Answer("CL_IMAGE_ARRAY_SIZE".into(), 8usize.to_ne_bytes().into()));
        let kinds =
            [MemObjectType::IMAGE2D, MemObjectType::IMAGE1D_ARRAY, MemObjectType::IMAGE2D_ARRAY];
        let [rows, lines, planes] = kinds.map(|kind| {
            mock.steer(Steer::Answer("CL_MEM_TYPE".into(), kind.raw().to_ne_bytes().into()));
            square(&queue).unwrap()
        });
        for (from, to, copies) in
            [(&lines, &rows, 3), (&rows, &lines, 3), (&rows, &rows, 1), (&rows, &planes, 1)]
        {
            to.copy_from([4, 4], from, 0, [2, 3])?;
            assert_eq!(
                received(mock).iter().filter(|it| *it == "clEnqueueCopyImage").count(),
                copies
            );
        }
        rows.copy_from([4, 4], &lines, [0, 1], [2, 3])?;
        let calls = mock.take_received().into_iter().map(|it| it.call.to_string());
        let last = calls.rev().find(|call| call.starts_with("clEnqueueCopyImage")).unwrap();
        assert!(
            ["[0, 3, 0]", "[4, 6, 0]", "[2, 1, 1]"].iter().all(|it| last.contains(it)),
            "{last}"
        );
        // The mock calls the buffer in between an image too, which stops the copy there.
        refused(
            planes.copy_from([0, 0, 1], &planes, 0, [2, 3]),
            &["it takes a CL_MEM_OBJECT_BUFFER"],
        );
        Ok(())
    });
}

#[test]
fn an_unmap_is_waited_for() {
    on_nvidia(|mock| {
        let mut buffer = Buffer::<u8>::zeroed(&Queue::open()?, 4096)?;
        let mapped = buffer.map_mut(..)?;
        received(mock);
        drop(mapped);
        assert_eq!(received(mock), ["clEnqueueUnmapMemObject", "clFinish"]);
        Ok(())
    });
}

#[test]
fn svm_is_freed_when_its_queue_is_idle_and_none_is_being_allocated() {
    on_nvidia(|mock| {
        let queue = Queue::open()?;
        let allocate = || Svm::<u8>::zeroed(&queue, SvmKind::CoarseGrained, 1).unwrap();
        let old = allocate();
        received(mock);
        mock.steer(Steer::Block("clSVMAlloc".into()));
        let _new = thread::scope(|threads| {
            let new = threads.spawn(allocate);
            eventually(|| mock.blocked() == 1);
            threads.spawn(|| drop(old));
            eventually(|| received(mock).contains(&"clFinish".into()));
            thread::sleep(CHANCE);
            mock.steer(Steer::Restore("clSVMAlloc".into()));
            new.join().unwrap()
        });
        let mut calls = received(mock);
        calls.retain(|call| call.starts_with("clSVM"));
        assert_eq!(calls, ["clSVMAlloc", "clSVMFree"]);
        Ok(())
    });
}

#[test]
fn a_command_waits_while_a_part_is_made_but_not_while_the_queue_first_drains() {
    on_nvidia(|mock| {
        for (step, lets_through) in [("clFinish", true), ("clCreateSubBuffer", false)] {
            let whole = Buffer::<u8>::zeroed(&Queue::open()?, 4096)?;
            mock.steer(Steer::Block(step.into()));
            thread::scope(|threads| {
                threads.spawn(|| whole.sub_buffer(..1024).unwrap());
                eventually(|| mock.blocked() == 1);
                let fill = threads.spawn(|| whole.fill(.., 1).unwrap());
                let rounds = if lets_through { 2000 } else { 1 };
                let got_through =
                    (0..rounds).inspect(|_| thread::sleep(CHANCE)).any(|_| fill.is_finished());
                mock.steer(Steer::Restore(step.into()));
                assert_eq!(got_through, lets_through, "{step}");
            });
        }
        Ok(())
    });
}

#[test]
fn a_part_is_made_only_when_no_command_on_the_buffer_is_under_way() {
    type Command = fn(&Buffer<u8>, &Buffer<u8>) -> Result<()>;
    fn launch(one: &Buffer<u8>, other: &Buffer<u8>, wants_event: bool) -> Result<()> {
        let (queue, args) = (one.queue(), (one, other));
        let mut kernel = queue.build(SLOW)?.kernel("slow")?;
        // SAFETY: the mock runs no kernel.
        unsafe {
            match wants_event {
                true => kernel.launch_with_event(queue, 1, args).map(drop),
                false => kernel.launch(queue, 1, args),
            }
        }
    }
    let commands: &[(&str, Command)] = &[
        ("ReadBuffer", |it, _| it.read(0, &mut [0])),
        ("ReadBuffer", |it, _| it.read_async(0, vec![0]).map(drop)),
        ("WriteBuffer", |it, _| it.write(0, &[0])),
        ("WriteBuffer", |it, _| it.write_async(0, vec![0]).map(drop)),
        ("FillBuffer", |it, _| it.fill(.., 1)),
        ("CopyBuffer", |it, other| it.copy_from(0, other, ..1)),
        ("CopyBuffer", |it, other| other.copy_from(0, it, ..1)),
        ("ReadBufferRect", |it, _| it.read_rect(Rect::new(1), &mut [0], Rect::new(1))),
        ("WriteBufferRect", |it, _| it.write_rect(Rect::new(1), &[0], Rect::new(1))),
        ("CopyBufferRect", |it, other| it.copy_rect_from(Rect::new(1), other, Rect::new(1))),
        ("NDRangeKernel", |it, other| launch(it, other, false)),
        ("NDRangeKernel", |it, other| launch(other, it, true)),
        ("NDRangeKernel", |it, _| launch(it, it, false)),
        #[cfg(feature = "experimental")]
        ("CommandBufferKHR", |it, other| {
            let mut recording = clforge::CommandBuffer::record(it.queue())?;
            recording.copy(other, 0, it, ..1)?;
            recording.finish()?.run().map(drop)
        }),
        #[cfg(feature = "experimental")]
        ("CommandBufferKHR", |it, other| {
            let mut recording = clforge::CommandBuffer::record(it.queue())?;
            // SAFETY: the mock runs no kernel.
            unsafe {
                recording.launch(&mut it.queue().build(SLOW)?.kernel("slow")?, 1, (other, it))
            }?;
            recording.finish()?.run().map(drop)
        }),
    ];
    on_nvidia(|mock| {
        let queue = Queue::open()?;
        for (name, command) in commands {
            let name = format!("clEnqueue{name}");
            let (whole, other) = (Buffer::zeroed(&queue, 4096)?, Buffer::zeroed(&queue, 4096)?);
            let part = whole.sub_buffer(..1024)?;
            received(mock);
            mock.steer(Steer::Block(name.clone()));
            thread::scope(|threads| {
                threads.spawn(|| command(&part, &other).unwrap());
                eventually(|| mock.blocked() == 1);
                threads.spawn(|| whole.sub_buffer(1024..).unwrap());
                thread::sleep(CHANCE);
                mock.steer(Steer::Restore(name.clone()));
            });
            let order = [&*name, "clFinish", "clCreateSubBuffer"];
            let mut calls = received(mock);
            calls.retain(|call| order.contains(&&**call));
            assert!(calls.ends_with(&order.map(String::from)), "{calls:?}");
        }
        Ok(())
    });
}

#[test]
fn parts_go_last_and_newest_first_once_their_queue_is_idle() {
    on_nvidia(|mock| {
        let first = Queue::open()?;
        let (second, mut whole) = (first.sibling()?, Buffer::<u8>::zeroed(&first, 4096)?);
        // SAFETY: only the address is kept.
        let address = |part: &Buffer<u8>| unsafe { part.as_cl() }.raw();
        let all = address(&whole);
        let old = address(&*whole.sub_buffer(..2048)?);
        let new = address(&*whole.sub_buffer(..2048)?.sub_buffer(1024..)?);
        assert_eq!(address(&*whole.sub_buffer(1024..2048)?), new);
        whole.move_to(&second)?;

        mock.take_received();
        drop(whole);
        let calls = Vec::from_iter(mock.take_received().iter().map(|it| it.call.to_string()));
        let at = |command: &str, object: String| {
            calls.iter().rposition(|it| it.starts_with(command) && it.contains(&object)).unwrap()
        };
        let order = [
            at("clFinish", format!("{:?}", second.as_cl().raw())),
            at("clReleaseMemObject", format!("{all:?}")),
            at("clReleaseMemObject", format!("{new:?}")),
            at("clReleaseMemObject", format!("{old:?}")),
        ];
        assert!(order.is_sorted(), "{calls:?}");

        let whole = Buffer::<u8>::zeroed(&first, 4096)?;
        let all = format!("{:?}", address(&whole));
        {
            let _outlives_the_whole = whole.sub_buffer(..1024)?;
            drop(whole);
        }
        assert!(!mock.take_received().last().unwrap().call.to_string().contains(&all));
        Ok(())
    });
}
