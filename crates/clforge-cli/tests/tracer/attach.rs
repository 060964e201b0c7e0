//! Loaders, attach modes and extensions.

use std::fs;
use std::path::{Path, PathBuf};

use clforge_capture::attach::search::Needs;
use clforge_test_support::{Driver, c_compiler, require, run};
use serde_json::json;

use crate::harness::{
    Bench, LIFETIME, MODES, TIMING, assert_has, compile, compile_library, nvidia_loader,
};

fn system_loader() -> PathBuf {
    Needs::default().loader().unwrap()
}

/// The seven calls of `open_kernel`, and ten more.
#[track_caller]
fn assert_each_call_once(bench: &Bench, mode: &str) {
    assert_eq!(bench.record_unchanged(&["--attach", mode], &["count", "10"]).stderr, "", "{mode}");
    assert_eq!(bench.calls("*").len(), 17, "{mode}");
}

#[test]
fn every_mode_records_each_call_once() {
    let bench = require!(Bench::on_toy());
    MODES.iter().for_each(|mode| assert_each_call_once(&bench, mode));
    let layer = bench.library();
    assert_each_call_once(&bench.with("OPENCL_LAYERS", layer), "preload");
}

#[test]
fn every_mode_passes_on_what_a_filter_leaves_out() {
    let bench = require!(Bench::on(Driver::Pocl, TIMING));
    for mode in MODES {
        for timing in [&[][..], &["--device-timing"]] {
            let options = [&["--attach", mode, "--include", "clEnqueueFill*"], timing].concat();
            bench.record_unchanged(&options, &["questions"]);
            assert_eq!(bench.calls("*").len(), 8, "{options:?}");
        }
    }
}

#[test]
fn a_loader_without_layers_is_traced_through_the_stand_in() {
    let folder = require!(nvidia_loader());
    let mut bench = require!(Bench::on_toy());
    let through_rpath = require!(compile(LIFETIME, &[&format!("-Wl,-rpath,{}", folder.display())]));
    let plain = std::mem::replace(&mut bench.program, through_rpath);
    ["auto", "preload", "audit"].iter().for_each(|mode| assert_each_call_once(&bench, mode));
    bench.program = plain;
    let bench = bench.with("LD_LIBRARY_PATH", &folder);
    ["auto", "preload", "audit"].iter().for_each(|mode| assert_each_call_once(&bench, mode));
    let warning = bench.record(&["--attach", "layer"], &["count", "1"]).stderr;
    assert_has(
        &warning,
        &["no OpenCL call was recorded", &folder.to_string_lossy(), "use --attach auto"],
    );
}

/// A loader that has only one function, and finds 42 platforms.
pub fn small_loader(bench: &Bench) -> PathBuf {
    let source = "const char *asked_of_drivers = \"clIcdGetPlatformIDsKHR\";
        int clGetPlatformIDs(unsigned room, void *list, unsigned *count) { *count = 42; return 0; }";
    let path = bench.path("libOpenCL.so.1");
    fs::copy(compile_library(source, &[]).unwrap().path(), &path).unwrap();
    path
}

#[test]
fn a_loader_that_is_opened_at_run_time_stays_the_one_in_use() {
    let mut bench = require!(Bench::on_toy());
    bench.program =
        require!(c_compiler()).compile(include_str!("programs/opens_loader.c"), &["-ldl"]);
    let traces = |bench: &Bench, mode, name: &Path| {
        bench.record_unchanged(&["--attach", mode], &[name.to_str().unwrap()]);
        bench.calls("clGetPlatformIDs").len() == 1
    };
    for name in [Path::new("libOpenCL.so.1"), Path::new("libOpenCL.so"), &system_loader()] {
        let expected = [true, true, name.is_relative(), true];
        assert_eq!(MODES.map(|mode| traces(&bench, mode, name)), expected, "{name:?}");
    }
    let small = small_loader(&bench);
    assert_eq!(MODES.map(|mode| traces(&bench, mode, &small)), [false, false, false, true]);
    let bench = bench.with("LD_LIBRARY_PATH", small.parent().unwrap());
    assert_eq!(
        MODES.map(|mode| traces(&bench, mode, Path::new("libOpenCL.so.1"))),
        [true, false, true, true]
    );
}

#[test]
fn the_library_works_without_the_launcher() {
    let bench = require!(Bench::on_toy());
    for variable in ["OPENCL_LAYERS", "LD_PRELOAD", "LD_AUDIT"] {
        let mut program = bench.command(bench.program.path());
        program
            .args(["count", "10"])
            .env(variable, bench.library_for(variable))
            .env("CLFORGE_INCLUDE", "clSet*,clBuild*");
        assert_has(&run(&mut program).stderr, &["nothing is recorded", "CLFORGE_TRACE_DIR"]);
        assert_eq!(run(program.env("CLFORGE_TRACE_DIR", "trace")).stderr, "");
    }
    assert_eq!((bench.files().len(), bench.calls("*").len()), (3, 33));
}

