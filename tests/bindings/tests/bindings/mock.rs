//! The mock driver behind the real loader.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::os::unix::process::ExitStatusExt;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{fs, mem, thread};

use clforge_api::schema::{Role, SCHEMA};
use clforge_api::{ContextInfo, DeviceInfo, PlatformInfo, Status, Version};
use clforge_mock::{
    LOG_VARIABLE, Mock, Received, STEER_VARIABLE, Steer, UNKNOWN_FUNCTION, call_everything,
};
use clforge_sys::*;
use clforge_test_support::{Environment, cdylib, example, on_mock, run, run_unchecked};

use crate::opencl::{context, devices, platforms};

#[test]
fn every_command_reaches_the_mock_with_its_arguments() {
    on_mock(|library| {
        let mock = Mock::open(library);
        for (index, platform) in platforms().into_iter().enumerate() {
            mock.take_received();
            // SAFETY: the loader has only the mock.
            let sent = unsafe { call_everything(clforge_sys::library().unwrap(), platform) };
            let received = mock.take_received();

            let mut reached = BTreeSet::new();
            for call in &sent.calls {
                assert_eq!(call.status.map_or(0, |status| status.bits()), 0, "{call}");
                if let Some(same) = received.iter().find(|it| it.call == *call) {
                    assert!(same.platform == index || call.args.len() == 1, "{call}");
                    reached.insert(call.name());
                }
            }
            let commands = SCHEMA.commands.iter().filter(|it| it.role != Some(Role::Loader));
            let others: Vec<_> =
                commands.map(|it| &*it.name).filter(|name| !reached.contains(name)).collect();
            // A loader may answer these itself.
            let its_own = ["clGetPlatformIDs", "clUnloadCompiler", "clGetICDLoaderInfoOCLICD"];
            assert!(others.iter().all(|name| its_own.contains(name)), "{others:?}");

            let called: BTreeSet<_> = sent.callbacks.iter().map(|call| call.name()).collect();
            assert_eq!(called, SCHEMA.callbacks.iter().map(|it| &*it.name).collect());
            assert_eq!((mock.live(), mock.faults()), (vec![], vec![]));
        }
    });
}

#[test]
fn every_platform_and_device_name_is_answered_in_its_type() {
    on_mock(|_| {
        let platform = platforms()[1];
        for name in PlatformInfo::known() {
            name.decode(&query!(clGetPlatformInfo(platform, name.raw())).unwrap()).unwrap();
        }
        let device = devices(platform)[1];
        for name in DeviceInfo::known() {
            name.decode(&query!(clGetDeviceInfo(device, name.raw())).unwrap()).unwrap();
        }
        assert_eq!(query!(clGetDeviceInfo(device, 0x7777)), Err(Status::INVALID_VALUE));
        let owner = query!(clGetDeviceInfo(device, CL_DEVICE_PLATFORM)).unwrap();
        assert_eq!(DeviceInfo::PLATFORM.decode(&owner).unwrap().raw(), platform);
    });
}

#[test]
fn objects_live_while_they_are_held_and_misuse_is_reported() {
    static DESTROYED: AtomicU32 = AtomicU32::new(0);
    extern "system" fn destroyed(_: cl_context, _: *mut c_void) {
        DESTROYED.fetch_add(1, Ordering::SeqCst);
    }
    on_mock(|library| {
        let mock = Mock::open(library);
        let context = context(devices(platforms()[0])[0]);
        let buffer = create!(clCreateBuffer(context, 0, 16, null_mut()));
        cl!(clSetContextDestructorCallback(context, Some(destroyed), null_mut()));
        cl!(clRetainContext(context));
        let count = query!(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT)).unwrap();
        assert_eq!(ContextInfo::REFERENCE_COUNT.decode(&count), Ok(2));
        let live = mock.live().into_iter().map(|it| (it.kind, it.references));
        let expected = [("cl_context".into(), 2), ("cl_mem".into(), 1)];
        assert_eq!(live.collect::<BTreeSet<_>>(), expected.into());

        assert_eq!([cl!(clReleaseContext(context)), cl!(clReleaseContext(context))], [0, 0]);
        assert_eq!(DESTROYED.load(Ordering::SeqCst), 0, "the buffer holds its context");
        cl!(clReleaseMemObject(buffer));
        assert_eq!(DESTROYED.load(Ordering::SeqCst), 1);
        assert_eq!((mock.live(), mock.faults()), (vec![], vec![]));

        assert_eq!(cl!(clRetainMemObject(buffer)), CL_INVALID_MEM_OBJECT);
        assert_eq!(mock.faults(), [format!("clRetainMemObject: memobj {buffer:p} was released")]);
    });
}

