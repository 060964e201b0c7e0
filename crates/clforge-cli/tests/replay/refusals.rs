//! What cannot be replayed is named before anything runs.

use std::fs;

use clforge_test_support::{Driver, Environment, Output, cdylib, require};

use crate::harness::Bench;
use crate::{
    OBJECTS, SHARED, TRANSFERS, assert_ends, assert_verified, bench, number_of, replay, verify_on,
};

#[track_caller]
fn assert_refused(output: &Output, parts: &[&str]) {
    assert_ends(output, 2, parts);
    assert!(!output.stderr.contains("clforge: on "), "it began to run: {output}");
}

#[test]
fn a_trace_without_contents() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record(&[], &["relay"]);
    assert_refused(&replay(&bench, &[]), &[".clt: the trace has no contents", "record --contents"]);
}

#[test]
fn a_number_that_counts_from_one() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    assert_refused(&replay(&bench, &["--until", "0"]), &["from 1"]);
    assert_refused(&replay(&bench, &["--repeat", "4294967296"]), &["a smaller number"]);
}

#[test]
fn native_kernels_and_pointers_to_the_programs_memory() {
    let bench = require!(bench(Driver::Pocl, OBJECTS));
    bench.record(&["--contents"], &["unplayable"]);
    let until = number_of(&bench, "clEnqueueReadBuffer").to_string();
    let parts = [
        "(clEnqueueNativeKernel) and 2 more: a native kernel",
        "(clSetKernelArgSVMPointer): it passes an address outside every SVM",
        &format!("`replay --until {until}`"),
    ];
    assert_refused(&replay(&bench, &[]), &parts);
    assert_verified(&replay(&bench, &["--verify", "--until", &until]), 1);
}

#[test]
fn a_handle_that_nothing_made_does_not_reach_a_kernel() {
    let bench = require!(bench(Driver::Pocl, OBJECTS));
    bench.record(&["--contents"], &["stray_handle"]);
    assert_ends(&replay(&bench, &["--verify"]), 2, &["an object that no call in the trace made"]);
}

#[test]
fn only_includes_that_the_trace_lacks_get_a_warning() {
    let bench = require!(bench(Driver::Pocl, crate::RESULTS));
    let header = bench.path("real.h");
    fs::write(&header, "#define real float").unwrap();
    bench.record(&["--contents"], &["pipeline", &format!("\u{feff}#include {header:?}")]);
    assert_ends(&replay(&bench, &[]), 0, &["(clBuildProgram): its source has `#include`"]);
    bench.record(&["--contents"], &["pipeline", "#define real float // not #include <real.h>"]);
    assert!(!replay(&bench, &[]).stderr.contains("#include"));
    bench.record(&["--contents"], &["linked"]);
    let output = replay(&bench, &["--verify"]);
    assert_verified(&output, 1);
    assert!(!output.stderr.contains("#include"), "{output}");
}

#[test]
fn graphics_interop() {
    let mock = Environment::with_drivers(&[cdylib("clforge-mock-icd")]);
    let bench = Bench::new(require!(bench(Driver::Pocl, OBJECTS)).program, mock, Vec::new());
    bench.record(&["--contents"], &["interop"]);
    let output = replay(&bench, &[]);
    let parts = [
        "(clCreateFromGLBuffer): it shares an object",
        "(clCreateContext): its property CL_GL_CONTEXT_KHR",
    ];
    assert_refused(&output, &parts);
    assert!(!output.stderr.contains("clReleaseMemObject"), "{output}");
}

#[test]
fn another_vendors_binary() {
    let bench = require!(bench(Driver::Pocl, OBJECTS));
    bench.untraced(&["own_binary"]);
    bench.record(&["--contents"], &["cached_binary"]);
    assert_verified(&replay(&bench, &["--verify"]), 1);
    let output = verify_on(&bench, &require!(Driver::Intel.environment()), &[]);
    assert_refused(&output, &["(clCreateProgramWithBinary): it loads a binary for Portable"]);
}

#[test]
fn images_of_which_the_trace_has_only_a_part() {
    let mock = Environment::with_drivers(&[cdylib("clforge-mock-icd")]);
    let bench = Bench::new(require!(bench(Driver::Pocl, OBJECTS)).program, mock, Vec::new());
    bench.record(&["--contents"], &["unusual_images"]);
    let causes = ["(clCreateImage): the level of", "pixels are larger", "only the first plane"];
    let output = replay(&bench, &[]);
    assert_refused(&output, &causes);
    let refused = output.stderr.matches("(clCreateImage): ").count();
    assert_eq!(refused, causes.len(), "{output}");
}

#[test]
fn a_command_that_the_driver_lacks_and_stored_pointers() {
    let bench = require!(bench(Driver::Pocl7, SHARED));
    bench.record(&["--contents"], &["usm"]);
    let output = verify_on(&bench, &require!(Driver::Pocl.environment()), &[]);
    assert_refused(&output, &["(clDeviceMemAllocINTEL)", "cl_intel_unified_shared_memory"]);
    bench.record(&["--contents"], &["pointers"]);
    assert_ends(&replay(&bench, &[]), 0, &["(clEnqueueSVMMemcpy): its data holds pointers"]);
    let output = verify_on(&bench, &require!(Driver::Rusticl.environment()), &[]);
    assert_refused(&output, &["(clSVMAlloc): the device has no SVM"]);
}

#[test]
fn damage_anywhere_is_an_error_or_of_no_account() {
    let bench = require!(bench(Driver::Pocl, TRANSFERS));
    bench.record(&["--contents"], &["relay"]);
    let file = &bench.files()[0];
    let whole = fs::read(file).unwrap();
    for length in [0, 40, 5000, whole.len() / 2, whole.len() - 100] {
        fs::write(file, &whole[..length]).unwrap();
        assert_refused(&replay(&bench, &["--verify"]), &["trace"]);
    }
    let starts: Vec<_> =
        (0..whole.len()).step_by(8).filter(|at| whole[*at..].starts_with(b"CLFB")).collect();
    let mut refusals = 0;
    // The length in the header of each block, and its payload.
    for place in starts.iter().flat_map(|start| [start + 11, start + 70]) {
        let mut damaged = whole.clone();
        damaged[place] ^= 0x7f;
        fs::write(file, damaged).unwrap();
        let output = replay(&bench, &["--verify"]);
        if output.status.success() {
            assert_verified(&output, 3);
        } else {
            assert_refused(&output, &["damaged"]);
            refusals += 1;
        }
    }
    assert!(refusals > starts.len(), "{refusals} refusals for {} blocks", starts.len());
}
