//! Real programs give the same results traced and untraced.

use std::process::Command;

use clforge_test_support::{Driver, python_with, require, run, tool};

use crate::harness::{Bench, MODES, nvidia_loader, wheel};

const DOUBLES: &str = r#"
import numpy
import pyopencl
import pyopencl.array
context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
queue = pyopencl.CommandQueue(context)
source = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"
numbers = pyopencl.array.to_device(queue, numpy.arange(1000, dtype=numpy.int32))
pyopencl.Program(context, source).build().twice(queue, numbers.shape, None, numbers.data)
print(numbers.get().sum())
"#;

/// Compares what `keep` keeps of the output.
#[track_caller]
fn assert_unchanged(bench: &Bench, options: &[&str], program: &Command, keep: fn(&&str) -> bool) {
    let results = |command: &mut Command| {
        run(command.args(program.get_args()))
            .stdout
            .lines()
            .filter(keep)
            .collect::<Vec<_>>()
            .join("\n")
    };
    let untraced = results(&mut bench.command(program.get_program()));
    assert!(!untraced.is_empty());
    assert_eq!(
        results(bench.launcher(options).arg(program.get_program())),
        untraced,
        "{options:?}"
    );
}

#[track_caller]
fn assert_launches_timed(bench: &Bench, kernel: &str) {
    let launches = bench.calls("clEnqueueNDRangeKernel");
    assert!(!launches.is_empty());
    for launch in launches {
        assert!(launch["kernel_name"].as_str().unwrap().starts_with(kernel), "{launch}");
        assert_eq!(launch["execution"]["status"], "CL_SUCCESS", "{launch}");
    }
}

/// PoCL reads the clock speed of the moment.
fn is_steady(line: &&str) -> bool {
    !line.to_lowercase().contains("frequency")
}

fn on_pocl() -> Result<Bench, clforge_test_support::Missing> {
    Ok(Bench::on(Driver::Pocl, "")?.with("POCL_MEMORY_LIMIT", "1"))
}

#[test]
fn clinfo_under_both_loaders() {
    let (bench, clinfo) = (require!(on_pocl()), Command::new(require!(tool("clinfo"))));
    for mode in MODES {
        assert_unchanged(&bench, &["--attach", mode], &clinfo, is_steady);
        assert!(bench.calls("clGetDeviceInfo").len() > 100, "{mode}");
    }
    let bench = bench.with("LD_LIBRARY_PATH", require!(nvidia_loader()));
    assert_unchanged(&bench, &[], &clinfo, is_steady);
    assert!(bench.calls("clGetDeviceInfo").len() > 100);
}

#[test]
fn clpeak() {
    let (bench, mut clpeak) = (require!(on_pocl()), Command::new(require!(tool("clpeak"))));
    let is_no_measurement = |line: &&str| is_steady(line) && !line.contains("latency :");
    assert_unchanged(
        &bench,
        &["--device-timing"],
        clpeak.arg("--kernel-latency"),
        is_no_measurement,
    );
    assert_launches_timed(&bench, "global_bandwidth");
}

#[test]
fn a_clblast_test() {
    let (bench, mut test) =
        (require!(on_pocl()), Command::new(require!(tool("clblast_test_xscal"))));
    assert_unchanged(&bench, &["--device-timing"], test.arg("-q"), |_| true);
    assert_launches_timed(&bench, "Xscal");
}

#[test]
fn pyopencl_with_the_loader_in_its_wheel() {
    let bench = require!(on_pocl())
        .with("PYTHONPATH", require!(wheel("pyopencl")))
        .with("PYOPENCL_NO_CACHE", "1");
    let mut python = Command::new(require!(python_with("sys")));
    python.args(["-c", DOUBLES]);
    for mode in MODES {
        assert_unchanged(&bench, &["--device-timing", "--attach", mode], &python, |line| {
            *line == "999000"
        });
        assert_launches_timed(&bench, "twice");
        assert_eq!(bench.calls("clCreateContext").len(), 1, "{mode}");
    }
}
