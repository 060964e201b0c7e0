//! `clforge info`.

use std::os::unix::process::ExitStatusExt;

use clforge_api::Status;
use clforge_api::schema::{SCHEMA, id};
use clforge_mock::Steer;
use clforge_test_support::{Driver, Environment, c_compiler, require, run, run_unchecked};
use serde_json::{Value, json};

use crate::harness::{assert_refused, assert_says, clforge, mock, no_driver, test, text_answer};

fn info(environment: &Environment, options: &[&str]) -> String {
    run(clforge(environment, &["info"]).args(options)).stdout
}

fn as_json(environment: &Environment, options: &[&str]) -> Value {
    serde_json::from_str(&info(environment, &[&["--json"], options].concat())).unwrap()
}

#[test]
fn a_device_with_everything_shows_every_name_in_the_registry() {
    let survey = as_json(&mock(&[]), &[]);
    let device = &survey["platforms"][1]["devices"][1];
    // The registry puts a few names in no version and no extension.
    let names = SCHEMA.groups[id::cl_device_info as usize].members.iter();
    let provided: Vec<_> = names.filter(|name| !name.providers.is_empty()).collect();
    assert!(provided.len() > 200);
    for name in provided {
        assert!(device.get(&*name.name).is_some(), "{}", name.name);
    }
    assert_eq!(device["CL_DEVICE_MAX_WORK_ITEM_SIZES"], json!([1024, 1024, 1024]));
    assert_eq!(survey["platforms"][1]["CL_PLATFORM_NAME"], "Mock 1");
}

#[test]
fn only_what_the_version_and_extensions_provide_is_asked() {
    let extensions = ["cl_khr_icd", "cl_khr_il_program"].map(|name| (name.to_owned(), [1, 0, 0]));
    let old = mock(&[Steer::Version(0, [1, 2]), Steer::Extensions(0, extensions.into())]);
    let device = &as_json(&old, &["-d", "0:0"])["platforms"][0]["devices"][0];
    let names =
        ["LINKER_AVAILABLE", "IL_VERSION_KHR", "IL_VERSION", "SVM_CAPABILITIES", "UUID_KHR"];
    let shown = names.map(|name| device.get(format!("CL_DEVICE_{name}")).is_some());
    assert_eq!(shown, [true, true, false, false, false]);
}

#[test]
fn values_have_groups_and_units() {
    let answer =
        |name: &str, bytes: &[u8]| Steer::Answer(format!("CL_DEVICE_{name}"), bytes.into());
    let environment = mock(&[
        answer("GLOBAL_MEM_SIZE", &(3_u64 << 29).to_ne_bytes()),
        answer("MAX_CLOCK_FREQUENCY", &1500_u32.to_ne_bytes()),
        answer("IMAGE_MAX_BUFFER_SIZE", &4096_usize.to_ne_bytes()),
        answer("VENDOR_ID", &0x10de_u32.to_ne_bytes()),
    ]);
    let expected = [
        "Device 0:0: Mock 0 Identity Name Mock 0",
        "Global memory size 1.5 GiB (1610612736 bytes)",
        "Max clock frequency 1500 MHz",
        "Image max buffer size 4096 pixels",
        "Vendor ID 0x10de",
        "Max work item sizes 1024, 1024, 1024 work-items",
    ];
    assert_says(&info(&environment, &[]), &expected);
}

#[test]
fn a_failing_query_shows_its_error_and_the_rest_go_on() {
    let short = mock(&[Steer::Answer("CL_DEVICE_VENDOR_ID".into(), vec![1])]);
    let device = &as_json(&short, &[])["platforms"][0]["devices"][0];
    assert_says(device["CL_DEVICE_VENDOR_ID"]["error"].as_str().unwrap(), &["1 bytes"]);
    assert_eq!(device["CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS"], 3);

    let failing = mock(&[Steer::Fail("clGetDeviceInfo".into(), Status::OUT_OF_RESOURCES.raw())]);
    assert_says(&info(&failing, &[]), &["Vendor ID <error: CL_OUT_OF_RESOURCES>", "Platform 1"]);
    assert_says(&info(&failing, &["--raw"]), &["1:1 CL_DEVICE_NAME <error: CL_OUT_OF_RESOURCES>"]);
}

#[test]
fn a_driver_that_crashes_leaves_a_remedy() {
    let output =
        run_unchecked(&mut clforge(&mock(&[Steer::Crash("clGetDeviceIDs".into())]), &["info"]));
    assert_eq!(output.status.signal(), Some(libc::SIGSEGV), "{output}");
    assert_says(&output.stderr, &["a driver crashed", "OCL_ICD_VENDORS", "at a time"]);
}

