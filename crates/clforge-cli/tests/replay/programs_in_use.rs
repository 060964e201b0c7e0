//! Real programs replay, and verify on the driver that recorded them and on Intel's.

use std::ffi::OsStr;

use clforge_test_support::{Driver, example, python_with, require, run, tool};

use crate::harness::{Bench, wheel};
use crate::{assert_ends, assert_verified, replay, verify_on};

const ARRAYS: &str = r#"
import numpy
import pyopencl
import pyopencl.array
import pyopencl.clmath
queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
numbers = pyopencl.array.to_device(queue, numpy.linspace(0, 3, 10000, dtype=numpy.float32))
print(pyopencl.clmath.exp(numbers * numbers).get()[-1])
"#;

/// `options` are for Intel's runtime, which rounds otherwise.
#[track_caller]
fn check(bench: &Bench, program: impl AsRef<OsStr>, arguments: &[&str], options: &[&str]) {
    run(bench.launcher(&["--contents"]).arg(program).args(arguments));
    let intel = require!(Driver::Intel.environment());
    for output in [replay(bench, &["--verify"]), verify_on(bench, &intel, options)] {
        assert_ends(&output, 0, &["verified: results"]);
        assert!(
            !output.stdout.contains("results 0,") && !output.stdout.contains("launches 0,"),
            "{output}"
        );
        assert!(!output.stderr.contains("not compared"), "{output}");
    }
}

#[test]
fn the_wrappers_examples() {
    let bench = require!(Bench::on(Driver::Pocl, ""));
    for name in ["saxpy", "reduction", "overlap", "image_filter", "svm", "binary_cache"] {
        println!("{name}");
        check(&bench, example("clforge", name), &[], &[]);
    }
    let bench = require!(Bench::on(Driver::Pocl7, ""));
    run(bench.launcher(&["--contents"]).arg(example("clforge", "command_buffer")));
    assert_verified(&replay(&bench, &["--verify"]), 1);
}

#[test]
fn a_clblast_test() {
    let bench = require!(Bench::on(Driver::Pocl, ""));
    check(&bench, require!(tool("clblast_test_xscal")), &["-q"], &[]);
}

#[test]
fn pyopencl_arrays() {
    let bench = require!(Bench::on(Driver::Pocl, ""))
        .with("PYTHONPATH", require!(wheel("pyopencl")))
        .with("PYOPENCL_NO_CACHE", "1");
    check(&bench, require!(python_with("sys")), &["-c", ARRAYS], &["--tolerance", "1e-6"]);
}

#[test]
fn an_ffmpeg_filter() {
    let words = "-v error -init_hw_device opencl=cl:0.0 -filter_hw_device cl -f lavfi -i testsrc=size=160x120 \
                 -frames:v 5 -vf format=yuv420p,hwupload,avgblur_opencl=2,hwdownload,format=yuv420p -f null -";
    let (bench, words) =
        (require!(Bench::on(Driver::Pocl, "")), words.split(' ').collect::<Vec<_>>());
    check(&bench, require!(tool("ffmpeg")), &words, &["--absolute-tolerance", "0.004"]);
}
