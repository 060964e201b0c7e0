//! `clforge dump`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clforge_analysis::Dump;

use super::{warn_if_filtered, with_trace};
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `clforge record` wrote, or one file of it
    #[arg(value_name = "DIR")]
    trace: PathBuf,
    /// A new or empty folder for the files
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

pub fn run(Options { trace, output }: &Options) -> Result<ExitCode> {
    let dump = with_trace(trace, 1, |trace| {
        warn_if_filtered(trace, "programs and builds may be missing or mixed up");
        output::folder(output, || Dump::write(trace, output))
    })??;
    write!(io::stdout(), "{dump}").map_err(crate::messages::unwritten)?;
    Ok(ExitCode::SUCCESS)
}
