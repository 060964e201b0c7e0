//! `clforge record`: runs a program with the tracer attached.

pub mod attach;
mod child;
mod folder;
pub mod inherited;
pub mod library;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clforge_capture::settings;
use clforge_trace::Trace;

use self::attach::{Attach, Plan};
use crate::filter::Patterns;
use crate::messages;
use crate::print::Live;

#[derive(clap::Args)]
pub struct Options {
    /// The folder for the trace [default: PROGRAM.trace, or PROGRAM-2.trace if that holds a trace]
    #[arg(short, long, value_name = "DIR", value_parser = crate::input::not_dash())]
    output: Option<PathBuf>,
    /// How the tracer gets into the program
    #[arg(long, value_enum, default_value_t)]
    attach: Attach,
    /// Also record when each enqueued command was queued, submitted, started and ended
    #[arg(long)]
    device_timing: bool,
    /// Also record where the program made, mapped and released each object, and where calls failed, for `clforge check`
    #[arg(long)]
    backtrace: bool,
    /// Also record each built program's binaries, for `clforge dump`
    #[arg(long)]
    binaries: bool,
    /// Also store the data that goes to and from the device, which `clforge replay` needs
    #[arg(long, conflicts_with_all = ["include", "exclude"])]
    contents: bool,
    #[command(flatten)]
    patterns: Patterns,
    /// Print the calls on standard error as they happen
    #[arg(long)]
    live: bool,
    /// Say nothing but warnings when the program has ended, and so no tally
    #[arg(short, long)]
    quiet: bool,
    /// Print the path of the tracer library, for attaching it in this way without the launcher, and exit [default: layer]
    #[arg(long, value_name = "ATTACH", value_enum, exclusive = true, num_args = 0..=1, default_missing_value = "layer")]
    print_library: Option<Attach>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    if let Some(attach) = options.print_library {
        let library = library::install()?;
        let path = match attach {
            Attach::Auto | Attach::Layer => library.layer,
            Attach::Preload | Attach::Audit => library.stand_in,
        };
        io::Write::write_all(&mut io::stdout(), format!("{}\n", path.display()).as_bytes())
            .map_err(messages::unwritten)?;
        return Ok(ExitCode::SUCCESS);
    }
    options.patterns.filter(crate::print::command_names(&clforge_api::schema::SCHEMA))?;
    let name = &options.command[0];
    let program = match child::find(name) {
        Ok(program) => program,
        Err(error) => return Ok(child::cannot_run(name, &error)),
    };
    let plan = Plan::new(options.attach, &program);
    let library = library::install()?;
    let rank = settings::rank();
    let claim = folder::claim(options.output.as_deref(), &options.command, rank)?;

    let mut command = Command::new(name);
    command.args(&options.command[1..]);
    plan.apply(&library, &mut command);
    configure(options, &claim.folder, &mut command)?;
    let running = match child::start(command) {
        Ok(running) => running,
        Err(error) => {
            claim.withdraw();
            return Ok(child::cannot_run(name, &error));
        }
    };
    // This comes after the start, so that its thread has the signals blocked too.
    let live = options.live.then(|| Live::start(&claim.folder, rank)).flatten();
    let status = running.wait()?;
    if let Some(live) = live {
        live.finish();
    }
    conclude(options, &plan, &claim.folder, rank);
    Ok(child::exit_like(status).into())
}

/// Sets every variable, so that none is left over from a `clforge record` further out.
fn configure(options: &Options, folder: &Path, command: &mut Command) -> Result<()> {
    command.env(
        settings::FOLDER,
        std::path::absolute(folder).context("cannot tell the current folder")?,
    );
    let switch = |is_on| if is_on { "1" } else { "" }.to_owned();
    for (name, value) in [
        (settings::INCLUDE, options.patterns.include.join(",")),
        (settings::EXCLUDE, options.patterns.exclude.join(",")),
        (settings::DEVICE_TIMING, switch(options.device_timing)),
        (settings::BACKTRACE, switch(options.backtrace)),
        (settings::BINARIES, switch(options.binaries)),
        (settings::CONTENTS, switch(options.contents)),
    ] {
        match value.is_empty() {
            true => command.env_remove(name),
            false => command.env(name, value),
        };
    }
    Ok(())
}

/// Nothing here may change the exit status, which is the program's.
fn conclude(options: &Options, plan: &Plan, folder: &Path, rank: Option<u32>) {
    let trace = match Trace::open_rank(folder, rank) {
        Ok(trace) => trace,
        Err(error) => return messages::warning(error),
    };
    let warnings = trace.warnings();
    warnings.iter().for_each(messages::warning);
    let is_filtered = !(options.patterns.include.is_empty() && options.patterns.exclude.is_empty());
    if trace.has_calls() {
        if !options.quiet && rank.is_none_or(|rank| rank == 0) {
            crate::analysis::tally::show_brief(&trace, rank);
            let name = folder.to_string_lossy();
            messages::note(format_args!(
                "recorded {name}; `clforge print {}` shows it, and `tally`, `check` and `report` sum it up",
                shlex::try_quote(&name).unwrap_or_default()
            ));
        }
    } else if trace.processes().is_empty() && warnings.is_empty() {
        messages::warning(format_args!("no OpenCL call was recorded: {}", plan.why_nothing()));
    } else if is_filtered {
        messages::warning(
            "no OpenCL call was recorded: --include and --exclude left out all that were made",
        );
    }
}
