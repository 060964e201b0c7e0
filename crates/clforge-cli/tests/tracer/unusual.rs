//! Programs whose run times differ from a plain C program's.

use clforge_test_support::{Driver, require};

use crate::harness::{Bench, MODES, compile};

fn assert_unchanged(options: &[&str], scenario: &str) {
    let program = require!(compile(include_str!("programs/unusual.c"), &["-lm"]));
    let bench = Bench::new(program, require!(Driver::Pocl.environment()), Vec::new());
    for mode in MODES {
        bench.record_unchanged(&[&["--attach", mode], options].concat(), &[scenario]);
        assert_eq!(bench.calls("clCreateContext").len(), 1, "{mode}");
    }
}

#[test]
fn nothing_is_allocated_under_the_dynamic_linkers_lock() {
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
