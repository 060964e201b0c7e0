//! How `clforge test` runs tests, on a mock that can be made to fail, crash and hang.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use clforge_mock::{STEER_VARIABLE, Steer};
use clforge_test_support::{Environment, Missing, Program, c_compiler, eventually, require, run};
use tempfile::TempDir;

use crate::harness::{
    assert_refused, assert_says, clforge, file, mock, test, text_answer, verdicts,
};

/// Three that pass on the mock. Only the second calls `clEnqueueMarker`.
const THREE: [&str; 5] =
    ["-v", "arguments.valid[clFlush]", MARKER, "arguments.valid[clEnqueueBarrier]", "--no-trace"];
const MARKER: &str = "arguments.valid[clEnqueueMarker]";

fn marks(text: &str) -> Vec<&str> {
    verdicts(text).into_iter().map(|(mark, _)| mark).collect()
}

fn failing() -> Steer {
    Steer::Fail("clEnqueueMarker".into(), -5)
}

#[test]
fn the_summary_comes_first_and_the_totals_last() {
    let output = test(&mock(&[]), &[&THREE[1..4], &["-p", "mock 1", "-d", "1"]].concat());
    assert!(output.status.success() && output.stdout.starts_with("Program:"), "{output}");
    assert_says(
        &output.stdout,
        &["Device: 1:1 Mock 1", "Sub-tests: 3", "ok arguments.valid 3 passed"],
    );
    let last = output.stdout.lines().last().unwrap();
    assert!(last.starts_with("Total: 3 passed, 0 failed, 0 skipped"), "{output}");
    assert_refused(&test(&mock(&[]), &["-d", "gpu"]), &["no OpenCL device matches \"gpu\""]);
}

#[test]
fn an_error_a_crash_or_a_hang_fails_one_test() {
    for (trouble, message) in [
        (failing(), "the status is CL_OUT_OF_RESOURCES, not CL_SUCCESS"),
        (Steer::Crash("clEnqueueMarker".into()), ", in clEnqueueMarker"),
        (
            Steer::Block("clEnqueueMarker".into()),
            "the test timed out after 5 s, in clEnqueueMarker",
        ),
    ] {
        let output = test(&mock(&[trouble]), &[&THREE[..4], &["--timeout", "5"]].concat());
        assert_eq!(output.status.code(), Some(1), "{output}");
        assert_eq!(marks(&output.stdout), ["ok", "FAIL", "ok"], "{output}");
        assert_says(&output.stdout, &[message, &format!("Failed: {MARKER}"), "2 passed, 1 failed"]);
        // The first and the last ran in two processes, and the one between did not succeed.
        let ran = output.stdout.lines().find(|line| line.starts_with("Core commands that ran"));
        assert!(
            ran.unwrap().ends_with("clFlush clFinish clEnqueueBarrier clCreateCommandQueue"),
            "{output}"
        );
    }
}

#[test]
fn a_driver_that_crashes_at_its_start_is_an_error() {
    let output = test(&mock(&[Steer::Crash("clGetDeviceIDs".into())]), &THREE);
    assert_refused(&output, &["the search for the device ended with signal: 11"]);
    assert!(!output.stderr.ends_with(" \n"), "{output}");
}

#[test]
fn a_known_crash_in_the_last_sub_test_is_reported_once() {
    let folder = TempDir::new().unwrap();
    let entry = "[[failure]]\ndrivers = ['*']\ntests = ['*']\nmessage = 'signal'\nevidence = 'So.'";
    let list = file(&folder, "known.toml", entry);
    let crashing = mock(&[Steer::Crash("clEnqueueMarker".into())]);
    let output = test(&crashing, &["-v", MARKER, "--expected-failures", &list]);
    assert_eq!((marks(&output.stdout), &*output.stderr), (vec!["known"], ""));
}

#[test]
fn what_the_device_lacks_is_a_skip_with_its_reason() {
    let old = mock(&[
        Steer::Version(0, [1, 2]),
        Steer::Extensions(0, vec![("cl_khr_icd".into(), [1, 0, 0])]),
    ]);
    let output = test(&old, &["kernel.clone", "usm.free"]);
    assert!(output.status.success(), "{output}");
    let reasons = ["1 skipped (needs OpenCL 2.1)", "(needs cl_intel_unified_shared_memory)"];
    assert_says(&output.stdout, &reasons);
    // A command that it claims and lacks is a failure.
    let output = test(&mock(&[Steer::Hide("clMemBlockingFreeINTEL".into())]), &["usm.free"]);
    assert_says(&output.stdout, &["FAIL usm.free: clMemBlockingFreeINTEL"]);
}

