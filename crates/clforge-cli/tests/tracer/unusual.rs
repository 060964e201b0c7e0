//! Programs whose run times differ from a plain C program's.

use std::fs;

use clforge_test_support::{Driver, require};

use crate::harness::{Bench, MODES, compile, compile_library};

fn assert_unchanged(options: &[&str], scenario: &str) {
    let program = require!(compile(include_str!("programs/unusual.c"), &["-lm"]));
    let bench = Bench::new(program, require!(Driver::Pocl.environment()), Vec::new());
    for mode in MODES {
        bench.record_unchanged(&[&["--attach", mode], options].concat(), &[scenario]);
        assert_eq!(bench.calls("clCreateContext").len(), 1, "{mode}");
    }
}

#[test]
fn nothing_is_allocated_under_the_dynamic_linkers_lock_or_in_a_fork() {
    assert_unchanged(&["--backtrace"], "profiled_heap");
}

#[test]
fn a_wait_ends_although_the_clock_has_stopped() {
    assert_unchanged(&["--contents"], "stopped_clock");
}

#[test]
fn no_floating_point_flag_is_raised() {
    assert_unchanged(&["--device-timing", "--contents", "--backtrace"], "exact_floats");
}

#[test]
fn a_coroutines_stack_is_not_unwound() {
    assert_unchanged(&["--backtrace"], "coroutine");
}

#[test]
fn a_stack_is_taken_while_a_constructor_waits_for_its_thread() {
    let source =
        "extern void (*job)(void); __attribute__((constructor)) static void start(void) { job(); }";
    let plug_in = require!(compile_library(source, &[]));
    let source = r#"
        static void *make_context(void *unused) { return clCreateContext(NULL, 1, &device, NULL, NULL, NULL); }
        static void wait_for_context(void) { in_threads(1, make_context); }
        void (*job)(void) = wait_for_context;
        SCENARIO(load) {
            OK(clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
            alarm(60);
            CHECK(dlopen(getenv("PLUG_IN"), RTLD_NOW));
        }"#;
    let program = require!(compile(source, &["-rdynamic"]));
    let bench = Bench::new(program, require!(Driver::Pocl.environment()), Vec::new());
    let bench = bench.with("PLUG_IN", plug_in.path());
    bench.record_unchanged(&["--backtrace"], &["load"]);
    assert_eq!(bench.calls("clCreateContext").len(), 1);
}

#[test]
fn an_auditor_leaves_room_for_a_librarys_thread_local_data() {
    let source = "__thread char data[8000]; char *first(void) { return data; }";
    let library = require!(compile_library(source, &["-ftls-model=initial-exec"]));
    let bench =
        require!(Bench::on_toy()).with("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=0x400");
    fs::copy(library.path(), bench.path("large.so")).unwrap();
    let bench = bench.with("LD_PRELOAD", "./large.so");
    bench.record(&["--attach", "audit"], &["count", "3"]);
    bench.assert_numbered(3);
}

#[test]
fn an_auditor_leaves_room_for_thread_local_data_that_only_the_program_uses() {
    let library = require!(compile_library("__thread char data[8000];", &[]));
    let source =
        "extern __thread char data[]; SCENARIO(touch) { SHOW(++data[7999]); open_kernel(); }";
    let program = require!(compile(source, &[library.path().to_str().unwrap()]));
    let bench = Bench::new(program, require!(Driver::Pocl.environment()), Vec::new());
    bench.record_unchanged(&["--attach", "audit"], &["touch"]);
    assert_eq!(bench.calls("clCreateContext").len(), 1);
}
