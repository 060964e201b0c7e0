//! Typed queries, on drivers that answer well and badly.

use clforge::cl::{ContextInfo, KernelSubGroupInfo as SubGroups, Undecoded, Version};
use clforge::{DeviceInfo, DeviceType, ErrorKind, Queue, Status};
use clforge_mock::Steer;
use clforge_test_support::{Driver, on_driver};

use crate::support::*;

#[test]
fn a_name_fixes_the_type_of_its_answer() {
    on_pocl(|queue| {
        let device = queue.device();
        assert!(device.info(DeviceInfo::TYPE)?.contains(DeviceType::CPU));
        assert!(device.info(DeviceInfo::NUMERIC_VERSION)? >= Version::new(3, 0, 0));
        assert_eq!(device.info(DeviceInfo::MAX_WORK_ITEM_SIZES)?.len(), 3);
        assert_eq!(device.info(DeviceInfo::PLATFORM)?, clforge::platforms()?[0]);
        assert_eq!(device.info(DeviceInfo::PARENT_DEVICE)?, clforge::cl::Address(0));
        assert_eq!(queue.context().info(ContextInfo::DEVICES)?, std::slice::from_ref(device));

        let (name, untyped) = (device.info(DeviceInfo::NAME)?, DeviceInfo::NAME.untyped());
        assert_eq!(device.info(untyped)?.to_string(), format!("{name:?}"));
        assert_eq!(device.info(Undecoded(untyped))?, format!("{name}\0").as_bytes());
        let unknown = device.info(DeviceInfo::from_raw(0x7777));
        let says = ["clGetDeviceInfo: CL_INVALID_VALUE", "0x7777"];
        fails(unknown, ErrorKind::Driver(Status::INVALID_VALUE), &says);
        Ok(())
    });
}

#[test]
fn an_answer_of_the_wrong_size_is_an_error() {
    with_mock(&[], |mock| {
        let device = clforge::default_device()?;
        for size in [0, 3, 5, 8, 4096] {
            mock.steer(Steer::Answer("CL_DEVICE_MAX_COMPUTE_UNITS".into(), vec![1; size]));
            let name = DeviceInfo::MAX_COMPUTE_UNITS;
            for error in [device.info(name).unwrap_err(), device.info(name.untyped()).unwrap_err()]
            {
                assert!(error.to_string().contains("CL_DEVICE_MAX_COMPUTE_UNITS"), "{error}");
            }
        }
        mock.steer(Steer::Answer("CL_DEVICE_MAX_WORK_ITEM_SIZES".into(), vec![1; 13]));
        fails(
            device.info(DeviceInfo::MAX_WORK_ITEM_SIZES),
            ErrorKind::InvalidAnswer,
            &["13 bytes"],
        );
        mock.steer(Steer::Answer("CL_DEVICE_NAME".into(), b"no end".into()));
        assert_eq!(device.info(DeviceInfo::NAME)?, "no end");
        Ok(())
    });
}

#[test]
fn a_handle_from_a_query_is_owned() {
    with_mock(&[], |_| {
        let queue = Queue::open()?;
        let context = queue.as_cl().info(clforge::cl::CommandQueueInfo::CONTEXT)?;
        let copy = context.clone();
        drop(queue);
        assert_eq!(copy.info(ContextInfo::REFERENCE_COUNT)?, 2);
        Ok(())
    });
}

#[test]
fn a_query_with_an_input_passes_a_list_or_a_number() {
    let body = |queue: Queue| {
        let (kernel, device) = (kernel(&queue, SLOW)?, Some(queue.device()));
        let (kernel, group) = (kernel.as_cl(), vec![64, 2]);
        let size =
            kernel.sub_group_info(device, SubGroups::MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &group)?;
        let count =
            kernel.sub_group_info(device, SubGroups::SUB_GROUP_COUNT_FOR_NDRANGE, &group)?;
        assert_eq!(size * count, 128);
        let local = kernel.sub_group_info(device, SubGroups::LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &1)?;
        assert_eq!(
            kernel.sub_group_info(device, SubGroups::SUB_GROUP_COUNT_FOR_NDRANGE, &local)?,
            1
        );
        Ok(())
    };
    on_driver(Driver::Intel, || finished(body));
}

/// The driver writes each binary without being told its size.
#[test]
fn binaries_are_not_read_during_a_build() {
    with_mock(&[], |mock| {
        let program = Queue::open()?.build(SLOW)?;
        mock.steer(Steer::Block("clBuildProgram".into()));
        let during = std::thread::scope(|threads| {
            threads.spawn(|| program.as_cl().build_program(&[], "", None).unwrap());
            eventually(|| mock.blocked() == 1);
            let during = program.binaries();
            mock.steer(Steer::Restore("clBuildProgram".into()));
            during
        });
        refused(during, &["being built"]);
        program.binaries().map(drop)
    });
}

#[test]
fn a_struct_that_may_be_null_can_be_left_out() {
    use clforge::cl::{ImageFormat, ImageRequirementsInfoExt as Requirements, MemProperties};

    with_mock(&[], |mock| {
        let (queue, format) = (Queue::open()?, ImageFormat::default());
        let (plain, flags) = (MemProperties::new(), clforge::MemFlags::READ_WRITE);
        mock.take_received();
        // SAFETY: there is no description, and so no handle in one.
        unsafe {
            let name = Requirements::MAX_WIDTH_EXT;
            queue.context().image_requirements_info_ext(&plain, flags, Some(&format), None, name)
        }?;
        let call = mock.take_received().pop().unwrap().call.to_string();
        assert!(call.contains("image_format={") && call.contains("image_desc=NULL"), "{call}");
        Ok(())
    });
}

#[test]
fn an_empty_answer_is_no_object() {
    with_mock(&[], |mock| {
        let mem = bytes(&Queue::open()?, 4)?;
        mock.steer(Steer::Answer("CL_MEM_ASSOCIATED_MEMOBJECT".into(), Vec::new()));
        assert_eq!(mem.info(clforge::cl::MemInfo::ASSOCIATED_MEMOBJECT)?, None);
        Ok(())
    });
}

#[test]
fn no_options_are_null() {
    with_mock(&[], |mock| {
        let program = Queue::open()?.build(SLOW)?;
        program.as_cl().build_program(&[], "", None)?;
        let call = mock.take_received().pop().unwrap().call.to_string();
        assert!(call.contains("options=NULL"), "{call}");
        Ok(())
    });
}
