//! `--device-timing`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use clforge_test_support::{Driver, Missing, Program, require};
use serde_json::{Value, json};

use crate::harness::{ARGUMENTS, Bench, LAYER, TIMING, assert_has, compile_library};

fn times(call: &Value) -> [u64; 4] {
    ["queued_ns", "submit_ns", "start_ns", "end_ns"]
        .map(|name| call["execution"][name].as_u64().unwrap())
}

#[test]
fn times_agree_with_the_programs_own_and_lie_on_the_hosts_clock() {
    let bench = require!(Bench::on(Driver::Pocl, TIMING));
    let printed = bench.record(&["--device-timing"], &["own_profile"]).stdout;
    let (fills, waits) = (bench.calls("clEnqueueFillBuffer"), bench.calls("clWaitForEvents"));
    assert_eq!(fills.len(), 5);
    // The clocks are read apart, so their conversion may be off by a little.
    let span = |call: &Value| {
        let start = call["start_ns"].as_u64().unwrap();
        start - 5_000..start + call["duration_ns"].as_u64().unwrap() + 5_000
    };
    for ((fill, wait), own) in fills.iter().zip(&waits).zip(printed.lines()) {
        let times @ [queued, _, start, end] = times(fill);
        assert_eq!((end - start).to_string(), own);
        assert!(
            times.is_sorted() && span(fill).contains(&queued) && end < span(wait).end,
            "{fill}\n{wait}"
        );
    }
}

#[test]
fn commands_without_events_on_queues_without_profiling_are_timed() {
    [Driver::Pocl, Driver::Pocl7, Driver::Intel].into_iter().for_each(|driver| {
        let bench = require!(Bench::on(driver, ARGUMENTS));
        bench.record_unchanged(&["--device-timing"], &["twice"]);
        let calls = bench.calls("clEnqueue*");
        assert!(calls.len() == 2 && calls.iter().all(|call| call["args"]["event"].is_null()));
        assert!(times(&calls[0])[3] <= times(&calls[1])[2] + 50_000, "{calls:?}");
        assert_has(&bench.lines("clEnqueueND*")[0], &["[kernel twice] [device ", " us: queued "]);
        assert_has(&bench.lines("clCreateCommandQueue")[0], &["properties=0,"]);
    });
}

#[test]
fn the_program_cannot_tell() {
    [Driver::Pocl, Driver::Pocl7].into_iter().for_each(|driver| {
        let bench = require!(Bench::on(driver, TIMING));
        let printed = bench.record_unchanged(&["--device-timing"], &["questions"]).stdout;
        assert_has(&printed, &["&time, NULL) = -7", "&time, NULL) = 0"]);
        let fills = bench.calls("clEnqueueFillBuffer");
        assert!(
            fills.len() == 8
                && fills.iter().all(|fill| fill["execution"]["status"] == "CL_SUCCESS"),
            "{fills:?}"
        );
        bench.record_unchanged(&["--device-timing", "--include", "clEnqueue*"], &["questions"]);
    });
}

#[test]
fn a_queue_that_its_driver_only_pretends_to_change_looks_unchanged() {
    let bench = require!(Bench::on(Driver::Oclgrind, TIMING));
    let printed = bench.record_unchanged(&["--device-timing"], &["changed_queue"]).stdout;
    assert_has(&printed, &["&flags) = 0"]);
}

#[test]
fn a_callback_may_be_the_first_to_ask_a_plain_queue_for_times() {
    for (driver, status) in
        [(Driver::Oclgrind, "= 0"), (Driver::Rusticl, "= 0"), (Driver::Pocl, "= -7")]
    {
        let bench = require!(Bench::on(driver, TIMING));
        let output =
            bench.record_unchanged(&["--device-timing"], &["first_question_in_a_callback"]);
        assert_has(&output.stdout, &[status]);
    }
}

fn counting_layer() -> Result<Program, Missing> {
    compile_library(&[LAYER, include_str!("programs/counting_layer.c")].concat(), &[])
}

