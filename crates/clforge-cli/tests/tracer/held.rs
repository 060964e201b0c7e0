//! The drivers on which the events that `--device-timing` and `--contents` hold would keep a program waiting.

use clforge_test_support::{Driver, c_compiler, require, run};

use crate::harness::{Bench, CLFORGE};

const HELD: &str = include_str!("programs/held.c");
const OPTIONS: [&[&str]; 3] =
    [&["--device-timing"], &["--contents"], &["--device-timing", "--contents"]];

fn timed(bench: &Bench) -> [usize; 2] {
    let commands = bench.calls("clEnqueue*");
    let timed = commands.iter().filter(|command| command["execution"]["status"] == "CL_SUCCESS");
    [timed.count(), commands.len()]
}

#[test]
fn a_buffers_destructor_callback_comes_without_a_further_call() {
    // rusticl refuses that map.
    for (driver, kinds) in [(Driver::Intel, "4"), (Driver::Rusticl, "3")] {
        let bench = require!(Bench::on(driver, HELD));
        for options in OPTIONS {
            bench.record(options, &["released_early", kinds]);
            bench.record(options, &["released_in_callbacks"]);
        }
    }
}

#[test]
fn a_transfer_is_timed_by_its_callback_or_by_the_wait_and_the_tracers_calls_stay_out() {
    let bench = require!(Bench::on(Driver::Intel, HELD));
    bench.record(&["--device-timing"], &["released_early", "4"]);
    assert_eq!(timed(&bench), [5, 5]);
    for mode in ["layer", "preload"] {
        bench.record(&["--device-timing", "--attach", mode], &["killed_after_a_wait"]);
        assert_eq!(timed(&bench), [200, 200]);
        assert!(bench.calls("*Event*").is_empty());
    }
}

#[test]
fn the_release_of_an_unset_user_event_returns_although_intel_calls_back_under_a_lock() {
    let bench = require!(Bench::on(Driver::Intel, HELD));
    let filtered = ["--device-timing", "--exclude", "clReleaseEvent"];
    for options in OPTIONS.into_iter().chain([&filtered[..]]) {
        for kind in ["0", "1", "2"] {
            let printed = bench.record_unchanged(options, &["abandoned_gate", kind]).stdout;
            assert!(printed.starts_with("status = -"), "{printed}");
        }
        assert_eq!(bench.record(options, &["freed_behind_an_abandoned_gate"]).stdout, "freed\n");
    }
}

#[test]
fn a_filtered_query_leaves_out_the_reference_that_the_tracers_callback_still_has() {
    let bench = require!(Bench::on(Driver::Intel, HELD));
    let options = ["--device-timing", "--include", "clEnqueue*"];
    // On a busy machine the driver's own reference spoils an occasional run. The tracer's would spoil them all.
    let mut runs = (0..5).map(|_| bench.record(&options, &["counted_after_a_wait"]).stdout);
    assert!(runs.any(|output| output == "wrong = 0\n"));
}

#[test]
fn no_call_waits_for_a_callback_that_holds_up_rusticls_queue() {
    let bench = require!(Bench::on(Driver::Rusticl, HELD));
    for options in OPTIONS {
        bench.record(options, &["beside_a_callback"]);
    }
}

#[test]
fn the_tracers_callback_survives_a_loader_that_has_been_closed() {
    let mut bench = require!(Bench::on(Driver::Intel, HELD));
    let source = include_str!("programs/closes_loader.c");
    bench.program = require!(c_compiler()).compile(source, &["-ldl"]);
    for options in OPTIONS {
        bench.record(options, &[]);
        assert_eq!(bench.calls("clEnqueueReadBuffer").len(), 1);
    }
}

#[test]
fn a_sub_device_outlives_the_events_that_the_tracer_holds() {
    for driver in [Driver::Pocl, Driver::Pocl7] {
        let bench = require!(Bench::on(driver, HELD)).with("MALLOC_PERTURB_", "165");
        bench.record(&["--device-timing"], &["sub_device_released_in_a_callback"]);
        assert_eq!(timed(&bench), [2, 2]);
        for options in OPTIONS {
            for scenario in ["sub_device_released_unwaited", "sub_device_beside_a_destructor"] {
                bench.record(options, &[scenario]);
                assert_eq!(bench.calls("clFinish")[0]["status"], "CL_SUCCESS");
            }
        }
    }
}

#[test]
fn a_sub_device_may_be_released_before_its_queue() {
    // PoCL 3.1 would free it at once.
    let bench = require!(Bench::on(Driver::Pocl7, HELD)).with("MALLOC_PERTURB_", "165");
    for options in OPTIONS {
        for scenario in ["sub_device_released_unwaited", "sub_device_released_in_a_callback"] {
            bench.record(options, &[scenario, "first"]);
            assert_eq!(bench.calls("clFinish")[0]["status"], "CL_SUCCESS");
        }
    }
}

#[test]
fn a_context_that_a_callback_releases_is_destroyed_without_a_further_call() {
    for driver in [Driver::Pocl, Driver::Pocl7, Driver::Intel] {
        let bench = require!(Bench::on(driver, HELD));
        for options in OPTIONS {
            bench.record(options, &["context_released_in_a_callback"]);
            assert!(bench.calls("clGetEvent*").is_empty());
        }
        assert_eq!(timed(&bench), [2, 2]);
        let replay = run(bench.command(CLFORGE).args(["replay", "trace", "--verify"]));
        assert!(replay.stdout.contains("verified: results 1,"), "{}", replay.stdout);
    }
}

#[test]
fn the_tracers_thread_does_not_outlive_the_programs() {
    let bench = require!(Bench::on(Driver::Pocl, HELD)).with("POCL_DEVICES", "basic");
    for options in OPTIONS {
        bench.record(options, &["main_thread_ends_first"]);
        assert_eq!(bench.calls("clReleaseCommandQueue").len(), 1);
    }
}

#[test]
fn a_context_is_destroyed_although_another_thread_was_collecting_at_its_release() {
    let bench = require!(Bench::on(Driver::Pocl7, HELD));
    bench.record(&["--device-timing"], &["context_released_during_a_collection"]);
    let [timed, commands] = timed(&bench);
    assert!(timed + 1 >= commands, "{timed} of {commands}");
}

#[test]
fn a_sub_device_outlives_a_command_that_its_queue_gets_after_its_release() {
    let bench = require!(Bench::on(Driver::Pocl7, HELD)).with("MALLOC_PERTURB_", "165");
    // The cache would keep freed memory from being overwritten.
    let bench = bench.with("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    bench.record(&["--device-timing"], &["sub_device_held_by_a_command_buffer"]);
    assert_eq!(timed(&bench), [1, 1]);
}
