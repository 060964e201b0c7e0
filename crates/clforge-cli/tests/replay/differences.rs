//! A kernel that gives another result is caught and named.

use std::os::unix::process::ExitStatusExt;

use clforge_sys::{CL_FLOAT, CL_HALF_FLOAT, CL_SIGNED_INT16, CL_SNORM_INT8, CL_UNORM_INT16};
use clforge_test_support::{Driver, Output, require, run};

use crate::harness::{Bench, assert_has};
use crate::{RESULTS, assert_ends, assert_verified, bench, clforge, number_of, replay, verify_on};

fn verify_with(bench: &Bench, flags: &str, options: &[&str]) -> Output {
    verify_on(bench, &bench.environment.clone().with("POCL_EXTRA_BUILD_FLAGS", flags), options)
}

#[test]
fn a_wrong_value_is_traced_to_its_kernel_unless_it_is_tolerated() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["pipeline", "#define real float"]);
    assert_verified(&replay(&bench, &["--verify"]), 1);
    let [read, copy] =
        ["clEnqueueReadBuffer", "clEnqueueCopyBuffer"].map(|it| number_of(&bench, it));
    let launch = number_of(&bench, "clEnqueueNDRangeKernel");
    let expected = format!(
        "call {read} (clEnqueueReadBuffer) differs at offset 1600 of its buffer (element 400): \
         recorded 150.0, replayed 150.25\n  \
         last written by kernel `halve` through argument 2, `out`, in launch 2 (call {launch})\n  \
         copied here by call {copy} (clEnqueueCopyBuffer)\n  \
         1 of 1000 values differ\n  \
         the largest difference is 2.50e-1, and the largest relative one 1.66e-3\n"
    );
    let wrong = |options| verify_with(&bench, "-DERROR=0.25f", options);
    assert_eq!(wrong(&[]).stdout, expected);
    assert_ends(&wrong(&["--tolerance", "1e-3"]), 1, &[&expected]);
    assert_ends(&wrong(&["--tolerance", "2e-3"]), 0, &["values within the tolerance 1"]);
    assert_ends(&wrong(&["--absolute-tolerance", "0.25"]), 0, &["values within the tolerance 1"]);
    assert_ends(&wrong(&["--tolerance=-1"]), 2, &["not negative"]);
    assert_ends(&replay(&bench, &["--tolerance", "1"]), 2, &["--verify"]);
}

#[test]
fn a_wrong_pixel_is_placed_in_its_image_and_read_as_its_channel_type() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    let (real, whole) = ("write_imagef(to, at, (float4)", "write_imagei(to, at, (int4)");
    // The tolerance is just above the difference.
    for (channel, write, [right, wrong], shown, tolerance) in [
        (CL_FLOAT, real, ["0.5f", "0.75f"], "0.5, replayed 0.75", Some(0.26)),
        (CL_HALF_FLOAT, real, ["-0.5f", "0x1p-24f"], "-0.5, replayed 5.9604645e-8", Some(0.51)),
        (CL_HALF_FLOAT, real, ["1.0f", "INFINITY"], "1.0, replayed inf", None),
        (CL_UNORM_INT16, real, ["1.0f", "0.0f"], "65535, replayed 0", Some(1.01)),
        (CL_SNORM_INT8, real, ["-1.0f", "1.0f"], "-127, replayed 127", Some(2.01)),
        (CL_SIGNED_INT16, whole, ["-300", "-301"], "-300, replayed -301", None),
    ] {
        bench.record(&["--contents"], &["layered_pixels", &channel.to_string(), write, right]);
        let within = |tolerance: f64| {
            let options = ["--absolute-tolerance", &tolerance.to_string()];
            verify_with(&bench, &format!("-DGREEN={wrong}"), &options)
        };
        let parts = [&format!("(pixel [3, 2, 1]): recorded {shown}\n"), "kernel `paint`"];
        assert_ends(&within(tolerance.map_or(1e9, |it| it - 0.02)), 1, &parts);
        if let Some(tolerance) = tolerance {
            assert_ends(&within(tolerance), 0, &["values within the tolerance 1"]);
        }
    }
}

#[test]
fn a_double_keeps_all_its_digits() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["one_value", "double", "double"]);
    let wrong = |tolerance| verify_with(&bench, "-DERROR=1e-12", &["--tolerance", tolerance]);
    assert_ends(&wrong("1e-13"), 1, &["(element 1): recorded 2.0, replayed 2.000000000001\n"]);
    assert_ends(&wrong("1e-12"), 0, &["values within the tolerance 1"]);
}

#[test]
fn a_typedef_gets_a_tolerance_only_once_its_type_is_given() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["pipeline", "typedef float real;"]);
    let wrong = |options| verify_with(&bench, "-DERROR=0.25f", options);
    let parts =
        ["recorded 0x43160000, replayed 0x43164000", "`real*` is not known", "'real=float'"];
    assert_ends(&wrong(&["--tolerance", "0.01"]), 1, &parts);
    assert_verified(&wrong(&["--tolerance", "0.01", "--assume", "float"]), 1);
    let mixed = ["--tolerance=0.01", "--assume=real=float", "--assume=other=half", "--assume=half"];
    let output = wrong(&mixed);
    assert_ends(&output, 0, &["verified: results 1", "--assume other applied to no result"]);
    assert!(!output.stderr.contains("--assume real"), "{output}");
    assert_ends(
        &wrong(&["--tolerance=0.01", "--assume=other=float"]),
        1,
        &[parts[1], "--assume other applied to no"],
    );
    assert_ends(&wrong(&["--assume=*=float"]), 2, &["name a kernel or a type"]);
    assert_ends(&wrong(&["--assume=real=int"]), 2, &["give half, float or double"]);
}

