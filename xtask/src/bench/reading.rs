//! The size of a trace, and how fast the subcommands get through it.

use std::fs;

use super::{Bench, Table, output, seconds};
use crate::problem::Result;

const CALLS: u32 = 2_000_000;
/// Each is given the trace as its last argument.
const READERS: &[&[&str]] = &[&["print"], &["print", "--format", "jsonl"], &["tally"]];

pub fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    for (command, workload) in [("clSetKernelArg", "argument"), ("clGetDeviceInfo", "query")] {
        output(bench.record(&[]).arg(&bench.calls).args([workload, "1", &CALLS.to_string()]))?;
        let measure = format!("Trace of {command}");
        let files = fs::read_dir(bench.trace()).into_iter().flatten().flatten();
        let bytes: u64 = files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
        table.row(
            &measure,
            "size",
            format!("{:.1} bytes a call", bytes as f64 / f64::from(CALLS)),
            String::new(),
        );

        let times = bench
            .turns(READERS, |words| {
                seconds(bench.command(&bench.clforge).args(*words).arg(bench.trace()))
            })?
            .best();
        for (words, time) in READERS.iter().zip(times) {
            let rate = format!("{:.1} million calls/s", f64::from(CALLS) / time / 1e6);
            table.row(&measure, &format!("clforge {}", words.join(" ")), rate, String::new());
        }
    }
    Ok(())
}
