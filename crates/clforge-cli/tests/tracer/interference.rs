//! Programs that do, with signals, forks, loaders and descriptors, what a tracer could trip over.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use clforge_test_support::{Driver, require, run_unchecked};

use crate::harness::{
    Bench, CLFORGE, LAYER, LIFETIME, MODES, assert_has, compile, compile_library,
};

/// Runs a script in which `$0` is the launcher and `$1` the program.
fn shell(bench: &Bench, script: &str) -> clforge_test_support::Output {
    let _ = fs::remove_dir_all(bench.trace());
    run_unchecked(bench.command("sh").args(["-c", script, CLFORGE]).arg(bench.program.path()))
}

#[test]
fn a_child_that_no_fork_handler_prepared_leaves_its_parents_records_alone() {
    let bench = require!(Bench::on_toy());
    bench.record(&[], &["early_children"]);
    bench.assert_numbered(40);
    let pids: Vec<_> = bench.numbered().iter().step_by(10).map(|(pid, _)| *pid).collect();
    assert!(pids[0] == pids[3] && pids[0] != pids[1] && pids[0] != pids[2], "{pids:?}");
    assert_eq!(bench.print(&[]).stderr, "");
}

#[test]
fn a_child_that_a_signal_handler_forked_within_a_call_leaves_its_parents_records_alone() {
    let mut bench = require!(Bench::on_toy());
    bench.program = require!(compile(include_str!("programs/fork_in_handler.c"), &[]));
    let children: u32 = bench.record(&[], &["forks"]).stdout.parse().unwrap();
    assert!(children >= 8, "{children}");
    bench.assert_numbered(200_000);
    assert_eq!(bench.print(&["--errors"]).stderr, "");
}

#[test]
fn a_warning_that_cannot_be_written_neither_kills_nor_hangs() {
    let bench = require!(Bench::on_toy());
    for kind in ["broken", "full", "limited"] {
        let output = bench.record(&[], &["bad_error_stream", kind]);
        assert_eq!(output.stdout, "done\n");
        assert_has(&output.stderr, &["calls are lost"]);
    }
}

#[test]
fn calls_after_one_that_never_returned_are_not_dropped_in_silence() {
    let bench = require!(Bench::on_toy());
    for way in ["jump", "exit"] {
        let warnings = bench.record(&[], &["stranded", way]).stderr;
        assert_has(&warnings, &["later calls of its thread were not recorded"]);
    }
    assert_eq!(bench.record(&[], &["stranded", "exit without calls"]).stderr, "");
}

#[test]
fn a_signal_handlers_call_does_not_tear_a_callbacks_record() {
    let bench = require!(Bench::on_toy());
    let callbacks: usize = bench.record(&[], &["signals_and_callbacks"]).stdout.parse().unwrap();
    assert_eq!(bench.lines("clSetEventCallback").len(), 2 * callbacks);
    let errors = bench.print(&["--errors", "--format", "jsonl"]);
    assert_eq!((&*errors.stdout, &*errors.stderr), ("", ""));
}

#[test]
fn a_second_loader_may_be_closed_while_the_first_is_in_use() {
    let bench = require!(Bench::on_toy());
    bench.record(&["--attach", "layer"], &["second_loader"]);
    bench.assert_numbered(1);
}

#[test]
fn a_program_may_replace_malloc_and_none_of_its_aligned_kin() {
    let mut bench = require!(Bench::on_toy());
    bench.program = require!(compile(include_str!("programs/own_malloc.c"), &[]));
    for mode in MODES {
        bench.record(&["--attach", mode], &["threads"]);
        bench.assert_numbered(20_000);
    }
}

#[test]
fn the_program_keeps_its_descriptors_under_a_low_limit() {
    let bench = require!(Bench::on_toy());
    let traced =
        shell(&bench, r#"ulimit -n 64 && "$0" record -o trace "$1" errno_and_descriptors"#);
    assert_eq!(traced.stdout, bench.untraced(&["errno_and_descriptors"]).stdout);
}

#[test]
fn a_stream_that_was_closed_is_closed_for_the_program() {
    let bench = require!(Bench::on_toy());
    let script = r#""$0" record -o trace sh -c 'test -e /proc/$$/fd/0; echo $?' <&-"#;
    assert_eq!(shell(&bench, script).stdout, "1\n");
}

#[test]
fn a_pipe_ends_when_the_program_closes_it() {
    let bench = require!(Bench::on_toy());
    // The program gives up after 30 s, unless its reader has seen the end and answered.
    let program = "exec >&- 3>&-; for n in $(seq 300); do test -e seen && exec touch answered; sleep 0.1; done";
    shell(&bench, &format!(r#""$0" record -o trace sh -c '{program}' 3>&1 | (cat; touch seen)"#));
    assert!(bench.path("answered").exists());
}

#[test]
fn a_limit_on_the_launchers_files_leaves_the_exit_status_alone() {
    let bench = require!(Bench::on_toy());
    bench.library();
    let output = shell(&bench, r#"ulimit -f 0 && exec "$0" record -o trace sh -c 'exit 42' 2>log"#);
    assert_eq!(output.status.code(), Some(42));
}

#[test]
fn a_queued_signal_keeps_its_value() {
    let bench = require!(Bench::on_toy());
    let mut command = bench.launcher(&[]);
    command.arg(bench.program.path()).arg("await_value");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 6]).unwrap();
    let value = libc::sigval { sival_ptr: std::ptr::without_provenance_mut(42) };
    // SAFETY: it is the test's own child.
    unsafe { libc::sigqueue(child.id() as i32, libc::SIGRTMIN(), value) };
    assert_eq!(child.wait().unwrap().code(), Some(42));
}

#[test]
fn the_tracers_own_calls_leave_errno_alone() {
    let source = [LAYER, include_str!("programs/errno_layer.c")].concat();
    let layer = require!(compile_library(&source, &[]));
    let bench = require!(Bench::on(Driver::Pocl, LIFETIME)).with("OPENCL_LAYERS", layer.path());
    let filtered = ["--device-timing", "--exclude", "clFinish,clWait*,clRelease*"];
    for options in [&[][..], &["--device-timing"], &filtered, &["--contents", "--binaries"]] {
        let options = [options, &["--attach", "preload"]].concat();
        bench.record_unchanged(&options, &["errno_around_hooks"]);
    }
}