#[test]
fn bytes_get_a_tolerance_only_where_their_kernel_or_type_is_named() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["one_value", "uchar", "float"]);
    let wrong = |assumption| {
        verify_with(&bench, "-DERROR=1e-3f", &["--tolerance=0.01", "--assume", assumption])
    };
    assert_ends(&wrong("float"), 1, &["if the kernel casts its bytes", "--assume 'add=float'"]);
    assert_verified(&wrong("add=float"), 1);
    assert_verified(&wrong("unsigned char *=float"), 1);
}

#[test]
fn what_a_kernel_leaves_of_a_new_buffer_is_left_out_only_on_request() {
    // That is what one of the two runs fills new memory with.
    let whole = "-DWHOLE=0x5a5a5a5a";
    let mut bench = require!(bench(Driver::Pocl, RESULTS));
    bench.environment = bench.environment.clone().with("POCL_EXTRA_BUILD_FLAGS", whole);
    bench.record(&["--contents"], &["even_elements"]);
    assert_ends(&verify_with(&bench, "-DPART", &[]), 1, &["(element 1)", "--skip-unwritten"]);

    let skipping = |flags| verify_with(&bench, flags, &["--skip-unwritten"]);
    let parts = ["results 1, bytes 16,", "bytes that no kernel wrote in the replay are left out"];
    assert_ends(&skipping("-DPART"), 0, &parts);
    for (error, wrong) in [("-DERROR=1", "8"), ("-DERROR=0xa5-7", "165"), ("-DERROR=0x5a-7", "90")]
    {
        let parts = [
            &format!("recorded 7, replayed {wrong}\n"),
            "4 of 8 values differ",
            "only if a kernel read it",
        ];
        assert_ends(&skipping(error), 1, &parts);
    }
    assert_ends(&skipping(whole), 0, &["results 1, bytes 32,"]);
    assert_ends(&replay(&bench, &["--skip-unwritten"]), 2, &["--verify"]);
}

#[test]
fn a_wrong_result_that_looks_unwritten_is_not_blamed_on_the_next_launch() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["counts_on"]);
    for filler in ["-DFIRST=0xa5a5a5a5", "-DFIRST=0x5a5a5a5a"] {
        assert_ends(&verify_with(&bench, filler, &["--skip-unwritten"]), 1, &["in launch 1 "]);
    }
}

#[test]
fn a_build_that_fails_shows_its_log() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["pipeline", "#define real float"]);
    let parts = [
        "(clBuildProgram) differs in its status: recorded CL_SUCCESS, replayed CL_BUILD_PROGRAM_FAILURE",
        "undeclared identifier 'absent'",
    ];
    assert_ends(&verify_with(&bench, "-DERROR=absent", &[]), 1, &parts);
}

#[test]
fn a_call_that_no_longer_fails_differs() {
    let bench = require!(bench(Driver::Pocl, crate::TRANSFERS));
    bench.record(&["--contents"], &["buffers"]);
    let parts =
        ["(clCreateKernel) differs", "recorded CL_INVALID_KERNEL_NAME, replayed CL_SUCCESS"];
    assert_ends(&verify_with(&bench, "-Dsquare=absent", &[]), 1, &parts);
}

#[test]
fn a_crash_is_reproduced_and_placed() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    assert!(!bench.record_unchecked(&["--contents"], &["crash"]).status.success());
    let output = replay(&bench, &[]);
    assert_eq!(output.status.signal(), Some(libc::SIGSEGV), "{output}");
    assert_has(&output.stderr, &["a kernel crashed during call"]);
}

#[test]
fn a_driver_that_exits_is_placed_too() {
    let bench = require!(bench(Driver::Intel, RESULTS));
    bench.record(&["--contents"], &["queue_on_the_device"]);
    let number = number_of(&bench, "clCreateCommandQueueWithProperties");
    let output = verify_on(&bench, &require!(Driver::Pocl.environment()), &[]);
    assert_ends(&output, 2, &[&format!("the driver ended the process during call {number},")]);
}

#[test]
fn a_command_that_the_loader_answers_needs_no_driver() {
    let bench = require!(bench(Driver::Rusticl, RESULTS));
    bench.record(&["--contents"], &["unload_compiler"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["verified"]);
}

#[test]
fn a_crash_that_cannot_be_reproduced_is_not_called_harmless() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    assert!(!bench.record_unchecked(&["--contents"], &["wild_host_pointer"]).status.success());
    let warning = "(clCreateBuffer): it never returned in the recording, and is left out";
    assert_ends(&replay(&bench, &[]), 0, &[warning]);
}

/// PoCL steps over the instruction in a signal handler.
#[test]
fn a_division_by_zero_is_no_crash() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["division_by_zero"]);
    assert_ends(&replay(&bench, &[]), 0, &["launches 1,"]);
    let mut extract = clforge(&bench, &bench.environment, "extract");
    run(extract.args(["-d", "0:0", "--launch", "1", "-o", "case"]));
}

#[test]
fn the_padding_of_a_vector_of_three_is_left_out() {
    let bench = require!(bench(Driver::Pocl, RESULTS));
    bench.record(&["--contents"], &["triples", "16"]);
    assert_ends(&verify_with(&bench, "-DLANE=3", &[]), 0, &["results 1, bytes 24,"]);
    assert_ends(&verify_with(&bench, "-DLANE=2", &[]), 1, &["offset 40 ", "1 of 6 values"]);
    // Here the third lane lies where padding would.
    bench.record(&["--contents"], &["triples", "4"]);
    assert_ends(&verify_with(&bench, "-DLANE=2", &[]), 1, &["offset 28 "]);
    bench.record(&["--contents"], &["quadruple_read_as_triple"]);
    assert_ends(&verify_with(&bench, "-DLANE=5", &[]), 1, &["offset 12 "]);
}