#[test]
fn wrong_answers_and_wrong_data_are_found() {
    let answer =
        |name: &str, bytes: &[u8]| Steer::Answer(format!("CL_DEVICE_{name}"), bytes.into());
    let wrong = mock(&[
        answer("VENDOR_ID", &[0; 8]),
        answer("VENDOR", b"no end"),
        answer("ENDIAN_LITTLE", &7_u32.to_ne_bytes()),
        answer("LOCAL_MEM_TYPE", &9_u32.to_ne_bytes()),
    ]);
    let names = ["VENDOR_ID", "VENDOR", "ENDIAN_LITTLE", "LOCAL_MEM_TYPE"]
        .map(|name| format!("info.clGetDeviceInfo[CL_DEVICE_{name}]"));
    let output = run_on(&wrong, &names);
    let found = [
        "the size is 8, not 4",
        "the text has no NUL",
        "is no cl_bool",
        "0x9 is no cl_device_local",
    ];
    assert_says(&output, &found);

    // The mock moves no data, so no test that compares data may pass on it.
    let names = ["buffer.write_read[2-3]", "buffer.fill", "rect", "kernel.task", "program.source"];
    let output = run_on(&mock(&[]), &names.map(str::to_owned));
    assert_says(&output, &["Total: 0 passed, 27 failed, 0 skipped"]);
}

fn run_on(environment: &Environment, names: &[String]) -> String {
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    test(environment, &[&names[..], &["--no-trace"]].concat()).stdout
}

#[test]
fn a_seed_repeats_a_shuffle_and_every_order_runs_everything() {
    let order = |options: &[&str]| {
        let names = [
            "-v",
            "--no-trace",
            "--repeat",
            "2",
            "arguments.unknown_name[0-3]",
            "references.count[1-4]",
        ];
        test(&mock(&[]), &[&names, options].concat()).stdout
    };
    let (plain, shuffled, parallel) = (order(&[]), order(&["--shuffle"]), order(&["-j", "3"]));
    let seed = shuffled.lines().find_map(|line| line.strip_prefix("Seed:")).unwrap().trim();
    assert_eq!(verdicts(&order(&["--seed", seed])), verdicts(&shuffled));
    assert_ne!(verdicts(&order(&["--seed", "1"])), verdicts(&plain));
    let [plain, shuffled, parallel] = [&plain, &shuffled, &parallel].map(|text| {
        let mut all = verdicts(text);
        all.sort_unstable();
        all
    });
    assert!(plain.len() == 16 && plain[1].1.ends_with("(round 2)"), "{plain:?}");
    assert_eq!((&shuffled, &parallel), (&plain, &plain));
}

#[test]
fn jobs_run_at_once_and_an_interrupt_or_a_hang_up_ends_them() {
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP].into_iter().for_each(end_jobs_with);
}

fn end_jobs_with(signal: i32) {
    // The first test never ends, so only a second job can report the other.
    let environment = mock(&[Steer::Block("clRetainSampler".into())]);
    let folder = TempDir::new().unwrap();
    let mut command = clforge(
        &environment,
        &["test", "-j2", "--timeout=250", "references.count[*Sampler]", MARKER],
    );
    let reports = TempDir::new().unwrap();
    let report = file(&reports, "results.xml", "");
    command.args(["--junit", &report]);
    // SAFETY: `signal` may be called after a fork. The tests may be running under nohup.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut child = command.env("TMPDIR", folder.path()).stdout(Stdio::piped()).spawn().unwrap();
    let mut out = BufReader::new(child.stdout.take().unwrap());
    let first = (&mut out)
        .lines()
        .map(Result::unwrap)
        .find(|line| line.contains(" 1 ") && line.contains("ed"));
    // SAFETY: the child has not been waited for.
    unsafe { libc::kill(child.id().cast_signed(), signal) };
    let mut rest = String::new();
    out.read_to_string(&mut rest).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_says(&first.unwrap(), &["ok arguments.valid"]);
    assert_says(&rest, &["1 passed, 0 failed, 0 skipped, 1 not run"]);
    assert_says(
        &fs::read_to_string(report).unwrap(),
        &[
            r#"tests="2" failures="0" errors="1""#,
            r#"<error message="the run was cut short: 1 not"#,
        ],
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0, "the trace is left behind");
}

/// Sends `SIGTERM` as soon as it is caught.
fn assert_stops(mut command: Command) {
    let folder = TempDir::new().unwrap();
    let report = file(&folder, "results.xml", "");
    let mut child = command.args([MARKER, "--repeat=100000", "--junit", &report]).spawn().unwrap();
    eventually(|| {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(caught.trim(), 16).unwrap() >> (libc::SIGTERM - 1) & 1 == 1
    });
    // SAFETY: the child has not been waited for.
    unsafe { libc::kill(child.id().cast_signed(), libc::SIGTERM) };
    eventually(|| child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_says(&fs::read_to_string(report).unwrap(), &["the run was cut short"]);
}

#[test]
fn a_signal_ends_the_search_for_a_device() {
    let mut command = clforge(&mock(&[Steer::Block("clGetDeviceInfo".into())]), &["test"]);
    command.stdout(Stdio::null());
    assert_stops(command);
}

#[test]
fn a_signal_ends_a_run_whose_output_and_alarm_are_blocked() {
    let (_never_read, mut writer) = std::io::pipe().unwrap();
    // SAFETY: the pipe is open.
    let room = unsafe { libc::fcntl(writer.as_raw_fd(), libc::F_GETPIPE_SZ) };
    writer.write_all(&vec![0; room as usize]).unwrap();
    let mut command = clforge(&mock(&[]), &["test"]);
    command.stdout(writer);
    // SAFETY: the set is initialised before use, and the calls are async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            let mut alarm = std::mem::zeroed();
            libc::sigemptyset(&mut alarm);
            libc::sigaddset(&mut alarm, libc::SIGALRM);
            libc::sigprocmask(libc::SIG_BLOCK, &alarm, std::ptr::null_mut());
            Ok(())
        });
    }
    assert_stops(command);
}

