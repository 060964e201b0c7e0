//! `clforge print`.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};

use clforge_test_support::{Driver, require, root, run, run_unchecked};

use crate::harness::{ARGUMENTS, Bench, CLFORGE, assert_has};

#[test]
fn json_is_short_for_the_format() {
    let trace = root().join("crates/clforge-trace/tests/fixtures/format-1");
    let print = |option| run(Command::new(CLFORGE).args(["print", option]).arg(&trace)).stdout;
    assert_eq!(print("--json"), print("--format=jsonl"));
}

#[test]
fn a_trace_of_format_1_prints_as_it_always_has() {
    let fixtures = root().join("crates/clforge-trace/tests/fixtures");
    let printed = run(Command::new(CLFORGE)
        .args(["print", "--format", "jsonl"])
        .arg(fixtures.join("format-1")));
    let stored = fs::read_to_string(fixtures.join("format-1.jsonl")).unwrap();
    assert_eq!(
        (printed.stderr.as_str(), printed.stdout.lines().count()),
        ("", stored.lines().count())
    );
    for lines in printed.stdout.lines().zip(stored.lines()) {
        let [now, then] =
            [lines.0, lines.1].map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        // A later release may add fields.
        then.as_object()
            .unwrap()
            .iter()
            .for_each(|(field, value)| assert_eq!(&now[field], value, "{field} in {then}"));
    }
}

#[test]
fn a_call_keeps_its_number_among_other_processes_and_filters() {
    let bench = require!(Bench::on_toy());
    let script = format!("'{0}' count 3 & '{0}' count 3; wait", bench.program.path().display());
    run(bench.launcher(&[]).args(["sh", "-c", &script]));
    let (all, chosen) = (bench.calls("*"), bench.calls("clSetKernelArg"));
    assert!(chosen.len() == 6 && chosen.iter().all(|call| all.contains(call)));
    for process in [0, 1] {
        let own = all.iter().filter(|call| call["process"] == process);
        let numbers = Vec::from_iter(own.map(|call| call["call"].as_u64().unwrap()));
        assert_eq!(numbers, Vec::from_iter(1..=all.len() as u64 / 2));
    }
}

#[test]
fn text_has_a_span_then_a_line_for_each_call() {
    let bench = require!(Bench::on(Driver::Pocl, ARGUMENTS));
    bench.record(&[], &["twice"]);
    let text = bench.print(&[]).stdout;
    assert!(text.starts_with("The trace spans ") && !text.contains('\x1b'));
    assert_eq!(text.lines().count(), 1 + bench.calls("*").len());
    let parts = [
        "flags=CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR",
        "global_work_size=[4]",
        "= CL_SUCCESS [kernel twice]",
    ];
    assert_has(&text, &parts);

    let first = &bench.calls("*")[0];
    let context = format!(
        " {} {}/{} clGetPlatformIDs(",
        first["host"].as_str().unwrap(),
        first["pid"],
        first["tid"]
    );
    assert_has(&bench.print(&["-c"]).stdout, &[&context]);
    let errors = bench.print(&["--errors"]).stdout;
    assert!(
        errors.lines().count() == 2 && errors.ends_with("= NULL CL_INVALID_KERNEL_NAME\n"),
        "{errors}"
    );
    assert_eq!(
        bench.print(&["--include", "clEnqueue*", "--exclude", "*Read*"]).stdout.lines().count(),
        2
    );
    assert_has(
        &bench.with("CLICOLOR_FORCE", "1").with("NO_COLOR", "").print(&["--errors"]).stdout,
        &["\x1b[31mclCreateKernel\x1b[0m("],
    );
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let bench = require!(Bench::on_toy());
    bench.record(&[], &["count", "10000"]);
    for format in ["text", "jsonl"] {
        let mut command = bench.command(CLFORGE);
        command
            .args(["print", "trace", "--format", format])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}

#[test]
fn more_files_than_may_be_open_are_merged() {
    let bench = require!(Bench::on_toy());
    bench.record(&[], &["count", "1"]);
    let file = &bench.files()[0];
    (0..50)
        .for_each(|copy| fs::hard_link(file, bench.trace().join(format!("{copy}.clt"))).unwrap());
    let script = "ulimit -n 16 && exec \"$0\" print trace --format jsonl";
    assert_eq!(
        run(bench.command("sh").args(["-c", script, CLFORGE])).stdout.lines().count(),
        51 * 8
    );
}

#[test]
fn damage_gives_a_warning_and_other_files_a_refusal() {
    let bench = require!(Bench::on_toy());
    bench.record(&[], &["count", "20000"]);
    let file = &bench.files()[0];
    let mut bytes = fs::read(file).unwrap();
    bytes.truncate(bytes.len() - 50_000);
    fs::write(file, &bytes).unwrap();
    let name = file.file_name().unwrap().to_str().unwrap();
    assert_has(
        &bench.print(&[]).stderr,
        &[name, &format!("at byte {}: the file is truncated", bytes.len())],
    );
    assert!((17_000..19_000).contains(&bench.numbered().len()));

    bytes[8] = 2;
    fs::write(file, &bytes).unwrap();
    for (path, cause) in [
        ("trace", "format version 2"),
        ("vendors", "vendors: this is not a clforge trace"),
        ("vendors/0.icd", "0.icd: this is not a clforge trace"),
        ("gone\x1b\u{202e}", "gone\\u{1b}\\u{202e}: No such file"),
    ] {
        let output = run_unchecked(bench.command(CLFORGE).args(["print", path]));
        assert_eq!((output.status.code(), &*output.stdout), (Some(2), ""));
        assert_has(&output.stderr, &[cause]);
    }
}
