//! What a platform lacks is never called, and what it has is called on that platform.

use clforge::cl::{self, NoEvent};
use clforge::{Buffer, ErrorKind, Queue, Result, Svm, SvmKind};
use clforge_mock::Steer;

use crate::support::*;

fn on_platform(index: usize) -> Result<Queue> {
    Queue::new(&clforge::find_device(&format!("{index}:0"))?)
}

#[test]
fn a_command_newer_than_the_platform_is_an_error() {
    with_mock(&[Steer::Version(1, [1, 2])], |_| {
        let (new, old) = (on_platform(0)?, on_platform(1)?);
        new.device().host_timer()?;
        fails(old.device().host_timer(), ErrorKind::Unavailable, &["clGetHostTimer", "OpenCL 1.2"]);
        Ok(())
    });
}

#[test]
fn an_extension_is_looked_up_on_each_platform() {
    with_mock(&[], |mock| {
        for index in [0, 1, 0] {
            let queue = on_platform(index)?;
            mock.take_received();
            Svm::<u32>::zeroed(&queue, SvmKind::UsmHost, 4)?;
            let calls = mock.take_received();
            let allocation = calls.iter().find(|it| it.call.name() == "clHostMemAllocINTEL");
            assert_eq!(allocation.map(|it| it.platform), Some(index));
        }
        Ok(())
    });
}

#[test]
fn an_absent_extension_is_an_error_although_the_lookup_finds_it() {
    let steps = [Steer::Extensions(0, Vec::new()), Steer::Hide("clSharedMemAllocINTEL".into())];
    with_mock(&steps, |_| {
        let allocate = |index| Svm::<u32>::zeroed(&on_platform(index)?, SvmKind::UsmShared, 4);
        fails(allocate(0), ErrorKind::Unavailable, &["cl_intel_unified_shared_memory"]);
        fails(allocate(1), ErrorKind::Unavailable, &["clSharedMemAllocINTEL", "no address"]);
        Ok(())
    });
}

#[test]
fn an_extension_of_one_device_is_not_called_on_another() {
    let icd = || b"cl_khr_icd\0".to_vec();
    with_mock(&[Steer::Answer("CL_PLATFORM_EXTENSIONS".into(), icd())], |mock| {
        let (with, without) = (on_platform(0)?, Queue::new(&clforge::find_device("0:1")?)?);
        let device = without.device().raw() as u64;
        mock.steer(Steer::AnswerOf(device, "CL_DEVICE_EXTENSIONS".into(), icd()));
        for queue in [&with, &without] {
            let answer = queue.device().raw().addr().to_ne_bytes().to_vec();
            mock.steer(Steer::AnswerOf(
                queue.as_cl().raw() as u64,
                "CL_QUEUE_DEVICE".into(),
                answer.clone(),
            ));
            mock.steer(Steer::AnswerOf(
                queue.context().raw() as u64,
                "CL_CONTEXT_DEVICES".into(),
                answer,
            ));
        }
        let allocate = |queue| Svm::<u32>::zeroed(queue, SvmKind::UsmHost, 4);
        let migrate = |queue: &Queue| {
            let (all, flags) = ([Buffer::<u8>::zeroed(queue, 4)?.into_cl()?], Default::default());
            queue.as_cl().enqueue_migrate_mem_object_ext(&all, flags, NoEvent::NOW)
        };
        fails(
            allocate(&without),
            ErrorKind::Unavailable,
            &["only other devices", "cl_intel_unified"],
        );
        fails(migrate(&without), ErrorKind::Unavailable, &["only other devices", "cl_ext_migrate"]);
        allocate(&with).and(migrate(&with))
    });
}

#[test]
#[cfg(feature = "experimental")]
fn an_experimental_extension_of_another_revision_is_an_error() {
    let with = |index, revision| {
        Steer::Extensions(index, vec![("cl_khr_command_buffer".into(), revision)])
    };
    with_mock(&[with(0, [0, 9, 0]), with(1, [0, 9, 5])], |_| {
        let record = |index| clforge::CommandBuffer::record(&on_platform(index)?);
        fails(record(0), ErrorKind::Unavailable, &["revision 0.9.0", "0.9.5 to"]);
        record(1).map(drop)
    });
}

#[test]
fn objects_of_two_platforms_never_meet_in_a_driver() {
    with_mock(&[], |_| {
        let (own, other) = (on_platform(0)?, on_platform(1)?);
        let (mem, event) = (Buffer::<u8>::zeroed(&other, 4)?.into_cl()?, other.marker()?);
        let says = ["different platforms"];
        refused(own.as_cl().write_buffer(&mem, 0, &[1], NoEvent::NOW), &says);
        refused(own.wait_for(&event), &says);
        refused(Queue::in_context(own.context(), other.device()), &says);
        let both = [own.marker()?.as_cl().clone(), event.as_cl().clone()];
        refused(cl::Event::wait_for_events(&both), &says);
        Ok(())
    });
}

#[test]
fn a_list_forgets_the_object_that_is_replaced() {
    with_mock(&[], |_| {
        let (platforms, device) = (clforge::platforms()?, clforge::find_device("1:0")?);
        let list = cl::ContextProperties::new().with_platform(&platforms[0]);
        let create = |list| cl::Context::create_context(list, std::slice::from_ref(&device), None);
        refused(create(&list), &["different platforms"]);
        let replaced = list.clone().with_platform(&platforms[1]);
        create(&replaced).map(drop)
    });
}

#[test]
fn a_key_that_the_registry_lacks_reaches_the_driver() {
    with_mock(&[], |mock| {
        let (queue, unknown) = (on_platform(0)?, cl::QueueProperty::from_raw(0x7001));
        let known = cl::QueueProperties::new().with_size(64);
        // SAFETY: the mock takes one slot after a key that it does not know.
        let list = unsafe { known.with_raw(unknown, &[1]).with_raw(unknown, &[42]) };
        mock.take_received();
        queue.context().create_command_queue_with_properties(queue.device(), &list)?;
        let calls = mock.take_received();
        let given = calls.iter().find_map(|it| it.call.arg("properties")).unwrap();
        assert_eq!(given.to_string(), "{CL_QUEUE_SIZE=64, 0x7001=42}");
        Ok(())
    });
}
