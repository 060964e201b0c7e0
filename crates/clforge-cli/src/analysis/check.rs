//! `clforge check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clforge_analysis::Check;

use super::{print, with_trace};
use crate::messages;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `clforge record` wrote
    #[arg(value_name = "DIR")]
    trace: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let check = with_trace(&options.trace, 1, Check::of)?;
    // The findings count even if the reader has gone away.
    let printed = print(&check, options.json)
        .map_or_else(|error| messages::failure(&error), |()| ExitCode::SUCCESS);
    Ok(if printed == ExitCode::SUCCESS && !check.findings.is_empty() {
        ExitCode::FAILURE
    } else {
        printed
    })
}