#[test]
fn without_waits_few_events_are_held_and_a_kill_loses_few_times() {
    let counter = require!(counting_layer());
    let bench = require!(Bench::on(Driver::Pocl, TIMING)).with("OPENCL_LAYERS", counter.path());
    let options = ["--device-timing", "--attach", "preload"];
    let output = bench.record(&options, &["never_waits"]);
    assert_has(&output.stdout, &["made 3000, held 0"]);
    assert!(output.stderr.trim().parse::<u32>().unwrap() < 1200, "{output}");

    bench.record_unchecked(&options, &["never_waits", "killed"]);
    let fills = bench.calls("clEnqueueFillBuffer");
    let timed = fills.iter().filter(|fill| fill["execution"]["status"] == "CL_SUCCESS");
    assert!((3000 - 64..3000).contains(&timed.count()));
}

#[test]
fn retains_and_releases_from_many_threads_balance() {
    let counter = require!(counting_layer());
    let bench = require!(Bench::on(Driver::Pocl, TIMING)).with("OPENCL_LAYERS", counter.path());
    let untraced = bench.untraced(&["many_threads"]).stdout;
    let traced =
        bench.record(&["--device-timing", "--attach", "preload"], &["many_threads"]).stdout;
    assert_has(&untraced, &["made 1200, held 0"]);
    assert_eq!(traced, untraced.replace("made 1200", "made 2401"));
    let fills = bench.calls("clEnqueueFillBuffer");
    assert!(fills.len() == 2401 && fills.iter().all(|fill| times(fill).is_sorted()));
}

#[test]
fn the_exit_collects_what_has_ended_and_waits_for_nothing() {
    let bench = require!(Bench::on(Driver::Pocl, TIMING));
    bench.record(&["--device-timing"], &["no_wait"]);
    let statuses: Vec<_> = bench
        .calls("clEnqueueFill*")
        .iter()
        .map(|fill| fill["execution"]["status"].clone())
        .collect();
    assert_eq!(statuses, [json!("CL_SUCCESS"), json!(null)]);
    assert_has(&bench.lines("clEnqueueFill*")[1], &["[device: not seen to end]"]);
}

#[test]
fn live_says_that_a_pending_command_has_not_ended_yet() {
    let bench = require!(Bench::on(Driver::Pocl, TIMING));
    let mut command = bench.launcher(&["--live", "--device-timing"]);
    command.arg(bench.program.path()).arg("held_until_input");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let fill = lines.find(|line| line.contains("[device"));
    // This also closes its input.
    assert!(child.wait().unwrap().success());
    assert_has(&fill.unwrap(), &["clEnqueueFillBuffer(", "[device: not ended yet]"]);
}

#[test]
fn a_queues_empty_list_is_told_as_its_driver_would() {
    let source = [LAYER, include_str!("programs/forgetful_layer.c")].concat();
    let layer = require!(compile_library(&source, &[]));
    let size = |bench: &Bench| {
        let options = ["--device-timing", "--attach", "preload"];
        bench.record_unchanged(&options, &["empty_list"]).stdout
    };
    let bench = require!(Bench::on(Driver::Pocl7, TIMING));
    assert_has(&size(&bench), &["\n8: 0 0 0"]);
    assert_has(&size(&bench.with("OPENCL_LAYERS", layer.path())), &["\n0: 0 0 0"]);
}

