//! How fast `tally` and its siblings get through the trace of a busy program, and in how much memory.

use std::ffi::OsStr;
use std::{fs, io};

use super::{Bench, Table, is_installed, output};
use crate::problem::{Place, Result};

/// The calls in a round of the workload `mixed`.
const CALLS_OF_A_ROUND: u32 = 10;
const FILES: u32 = 10;

#[derive(Clone, Copy)]
struct Usage {
    seconds: f64,
    cpu_seconds: f64,
    peak_kib: f64,
}

pub fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    bench.compile(&bench.root.join("xtask/src/bench/usage.c"), &[])?;
    let clforge =
        |words: &[&str], runs| measure(bench, &bench.clforge, &[words, &["trace"]].concat(), runs);
    let (runs, few_runs) = (bench.options.runs, bench.options.runs.min(2));

    record(bench, 1)?;
    let title = "1 million mixed calls";
    row(table, title, "clforge print", 1, clforge(&["print"], runs)?);
    // The last leaves its CTF for babeltrace2.
    for words in [
        "dump",
        "report",
        "export --format=chrome",
        "export --format=parquet",
        "export --format=ctf",
    ] {
        let all: Vec<&str> = words.split(' ').chain(["-o", "out"]).collect();
        row(table, title, &format!("clforge {words}"), 1, clforge(&all, few_runs)?);
    }
    if is_installed("babeltrace2") {
        let counter = ["out", "--component=sink.utils.counter", "--params=step=+0"];
        against_babeltrace(bench, table, title, "print", &["out"])?;
        against_babeltrace(bench, table, title, "tally", &counter)?;
    }

    for (millions, runs) in [(100, few_runs), (10, runs)] {
        record(bench, millions)?;
        let title = format!("{millions} million mixed calls");
        row(table, &title, "clforge tally", millions, clforge(&["tally"], runs)?);
        row(table, &title, "clforge check", millions, clforge(&["check"], few_runs)?);
    }
    multiply_files(bench).map_err(|error| {
        Place::file(bench.trace())
            .problem(format!("cannot link files: {error}"), "use a file system with hard links")
    })?;
    let title = format!("{FILES} files of 10 million");
    row(table, &title, "clforge tally", 10 * FILES, clforge(&["tally"], few_runs)?);
    Ok(())
}

fn row(table: &mut Table, title: &str, of: &str, millions: u32, usage: Usage) {
    let [rate, cpu_rate] =
        [usage.seconds, usage.cpu_seconds].map(|time| f64::from(millions) / time);
    let notes = format!("{cpu_rate:.2} a CPU second, {:.0} MiB", usage.peak_kib / 1024.0);
    table.row(title, of, format!("{rate:.2} million calls/s"), notes);
}

/// The two read the same calls in turns, since the machine's speed drifts from one minute to the next.
fn against_babeltrace(
    bench: &Bench,
    table: &mut Table,
    title: &str,
    subcommand: &str,
    their_words: &[&str],
) -> Result<()> {
    let cases = [
        (bench.clforge.as_os_str(), &[subcommand, "trace"][..]),
        ("babeltrace2".as_ref(), their_words),
    ];
    let turns = bench
        .turns(&cases, |(program, words)| Ok(measure(bench, program, words, 1)?.cpu_seconds))?;
    let (of, ratio) = (format!("babeltrace2 in place of clforge {subcommand}"), turns.ratio(1, 0));
    table.row(
        title,
        &of,
        format!("{:.2} CPU seconds", turns.typical()[1]),
        format!("{ratio:.1} × clforge"),
    );
    Ok(())
}

fn record(bench: &Bench, millions: u32) -> Result<()> {
    let rounds = (millions * 1_000_000 / CALLS_OF_A_ROUND).to_string();
    output(bench.record(&["--device-timing"]).arg(&bench.calls).args(["mixed", "1", &rounds]))
        .map(drop)
}

fn multiply_files(bench: &Bench) -> io::Result<()> {
    for file in fs::read_dir(bench.trace())?.collect::<io::Result<Vec<_>>>()? {
        for copy in 1..FILES {
            fs::hard_link(
                file.path(),
                bench.trace().join(format!("{copy}-{}", file.file_name().display())),
            )?;
        }
    }
    Ok(())
}

/// The least of each figure. A command that writes `out` finds none there.
fn measure(bench: &Bench, program: impl AsRef<OsStr>, words: &[&str], runs: u32) -> Result<Usage> {
    let (mut least, out) = ([f64::INFINITY; 3], bench.scratch.path().join("out"));
    for _ in 0..runs {
        if words.contains(&"-o") {
            let _ = fs::remove_dir_all(&out).or_else(|_| fs::remove_file(&out));
        }
        let printed =
            output(bench.command(bench.scratch.path().join("usage")).arg(&program).args(words))?;
        let figures = printed.split_whitespace().filter_map(|figure| figure.parse().ok());
        least.iter_mut().zip(figures).for_each(|(least, figure)| *least = least.min(figure));
    }
    let [seconds, cpu_seconds, peak_kib] = least;
    Ok(Usage { seconds, cpu_seconds, peak_kib })
}
