//! Threads, processes, crashes and full disks.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use clforge_test_support::{Missing, Output, require, run, run_unchecked};
use serde_json::json;

use crate::harness::{Bench, CLFORGE, assert_has};

fn trace_bytes(bench: &Bench) -> u64 {
    bench.files().iter().map(|file| fs::metadata(file).unwrap().len()).sum()
}

#[test]
fn eight_threads_lose_no_call_and_are_merged_in_time_order() {
    let bench = require!(Bench::on_toy());
    bench.record(&[], &["eight_threads"]);
    bench.assert_numbered(160_000);
    let trace = clforge_trace::Trace::open(bench.trace()).unwrap();
    let (mut calls, mut starts, mut threads) = (trace.calls(), Vec::new(), BTreeSet::new());
    while let Some(call) = calls.next() {
        starts.push(call.start_ns());
        threads.insert(call.tid());
    }
    assert!(starts.is_sorted());
    assert_eq!(threads.len(), 9);
}

#[test]
fn ten_thousand_short_threads_take_little_memory_and_disk() {
    let bench = require!(Bench::on_toy());
    let grown_kilobytes: u64 = bench.record(&[], &["short_threads"]).stdout.parse().unwrap();
    bench.assert_numbered(10_000);
    assert!(grown_kilobytes < 4096, "{grown_kilobytes}");
    assert!(trace_bytes(&bench) < 10_000 * 128 + (1 << 20), "{}", trace_bytes(&bench));
}

#[test]
fn a_long_run_takes_no_more_memory() {
    let bench = require!(Bench::on_toy());
    let grown_kilobytes: u64 = bench.record(&[], &["long_run"]).stdout.parse().unwrap();
    assert!(grown_kilobytes < 1024, "{grown_kilobytes}");
    assert!(trace_bytes(&bench) > 20 << 20);
}

#[test]
fn fork_system_and_exec_each_get_their_own_records() {
    let bench = require!(Bench::on_toy());
    for mode in crate::harness::MODES {
        let printed = bench.record(&["--attach", mode], &["processes"]).stdout;
        let expected = printed.lines().flat_map(|line| {
            let (pid, first) = line.split_once(' ').unwrap();
            let (pid, first): (u32, u64) = (pid.parse().unwrap(), first.parse().unwrap());
            (first..first + 10).map(move |number| (pid, number))
        });
        assert_eq!(bench.numbered(), expected.collect::<Vec<_>>(), "{mode}");
        assert_eq!((bench.numbered().len(), bench.files().len()), (50, 4));
    }
}

#[test]
fn a_forked_child_has_its_parents_settings() {
    let bench = require!(Bench::on_toy());
    assert_eq!(bench.record(&["--include", "clSet*"], &["fork_without_environment"]).stderr, "");
    bench.assert_numbered(10);
    let trace = clforge_trace::Trace::open(bench.trace()).unwrap();
    assert_eq!(Vec::from_iter(trace.processes().iter().map(|it| it.is_filtered())), [true; 2]);
}

#[test]
fn a_relative_folder_is_the_same_for_a_child_that_is_forked_elsewhere() {
    let bench = require!(Bench::on_toy());
    let mut command = bench.command(bench.program.path());
    command.env("OPENCL_LAYERS", bench.library()).env("CLFORGE_TRACE_DIR", "trace");
    run(command.arg("fork_in_another_folder"));
    bench.assert_numbered(10);
}

#[test]
fn a_crash_inside_the_driver_leaves_every_call_and_the_one_in_flight() {
    let bench = require!(Bench::on_toy());
    for signal in [libc::SIGKILL, libc::SIGSEGV] {
        let output = bench.record_unchecked(&[], &["die", &signal.to_string()]);
        assert_eq!((output.status.signal(), &*output.stderr), (Some(signal), ""));
        bench.assert_numbered(10_100);
        let errors = bench.print(&["--errors", "--format", "jsonl"]).stdout;
        let last: serde_json::Value = serde_json::from_str(&errors).unwrap();
        assert_eq!([&last["duration_ns"], &last["status"]], [&json!(null); 2]);
        assert_eq!(last["args"]["arg_value"], "8877665544332211");
        assert_has(&bench.print(&["--errors"]).stdout, &["did not return"]);
    }
}

#[test]
fn a_kill_at_any_moment_leaves_every_call_that_returned() {
    let bench = require!(Bench::on_toy());
    let library = bench.library();
    let done = || u64::from_ne_bytes(fs::read(bench.path("done")).unwrap().try_into().unwrap());
    for round in 0..20 {
        fs::write(bench.path("done"), [0; 8]).unwrap();
        let _ = fs::remove_dir_all(bench.trace());
        let mut program = bench.command(bench.program.path());
        program.env("OPENCL_LAYERS", &library).env("CLFORGE_TRACE_DIR", bench.trace());
        let mut child = program.args(["until_killed", "done"]).spawn().unwrap();
        while done() <= round * 1000 && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        child.kill().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGKILL));
        let recorded = bench.numbered().len() as u64;
        assert!([done(), done() + 1].contains(&recorded), "{recorded} of {}", done());
        bench.assert_numbered(recorded);
        assert_eq!(bench.print(&["--errors"]).stderr, "");
    }
}

