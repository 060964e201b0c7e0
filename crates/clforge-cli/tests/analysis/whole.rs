//! Every subcommand at once, on traces and outputs that are awkward.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use clforge_test_support::{Driver, Missing, require, run, run_unchecked, tool};
use serde_json::{Value, json};

use crate::harness::{Bench, CLFORGE, assert_has, compile_library};
use crate::support::{list, sum};

/// Those that take `-o`, and whether that is a file.
pub const WRITERS: [(&[&str], bool); 5] = [
    (&["dump"], false),
    (&["report"], true),
    (&["export", "--format", "chrome"], true),
    (&["export", "--format", "ctf"], false),
    (&["export", "--format", "parquet"], false),
];

impl Bench {
    /// Runs every subcommand, and finds the tally's calls and device time in each output. Gives the tally.
    pub fn assert_all_agree(&self) -> Result<Value, Missing> {
        let tally = self.tally(&[]);
        let [calls, callbacks] = ["calls", "callbacks"].map(|table| sum(&tally[table], "count"));
        let device_ns = sum(&tally["devices"], "total_ns");
        self.check();
        let _ = fs::remove_dir_all(self.path("dump"));
        self.clforge(&["dump", "trace", "-o", "dump"]);

        let page = self.report_data(&[]);
        let shown = ["single_calls", "merged_calls"].map(|field| sum(&page["processes"], field));
        assert_eq!(shown.iter().sum::<u64>(), calls + callbacks);

        let events = self.chrome_events();
        assert_eq!(
            list(&events).iter().filter(|event| event["cat"] == "call").count() as u64,
            calls
        );

        self.export("ctf");
        let text = self.babeltrace(&["--names=none"])?;
        assert_eq!(text.matches("_entry: ").count() as u64, calls);
        assert_eq!(text.matches("_exit: ").count() as u64, sum(&tally["calls"], "timed"));

        self.export("parquet");
        let [in_calls, in_commands] = self.duckdb([
            "SELECT count(*) FROM 'calls.parquet'",
            "SELECT coalesce(sum(duration_ns), 0) FROM 'device_commands.parquet'",
        ])?;
        assert_eq!([in_calls, in_commands], [json!([[calls + callbacks]]), json!([[device_ns]])]);
        Ok(tally)
    }
}

#[test]
fn a_killed_program() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record_unchecked(&["--device-timing"], &["killed"]);
    let tally = require!(bench.assert_all_agree());
    assert_eq!(sum(&tally["calls"], "count") - sum(&tally["calls"], "timed"), 1);
    assert_has(&tally["caveats"].to_string(), &["cover only 2 of 3 commands"]);
    let options = fs::read(bench.path("dump/program-1/program-2/build-1/options.txt")).unwrap();
    assert_eq!(options, b"-DLAST_WORDS");
    let events = bench.chrome_events();
    let open: Vec<_> =
        list(&events).iter().filter(|it| it["ph"] == "B").map(|it| &it["name"]).collect();
    assert_eq!(open, ["clBuildProgram", "clBuildProgram.pfn_notify"]);
    let [unknown] = require!(
        bench.duckdb(["SELECT name FROM 'calls.parquet' WHERE failed IS NULL ORDER BY call"])
    );
    assert_eq!(unknown, json!([["clBuildProgram"], ["clBuildProgram.pfn_notify"]]));
    assert_eq!(bench.calls("clBuildProgram").last().unwrap().get("failed"), Some(&Value::Null));
}

#[test]
fn a_trace_without_calls() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    run(bench.launcher(&[]).arg("true"));
    assert_eq!(require!(bench.assert_all_agree())["process_count"], 0);
    assert_has(&bench.clforge(&["tally", "trace"]).stderr, &["holds no calls"]);
    assert_has(&bench.check()["caveats"].to_string(), &["holds no calls"]);
}

#[test]
fn check_does_not_pass_what_a_filter_has_emptied() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--include", "clCreatePipe"], &["work", "1"]);
    let output = bench.clforge_unchecked(&["check", "trace"]);
    assert_eq!(output.status.code(), Some(2), "{output}");
    assert_has(&output.stderr, &["holds no calls", "without a filter"]);
}

#[test]
fn a_truncated_trace_of_threads() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["threads"]);
    let whole = sum(&bench.tally(&[])["calls"], "count");
    let file = fs::File::options().write(true).open(&bench.files()[0]).unwrap();
    file.set_len(file.metadata().unwrap().len() - 200_000).unwrap();
    let left = sum(&require!(bench.assert_all_agree())["calls"], "count");
    assert!((1..whole).contains(&left), "{left} of {whole}");
    assert_has(&bench.report_data(&[])["warnings"].to_string(), &["truncated"]);
    assert_has(&bench.tally(&[])["caveats"].to_string(), &["Parts of the trace are lost"]);
}

#[test]
fn the_library_refuses_a_folder_that_is_in_use() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["clone"]);
    let (trace, used) = (clforge_trace::Trace::open(bench.trace()).unwrap(), bench.trace());
    let outcomes = [
        clforge_analysis::Dump::write(&trace, &used).map(drop),
        clforge_analysis::export_ctf(&trace, &used),
        clforge_analysis::export_parquet(&trace, &used),
    ];
    for outcome in outcomes {
        assert_has(&outcome.unwrap_err().to_string(), &["trace is not empty"]);
    }
}