#[test]
fn the_list_is_a_tree_whose_numbers_choose_a_device() {
    let environment = mock(&[]);
    let tree =
        "0  Mock 0\n|- 0:0  Mock 0\n`- 0:1  Mock 0\n1  Mock 1\n|- 1:0  Mock 1\n`- 1:1  Mock 1\n";
    assert_eq!(info(&environment, &["-l"]), tree);
    for (choice, chosen) in [
        (&["-d", "1:1"][..], "1:1"),
        (&["-d", "MOCK 1"], "1:0"),
        (&["-d", "cpu"], "0:0"),
        (&["-d", "1"], "0:1"),
        (&["-p", "1", "-d", "1"], "1:1"),
        (&["-p", "mock 1", "-d", "CPU"], "1:0"),
    ] {
        let tree = info(&environment, &[&["-l"], choice].concat());
        assert!(tree.lines().count() == 2 && tree.contains(chosen), "{choice:?}: {tree}");
    }
    for (choice, message) in [
        (
            &["-d", "2:0"][..],
            "no OpenCL device matches \"2:0\"; the devices are: 0:0 Mock 0 (Mock 0), 0:1",
        ),
        (&["-p", "acme"], "no platform matches \"acme\"; there are: 0 Mock 0"),
        (&["-p", "0", "-d", "gpu"], "no device of that platform matches \"gpu\""),
        (&["-p", "0", "-d", "default"], "no device of that platform matches \"default\""),
        (&["-p", "0", "-d", "1:0"], "no device of that platform matches \"1:0\""),
    ] {
        let output = run_unchecked(clforge(&environment, &["info"]).args(choice));
        assert_eq!(output.status.code(), Some(2));
        assert_says(&output.stderr, &[message]);
    }
}

#[test]
fn a_models_number_is_a_part_of_a_name() {
    let environment = mock(&[text_answer("CL_DEVICE_NAME", "Card 4090")]);
    for (choice, chosen) in [(&["-d", "4090"][..], "0:0"), (&["-p", "1", "-d", "4090"], "1:0")] {
        assert_says(&info(&environment, &[&["-l"], choice].concat()), &[chosen]);
    }
}

#[test]
fn pocl_without_a_cache_gets_its_own_hint() {
    let pocl = require!(Driver::Pocl.environment()).with("POCL_CACHE_DIR", "/dev/null/cache");
    assert_says(&info(&pocl, &["-l"]), &["It has no device", "POCL_CACHE_DIR"]);
}

#[test]
fn no_platform_and_no_device_are_plain_answers() {
    for options in [&[][..], &["-l"]] {
        assert_says(&info(&no_driver(), options), &["no OpenCL platform. Install"]);
        let empty = mock(&[Steer::Fail("clGetDeviceIDs".into(), Status::DEVICE_NOT_FOUND.raw())]);
        assert_says(&info(&empty, options), &["Mock 1", "It has no device. Check"]);
    }
    let output = run(&mut clforge(&no_driver(), &["info", "--json"]));
    assert_eq!(serde_json::from_str::<Value>(&output.stdout).unwrap()["platforms"], json!([]));
    assert_says(&output.stderr, &["no OpenCL platform"]);
}

#[test]
fn a_driver_without_a_device_is_not_taken_for_a_missing_one() {
    let empty = mock(&[Steer::Fail("clGetDeviceIDs".into(), Status::DEVICE_NOT_FOUND.raw())]);
    assert_refused(&test(&empty, &["rect"]), &["a driver is installed", "`clforge info`"]);
}

#[test]
fn a_drivers_text_cannot_steer_the_terminal() {
    let name = "a\x1b[2J\n\"b\"";
    let environment = mock(&[text_answer("CL_DEVICE_NAME", name)]);
    for options in [&[][..], &["-l"], &["--raw"]] {
        assert_says(&info(&environment, options), &[r#"a\u{1b}[2J\n"b""#]);
    }
    assert_eq!(as_json(&environment, &[])["platforms"][0]["devices"][0]["CL_DEVICE_NAME"], name);
}

#[test]
fn a_real_driver_has_image_formats_and_a_loader() {
    let pocl = require!(Driver::Pocl.environment());
    let survey = as_json(&pocl, &[]);
    let lists = survey["platforms"][0]["devices"][0]["image_formats"].as_array().unwrap();
    let rgba = json!({"image_channel_order": "CL_RGBA", "image_channel_data_type": "CL_FLOAT"});
    assert_eq!(lists[0]["image_type"], "CL_MEM_OBJECT_IMAGE2D");
    assert!(lists[0]["formats"].as_array().unwrap().contains(&rgba));
    assert_says(survey["loader"]["path"].as_str().unwrap(), &["libOpenCL.so"]);
    assert_says(&info(&pocl, &[]), &["Image formats For IMAGE2D READ_ONLY", "CL_RGBA SNORM_INT8"]);
}

const TALKATIVE: &str = r#"#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
int clGetPlatformIDs(unsigned room, void *platforms, unsigned *count) {
    puts("hello from a driver");
    return ((int (*)(unsigned, void *, unsigned *))dlsym(RTLD_NEXT, "clGetPlatformIDs"))(room, platforms, count);
}"#;

#[test]
fn what_a_driver_prints_goes_to_standard_error() {
    let shim = require!(c_compiler()).compile(TALKATIVE, &["-shared", "-fPIC", "-ldl"]);
    let output = run(&mut clforge(&mock(&[]).with("LD_PRELOAD", shim.path()), &["info", "--json"]));
    assert!(serde_json::from_str::<Value>(&output.stdout).is_ok(), "{output}");
    assert_says(&output.stderr, &["hello from a driver"]);
}
