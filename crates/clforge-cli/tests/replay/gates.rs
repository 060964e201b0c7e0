//! Commands that wait for a user event.

use clforge_test_support::{Driver, require, run_unchecked};

use crate::{
    assert_ends, assert_verified, bench, check, clforge, compile_layer, replay, verify_on,
};

const GATES: &str = include_str!("programs/gates.c");

#[test]
fn data_that_passes_through_a_mapping_unseen_is_replayed_or_warned_of() {
    const WARNING: &str = "an earlier command had yet to put its data into a mapping";
    let bench = require!(bench(Driver::Pocl, GATES));
    for scenario in [
        &["out_of_a_late_map", "1"][..],
        &["copied_out_of_a_late_map"],
        &["late_into_a_mapped_image"],
    ] {
        bench.record(&["--contents"], scenario);
        assert_ends(&replay(&bench, &[]), 0, &[WARNING]);
    }
    for scenario in [&["out_of_a_late_map", "3"][..], &["out_of_a_late_map", "1", "in host memory"]]
    {
        bench.record(&["--contents"], scenario);
        let output = replay(&bench, &["--verify"]);
        assert!(output.status.success() && !output.stderr.contains(WARNING), "{output}");
    }
}

/// That driver runs a queue within its flush.
#[test]
fn on_oclgrind_the_tracer_does_not_wait_for_what_a_user_event_holds_back() {
    let bench = require!(bench(Driver::Oclgrind, GATES));
    bench.record(&["--contents"], &["out_of_a_late_map", "3"]);
    assert_ends(&verify_on(&bench, &require!(Driver::Pocl.environment()), &[]), 0, &[]);
}

#[test]
fn a_blocking_write_that_returns_before_its_user_event_is_set() {
    check(GATES, &[Driver::Intel, Driver::Pocl], &[("early_write", 3)]);
}

#[test]
fn a_mapping_is_written_while_a_user_event_holds_back_its_unmap() {
    check(GATES, &[Driver::Pocl, Driver::Intel], &[("late_unmap", 4)]);
    let bench = require!(bench(Driver::Pocl, GATES));
    bench.record(&["--contents"], &["late_map"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["results 1,", "unmapped its memory"]);
}

#[test]
fn a_blocking_write_is_filled_by_the_thread_that_lets_it_start() {
    check(GATES, &[Driver::Pocl], &[("blocked_write", 1)]);
}

#[test]
fn a_read_behind_a_user_event_is_compared_with_what_overtook_it() {
    let bench = require!(bench(Driver::Pocl, GATES));
    for way in ["queue", "barrier", "list"] {
        bench.record(&["--contents"], &["overtaken_read", way]);
        let summary = "results 1, bytes 20, undefined bytes left out 12";
        assert_ends(&replay(&bench, &["--verify"]), 0, &[summary]);
    }
}

#[test]
fn a_write_that_a_user_event_cancels_defines_nothing() {
    let bench = require!(bench(Driver::Pocl, GATES));
    bench.record(&["--contents"], &["cancelled_write"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["results 1, bytes 40,"]);
}

#[test]
fn a_cancelled_read_that_its_driver_calls_complete_has_no_result() {
    let bench = require!(bench(Driver::Intel, GATES));
    bench.record(&["--contents"], &["reads_cancelled_by_another_thread"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["results 0,", "since it failed"]);
}

#[test]
fn a_command_that_only_follows_a_cancelled_one_is_compared() {
    let bench = require!(bench(Driver::Intel, GATES));
    bench.record(&["--contents"], &["after_a_cancelled_write"]);
    assert_ends(&replay(&bench, &["--verify"]), 0, &["results 1, bytes 40,"]);
}

#[test]
fn a_destructor_callback_is_waited_for_although_a_user_event_is_unset() {
    check(GATES, &[Driver::Pocl], &[("lent_twice", 1)]);
}

/// That driver finishes all queues as the process exits.
#[test]
fn on_intel_a_replay_exits_although_a_user_event_is_unset() {
    let bench = require!(bench(Driver::Pocl, GATES));
    bench.record(&["--contents"], &["unset_gate", "differ"]);
    let output = verify_on(&bench, &require!(Driver::Intel.environment()), &[]);
    assert_ends(&output, 1, &["recorded 0x00000007, replayed 0x00000001"]);
}

#[test]
fn a_call_that_no_longer_fails_may_be_held_back() {
    let bench = require!(bench(Driver::Pocl, GATES)).with("POCL_MAX_WORK_GROUP_SIZE", "64");
    bench.record(&["--contents"], &["refused_launch"]);
    let output = verify_on(&bench, &require!(Driver::Pocl.environment()), &[]);
    assert_ends(&output, 1, &["recorded CL_INVALID_WORK_", "replayed CL_SUCCESS"]);
}

/// That driver runs a queue within its flush.
#[test]
fn on_oclgrind_a_wait_passes_what_a_user_event_holds_back() {
    check(GATES, &[Driver::Pocl, Driver::Oclgrind], &[("unset_gate", 1)]);
}

#[test]
fn a_commands_list_of_memory_lasts_until_it_has_run() {
    let layer = require!(compile_layer(include_str!("programs/late_layer.c")));
    let bench = require!(bench(Driver::Pocl, GATES));
    let late = require!(Driver::Pocl.environment()).with("OPENCL_LAYERS", layer.path());
    for scenario in [&["late_list"][..], &["late_list", "free"]] {
        bench.record(&["--contents"], scenario);
        assert_verified(&verify_on(&bench, &late, &[]), 1);
    }
}

/// PoCL 3.1 never starts it, and the program never waits for it.
#[test]
fn a_command_behind_an_event_that_had_failed_is_not_waited_for() {
    let bench = require!(bench(Driver::Pocl, GATES));
    for scenario in [&["enqueued_after_a_failure"][..], &["enqueued_after_a_failure", "command"]] {
        bench.record(&["--contents"], scenario);
        for driver in [Driver::Pocl, Driver::Pocl7, Driver::Intel] {
            let output = verify_on(&bench, &require!(driver.environment()), &[]);
            assert_verified(&output, 1);
            assert!(!output.stderr.contains("warning"), "{driver}: {output}");
        }
    }
}

#[test]
fn on_pocl_7_a_command_behind_an_event_that_had_failed_runs_and_is_waited_for() {
    let bench = require!(bench(Driver::Pocl7, GATES));
    bench.record(&["--contents"], &["lent_twice", "failed"]);
    assert_verified(&replay(&bench, &["--verify"]), 1);
}

#[test]
fn a_queue_is_waited_for_again_once_its_stranded_command_is_cancelled() {
    let bench = require!(bench(Driver::Pocl, GATES));
    bench.record(&["--contents"], &["lent_twice", "cancelled"]);
    assert_verified(&replay(&bench, &["--verify"]), 1);
}

/// That driver calls it complete, and so the copies of its inputs.
#[test]
fn on_intel_a_cancelled_launch_is_not_extracted_but_the_next_is() {
    let bench = require!(bench(Driver::Intel, GATES));
    for when in ["before", "after"] {
        bench.record(&["--contents"], &["cancelled_launch", when]);
        let extract = |launch| {
            run_unchecked(
                clforge(&bench, &bench.environment, "extract")
                    .args(["--launch", launch, "-o", when]),
            )
        };
        assert_ends(&extract("1"), 2, &["launch 1 waits for an event that fails"]);
        assert_ends(&extract("2"), 0, &["wrote launch 2"]);
        let input = std::fs::read(bench.path(when).join("data/arg0.in")).unwrap();
        assert_eq!(input[4..8], 1_i32.to_ne_bytes());
    }
}
