//! `--contents` in the callbacks that PoCL, before version 7, runs under the lock of another event.

use clforge_test_support::{Driver, require, run, run_unchecked};

use crate::harness::{Bench, CLFORGE};

const LOCKED: &str = include_str!("programs/locked.c");
const SUBMITTED: &str = "2";

#[track_caller]
fn assert_verifies(scenario: &[&str], results: u32) {
    let bench = require!(Bench::on(Driver::Pocl, LOCKED));
    bench.record(&["--contents"], scenario);
    let replay = run(bench.command(CLFORGE).args(["replay", "trace", "--verify"])).stdout;
    assert!(replay.contains(&format!("verified: results {results},")), "{replay}");
}

#[test]
fn a_result_is_stored_before_the_next_commands_callback_changes_it() {
    assert_verifies(&["result_changed", SUBMITTED], 2);
}

#[test]
fn what_such_a_callback_writes_for_a_launch_is_stored() {
    assert_verifies(&["input_of_a_launch_changed", SUBMITTED], 3);
}

#[test]
fn a_destructor_may_set_a_user_event_behind_a_cancelled_read() {
    assert_verifies(&["destructor_behind_a_cancelled_read"], 0);
}

#[test]
fn a_read_that_has_failed_before_its_call_returns_has_no_result() {
    let bench = require!(Bench::on(Driver::Pocl, LOCKED));
    bench.record(&["--contents"], &["blocking_read_cancelled"]);
    // PoCL has called the read a success, so its status differs.
    let replay = run_unchecked(bench.command(CLFORGE).args(["replay", "trace", "--verify"]));
    assert!(replay.stderr.contains("its result is not compared"), "{replay}");
}

#[test]
fn the_tracers_callback_does_not_keep_the_driver_waiting_while_data_is_stored() {
    let bench = require!(Bench::on(Driver::Pocl, LOCKED));
    let held = bench.record(&["--contents"], &["ended_beside_a_large_result"]).stdout;
    // The driver's own race spoils an occasional round of the 20.
    assert!(held.parse::<u32>().unwrap() < 10, "{held}");
}
