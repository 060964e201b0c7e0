//! A program that passes under a sanitizer also passes with the tracer in it.

use clforge_test_support::{Driver, require, run, run_unchecked, tool};

use crate::harness::{Bench, MODES, compile};

const SANITIZED: &str = include_str!("programs/sanitized.c");
const EVERYTHING: &[&str] = &["--device-timing", "--contents", "--backtrace"];

fn assert_passes(mut bench: Bench, sanitizer: &str, options: &[&str], scenario: &str) {
    bench.program = require!(compile(SANITIZED, &[&format!("-fsanitize={sanitizer}")]));
    let untraced = || run_unchecked(bench.command(bench.program.path()).arg(scenario));
    // The first run fills the driver's cache, whose compiler leaks.
    let [_, second] = [untraced(), untraced()];
    assert!(second.status.success(), "the sanitizer fails even without the tracer: {second}");
    for mode in MODES {
        bench.record(&[&["--attach", mode], options].concat(), &[scenario]);
        assert_eq!(bench.calls("clCreateContext").len(), 1, "{mode}");
    }
}

#[test]
fn no_race_is_found_in_the_tracer() {
    assert_passes(require!(Bench::on(Driver::Pocl, SANITIZED)), "thread", EVERYTHING, "threads");
    assert_passes(require!(Bench::on_toy()), "thread", &[], "bare_threads");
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

#[test]
fn valgrind_has_nothing_to_say() {
    let mut bench = require!(Bench::on_toy());
    bench.program = require!(compile(SANITIZED, &[]));
    let valgrind = require!(tool("valgrind"));
    let mut launcher = bench.launcher(&["--contents", "--backtrace"]);
    launcher
        .arg(valgrind)
        .args(["-q", "--leak-check=full"])
        .arg(bench.program.path())
        .arg("padding");
    assert_eq!(run(&mut launcher).stderr, "");
    let values =
        bench.calls("clSetKernelArg").into_iter().map(|call| call["args"]["arg_value"].clone());
    assert_eq!(
        values.filter(|value| value.as_str().is_some_and(|it| it.ends_with("02000000"))).count(),
        2
    );
}