#[test]
fn a_later_commands_success_vouches_only_for_those_that_it_had_to_follow() {
    let source = [LAYER, include_str!("programs/hopeful_layer.c")].concat();
    let layer = require!(compile_library(&source, &[]));
    let bench = require!(Bench::on(Driver::Pocl, TIMING)).with("OPENCL_LAYERS", layer.path());
    let run = |bench: &Bench, scenario| {
        let queries = bench.record(&["--device-timing", "--attach", "preload"], &[scenario]).stdout;
        let fills = bench.calls("clEnqueueFillBuffer");
        (queries, Vec::from_iter(fills.iter().map(|fill| fill["execution"]["status"].clone())))
    };
    assert_eq!(run(&bench, "in_order"), ("2\n".to_owned(), vec![json!("CL_SUCCESS"); 50]));
    assert_eq!(run(&bench, "out_of_order").1, [json!(null), json!("CL_SUCCESS")]);
    let (_, statuses) = run(&bench, "after_a_failure");
    assert!(statuses[0].is_string() && statuses[0] != "CL_SUCCESS", "{statuses:?}");
    assert_eq!(statuses[1], "CL_SUCCESS");
    let filtered = ["--device-timing", "--attach", "preload", "--include", "clEnqueue*"];
    bench.record(&filtered, &["after_a_failure"]);
    assert_eq!(bench.calls("*")[0]["execution"]["status"], statuses[0]);
    let (_, statuses) = run(&bench.with("FAIL_FIRST", "1"), "in_order");
    assert_eq!(statuses[..2], ["CL_OUT_OF_RESOURCES", "CL_SUCCESS"]);
}

#[test]
fn a_cancelled_command_that_its_driver_calls_complete_has_no_times() {
    let bench = require!(Bench::on(Driver::Intel, TIMING));
    bench.record(&["--device-timing"], &["after_a_failure"]);
    let fills = bench.calls("clEnqueueFillBuffer");
    let statuses = Vec::from_iter(fills.iter().map(|fill| &fill["execution"]["status"]));
    assert_eq!(statuses, ["CL_PROFILING_INFO_NOT_AVAILABLE", "CL_SUCCESS"]);
}

#[test]
fn an_exit_from_within_a_filtered_call_leaves_the_driver_alone() {
    let bench = require!(Bench::on(Driver::Pocl, TIMING));
    for mode in ["layer", "preload"] {
        let options = ["--device-timing", "--attach", mode, "--exclude", "clSetKernelArg"];
        bench.record(&options, &["exit_in_the_driver"]);
        assert_has(&bench.lines("clEnqueueFill*")[0], &["[device: not seen to end]"]);
    }
}

#[test]
fn a_filtered_wait_or_release_still_collects_times() {
    let bench = require!(Bench::on(Driver::Pocl, TIMING));
    for last in ["read", "finish", "release", "gate"] {
        bench.record(&["--device-timing", "--include", "clEnqueueFill*"], &["killed_after", last]);
        let statuses = bench.calls("*").into_iter().map(|fill| fill["execution"]["status"].clone());
        assert_eq!(Vec::from_iter(statuses), ["CL_SUCCESS"; 2], "{last}");
    }
}

#[test]
fn an_events_count_stays_right_while_another_thread_polls_it() {
    let bench = require!(Bench::on(Driver::Pocl, TIMING));
    let filtered = ["--device-timing", "--include", "clEnqueue*"];
    for options in [&filtered[..], &["--contents"], &["--contents", "--device-timing"]] {
        assert_has(
            &bench.record_unchanged(options, &["count_while_polled"]).stdout,
            &["wrong = 0"],
        );
    }
}

#[test]
fn a_held_event_does_not_keep_a_contexts_destructor_waiting() {
    let bench = require!(Bench::on(Driver::Pocl7, TIMING));
    let output = bench.record_unchanged(&["--device-timing"], &["await_destructor"]);
    assert_eq!(output.stdout, "is_destroyed = 1\n");
    let is_timed = bench.calls("clEnqueueTask")[0]["execution"]["status"] == "CL_SUCCESS";
    assert_eq!(output.stderr.contains("some commands were not timed"), !is_timed);
    let output = bench.record_unchanged(&["--contents"], &["await_destructor"]);
    assert_eq!(output.stdout, "is_destroyed = 1\n");
}

#[test]
fn a_refused_wait_list_leaves_no_event_behind() {
    let bench = require!(Bench::on(Driver::Intel, TIMING));
    let printed = bench.record_unchanged(&["--device-timing"], &["refused_wait_list"]).stdout;
    assert_has(&printed, &["= -57", "is_context_gone = 1"]);
}
