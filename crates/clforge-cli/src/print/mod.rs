//! `clforge print`: the calls of a trace, one a line.

mod json;
mod live;
mod numbers;
mod recent;
mod text;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clforge_api::schema::{SCHEMA, Schema};
use clforge_trace::{Execution, RawCall};

pub use self::live::Live;
use self::numbers::Counts;
use crate::filter::Patterns;
use crate::{input, messages};

/// Lines are written in batches of about this size.
const BATCH_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `clforge record` wrote, or one file of it
    #[arg(value_name = "DIR")]
    trace: PathBuf,
    /// Show the host, rank, process and thread of each call
    #[arg(short, long)]
    context: bool,
    /// Number the calls and the launches, as `replay --until` and `extract --launch` take them
    #[arg(short, long)]
    numbers: bool,
    /// The form of the lines
    #[arg(long, value_enum, default_value_t, default_value_if("json", "true", "jsonl"))]
    format: Format,
    /// The same as --format jsonl
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Show only the calls that failed or never returned, and commands that failed on the device
    #[arg(long)]
    errors: bool,
    #[command(flatten)]
    patterns: Patterns,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For people
    #[default]
    Text,
    /// A JSON object for each call
    Jsonl,
}

pub fn command_names(schema: &Schema) -> impl Iterator<Item = &str> + Clone {
    schema.commands.iter().map(|command| &*command.name)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let trace = input::trace(&options.trace)?;
    let schemas = trace.processes().iter().map(|process| process.schema());
    let filter =
        options.patterns.filter(schemas.clone().chain([&SCHEMA]).flat_map(command_names))?;
    let chosen: Vec<Vec<bool>> = schemas
        .map(|schema| command_names(schema).map(|name| filter.admits(name)).collect())
        .collect();

    let mut text = text::Printer::new(options.context, text::wants_colour(&io::stdout()));
    let mut json = json::Printer::default();
    let mut batch = Vec::with_capacity(2 * BATCH_BYTES);
    if options.format == Format::Text {
        text.span(&trace, &mut batch)?;
    }
    let (mut calls, mut counts) = (trace.calls(), vec![Counts::default(); chosen.len()]);
    while let Some(call) = calls.next() {
        let process = call.process().position();
        let numbers = counts[process].next(&call);
        if !chosen[process][call.command_index()] || (options.errors && !went_wrong(&call)) {
            continue;
        }
        match options.format {
            Format::Text => text.line(&call, options.numbers.then_some(numbers), &mut batch)?,
            Format::Jsonl => json.line(&call, numbers, &mut batch)?,
        }
        if batch.len() >= BATCH_BYTES {
            write(&mut batch)?;
        }
    }
    write(&mut batch)?;
    messages::warnings(&trace);
    if counts.iter().all(|counts| counts.calls == 0) {
        messages::warning(format_args!("{} holds no calls", options.trace.display()));
    }
    Ok(ExitCode::SUCCESS)
}

fn went_wrong(call: &RawCall) -> bool {
    !call.succeeded() || matches!(call.execution(), Some(Execution::Failed(_)))
}

fn write(batch: &mut Vec<u8>) -> Result<()> {
    io::stdout().write_all(batch).map_err(messages::unwritten)?;
    batch.clear();
    Ok(())
}
