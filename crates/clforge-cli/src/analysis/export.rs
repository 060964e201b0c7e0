//! `clforge export`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clforge_analysis::{export_chrome, export_ctf, export_parquet};
use clforge_trace::Trace;

use super::{warn_if_filtered, with_trace};
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `clforge record` wrote, or one file of it
    #[arg(value_name = "DIR")]
    trace: PathBuf,
    /// The format to write
    #[arg(long, value_enum)]
    format: Format,
    /// A file for chrome, or - for standard output; a new or empty folder for the others
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Chrome's trace JSON, for Perfetto
    Chrome,
    /// CTF 1.8 with THAPI's events, for babeltrace2
    Ctf,
    /// Tables of calls and device commands, for DuckDB or Spark
    Parquet,
}

pub fn run(Options { trace, format, output }: &Options) -> Result<ExitCode> {
    let export = |trace: &Trace| match format {
        Format::Chrome => output::file(output, |file| export_chrome(trace, file)),
        Format::Ctf => output::folder(output, || export_ctf(trace, output)),
        Format::Parquet => output::folder(output, || export_parquet(trace, output)),
    };
    with_trace(trace, 1, |trace| {
        warn_if_filtered(
            trace,
            "memory in use and the directions of SVM and USM copies may be wrong",
        );
        export(trace)
    })??;
    Ok(ExitCode::SUCCESS)
}