#[test]
fn bad_arguments_get_their_error_codes_and_are_not_followed() {
    on_mock(|library| {
        let [device, foreign] = [0, 1].map(|index| devices(platforms()[index])[0]);
        let context = context(device);
        let queue = create!(clCreateCommandQueue(context, device, 0));
        let program = create!(clCreateProgramWithSource(context, 1, &mut c"".as_ptr(), null()));
        let kernel = create!(clCreateKernel(program, c"k".as_ptr()));
        let wild = std::ptr::dangling();
        let launch = |kernel, dimensions, sizes, waits| {
            cl!(clEnqueueNDRangeKernel(
                queue,
                kernel,
                dimensions,
                null(),
                sizes,
                null(),
                waits,
                null(),
                null_mut()
            ))
        };
        assert_eq!(launch(kernel, 1, &1, 0), CL_SUCCESS);
        assert_eq!(launch(null_mut(), 1, wild, 0), CL_INVALID_KERNEL);
        assert_eq!(launch(kernel, 10_000_000, wild, 0), CL_INVALID_WORK_DIMENSION);
        assert_eq!(launch(kernel, 1, &1, 3), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(Mock::open(library).faults(), [""; 0]);

        assert_eq!(launch(program.cast(), 1, wild, 0), CL_INVALID_KERNEL);
        let mut status = 0;
        assert!(cl!(clCreateCommandQueue(context, foreign, 0, &mut status)).is_null());
        assert_eq!((status, Mock::open(library).faults().len()), (CL_INVALID_DEVICE, 2));
    });
}

#[test]
fn each_platform_has_its_own_extension_functions() {
    on_mock(|library| {
        let platforms = platforms();
        let retain =
            |at: usize| extension!(platforms[at], cl_intel_accelerator.clRetainAcceleratorINTEL);
        assert_ne!(retain(0).unwrap() as usize, retain(1).unwrap() as usize);
        Mock::open(library).steer(Steer::Hide("clRetainAcceleratorINTEL".into()));
        assert!(retain(0).is_none());

        let sums = platforms.iter().map(|platform| {
            let add =
                cl!(clGetExtensionFunctionAddressForPlatform(*platform, UNKNOWN_FUNCTION.as_ptr()));
            // SAFETY: that is its type.
            let add = unsafe { mem::transmute::<*mut c_void, extern "system" fn(u64) -> u64>(add) };
            add(40)
        });
        assert_eq!(sums.collect::<Vec<_>>(), [41, 42]);
    });
}

#[test]
fn versions_extensions_failures_and_answers_follow_the_test() {
    on_mock(|library| {
        let mock = Mock::open(library);
        mock.steer(Steer::Version(0, [1, 2]));
        mock.steer(Steer::Extensions(0, vec![("cl_khr_command_buffer".into(), [0, 9, 0])]));
        let device = devices(platforms()[0])[0];
        let info = |name| query!(clGetDeviceInfo(device, name));
        assert_eq!(info(CL_DEVICE_VERSION).unwrap(), b"OpenCL 1.2 mock\0");
        let listed = info(CL_DEVICE_EXTENSIONS_WITH_VERSION).unwrap();
        let listed = DeviceInfo::EXTENSIONS_WITH_VERSION.decode(&listed).unwrap();
        assert_eq!(listed[0].version, Version::new(0, 9, 0));
        assert!(cl!(clSVMAlloc(context(device), 0, 16, 0)).is_null());
        assert_eq!(mock.faults(), ["clSVMAlloc: the platform lacks CL_VERSION_2_0"]);

        mock.steer(Steer::Answer("CL_DEVICE_TYPE".into(), b"\xff\0x".into()));
        assert_eq!(info(CL_DEVICE_TYPE).unwrap(), b"\xff\0x");
        mock.steer(Steer::Fail("clGetDeviceInfo".into(), CL_OUT_OF_RESOURCES));
        assert_eq!(info(CL_DEVICE_TYPE), Err(Status::OUT_OF_RESOURCES));
        let failed = mock.take_received().pop().unwrap().call;
        assert!(failed.to_string().contains("param_value_size_ret=&0x"), "{failed}");
        for name in ["clGetDeviceInfo", "CL_DEVICE_TYPE"] {
            mock.steer(Steer::Restore(name.into()));
        }
        assert_eq!(info(CL_DEVICE_TYPE).unwrap(), CL_DEVICE_TYPE_CPU.to_ne_bytes());
    });
}

#[test]
fn a_blocked_command_waits_until_it_is_restored() {
    on_mock(|library| {
        let mock = Mock::open(library);
        assert_eq!(platforms().len(), 2);
        mock.steer(Steer::Block("clGetDeviceIDs".into()));
        let waiting = thread::spawn(|| devices(platforms()[0]).len());
        while mock.blocked() == 0 {
            assert!(!waiting.is_finished());
            thread::yield_now();
        }
        mock.steer(Steer::Restore("clGetDeviceIDs".into()));
        assert_eq!(waiting.join().unwrap(), 2);
    });
}

#[test]
fn another_program_is_steered_and_logged_through_its_environment() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let program = |step| {
        let mock = Environment::with_drivers(&[cdylib("clforge-mock-icd")]);
        let mock = mock.with(LOG_VARIABLE, log.path()).with(STEER_VARIABLE, Steer::encode(&[step]));
        mock.command(example("clforge-test-bindings", "properties"))
    };
    let output = run(&mut program(Steer::Answer("CL_DEVICE_ADDRESS_BITS".into(), vec![1])));
    assert!(output.stdout.contains("(a value of 1 bytes does not fit its type)"), "{output}");
    let lines = fs::read_to_string(log.path()).unwrap();
    let last: Received = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    assert_eq!((last.platform, last.call.name()), (1, "clGetDeviceInfo"));

    let crashed = run_unchecked(&mut program(Steer::Crash("clGetDeviceInfo".into())));
    assert_eq!(crashed.status.signal(), Some(11), "{crashed}");
}
