//! Every subcommand on the traces of real programs.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;

use clforge_sys::{
    CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START,
};
use clforge_test_support::{Driver, Missing, python_with, require, run, tool};
use clforge_trace::{Execution, Trace};

use crate::harness::{Bench, assert_has, compile_library, wheel};
use crate::support::{list, row, sum};

/// Prints the device time of its launches.
const DOUBLES: &str = r#"
import numpy
import pyopencl
import pyopencl.array
context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
queue = pyopencl.CommandQueue(context, properties=pyopencl.command_queue_properties.PROFILING_ENABLE)
source = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"
numbers = pyopencl.array.to_device(queue, numpy.arange(1000, dtype=numpy.int32))
twice = pyopencl.Program(context, source).build().twice
events = [twice(queue, numbers.shape, None, numbers.data) for _ in range(10)]
numbers.get()
print(sum(event.profile.end - event.profile.start for event in events))
"#;

fn on_pocl() -> Result<Bench, Missing> {
    Ok(Bench::on(Driver::Pocl, "")?.with("POCL_MEMORY_LIMIT", "1"))
}

fn record(bench: &Bench, program: impl AsRef<OsStr>, words: &[&str]) -> String {
    run(bench.launcher(&["--device-timing", "--backtrace"]).arg(program).args(words)).stdout
}

fn dumped_source(bench: &Bench) -> String {
    let process = fs::read_dir(bench.path("dump")).unwrap().next().unwrap().unwrap();
    fs::read_to_string(process.path().join("program-1/source.cl")).unwrap()
}

/// Compares each time that the program asked its driver for with the tracer's, and counts them.
fn compare_with_own_queries(bench: &Bench) -> usize {
    let trace = Trace::open(bench.trace()).unwrap();
    let (mut calls, mut events, mut compared) = (trace.calls(), HashMap::new(), 0);
    let word = |bytes: &[u8]| u64::from_ne_bytes(bytes.try_into().unwrap());
    while let Some(call) = calls.next() {
        let event = call.arg("event");
        if let Some(Execution::Timed(times)) = call.execution() {
            events.extend(event.and_then(|event| Some((word(event.bytes()?), times))));
        } else if call.name() == "clGetEventProfilingInfo" {
            let times = events[&event.unwrap().bits().unwrap()];
            let time_ns = match call.arg("param_name").unwrap().bits().unwrap() as u32 {
                CL_PROFILING_COMMAND_QUEUED => times.queued_ns,
                CL_PROFILING_COMMAND_START => times.start_ns,
                CL_PROFILING_COMMAND_END => times.end_ns,
                _ => times.submit_ns,
            };
            let own = word(call.arg("param_value").unwrap().bytes().unwrap());
            assert_eq!(time_ns - times.queued_ns, own - times.device_clock_ns);
            compared += 1;
        }
    }
    compared
}

#[test]
fn clpeak() {
    let bench = require!(on_pocl());
    record(&bench, require!(tool("clpeak")), &["--kernel-latency"]);
    let tally = require!(bench.assert_all_agree());
    assert!(tally["kernels"][0]["timed"].as_u64().unwrap() > 1000);
    assert!(compare_with_own_queries(&bench) > 1000);
    assert_has(&dumped_source(&bench), &[tally["kernels"][0]["name"].as_str().unwrap()]);
    let check = bench.check();
    assert!(list(&check["findings"]).is_empty(), "{check:#}");
}

#[test]
fn a_clblast_test() {
    let bench = require!(on_pocl());
    let asks_times = require!(compile_library(include_str!("programs/asks_times.c"), &[]));
    let preload = format!("LD_PRELOAD={}", asks_times.path().display());
    record(
        &bench,
        "env",
        &[&preload, require!(tool("clblast_test_xscal")).to_str().unwrap(), "-q"],
    );
    let tally = require!(bench.assert_all_agree());
    let launches = sum(&tally["kernels"], "timed");
    assert_eq!(launches, row(&tally["calls"], "clEnqueueNDRangeKernel")["count"]);
    assert!(launches > 0 && compare_with_own_queries(&bench) as u64 >= 4 * launches);
    assert_has(&dumped_source(&bench), &["void Xscal("]);
    let check = bench.check();
    assert!(list(&check["findings"]).is_empty(), "{check:#}");
}

#[test]
fn a_pyopencl_script() {
    let bench = require!(on_pocl())
        .with("PYTHONPATH", require!(wheel("pyopencl")))
        .with("PYOPENCL_NO_CACHE", "1");
    let own_ns: u64 =
        record(&bench, require!(python_with("sys")), &["-c", DOUBLES]).trim().parse().unwrap();
    let tally = require!(bench.assert_all_agree());
    assert_eq!(row(&tally["kernels"], "twice")["total_ns"], own_ns);
    assert_has(&dumped_source(&bench), &["kernel void twice("]);
    let check = bench.check();
    assert!(list(&check["findings"]).is_empty(), "{check:#}");
}