#[test]
fn a_trace_that_cannot_be_read_does_not_pass_for_an_empty_one() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["clone"]);
    let intact = bench.files().remove(0);
    fs::write(bench.trace().join("lost.clt"), "").unwrap();
    assert_has(&bench.check()["caveats"].to_string(), &["lost.clt: the file cannot be read"]);

    // What is left names the process, and ends before its first call.
    fs::File::options().write(true).open(intact).unwrap().set_len(4096).unwrap();
    let writers = WRITERS.map(|(words, _)| [words, &["-o", "new"]].concat());
    for words in ["print", "tally", "check"].map(|word| vec![word]).into_iter().chain(writers) {
        let output = bench.clforge_unchecked(&[&words[..], &["trace"]].concat());
        assert_eq!((output.status.code(), &*output.stdout), (Some(2), ""), "{words:?}");
        assert_has(&output.stderr, &["lost.clt", "no call in it can be read"]);
    }
}

#[test]
fn no_output_destroys_anything() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["clone"]);
    let (file, before) = (&bench.files()[0], bench.tally(&[]));
    for (words, is_file) in WRITERS {
        let refused = |trace, output: &str, part| {
            let ended = bench.clforge_unchecked(&[words, &[trace, "-o", output]].concat());
            assert_eq!(ended.status.code(), Some(2), "{words:?} {ended}");
            assert_has(&ended.stderr, &[part]);
        };
        refused("trace", "trace", if is_file { "is a folder" } else { "is not empty" });
        refused("trace", file.to_str().unwrap(), "-o");
        refused("absent", "new", "absent");
        assert!(!bench.path("new").exists());

        // A limit on the size of files stands in for a full disk.
        fs::write(bench.path("old"), "kept").unwrap();
        let output = if is_file { "old" } else { "new" };
        let limited = r#"trap '' XFSZ; ulimit -f 0; said=$("$@" 2>&1); [[ $? = 2 && $said = *"cannot write"*large* ]]"#;
        let ended = run_unchecked(
            bench
                .command("bash")
                .args(["-c", limited, "bash", CLFORGE])
                .args(words)
                .args(["trace", "-o", output]),
        );
        assert!(ended.status.success(), "{words:?}");
        assert_eq!(fs::read(bench.path("old")).unwrap(), b"kept");
        assert_eq!(fs::read_dir(bench.folder.path()).unwrap().count(), 2, "{words:?}");
    }
    assert_eq!(bench.tally(&[]), before);
}

/// The first write to a file ends the process.
const TERMINATOR: &str = "#include <signal.h>
long write(int file, const void *bytes, unsigned long size) { return raise(SIGTERM); }";

#[test]
fn an_interrupt_leaves_no_hidden_file_and_no_ctf_that_looks_whole() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    let shim = require!(compile_library(TERMINATOR, &[]));
    bench.record(&[], &["clone"]);
    let left = |format| {
        let mut command = bench.command(CLFORGE);
        command.args(["export", "trace", "--format", format, "-o", "out/it"]);
        let ended = run_unchecked(command.env("LD_PRELOAD", shim.path()));
        assert_eq!(ended.status.signal(), Some(libc::SIGTERM), "{ended}");
        run(bench.command("find").args(["out", "-type", "f", "-printf", "%f "])).stdout
    };
    assert_eq!(left("chrome"), "");
    assert_eq!(left("ctf"), "stream ");
}

#[test]
fn an_open_file_is_written_to_and_never_replaced() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    run(bench.launcher(&[]).arg("true"));
    // As /dev/stdout and /dev/stderr are, which a failure here must not destroy.
    for (link, fd) in [("out", 1), ("other", 3)] {
        std::os::unix::fs::symlink(format!("/proc/self/fd/{fd}"), bench.path(link)).unwrap();
    }
    let script = r#"set -e
        echo kept > log; "$0" export trace --format chrome -o out >> log
        "$0" export trace --format chrome -o other 3>> log; cat log
        exec 3> nameless; rm nameless; "$0" export trace --format chrome -o other; cat /proc/self/fd/3"#;
    let printed = run(bench.command("sh").args(["-c", script, CLFORGE])).stdout;
    assert!(printed.starts_with("kept\n{"), "{printed}");
    assert_eq!(printed.matches("traceEvents").count(), 3, "{printed}");
}

#[test]
fn a_dash_is_standard_output() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    run(bench.launcher(&[]).arg("true"));
    for (words, is_file) in WRITERS {
        let ended = bench.clforge_unchecked(&[words, &["trace", "-o", "-"]].concat());
        assert_eq!([ended.status.success(), !ended.stdout.is_empty()], [is_file; 2], "{words:?}");
        assert!(!bench.path("-").exists(), "{words:?}");
    }
}

#[test]
fn long_work_shows_progress_at_a_terminal_and_only_there() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl)).with("CLFORGE", CLFORGE);
    bench.record(&[], &["many", "5000"]);
    // The reader keeps the export waiting, and then goes away.
    let slow = r#""$CLFORGE" export trace --format chrome -o /dev/stdout | (head -c 1; sleep 2)"#;
    let at_terminal =
        run(bench.command(require!(tool("script"))).args(["-qec", slow, "/dev/null"]));
    assert_has(&at_terminal.stdout, &["\rclforge: reading the trace: ", " \r"]);
    assert!(!at_terminal.stdout.contains("error"), "{at_terminal}");
    assert_eq!(run(bench.command("sh").args(["-c", slow])).stderr, "");
}
