//! The `clforge` program. Each subcommand is a module with `Options` and `run`.

mod analysis;
mod crash;
mod device;
mod filter;
mod info;
mod input;
mod manual;
mod messages;
mod output;
mod print;
mod record;
mod replay;
mod signal;
mod test;

use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

/// Records and shows what OpenCL programs do
#[derive(Parser)]
#[command(name = "clforge", version)]
enum Subcommand {
    /// Run a program and record its OpenCL calls
    Record(record::Options),
    /// Show the calls in a trace
    Print(print::Options),
    /// Show the properties of the loader, the platforms and the devices
    Info(info::Options),
    /// Run the device suite on a driver; exits with 1 if a test fails
    Test(test::Options),
    /// Show where the time went
    Tally(analysis::tally::Options),
    /// List the mistakes that the program made; exits with 1 if there are any
    Check(analysis::check::Options),
    /// Write out each program's source, build options, logs and binaries
    Dump(analysis::dump::Options),
    /// Write one HTML page with the findings, the tallies and a timeline
    Report(analysis::report::Options),
    /// Convert a trace for Perfetto, babeltrace2, DuckDB or Spark
    Export(analysis::export::Options),
    /// Make the calls in a trace again, without the program. This runs its kernels
    Replay(replay::Options),
    /// Turn one launch into a Cargo project
    Extract(replay::ExtractOptions),
    /// Print the script that completes these commands in a shell
    Completions(manual::Completions),
    /// Write the man pages, for the tarball
    #[command(hide = true)]
    ManPages(manual::ManPages),
    /// Run the sub-tests that `clforge test` asks for
    #[command(hide = true)]
    Worker,
}

/// A typo is parsed again without the hidden subcommands, so that none is suggested.
fn parse() -> Result<Subcommand, clap::Error> {
    Subcommand::try_parse().map_err(|error| match error.kind() {
        ErrorKind::InvalidSubcommand => {
            manual::shown_command().try_get_matches().err().unwrap_or(error)
        }
        _ => error,
    })
}

/// Clap's own `exit` would take help that could not be written for a success.
fn explain(outcome: &clap::Error) -> anyhow::Result<ExitCode> {
    if outcome.use_stderr() {
        outcome.exit();
    }
    outcome.print().map_err(messages::unwritten)?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    record::inherited::ignore_failed_writes();
    let result = parse().map_or_else(|outcome| explain(&outcome), run);
    result.unwrap_or_else(|error| messages::failure(&error))
}

fn run(subcommand: Subcommand) -> anyhow::Result<ExitCode> {
    match subcommand {
        Subcommand::Record(options) => record::run(&options),
        Subcommand::Print(options) => print::run(&options),
        Subcommand::Info(options) => info::run(&options),
        Subcommand::Test(options) => test::run(&options),
        Subcommand::Tally(options) => analysis::tally::run(&options),
        Subcommand::Check(options) => analysis::check::run(&options),
        Subcommand::Dump(options) => analysis::dump::run(&options),
        Subcommand::Report(options) => analysis::report::run(&options),
        Subcommand::Export(options) => analysis::export::run(&options),
        Subcommand::Replay(options) => replay::run(&options),
        Subcommand::Extract(options) => replay::extract(&options),
        Subcommand::Completions(options) => manual::completions(&options),
        Subcommand::ManPages(options) => manual::man_pages(&options),
        Subcommand::Worker => test::serve(),
    }
}
