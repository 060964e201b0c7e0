//! `clforge tally`, and the short one at the end of `clforge record`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clforge_analysis::{Grouping, Tally, TallyOptions};
use clforge_trace::Trace;

use super::{print, progress, with_trace};

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `clforge record` wrote, or one file of it
    #[arg(value_name = "DIR")]
    trace: PathBuf,
    /// Show a set of tables for each of these
    #[arg(long, value_enum, value_name = "GROUP")]
    by: Option<By>,
    /// Split each kernel by its global and local sizes
    #[arg(long)]
    shapes: bool,
    /// Show what has changed since the run in this other trace
    #[arg(long, value_name = "OTHER", conflicts_with = "by")]
    baseline: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Host,
    Process,
    Rank,
    Thread,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let mut chosen = TallyOptions::default();
    chosen.by_shape = options.shapes;
    chosen.group_by = options.by.map(|by| match by {
        By::Host => Grouping::Host,
        By::Process => Grouping::Process,
        By::Rank => Grouping::Rank,
        By::Thread => Grouping::Thread,
    });
    let tally = |path: &Path| with_trace(path, 1, |trace| Tally::of(trace, &chosen));
    let baseline = options.baseline.as_deref().map(tally).transpose()?;
    let current = tally(&options.trace)?;
    match baseline {
        Some(baseline) => print(&current.compare(baseline), options.json)?,
        None => print(&current, options.json)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// On standard error, since standard output is the program's.
pub fn show_brief(trace: &Trace, rank: Option<u32>) {
    let tally = progress::show(trace, 1, || Tally::of(trace, &TallyOptions::default()));
    let whose = rank.map(|rank| format!("rank {rank}: ")).unwrap_or_default();
    // One write keeps it apart from what other ranks print. Nobody is left to tell if it fails.
    let _ = io::stderr().write_all(format!("clforge: {whose}{}\n", tally.brief()).as_bytes());
}
