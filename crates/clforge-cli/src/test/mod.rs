//! `clforge test`: runs the device suite.
//!
//! This process never loads a driver. Workers do, so that a crash or a hang costs one sub-test.

mod coverage;
mod expected;
mod junit;
mod outputs;
mod results;
mod schedule;
mod select;
mod supervisor;
mod teamcity;
mod text;
mod worker;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;

use self::coverage::Tracing;
use self::expected::Expected;
use self::outputs::Outputs;
use self::results::{Ending, Start, Totals};
use self::schedule::Schedule;
use self::supervisor::Launcher;
use self::worker::System;
use crate::device::Choice;
use crate::input;

#[derive(clap::Args)]
pub struct Options {
    /// What to run: a module, a test, or sub-tests as in 'buffer.fill[2-5]', 'buffer.fill[3-]' and
    /// 'buffer.fill[4B]'; * stands for any text [default: all]
    #[arg(value_name = "NAME", value_delimiter = ',')]
    names: Vec<String>,
    /// Also run the names in this file, one on each line
    #[arg(long, value_name = "FILE")]
    include_from: Vec<PathBuf>,
    /// Leave this out (may be repeated, or hold several with commas between)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Leave out the names in this file
    #[arg(long, value_name = "FILE")]
    exclude_from: Vec<PathBuf>,
    /// List the chosen tests, and run nothing
    #[arg(short, long, conflicts_with_all = ["log", "junit", "teamcity"])]
    list: bool,
    #[command(flatten)]
    choice: Choice,
    /// Run everything this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = input::from_one::<u32>)]
    repeat: u32,
    /// Run in a random order, and print its seed
    #[arg(long)]
    shuffle: bool,
    /// Shuffle as the run with this seed did
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Give what fails a second try, in a new process
    #[arg(long)]
    rerun: bool,
    /// Run this many tests at once, up to 256
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=256))]
    jobs: u32,
    /// Fail a sub-test that takes longer than this
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Take the drivers' known bugs from this file, not from the built-in list; with /dev/null,
    /// every failure counts
    #[arg(long, value_name = "FILE")]
    expected_failures: Option<PathBuf>,
    /// Do not attach the tracer, and so do not count the commands that ran
    #[arg(long)]
    no_trace: bool,
    /// Show every sub-test, and the names of the commands that ran
    #[arg(short, long)]
    verbose: bool,
    /// Also write the verbose text to this file
    #[arg(long, value_name = "FILE", value_parser = input::not_dash())]
    log: Option<PathBuf>,
    /// Also write JUnit XML to this file
    #[arg(long, value_name = "FILE", value_parser = input::not_dash())]
    junit: Option<PathBuf>,
    /// Print TeamCity's service messages in place of the text
    #[arg(long)]
    teamcity: bool,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("give a number of seconds from 1e-9 to 1e19")
}

pub fn serve() -> Result<ExitCode> {
    worker::serve(&clforge_devices::suite()).map(|()| ExitCode::SUCCESS)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let suite = clforge_devices::suite();
    let wanted = select::gather(&options.names, &options.include_from, true)?;
    let excluded = select::gather(&options.exclude, &options.exclude_from, false)?;
    let batches = select::choose(&suite, &wanted, &excluded)?;
    if options.list {
        text::list(&suite, &batches, options.verbose, &mut anstream::stdout())
            .map_err(crate::messages::unwritten)?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut expected = Expected::load(options.expected_failures.as_deref(), &suite)?;
    // After the checks, so that a typo costs no file; before the driver, so that none stays stale.
    let mut outputs = Outputs::open(options)?;

    let began = Instant::now();
    supervisor::catch_interrupts();
    let tracing = if options.no_trace { None } else { Tracing::prepare() };
    let launcher = Launcher::new(&options.choice, options.timeout, tracing.as_ref())?;
    let (first, system) = match launcher.start() {
        Ok((first, system)) => (Some(first), system),
        Err(_) if supervisor::is_stopped() => (None, System::default()),
        Err(error) => return Err(error),
    };
    let traced = tracing.as_ref().filter(|_| first.is_some());
    expected.keep_driver(&system.driver);
    let seed = options.seed.or_else(|| options.shuffle.then(|| fastrand::u32(..).into()));
    let count = batches.iter().map(|batch| batch.subtests.len() as u64).sum::<u64>();
    let start = Start { system, seed, subtests: count * u64::from(options.repeat) };

    let mut totals = Totals::default();
    let schedule =
        Schedule { suite: &suite, launcher: &launcher, expected: &expected, rerun: options.rerun };
    let reported = outputs.tell(|it| it.start(&start)).and_then(|()| {
        let order = schedule::order(&batches, options.repeat, seed);
        schedule.run(first, options.jobs, order, |results| {
            totals.add(results);
            outputs.tell(|it| it.test(results))
        })
    });
    let ending = Ending {
        not_run: start.subtests - totals.count(),
        totals,
        coverage: traced.and_then(|tracing| tracing.count(&launcher.pids())),
        duration: began.elapsed(),
    };
    match reported.and(outputs.tell(|it| it.end(&ending))) {
        // As in a shell. A run that was cut short must not look like one that passed.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(ExitCode::from(141)),
        Err(error) => Err(error.into()),
        Ok(()) if ending.not_run > 0 => Ok(ExitCode::from(130)),
        Ok(()) => Ok(ExitCode::from(u8::from(!ending.totals.failed.is_empty()))),
    }
}
