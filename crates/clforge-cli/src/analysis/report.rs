//! `clforge report`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use clforge_analysis::{ReportOptions, write_report};

use super::with_trace;
use crate::output;

/// For the tallies, the findings, the choice of calls, and the timeline.
const PASSES: u64 = 4;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `clforge record` wrote, or one file of it
    #[arg(value_name = "DIR")]
    trace: PathBuf,
    /// The page to write, or - for standard output
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// Start the timeline this long after the trace began; a short part shows every call
    #[arg(long, value_name = "SECONDS", value_parser = nanoseconds)]
    from: Option<u64>,
    /// End the timeline this long after the trace began
    #[arg(long, value_name = "SECONDS", value_parser = nanoseconds)]
    to: Option<u64>,
}

fn nanoseconds(seconds: &str) -> Result<u64, &'static str> {
    let time = seconds.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let nanoseconds = time.and_then(|time| time.as_nanos().try_into().ok());
    nanoseconds.ok_or("give the seconds as `clforge print` shows them, such as 1.25")
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let mut part = ReportOptions::default();
    (part.from_ns, part.to_ns) = (options.from.unwrap_or(0), options.to);
    ensure!(
        part.to_ns.is_none_or(|to_ns| part.from_ns <= to_ns),
        "--from is later than --to; swap them"
    );
    with_trace(&options.trace, PASSES, |trace| {
        ensure!(
            part.from_ns <= trace.duration_ns(),
            "{} ends after {} s, which is before --from; choose an earlier time",
            options.trace.display(),
            Duration::from_nanos(trace.duration_ns()).as_secs_f64()
        );
        output::file(&options.output, |file| write_report(trace, &part, file))
    })??;
    Ok(ExitCode::SUCCESS)
}