#[test]
fn only_1_turns_a_switch_on() {
    let bench = require!(Bench::on(Driver::Pocl, LIFETIME));
    for (value, is_on, warns) in [("1", true, false), ("0", false, false), ("no", false, true)] {
        let mut program = bench.command(bench.program.path());
        program.args(["count", "1"]).env("OPENCL_LAYERS", bench.library());
        let said =
            run(program.env("CLFORGE_TRACE_DIR", value).env("CLFORGE_CONTENTS", value)).stderr;
        assert_eq!(
            said.contains("CLFORGE_CONTENTS is \"no\", which leaves it off"),
            warns,
            "{said}"
        );
        let trace = clforge_trace::Trace::open(bench.path(value)).unwrap();
        assert_eq!(trace.processes()[0].fact("contents").is_some(), is_on, "{value}");
    }
}

#[test]
fn a_wrong_path_to_the_real_loader_gets_a_clear_message() {
    let mut bench = require!(Bench::on_toy());
    let copy = bench.path("copy.so");
    fs::copy(bench.library(), &copy).unwrap();
    for (path, cause) in [
        (bench.path("gone.so"), "No such file"),
        (bench.library(), "the tracer itself"),
        (copy, "the tracer itself"),
    ] {
        bench = bench.with("CLFORGE_REAL_LOADER", &path);
        for mode in ["preload", "audit"] {
            let output = bench.record(&["--attach", mode], &["platforms"]);
            assert_has(&output.stderr, &[path.to_str().unwrap(), cause, "set CLFORGE_REAL_LOADER"]);
            assert_has(&output.stdout, &["&count) = -1001"]);
        }
    }
}

#[test]
fn gl_entry_points_work_and_missing_ones_give_an_error_code() {
    let bench = require!(Bench::on_toy());
    for mode in MODES {
        assert_has(&bench.record_unchanged(&["--attach", mode], &["gl"]).stdout, &["= -1"]);
        assert_eq!(bench.calls("clGetGLObjectInfo").len(), 1);
    }
    let small = small_loader(&bench);
    let output =
        bench.with("CLFORGE_REAL_LOADER", small).record(&["--attach", "preload"], &["platforms"]);
    assert_has(&output.stdout, &["&count) = 0", "&status) = 0", "status = -59"]);
    assert_has(&output.stderr, &["clCreateFromGLBuffer", "no real loader has it"]);
}

#[test]
fn one_extension_on_two_platforms_reaches_each_driver() {
    let bench = require!(Bench::on_toys(&["0", "0"]));
    for mode in MODES {
        let printed = bench.record_unchanged(&["--attach", mode], &["one_extension_twice"]).stdout;
        assert_has(&printed, &["= -1", "= -2"]);
        let statuses: Vec<_> =
            bench.calls("clMemFreeINTEL").iter().map(|call| call["status"].clone()).collect();
        assert!(
            statuses.len() == 4 && statuses[0] != statuses[1] && statuses[..2] == statuses[2..],
            "{statuses:?}"
        );
    }
}

#[test]
fn a_pointer_back_into_the_loader_is_recorded_once() {
    let bench = require!(Bench::on_toy());
    for mode in MODES {
        bench.record_unchanged(&["--attach", mode], &["look_up", "clRetainDeviceEXT"]);
        assert_eq!(bench.calls("clRetainDevice*").len(), 1, "{mode}");
    }
}

#[test]
fn an_unknown_extension_or_revision_works_untouched_and_the_trace_says_so() {
    let bench = require!(Bench::on_toy());
    for (name, cause) in [
        ("clUnheardOfTOY", "lacks it"),
        ("clFinalizeCommandBufferKHR", "has cl_khr_command_buffer 0.9.0"),
    ] {
        assert_has(&bench.record_unchanged(&[], &["look_up", name]).stdout, &["= -1"]);
        assert_has(&bench.print(&[]).stderr, &[name, "not decoded", cause]);
        assert!(bench.calls("clFinalize*").is_empty());
    }
    let bench = require!(Bench::on_toys(&["CL_MAKE_VERSION(0,9,6)"]));
    assert_eq!(bench.record_unchanged(&[], &["look_up", "clFinalizeCommandBufferKHR"]).stderr, "");
    assert_eq!(bench.calls("clFinalize*")[0]["status"], json!("CL_DEVICE_NOT_FOUND"));
}
