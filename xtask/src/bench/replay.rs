//! What `--contents` costs a program, and how fast its trace replays.

use super::{Bench, Table, output, seconds};
use crate::problem::{Place, Result};

const MEBIBYTES: &str = "2048";
const CALLS: u32 = 500_000;
const REPLAYS: &[&[&str]] = &[&["replay"], &["replay", "--verify"]];

pub fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    let measure = "2 GiB of noise written, changed and read";
    let program = bench.scratch.path().join("transfers");
    // The last, when it is run for its peak, leaves the trace that is replayed.
    let ways: [(&str, Option<&[&str]>); 3] = [
        ("untraced", None),
        ("clforge record", Some(&[])),
        ("clforge record --contents", Some(&["--contents"])),
    ];
    let command = |options: Option<&[&str]>| {
        let mut command = options.map_or_else(|| bench.command(&program), |it| bench.record(it));
        command.args(options.map(|_| &program)).arg(MEBIBYTES);
        command
    };
    let replay =
        |words: &&[&str]| seconds(bench.command(&bench.clforge).args(*words).arg(bench.trace()));
    let recorded = bench.turns(&ways, |(_, options)| seconds(&mut command(*options)))?.best();
    let against_untraced = |time: f64| format!("{:.2} × untraced", time / recorded[0]);
    for ((name, options), time) in ways.into_iter().zip(&recorded) {
        let peak: u64 = output(&mut command(options))?.trim().parse().map_err(|_| {
            Place::file(&program).problem("it printed no peak memory", "run it by hand to see why")
        })?;
        table.row(measure, name, format!("{time:.2} s, peak {peak} MiB"), against_untraced(*time));
    }
    for (words, time) in REPLAYS.iter().zip(bench.turns(REPLAYS, replay)?.best()) {
        let name = format!("clforge {}", words.join(" "));
        table.row(measure, &name, format!("{time:.2} s"), against_untraced(time));
    }

    output(bench.record(&["--contents"]).arg(&bench.calls).args([
        "argument",
        "1",
        &CALLS.to_string(),
    ]))?;
    for (words, time) in REPLAYS.iter().zip(bench.turns(REPLAYS, replay)?.best()) {
        let rate = format!("{:.2} million calls/s", f64::from(CALLS) / time / 1e6);
        table.row(
            "Trace of clSetKernelArg",
            &format!("clforge {}", words.join(" ")),
            rate,
            String::new(),
        );
    }
    Ok(())
}
