//! Choosing a device, and having none.

use std::path::Path;
use std::sync::Barrier;
use std::{fs, thread};

use clforge::{DeviceInfo, DeviceType, ErrorKind, cl};
use clforge_mock::Steer;
use clforge_test_support::{
    Driver, Environment, cdylib, example, is_child, on_drivers, require, rerun, run, run_unchecked,
    tool,
};

use crate::support::*;

fn complaint_of_saxpy(environment: &Environment) -> String {
    let output = run_unchecked(&mut environment.command(example("clforge", "saxpy")));
    assert_eq!(output.status.code(), Some(1), "{output}");
    output.stderr
}

#[test]
fn without_a_driver_the_lists_are_empty() {
    if !is_child() {
        rerun(&Environment::with_drivers(&[] as &[&Path]));
        return;
    }
    assert_eq!((clforge::platforms().unwrap(), clforge::devices().unwrap()), (vec![], vec![]));
    fails(clforge::Queue::open(), ErrorKind::Unavailable, &["no OpenCL device", "pocl-opencl-icd"]);
}

#[test]
fn without_a_loader_the_error_says_what_to_install() {
    // The search stops at a file that is no library, which hides the system's.
    let folder = tempfile::tempdir().unwrap();
    for name in ["libOpenCL.so.1", "libOpenCL.so"] {
        fs::write(folder.path().join(name), "").unwrap();
    }
    let complaint =
        complaint_of_saxpy(&Environment::default().with("LD_LIBRARY_PATH", folder.path()));
    assert!(complaint.contains("ocl-icd-libopencl1"), "{complaint}");
}

#[test]
fn a_selector_is_a_position_a_type_or_part_of_a_name() {
    with_mock(&[], |mock| {
        let all = clforge::devices()?;
        for (selector, index) in [("1:1", 3), (" CPU\r\n", 0), ("mock 1", 2)] {
            assert_eq!(clforge::find_device(selector)?, all[index], "{selector}");
        }
        for selector in ["gpu", " ", "0:2", "99999999999999999999:0", "\x1b[2J"] {
            let error =
                fails(clforge::find_device(selector), ErrorKind::Unavailable, &["1:0  Mock 1"]);
            assert!(!error.to_string().contains('\x1b'));
        }
        // A device is named "Mock 1".
        fails(clforge::find_device(" 1"), ErrorKind::Unavailable, &["such as 0:1", "1:0  Mock 1"]);
        mock.steer(Steer::Answer(DeviceInfo::NAME.to_string(), b"RTX 4090\0".to_vec()));
        assert_eq!(clforge::find_device("4090")?, all[0]);
        mock.steer(Steer::Answer(DeviceInfo::AVAILABLE.to_string(), vec![0; 4]));
        fails(
            clforge::default_device(),
            ErrorKind::Unavailable,
            &["no OpenCL device is available"],
        );
        Ok(())
    });
}

#[test]
fn the_variable_chooses_the_device() {
    let drivers = [cdylib("clforge-mock-icd"), require!(Driver::Pocl.library())];
    let choosing = |selector| Environment::with_drivers(&drivers).with("CLFORGE_DEVICE", selector);
    let output = run(&mut choosing("portable").command(example("clforge", "saxpy")));
    assert_eq!(output.stdout, "[12.0, 24.0, 36.0]\n");
    let complaint = complaint_of_saxpy(&choosing("abacus"));
    for part in ["CLFORGE_DEVICE", "\"abacus\"", "Mock 0", "Portable Computing Language"] {
        assert!(complaint.contains(part), "{complaint}");
    }
}

/// Oclgrind says that it is a GPU, an accelerator and a CPU.
#[test]
fn a_simulator_comes_last() {
    let drivers = [require!(Driver::Oclgrind.library()), require!(Driver::Pocl.library())];
    if !is_child() {
        rerun(&Environment::with_drivers(&drivers));
        return;
    }
    let simulator = clforge::find_device("oclgrind").unwrap();
    let real = clforge::find_device("pocl").unwrap();
    assert_eq!(clforge::devices().unwrap(), [simulator.clone(), real.clone()]);
    assert_eq!(clforge::default_device().unwrap(), real);
    assert_eq!(clforge::find_device("cpu").unwrap(), real);
    assert_eq!(clforge::find_device("gpu").unwrap(), simulator);
    // The platform "Portable Computing Language" goes before the device "Oclgrind Simulator".
    assert_eq!(clforge::find_device("la").unwrap(), real);
    assert_eq!(clforge::find_device("simula").unwrap(), simulator);
}

/// As a user's tests do. PoCL starts its devices within the first such call.
#[test]
fn threads_may_be_the_first_to_look_for_devices_together() {
    on_drivers(&[Driver::Pocl, Driver::Pocl7], |_| {
        let (platform, start) = (clforge::platforms().unwrap()[0], Barrier::new(4));
        let look = |by_type| -> clforge::Result<u64> {
            let properties = cl::ContextProperties::new().with_platform(&platform);
            start.wait();
            let devices = match by_type {
                true => cl::Context::create_context_from_type(&properties, DeviceType::ALL, None)?
                    .info(cl::ContextInfo::DEVICES)?,
                false => clforge::devices()?,
            };
            devices[0].info(DeviceInfo::MAX_MEM_ALLOC_SIZE)
        };
        thread::scope(|scope| {
            for by_type in [false, true, false, true] {
                scope.spawn(move || assert_ne!(look(by_type).unwrap(), 0));
            }
        });
    });
}

#[test]
fn the_oclgrind_wrapper_runs_the_kernel() {
    let mut wrapper = require!(Driver::Pocl.environment()).command(require!(tool("oclgrind")));
    let output = run(wrapper.arg("--inst-counts").arg(example("clforge", "saxpy")));
    assert!(output.stdout.contains("Instructions executed for kernel 'saxpy'"), "{output}");
    assert!(output.stdout.ends_with("[12.0, 24.0, 36.0]\n"), "{output}");
}
