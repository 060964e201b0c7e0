//! Runs the calls of a trace again, without the program. `docs/replay.md` is the manual.
//!
//! This crate serves the `clforge` program and is outside the promise of compatibility.
//!
//! | Module | Job |
//! |---|---|
//! | `script` | Turns the threads of a trace into one sequence of steps, in which objects have lasting IDs |
//! | `survey` | Reads the script once without a driver, and finds what stands in the way |
//! | `target` | Chooses the devices |
//! | `play` | Reads it again, and makes the calls |
//! | `verify` | Knows what wrote each byte, and compares |
//! | `extract` | Copies the memory around one launch, and writes a project |

mod data;
mod extract;
mod handover;
mod play;
mod report;
mod script;
mod survey;
mod target;
mod verify;

use std::cmp::{Reverse, min_by_key};
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use anyhow::{Context, Result};
use clforge::cl::schema::Role;
use clforge_trace::Process;

pub use self::extract::{extract, has_launch};
use self::play::Player;
pub use self::report::{Difference, Obstacles, Report};
use self::script::Script;
use self::survey::Survey;
use self::target::Target;
pub use self::verify::assumptions::Assumption;
use self::verify::unwritten::FILLERS;
pub use self::verify::{Scalar, Tolerance};

/// The number of the call that is being replayed, or 0. A signal handler may read it.
pub static CURRENT_CALL: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// It stands in for all recorded devices. Without it, replay looks for those.
    pub device: Option<clforge::Device>,
    /// The number of the last call to make.
    pub until: Option<u64>,
    /// Compare every status and every read.
    pub verify: bool,
    pub tolerance: Tolerance,
    pub assumptions: Vec<Assumption>,
    /// Leave out the values of a new buffer that nothing writes in the replay.
    pub skip_unwritten: bool,
    /// Extract a launch without running it or anything after it.
    pub inputs_only: bool,
}

/// Whether a process does more than look at platforms and devices. A damaged one may.
pub fn has_work(process: &Process) -> bool {
    let mut calls = process.calls();
    while let Some(call) = calls.next() {
        let makes_something =
            call.result().is_some() && call.command().role != Some(Role::ExtensionLookup);
        if makes_something || call.command().enqueues() {
            return true;
        }
    }
    process.is_filtered() || process.is_damaged()
}

/// One process, of which nothing is known that would keep it from running.
pub struct Replay<'t> {
    process: &'t Process,
    options: Options,
    survey: Survey,
    target: Target,
}

impl<'t> Replay<'t> {
    /// Checks the whole trace and chooses the devices. It runs nothing.
    pub fn prepare(process: &'t Process, options: &Options) -> Result<Self> {
        let prepare = || {
            let mut survey = Survey::of(process, options.until)?;
            let target = Target::choose(&survey, options.device.as_ref())?;
            target.check(process, &mut survey);
            survey.refuse_obstacles()?;
            anyhow::Ok(Self { process, options: options.clone(), survey, target })
        };
        prepare().with_context(|| process.path().display().to_string())
    }

    /// What will be done otherwise than it was recorded.
    pub fn warnings(&self) -> Vec<String> {
        [self.process.notices(), &self.survey.warnings.lines()].concat()
    }

    /// A line for each device that will be used.
    pub fn devices(&self) -> Vec<String> {
        self.target.lines()
    }

    /// Makes the calls, up to the first difference. Each run starts afresh.
    ///
    /// It runs the trace's kernels in this process, so it is as safe as running the program that was recorded.
    pub fn run(&self) -> Result<Report> {
        if !self.options.skip_unwritten {
            return Ok(self.run_with(None)?.0);
        }
        // A run is blind to bytes that equal its filler, so the one that found more is reported.
        let [first, second] = FILLERS;
        let (first, second) = (self.run_with(Some(first))?, self.run_with(Some(second))?);
        let rank = |(report, steps): &(Report, u64)| {
            (report.difference.is_none(), *steps, Reverse(report.undefined_bytes))
        };
        Ok(min_by_key(first, second, rank).0)
    }

    /// Also gives the number of steps that were played.
    fn run_with(&self, filler: Option<u8>) -> Result<(Report, u64)> {
        let start = Instant::now();
        let ((mut script, mut player), mut steps) = (self.start()?, 0);
        player.filler = filler;
        while let Some(step) = script.next().filter(|_| player.report.difference.is_none()) {
            player.play(step)?;
            steps += 1;
        }
        let report = player.finish();
        Ok((Report { duration: start.elapsed(), ..report }, steps))
    }

    fn start(&self) -> Result<(Script<'_>, Player<'_>)> {
        Ok((Script::new(self.process, self.options.until), Player::new(self)?))
    }
}
