//! `clforge replay` and `clforge extract`: the command lines of the `clforge-replay` crate.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueHint;
use clforge::{Device, DeviceInfo};
use clforge_replay::{Assumption, Obstacles, Replay, Report, Scalar, Tolerance};
use clforge_trace::{Printable, Process, Trace};

use crate::device::Choice;
use crate::{crash, input, messages};

#[derive(clap::Args)]
#[command(mut_arg("tolerance", |it| it.requires("verify")))]
#[command(mut_arg("absolute_tolerance", |it| it.requires("verify")))]
#[command(mut_arg("assume", |it| it.requires("verify")))]
pub struct Options {
    /// Compare every status and every read with the recording, and exit with 1 at a difference
    #[arg(long)]
    verify: bool,
    /// Leave out what a kernel does not write of a new buffer; it takes two runs with filled buffers
    #[arg(long, requires = "verify")]
    skip_unwritten: bool,
    /// Stop after call N, as `clforge print -n` numbers them
    #[arg(long, value_name = "N", value_parser = input::from_one::<u64>)]
    until: Option<u64>,
    /// Replay N times, each time with new objects
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = input::from_one::<u32>)]
    repeat: u32,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct ExtractOptions {
    /// The launch, as `clforge print -n` numbers them
    #[arg(long, value_name = "N", value_parser = input::from_one::<u64>)]
    launch: u64,
    /// The folder for the project, which must be new or empty
    #[arg(short, long, value_name = "OUT", value_parser = crate::input::not_dash())]
    output: PathBuf,
    /// Do not run the launch, and so expect no output: for one that crashes or hangs
    #[arg(long, conflicts_with_all = ["tolerance", "absolute_tolerance", "assume"])]
    inputs_only: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// The folder that `clforge record --contents` wrote, or one file of it
    #[arg(value_name = "DIR")]
    trace: PathBuf,
    #[command(flatten)]
    choice: Choice,
    /// Let floating-point values differ by this share of the larger one, such as 1e-5
    #[arg(long, value_name = "X", value_parser = parse_tolerance)]
    tolerance: Option<f64>,
    /// Let floating-point values differ by this much, on top of --tolerance
    #[arg(long, value_name = "X", value_parser = parse_tolerance)]
    absolute_tolerance: Option<f64>,
    /// Read memory of an unknown type as half, float or double. With NAME, a kernel or a
    /// declared type, it is for that alone, and for char and uchar too. It may be repeated
    #[arg(long, value_name = "[NAME=]TYPE", value_parser = parse_assumption, value_hint = ValueHint::Other)]
    assume: Vec<Assumption>,
}

fn parse_assumption(text: &str) -> Result<Assumption, &'static str> {
    let (name, real) = text.split_once('=').map_or((None, text), |(name, real)| (Some(name), real));
    let size = match real.trim() {
        "half" => 2,
        "float" => 4,
        "double" => 8,
        _ => return Err("give half, float or double, as in float or real4=float"),
    };
    let name = name.map(str::trim);
    if name.is_some_and(|name| !name.contains(char::is_alphanumeric)) {
        return Err("name a kernel or a type before the =, or leave that out");
    }
    Ok(Assumption::new(name, Scalar::Float(size)))
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or("give a number that is not negative, such as 0.001 or 1e-5")
}

impl Common {
    /// Without a choice it only asks what replay will, so that a broken driver shows now. An error recurs then.
    fn find_device(&self) -> Result<Option<Device>> {
        if self.choice.is_made() {
            return self.choice.find_device().map(Some);
        }
        for device in clforge::devices().unwrap_or_default() {
            let _ = [DeviceInfo::NAME, DeviceInfo::DRIVER_VERSION].map(|key| device.info(key));
        }
        Ok(None)
    }

    fn options(&self) -> Result<clforge_replay::Options> {
        let device = crash::watch_the_search(|| self.find_device())?;
        let [relative, absolute] =
            [self.tolerance, self.absolute_tolerance].map(|it| it.unwrap_or(0.0));
        Ok(clforge_replay::Options {
            device,
            tolerance: Tolerance { relative, absolute },
            assumptions: self.assume.clone(),
            ..Default::default()
        })
    }
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let Options { verify, skip_unwritten, until, repeat, ref common } = *options;
    let trace = input::trace(&common.trace)?;
    let chosen = clforge_replay::Options { verify, skip_unwritten, until, ..common.options()? };
    let processes = processes(&trace, &common.trace)?;
    if until.is_some() {
        refuse_several(&processes, &common.trace, "--until")?;
    }
    let replays = processes.iter().map(|process| Replay::prepare(process, &chosen));
    let replays = crash::watch_the_search(|| replays.collect::<Result<Vec<_>>>())
        .inspect_err(list_obstacles)?;
    for (replay, process) in replays.iter().zip(&processes) {
        // Each process counts its own calls.
        let file = (processes.len() > 1).then(|| format!("{}: ", process.path().display()));
        for warning in replay.warnings() {
            messages::warning(format_args!("{}{warning}", file.as_deref().unwrap_or_default()));
        }
    }
    crash::name_the_call("");
    for (replay, process) in replays.iter().zip(&processes) {
        let path = process.path().display();
        if processes.len() > 1 {
            messages::note(format_args!("replaying {path}"));
        }
        replay.devices().iter().for_each(|device| announce(device));
        let (mut last, mut durations) = (Report::default(), Vec::new());
        while durations.len() < repeat as usize && last.difference.is_none() {
            last = replay.run().with_context(|| path.to_string())?;
            durations.push(last.duration);
        }
        last.warnings.iter().for_each(messages::warning);
        if let Some(difference) = last.difference {
            let run =
                if repeat > 1 { format!("in run {}, ", durations.len()) } else { String::new() };
            // The status tells of the difference even if nobody reads this.
            let _ = writeln!(io::stdout(), "{run}{difference}");
            warn_of_idle(&chosen.assumptions);
            return Ok(ExitCode::FAILURE);
        }
        if verify && last.results == 0 {
            messages::warning("no defined result was read, so only statuses were compared");
        }
        // Without a reader the other processes still replay, for the status.
        if let Err(cause) = writeln!(io::stdout(), "{}", summary(&last, durations, verify))
            && cause.kind() != io::ErrorKind::BrokenPipe
        {
            return Err(messages::unwritten(cause));
        }
    }
    warn_of_idle(&chosen.assumptions);
    Ok(ExitCode::SUCCESS)
}

