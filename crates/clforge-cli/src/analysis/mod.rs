//! The subcommands that `clforge-analysis` answers, and what they share.

pub mod check;
pub mod dump;
pub mod export;
mod progress;
pub mod report;
pub mod tally;

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use clforge_trace::{Process, Trace};
use serde::Serialize;

use crate::{input, messages};

/// Opens a trace for `work`, which reads it `passes` times, and then says what the trace lacks.
fn with_trace<T>(path: &Path, passes: u64, work: impl FnOnce(&Trace) -> T) -> Result<T> {
    let trace = input::trace(path)?;
    let result = progress::show(&trace, passes, || work(&trace));
    messages::warnings(&trace);
    if !trace.has_calls() {
        messages::warning(format_args!("{} holds no calls", path.display()));
    }
    Ok(result)
}

fn warn_if_filtered(trace: &Trace, consequence: &str) {
    if trace.processes().iter().any(Process::is_filtered) {
        messages::warning(format_args!(
            "calls were left out by --include or --exclude, so {consequence}"
        ));
    }
}

fn print(answer: &(impl Display + Serialize), as_json: bool) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let written = match as_json {
        true => serde_json::to_writer_pretty(&mut out, answer)
            .map_err(io::Error::from)
            .and_then(|()| writeln!(out)),
        false => write!(out, "{answer}"),
    };
    written.and_then(|()| out.flush()).map_err(messages::unwritten)
}
