//! `clforge check`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clforge_analysis::{Check, Finding, FindingKind};

use super::{print, with_trace};
use crate::messages;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `clforge record` wrote, or one file of it
    #[arg(value_name = "DIR")]
    trace: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (check, has_calls) =
        with_trace(&options.trace, 1, |trace| (Check::of(trace), trace.has_calls()))?;
    // The findings count even if the reader has gone away.
    let printed = print(&check, options.json)
        .map_or_else(|error| messages::failure(&error), |()| ExitCode::SUCCESS);
    if !options.json && lacks_stacks(&check) {
        messages::note("for the source lines of these calls, record with --backtrace");
    }
    // A job in which the tracer never attached must not pass.
    ensure!(
        has_calls,
        "nothing was checked; if the program does use OpenCL, record it without a filter, or with another --attach"
    );
    Ok(if printed == ExitCode::SUCCESS && !check.findings.is_empty() {
        ExitCode::FAILURE
    } else {
        printed
    })
}

/// With `--backtrace`, a failed call and the making of a leaked object have one.
fn lacks_stacks(check: &Check) -> bool {
    let could_have_one =
        |it: &&Finding| matches!(it.kind, FindingKind::FailedCall | FindingKind::Leak);
    let mut calls =
        check.findings.iter().filter(could_have_one).flat_map(|it| &it.calls).peekable();
    calls.peek().is_some() && calls.all(|call| call.site.backtrace.is_empty())
}