#[test]
fn a_closed_output_still_leaves_a_whole_junit_file() {
    let folder = TempDir::new().unwrap();
    let report = folder.path().join("results.xml");
    let mut command = clforge(&mock(&[]), &["test", MARKER, "--junit", report.to_str().unwrap()]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(command.stdout(writer).status().unwrap().code(), Some(141));
    assert_says(&fs::read_to_string(report).unwrap(), &["</testsuites>"]);
}

/// A preloaded `clEnqueueMarker` that crashes once, the first time that it is ever called. Later
/// processes get the setting in `AFTERWARDS`.
const FLAKY: &str = r#"#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>
int clEnqueueMarker(void *queue, void *event) {
    if (unlink(getenv("ONCE")) == 0) abort();
    return ((int (*)(void *, void *))dlsym(RTLD_NEXT, "clEnqueueMarker"))(queue, event);
}
__attribute__((constructor)) static void start(void) {
    if (getenv("AFTERWARDS") && access(getenv("ONCE"), F_OK) != 0) putenv(getenv("AFTERWARDS"));
}"#;

pub fn flaky(folder: &TempDir) -> Result<(Environment, Program), Missing> {
    let shim = c_compiler()?.compile(FLAKY, &["-shared", "-fPIC", "-ldl"]);
    Ok((mock(&[]).with("LD_PRELOAD", shim.path()).with("ONCE", file(folder, "once", "")), shim))
}

#[test]
fn a_pass_on_the_second_try_is_marked() {
    let folder = TempDir::new().unwrap();
    let (environment, _shim) = require!(flaky(&folder));
    let options = [&THREE[..], &["--rerun"]].concat();
    let output = run(clforge(&environment, &["test"]).args(&options));
    assert_eq!(marks(&output.stdout), ["ok", "flaky", "ok"]);
    assert_says(
        &output.stdout,
        &["second try, after: the test ended with signal: 6", "1 passed on the second try"],
    );
    assert_eq!(test(&mock(&[failing()]), &options).status.code(), Some(1));
}

#[test]
fn no_other_device_passes_for_one_that_has_dropped_out() {
    let folder = TempDir::new().unwrap();
    let (environment, _shim) = require!(flaky(&folder));
    let other = Steer::encode(&[text_answer("CL_DEVICE_NAME", "Spare")]);
    let environment = environment.with("AFTERWARDS", format!("{STEER_VARIABLE}={other}"));
    let output = test(&environment, &[&THREE[..], &["--rerun"]].concat());
    assert_eq!(marks(&output.stdout), ["ok", "FAIL", "FAIL"], "{output}");
    assert_says(&output.stdout, &["the device was 0:0 Mock 0", "now the search finds 0:0 Spare"]);
}

#[test]
fn an_expected_failure_needs_its_driver_and_its_message() {
    let folder = TempDir::new().unwrap();
    let entry = |driver: &str, test: &str, message: &str| {
        format!(
            "[[failure]]\r\ndrivers = ['{driver}']\r\ntests = ['{test}']\r\nmessage = '{message}'\r\nevidence = 'It is so.'\r\n"
        )
    };
    let run_with = |list: String, steps: &[Steer]| {
        let environment = mock(&[steps, &[text_answer("CL_DRIVER_VERSION", "4.2")]].concat());
        let list = file(&folder, "known.toml", list);
        test(&environment, &[&THREE[..], &["--expected-failures", &list]].concat())
    };
    for (driver, message, steps, mark, status) in [
        ("Mock 0 4.*", "OUT_OF_RES", &[failing()][..], "known", 0),
        ("Mock 0 5.*", "OUT_OF_RES", &[failing()], "FAIL", 1),
        ("Mock 0 4.*", "SIGSEGV", &[failing()], "FAIL", 1),
        ("Mock 0 4.*", "OUT_OF_RES", &[], "mended", 0),
    ] {
        let output = run_with(entry(driver, MARKER, message), steps);
        assert_eq!(
            (marks(&output.stdout)[1], output.status.code()),
            (mark, Some(status)),
            "{output}"
        );
        assert_eq!(output.stdout.contains("It is so."), mark == "known");
    }
    assert_eq!(marks(&run_with(entry("*", MARKER, "x") + "sometimes = true", &[]).stdout)[1], "ok");
    assert_refused(
        &run_with(entry("*", "bufer", "x"), &[]),
        &["known.toml, failure 1: \"bufer\" matches no"],
    );
    assert_refused(&run_with(entry("*", MARKER, ""), &[]), &["may be empty"]);
    assert_refused(
        &run_with(entry("*", MARKER, "x") + "why = 1", &[]),
        &["known.toml:6: unknown field `why`"],
    );
}
