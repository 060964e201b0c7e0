//! The `clforge` program. Each subcommand is a module with `Options` and `run`.

mod device;
mod filter;
mod info;
mod print;
mod record;
mod report;

use std::process::ExitCode;

use clap::Parser;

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
}

fn main() -> ExitCode {
    let result = match Subcommand::parse() {
        Subcommand::Record(options) => record::run(&options),
        Subcommand::Print(options) => print::run(&options),
        Subcommand::Info(options) => info::run(&options),
    };
    result.unwrap_or_else(|error| report::failure(&error))
}