#[test]
fn calls_from_exit_handlers_and_destructors_are_recorded() {
    let bench = require!(Bench::on_toy());
    for mode in crate::harness::MODES {
        bench.record(&["--attach", mode], &["late_calls"]);
        bench.assert_numbered(4);
    }
}

#[test]
fn a_thread_inherits_nothing_from_one_that_called_as_it_ended() {
    let bench = require!(Bench::on_toy());
    bench.record(&[], &["last_round"]);
    let threads =
        Vec::from_iter(bench.calls("clSetKernelArg").into_iter().map(|it| it["tid"].clone()));
    assert!(
        matches!(&threads[..], [first, last, next] if first == last && last != next),
        "{threads:?}"
    );
}

#[test]
fn the_program_keeps_its_descriptors_and_its_errno() {
    let bench = require!(Bench::on_toy());
    bench.record_unchanged(&[], &["errno_and_descriptors"]);
    assert_has(&bench.record(&[], &["close_everything", "own"]).stdout, &["= 0"]);
    bench.assert_numbered(20_000);
}

#[test]
fn the_monotonic_clock_serves_where_the_counter_cannot() {
    let bench = require!(Bench::on_toy()).with("CLFORGE_CLOCK", "monotonic");
    bench.record(&[], &["count", "10000"]);
    bench.assert_numbered(10_000);
    let calls = bench.calls("clSetKernelArg");
    assert!(calls[0]["start_ns"].as_u64() < calls[9_999]["start_ns"].as_u64());
}

#[track_caller]
fn assert_states_its_loss(bench: &Bench, output: &Output, cause: &str) {
    assert_eq!(
        (output.stdout.as_str(), output.stderr.matches("cannot write").count()),
        ("done\n", 1),
        "{output}"
    );
    let kept = bench.numbered().len() as u64;
    bench.assert_numbered(kept);
    let trace = clforge_trace::Trace::open(bench.trace()).unwrap();
    let lost = trace.processes()[0].lost_calls();
    assert!(kept > 1000 && lost > 1000 && kept + lost == 100_000, "{kept} kept, {lost} lost");
    assert_has(&bench.print(&["--errors"]).stderr, &[&format!("{lost} calls are lost"), cause]);
}

/// A block has 512 bytes.
fn record_limited(bench: &Bench, blocks: u64, scenario: &str) -> Output {
    let script = format!("ulimit -f {blocks} && exec \"$0\" {scenario}");
    run(bench.launcher(&[]).args(["sh", "-c", &script]).arg(bench.program.path()))
}

#[test]
fn no_room_for_the_last_block_costs_nothing() {
    let bench = require!(Bench::on_toy());
    bench.record(&[], &["count", "1000"]);
    let whole = trace_bytes(&bench);
    assert_eq!(record_limited(&bench, whole / 512 - 8, "count 1000").stderr, "");
    assert!(trace_bytes(&bench) < whole);
    bench.assert_numbered(1000);
    assert_eq!(bench.print(&["--errors"]).stderr, "");
}

#[test]
fn a_process_that_can_write_nothing_is_missed() {
    let bench = require!(Bench::on_toy());
    let script = "\"$0\" count 10 && ulimit -f 0 && \"$0\" count 10 >/dev/null";
    run(bench.launcher(&[]).args(["sh", "-c", script]).arg(bench.program.path()));
    bench.assert_numbered(10);
    assert_has(&bench.print(&["--errors"]).stderr, &["the file is empty", "make room"]);
}

#[test]
fn a_warning_stays_out_of_a_file_that_has_taken_standard_errors_number() {
    let bench = require!(Bench::on_toy());
    assert_has(
        &record_limited(&bench, 2000, "data_in_place_of_standard_error").stderr,
        &["are lost"],
    );
    assert_eq!(fs::read_to_string(bench.path("own")).unwrap(), "");
}

#[test]
fn a_limit_on_file_size_costs_only_calls() {
    let bench = require!(Bench::on_toy());
    let limited = |blocks| record_limited(&bench, blocks, "count 100000");
    assert_states_its_loss(&bench, &limited(2000), "File too large");
    // No large slot fits after the first 16 blocks, but a further block does.
    assert_states_its_loss(&bench, &limited(5600), "File too large");
    assert!(fs::metadata(&bench.files()[0]).unwrap().len() > 5600 * 512 - (128 << 10));
    assert_has(&limited(10).stderr, &["nothing is recorded", "File too large"]);
}

#[test]
fn a_full_disk_costs_only_calls() {
    let bench = require!(Bench::on_toy());
    fs::create_dir(bench.path("small")).unwrap();
    let in_namespace = |script: &str| {
        let mut command = bench.command("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c"]);
        command.arg(format!("mount -t tmpfs -o size=1m none small && {script}"));
        run_unchecked(command.arg(CLFORGE).arg(bench.program.path()))
    };
    require!(clforge_test_support::tool("unshare"));
    if !in_namespace("true").status.success() {
        // Containers often forbid this, CI's too. The test above takes the same path with another error code.
        return eprintln!(
            "{}",
            Missing::new("this system does not let a test mount a small file system")
        );
    }
    let output = in_namespace(
        "\"$0\" record -q -o small/trace -- \"$1\" count 100000 && cp -r small/trace .",
    );
    assert_states_its_loss(&bench, &output, "No space left");
}