pub fn extract(options: &ExtractOptions) -> Result<ExitCode> {
    let ExtractOptions { launch, ref output, inputs_only, ref common } = *options;
    let trace = input::trace(&common.trace)?;
    let mut processes = processes(&trace, &common.trace)?;
    let first = processes[0];
    processes.retain(|process| clforge_replay::has_launch(process));
    refuse_several(&processes, &common.trace, "--launch")?;
    let process = processes.pop().unwrap_or(first);
    let chosen = clforge_replay::Options { inputs_only, ..common.options()? };
    crash::name_the_call(match inputs_only {
        true => "; choose an earlier launch",
        false => {
            "; if the launch or a later call is the cause, --inputs-only avoids it, else try another device"
        }
    });
    let kernel =
        clforge_replay::extract(process, launch, output, &chosen, &announce, &messages::warning)
            .inspect_err(list_obstacles)?;
    warn_of_idle(&chosen.assumptions);
    let output = Printable(&output.to_string_lossy()).to_string();
    writeln!(
        io::stdout(),
        "wrote launch {launch}, of kernel `{}`, to {output}; `cargo run` there runs it",
        Printable(&kernel)
    )?;
    Ok(ExitCode::SUCCESS)
}

fn warn_of_idle(assumptions: &[Assumption]) {
    for name in assumptions.iter().filter_map(Assumption::idle_name) {
        messages::warning(format_args!("--assume {name} applied to no result that was compared"));
    }
}

fn announce(device: &str) {
    messages::note(format_args!("on {device}"));
}

fn list_obstacles(error: &anyhow::Error) {
    error.downcast_ref().into_iter().flat_map(|it: &Obstacles| &it.lines).for_each(messages::error);
}

/// The processes that have something to replay. There is at least one.
fn processes<'t>(trace: &'t Trace, path: &Path) -> Result<Vec<&'t Process>> {
    if let Some(lost) = trace.unreadable_files().next() {
        messages::warnings(trace);
        bail!("{} cannot be read; copy the trace again, or record a new one", lost.display());
    }
    let (busy, idle): (Vec<_>, Vec<_>) =
        trace.processes().iter().partition(|it| clforge_replay::has_work(it));
    for process in idle {
        messages::note(format_args!(
            "{} is left out, since it makes no context",
            process.path().display()
        ));
    }
    ensure!(
        !busy.is_empty(),
        "{}: there is nothing to replay, since no process in it makes a context; `clforge print` shows what it holds",
        path.display()
    );
    Ok(busy)
}

fn refuse_several(processes: &[&Process], path: &Path, option: &str) -> Result<()> {
    let [first, _, ..] = processes else { return Ok(()) };
    bail!(
        "{}: {option} counts within one process, and the trace has {}; give one file, such as {}",
        path.display(),
        processes.len(),
        first.path().display()
    )
}

fn summary(report: &Report, mut durations: Vec<Duration>, is_verified: bool) -> String {
    let Report { calls, launches, lookups, results, compared_bytes, .. } = report;
    durations.sort();
    let seconds = |index: usize| format!("{:.3} s", durations[index].as_secs_f64());
    let mut text = format!("replayed in {}", seconds(0));
    if durations.len() > 1 {
        text += &format!(
            " at best, {} in the median of {} runs",
            seconds(durations.len() / 2),
            durations.len()
        );
    }
    text += &format!(": calls {calls}, launches {launches}, lookups left out {lookups}");
    if is_verified {
        text += &format!("\nverified: results {results}, bytes {compared_bytes}");
        let others = [
            ("values within the tolerance", report.tolerated),
            ("undefined bytes left out", report.undefined_bytes),
        ];
        text.extend(
            others
                .iter()
                .filter(|(_, count)| *count > 0)
                .map(|(what, count)| format!(", {what} {count}")),
        );
    }
    text
}
