//! A program that passes under a sanitizer also passes with the tracer in it.

use clforge_test_support::{Driver, require, run_unchecked};

use crate::harness::{Bench, MODES, compile};

const SANITIZED: &str = include_str!("programs/sanitized.c");
const EVERYTHING: &[&str] = &["--device-timing", "--contents", "--backtrace"];

fn assert_passes(mut bench: Bench, sanitizer: &str, options: &[&str], scenario: &str) {
    bench.program = require!(compile(SANITIZED, &[&format!("-fsanitize={sanitizer}")]));
    // This also fills the driver's cache, whose compiler leaks.
    run_unchecked(bench.command(bench.program.path()).arg(scenario));
    for mode in MODES {
        bench.record(&[&["--attach", mode], options].concat(), &[scenario]);
        assert_eq!(bench.calls("clCreateContext").len(), 1, "{mode}");
    }
}

#[test]
fn no_race_is_found_in_the_tracer() {
    assert_passes(require!(Bench::on(Driver::Pocl, SANITIZED)), "thread", EVERYTHING, "threads");
}

#[test]
fn no_leak_is_found_in_the_tracer() {
    for sanitizer in ["address", "leak"] {
        assert_passes(
            require!(Bench::on(Driver::Pocl, SANITIZED)),
            sanitizer,
            EVERYTHING,
            "threads",
        );
    }
}

#[test]
fn no_leak_is_found_in_a_forked_child() {
    assert_passes(require!(Bench::on_toy()), "address", &[], "child");
}

#[test]
fn a_result_may_be_freed_before_the_tracer_has_stored_it() {
    assert_passes(
        require!(Bench::on(Driver::Pocl, SANITIZED)),
        "address",
        EVERYTHING,
        "result_freed_early",
    );
}
