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
    let mut row = |measure: &str, of: &str, millions: u32, usage: Usage, compared: &str| {
        let [rate, cpu_rate] =
            [usage.seconds, usage.cpu_seconds].map(|time| f64::from(millions) / time);
        let memory = usage.peak_kib / 1024.0;
        let notes = format!("{cpu_rate:.2} a CPU second, {memory:.0} MiB{compared}");
        table.row(measure, of, format!("{rate:.2} million calls/s"), notes);
    };
    let (runs, few_runs) = (bench.options.runs, bench.options.runs.min(2));

    record(bench, 1)?;
    let title = "1 million mixed calls";
    // The last leaves its CTF for babeltrace2.
    for words in [
        "dump",
        "report",
        "export --format=chrome",
        "export --format=parquet",
        "export --format=ctf",
    ] {
        let all: Vec<&str> = words.split(' ').chain(["-o", "out"]).collect();
        row(title, &format!("clforge {words}"), 1, clforge(&all, few_runs)?, "");
    }
    let mut counter = None;
    if is_installed("babeltrace2") {
        let words = ["out", "--component=sink.utils.counter", "--params=step=+0"];
        let usage = counter.insert(measure(bench, "babeltrace2", &words, few_runs)?);
        row(title, "babeltrace2, counting that CTF", 1, *usage, "");
        let theirs = measure(bench, "babeltrace2", &["out"], few_runs)?;
        row(title, "babeltrace2, printing that CTF", 1, theirs, "");
        let ours = clforge(&["print"], runs)?;
        let compared = format!(", {:.0} × babeltrace2", theirs.cpu_seconds / ours.cpu_seconds);
        row(title, "clforge print", 1, ours, &compared);
    }
    let against_counter = |millions: u32, usage: Usage| {
        let ratio = counter.map(|it| f64::from(millions) * it.cpu_seconds / usage.cpu_seconds);
        ratio.map(|ratio| format!(", {ratio:.0} × babeltrace2")).unwrap_or_default()
    };

    for (millions, runs) in [(100, few_runs), (10, runs)] {
        record(bench, millions)?;
        let (title, tally) =
            (format!("{millions} million mixed calls"), clforge(&["tally"], runs)?);
        row(&title, "clforge tally", millions, tally, &against_counter(millions, tally));
        row(&title, "clforge check", millions, clforge(&["check"], few_runs)?, "");
    }
    multiply_files(bench).map_err(|error| {
        Place::file(bench.trace())
            .problem(format!("cannot link files: {error}"), "use a file system with hard links")
    })?;
    let title = format!("{FILES} files of 10 million");
    row(&title, "clforge tally", 10 * FILES, clforge(&["tally"], few_runs)?, "");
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
