//! What `clforge record` does around the program.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use clforge_test_support::{Driver, require, run, run_unchecked};

use crate::harness::{Bench, CLFORGE, TIMING, assert_has};

#[test]
fn streams_arguments_and_exit_status_pass_through() {
    let bench = require!(Bench::on_toy());
    let mut command = bench.launcher(&[]);
    command.args(["sh", "-c", "cat; echo \"$0|$1\"; echo err >&2; exit 42", "--live", "a b"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"in\xff\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(42), &b"in\xff\n--live|a b\n"[..])
    );
    assert!(output.stderr.starts_with(b"err\n"));
}

#[test]
fn the_program_inherits_the_signal_state_that_the_launcher_had() {
    let bench = require!(Bench::on_toy());
    for traps in ["true", "trap '' PIPE INT"] {
        let _ = fs::remove_dir_all(bench.trace());
        let state = |prefix: &str| {
            let script =
                format!("{traps}; exec {prefix} grep -E '^Sig(Blk|Ign)' /proc/self/status");
            run(bench.command("sh").args(["-c", &script, CLFORGE])).stdout
        };
        assert_eq!(state("\"$0\" record -o trace --"), state(""));
    }
}

#[test]
fn signals_reach_the_program() {
    let bench = require!(Bench::on_toy());
    for (signal, expected) in [
        (libc::SIGTERM, (Some(7), None)),
        (libc::SIGUSR1, (None, Some(libc::SIGUSR1))),
        (libc::SIGPROF, (Some(7), None)),
        (libc::SIGSEGV, (Some(7), None)),
        (libc::SIGXFSZ, (Some(7), None)),
        (libc::SIGKILL, (None, Some(libc::SIGKILL))),
    ] {
        let mut command = bench.launcher(&[]);
        command.args([
            "sh",
            "-c",
            "trap 'exit 7' TERM PROF SEGV XFSZ; echo ready; while true; do sleep 0.02; done",
        ]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut output = child.stdout.take().unwrap();
        output.read_exact(&mut [0; 6]).unwrap();
        // SAFETY: it is the test's own child.
        unsafe { libc::kill(child.id() as i32, signal) };
        let status = child.wait().unwrap();
        assert_eq!((status.code(), status.signal()), expected);
        assert_eq!(output.read(&mut [0]).unwrap(), 0, "the program has ended too");
    }
}

#[test]
fn an_inherited_alarm_is_the_programs_own() {
    let bench = require!(Bench::on_toy());
    let with_alarm = |seconds, program: &[&str]| {
        let set_alarm = move || {
            // SAFETY: it has no conditions.
            unsafe { libc::alarm(seconds) };
            Ok(())
        };
        let mut command = bench.launcher(&[]);
        // SAFETY: `alarm` is async-signal-safe.
        run_unchecked(unsafe { command.args(program).pre_exec(set_alarm) }).status
    };
    assert_eq!(with_alarm(2, &["sleep", "20"]).signal(), Some(libc::SIGALRM));
    assert!(with_alarm(600, &[bench.program.path().to_str().unwrap(), "cancels_alarm"]).success());
}

#[test]
fn a_trace_is_private_and_never_overwritten() {
    let bench = require!(Bench::on_toy());
    let record = |options: &[&str]| {
        run_unchecked(
            bench
                .command(CLFORGE)
                .arg("record")
                .args(options)
                .arg(bench.program.path())
                .args(["count", "3"]),
        )
    };
    assert_has(&record(&["-o", "trace"]).stderr, &["`clforge print trace`"]);
    let entries = fs::read_dir(bench.trace()).unwrap().map(|entry| entry.unwrap().path());
    assert!(
        entries
            .chain([bench.trace()])
            .all(|path| fs::metadata(path).unwrap().permissions().mode() & 0o77 == 0)
    );

    let refused = record(&["-o", "trace"]);
    assert_eq!((refused.status.code(), &*refused.stdout), (Some(2), ""));
    assert_has(&refused.stderr, &["trace already holds a trace", "-o"]);
    bench.assert_numbered(3);
    assert_has(&record(&[]).stderr, &["program.trace"]);
    assert_has(&record(&[]).stderr, &["program-2.trace"]);
    for taken in ["program-3.trace", "job.run"] {
        fs::write(bench.path(taken), "").unwrap();
    }
    assert_has(&record(&[]).stderr, &["program-4.trace"]);
    assert_has(&record(&["-o", "."]).stderr, &["`clforge print .`"]);
    assert_has(&record(&["-o", "a $b"]).stderr, &["`clforge print 'a $b'`"]);
    assert_has(
        &record(&["-o", "vendors/0.icd/below"]).stderr,
        &["cannot put a trace in vendors/0.icd/below"],
    );
}

#[test]
fn ranks_share_a_folder_but_not_a_place_in_it() {
    let bench = require!(Bench::on_toy());
    let record = |rank: &str| {
        let mut command = bench.command(CLFORGE);
        command.env("PMI_RANK", rank).args(["record", "-o", "trace"]).arg(bench.program.path());
        run_unchecked(command.args(["count", "1"])).status.success()
    };
    assert_eq!(["1", "10", "1"].map(record), [true, true, false]);
    let ranks: Vec<_> =
        bench.calls("clSetKernelArg").iter().map(|call| call["rank"].as_u64()).collect();
    assert_eq!(ranks, [Some(1), Some(10)]);
}

#[test]
fn a_larger_job_does_not_join_the_trace_of_a_smaller_one() {
    for (rank_variable, size_variable) in [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
        ("PMI_RANK", "PMI_SIZE"),
        ("SLURM_PROCID", "SLURM_NTASKS"),
    ] {
        let bench = require!(Bench::on_toy()).with("SLURM_STEP_ID", "0");
        let record = |rank: &str, size: &str, options: &[&str]| {
            let mut command = bench.command(CLFORGE);
            command.envs([(rank_variable, rank), (size_variable, size)]);
            run_unchecked(command.arg("record").args(options).arg("true")).status.code()
        };
        for (rank, size) in [("0", "1"), ("1", "2"), ("0", "2")] {
            assert_eq!(record(rank, size, &[]), Some(0));
        }
        assert_eq!(record("2", "3", &["-o", "true-2.trace"]), Some(2));
        let ranks = |folder| fs::read_dir(bench.path(folder)).unwrap().count();
        assert_eq!(["true.trace", "true-2.trace"].map(ranks), [1, 2]);

        // This size is of the step that started a daemon, not of the job.
        let mut command = bench.command(CLFORGE);
        command.envs([("PMIX_RANK", "4"), ("SLURM_PROCID", "1"), ("SLURM_NTASKS", "9")]);
        run(command.args(["record", "-o", "true-2.trace", "true"]));
    }
}

#[test]
fn a_job_does_not_fill_the_places_that_another_left_free_and_readers_miss_those() {
    for [rank_variable, size_variable, id_variable] in [
        ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"],
        ["PMI_RANK", "PMI_SIZE", "SLURM_JOB_ID"],
        ["SLURM_PROCID", "SLURM_NTASKS", "SLURM_JOB_ID"],
    ] {
        let bench = require!(Bench::on_toy()).with("SLURM_STEP_ID", "0").with(size_variable, "2");
        for (rank, job) in [("0", "failed"), ("1", "next"), ("0", "next")] {
            let mut command = bench.command(CLFORGE);
            run(command.envs([(rank_variable, rank), (id_variable, job)]).args(["record", "true"]));
        }
        let read = |words: [&str; 2]| run(bench.command(CLFORGE).args(words));
        let tally = read(["tally", "true.trace"]);
        assert_has(&tally.stderr, &["1 of the job's 2 ranks", "lacks is 1"]);
        assert_has(&tally.stdout, &["Some ranks"]);
        let check = run_unchecked(bench.command(CLFORGE).args(["check", "true.trace"]));
        assert_has(&check.stdout, &["the ranks that are not"]);
        assert!(!read(["tally", "true-2.trace"]).stderr.contains("ranks"));
    }
}

#[test]
fn the_shell_of_an_allocation_is_no_rank() {
    let bench = require!(Bench::on_toy()).with("SLURM_STEP_ID", "4294967290");
    let bench = bench.with("SLURM_PROCID", "0").with("SLURM_NTASKS", "8");
    bench.record(&[], &["count", "1"]);
    assert!(bench.calls("clSetKernelArg")[0]["rank"].is_null());
}

#[test]
fn a_run_without_calls_says_why_and_leaves_a_valid_trace() {
    let bench = require!(Bench::on_toy());
    assert_has(
        &run(bench.launcher(&[]).arg("true")).stderr,
        &["no OpenCL call was recorded", "try --attach audit"],
    );
    let printed = bench.print(&["--format", "jsonl"]);
    assert_eq!((&*printed.stdout, printed.stderr.contains("holds no calls")), ("", true));
    assert_has(&bench.record(&["--include", "clFlush"], &["count", "1"]).stderr, &["left out all"]);
}

#[test]
fn the_library_for_auto_is_the_layer() {
    let bench = require!(Bench::on_toy());
    let printed = run(bench.command(CLFORGE).args(["record", "--print-library", "auto"])).stdout;
    assert_eq!(bench.library().to_str(), Some(printed.trim_end()));
}

#[test]
fn what_cannot_be_run_leaves_nothing_behind() {
    let bench = require!(Bench::on_toy());
    run(bench.command("sh").args(["-c", "echo '#!/no/such/shell' > script && chmod +x script"]));
    for (options, program, code, cause) in [
        (&[][..], "./script", 127, "that of its interpreter"),
        (&[], "no-such-program", 127, "no-such-program: it is not on the PATH"),
        (&[], "./no-such-program", 127, "check the path"),
        (&[], "vendors/0.icd", 126, "Permission denied"),
        (&[], "0.icd", 126, "Permission denied"),
        (&["--exclude", "Finish"], "true", 2, "\"Finish\" matches no OpenCL command"),
    ] {
        let output =
            run_unchecked(bench.launcher(options).arg(program).env("PATH", "vendors:/bin"));
        assert_eq!((output.status.code(), bench.trace().exists()), (Some(code), false));
        assert_has(&output.stderr, &[cause]);
    }
}

#[test]
fn the_library_is_unpacked_only_where_it_is_safe_and_loadable() {
    let mut bench = require!(Bench::on_toy());
    fs::create_dir_all(bench.path("open/clforge")).unwrap();
    fs::set_permissions(bench.path("open/clforge"), fs::Permissions::from_mode(0o777)).unwrap();
    for cache in ["open", "with space", "vendors/0.icd"] {
        let (cache, temporary) = (bench.path(cache), bench.path("temporary"));
        bench = bench.with("XDG_CACHE_HOME", cache).with("TMPDIR", &temporary);
        assert!(
            run(bench.command(CLFORGE).args(["record", "--print-library"]))
                .stdout
                .starts_with(temporary.to_str().unwrap())
        );
    }
    bench.record(&["--attach", "preload"], &["count", "3"]);
    bench.assert_numbered(3);
}

#[test]
fn live_calls_appear_while_the_program_runs_and_each_once() {
    let bench = require!(Bench::on_toy());
    let mut command = bench.launcher(&["--live"]);
    command.arg(bench.program.path()).arg("wait_for_input");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut lines = lines.filter(|line| !line.ends_with("did not return yet"));
    assert_eq!(lines.by_ref().take_while(|line| !line.contains("clFinish(")).count(), 10_007);
    drop(child.stdin.take());
    let values = lines.map(|line| {
        u64::from_str_radix(&line.split_once("arg_value=<").unwrap().1[..16], 16).unwrap()
    });
    assert!(values.map(u64::swap_bytes).eq(10_000..120_000));
    assert!(child.wait().unwrap().success());
    let died = bench.record_unchecked(&["--live"], &["die", "9"]).stderr;
    assert!(died.ends_with("did not return\n"), "{:?}", died.lines().last());
}

#[test]
fn a_slow_live_call_appears_in_flight_and_again_when_it_returns() {
    let bench = require!(Bench::on(Driver::Pocl, TIMING));
    let mut command = bench.launcher(&["--live"]);
    command.arg(bench.program.path()).arg("waits_until_input");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut waits = lines.filter(|line| line.contains("clWaitForEvents("));
    let in_flight = waits.next().unwrap();
    drop(child.stdin.take());
    let later = Vec::from_iter(waits);
    assert!(child.wait().unwrap().success());
    assert!(in_flight.ends_with("did not return yet"), "{in_flight}");
    assert!(later.len() == 1 && later[0].ends_with("= CL_SUCCESS"), "{later:?}");
}

#[test]
fn live_calls_that_nobody_reads_hold_up_no_signal() {
    let bench = require!(Bench::on_toy());
    let script = r#""$0" count 10000 > /dev/null; trap 'exit 7' TERM; echo ready
        for _ in $(seq 1000); do sleep 0.02; done"#;
    let mut command = bench.launcher(&["--live"]);
    command.args(["sh", "-c", script]).arg(bench.program.path());
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = child.id() as i32;
    // SAFETY: it is the test's own child, and has not been reaped.
    let terminate = || unsafe { libc::kill(pid, libc::SIGTERM) };
    let mut output = child.stdout.take().unwrap();
    output.read_exact(&mut [0; 6]).unwrap();
    child.stderr.as_mut().unwrap().read_exact(&mut [0; 10_000]).unwrap();
    terminate();
    assert_eq!(output.read(&mut [0]).unwrap(), 0);

    // The program has gone, and the launcher still has calls to print.
    let has_ended = (0..1000).any(|_| {
        terminate();
        std::thread::sleep(std::time::Duration::from_millis(20));
        child.try_wait().unwrap().is_some()
    });
    drop(child.stderr.take());
    assert_eq!((has_ended, child.wait().unwrap().code()), (true, Some(7)));
}
