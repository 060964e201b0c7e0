//! `clforge info`: every property of the loader, the platforms and the devices.

mod json;
mod labels;
mod survey;
mod text;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::Result;

pub use self::survey::loader_path;
use self::survey::{Depth, Survey};
use crate::device::Choice;
use crate::{crash, messages};

#[derive(clap::Args)]
pub struct Options {
    /// Show only the names of the platforms and devices, as a tree
    #[arg(short, long)]
    list: bool,
    /// Show one line for each property, under its CL_ name and without units
    #[arg(long)]
    raw: bool,
    /// Show one JSON object
    #[arg(long, conflicts_with = "raw")]
    json: bool,
    #[command(flatten)]
    choice: Choice,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let depth = if options.list { Depth::Names } else { Depth::Everything };
    let stdout = take_standard_output().map_err(messages::unwritten)?;
    let survey = crash::watch_the_search(|| Survey::take(&options.choice, depth))?;
    let mut out = Vec::new();
    if options.json {
        serde_json::to_writer_pretty(&mut out, &survey)?;
        out.push(b'\n');
    } else if options.raw {
        text::raw(&survey, &mut out)?;
    } else if options.list {
        text::tree(&survey, &mut out)?;
    } else {
        text::grouped(&survey, &mut out)?;
    }
    anstream::AutoStream::auto(stdout).write_all(&out).map_err(messages::unwritten)?;
    if options.json || options.raw {
        survey.hints().for_each(messages::note);
    }
    Ok(ExitCode::SUCCESS)
}

/// What a driver prints from here on goes to standard error, where it spoils no JSON.
fn take_standard_output() -> io::Result<File> {
    let own = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both are open, and stay so.
    unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
    Ok(own.into())
}
