//! What every subcommand says on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use clforge_trace::{Printable, Trace};

fn say(style: Style, label: &str, message: impl Display) {
    let line = format!("clforge: {style}{label}{style:#}{}\n", Printable(&message.to_string()));
    // There is nobody left to tell if standard error is closed.
    let _ = anstream::stderr().write_all(line.as_bytes());
}

pub fn note(message: impl Display) {
    say(Style::new(), "", message);
}

pub fn warning(message: impl Display) {
    say(AnsiColor::Yellow.on_default().bold(), "warning: ", message);
}

pub fn error(message: impl Display) {
    say(AnsiColor::Red.on_default().bold(), "error: ", message);
}

/// Says what a trace lacks. Damage is found while reading, so this comes last.
pub fn warnings(trace: &Trace) {
    trace.warnings().iter().for_each(warning);
}

/// For a write to standard output.
pub fn unwritten(cause: io::Error) -> anyhow::Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => cause.into(),
        _ => anyhow::anyhow!("cannot write the output: {cause}; send it somewhere else"),
    }
}

/// Exits with 2, which leaves 1 for findings. A reader that has gone away, such as `head`, is no failure.
pub fn failure(cause: &anyhow::Error) -> ExitCode {
    if cause
        .downcast_ref::<io::Error>()
        .is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    error(format_args!("{cause:#}"));
    ExitCode::from(2)
}
