//! What recording costs a program.

use std::path::Path;
use std::process::Command;

use super::{Bench, Table, Turns, output, seconds};
use crate::problem::{Place, Result};

/// A way to run a program.
#[derive(Clone, Copy)]
enum Tracer<'a> {
    Untraced,
    /// Untraced, and with two reads of the cycle counter in place of the call.
    Floor,
    PassThrough,
    /// A layer that reads the cycle counter twice in each call. It shows what the floor costs within a program.
    Stopwatch,
    Clforge(&'a [&'a str]),
    Peer(&'a (String, String)),
}

impl Tracer<'_> {
    fn name(self) -> String {
        match self {
            Self::Untraced => "untraced".to_owned(),
            Self::Floor => "floor: two cycle-counter reads".to_owned(),
            Self::PassThrough => "pass-through layer".to_owned(),
            Self::Stopwatch => "stopwatch layer".to_owned(),
            Self::Clforge(options) => [&["clforge"], options].concat().join(" "),
            Self::Peer((name, _)) => name.clone(),
        }
    }

    /// Runs `program`, whose arguments are still to be added.
    fn command(self, bench: &Bench, program: &Path) -> Command {
        let mut command = match self {
            Self::Clforge(options) => bench.record(options),
            Self::Peer(_) => bench.command("sh"),
            _ => bench.command(program),
        };
        let layer = |name| bench.scratch.path().join(name);
        match self {
            Self::Clforge(_) => command.arg(program),
            Self::Peer((name, prefix)) => {
                command.args(["-c", &format!("{prefix} \"$@\""), name]).arg(program)
            }
            Self::PassThrough => command.env("OPENCL_LAYERS", layer("pass_through")),
            Self::Stopwatch => command.env("OPENCL_LAYERS", layer("stopwatch")),
            Self::Untraced | Self::Floor => &mut command,
        };
        command
    }

    /// Runs the program in `calls.c`, and gives the nanoseconds of one round.
    fn time_round(self, bench: &Bench, workload: &str, threads: u32, count: u32) -> Result<f64> {
        let mut command = self.command(bench, &bench.calls);
        command.arg(if let Self::Floor = self { "floor" } else { workload });
        let printed = output(command.args([threads, count].map(|number| number.to_string())))?;
        let place = Place::file(self.name());
        // A peer may print a report of its own.
        let (time, device) = printed
            .lines()
            .filter_map(|line| line.split_once(" ns on "))
            .find_map(|(time, device)| Some((time.parse().ok()?, device)))
            .ok_or_else(|| {
                let remedy =
                    "give a command prefix that runs the program and leaves its output alone";
                place.problem("the program printed no time", remedy)
            })?;
        // A peer may bring another loader, which orders the platforms otherwise.
        let first = bench.device.get_or_init(|| {
            eprintln!("on {device}");
            device.to_owned()
        });
        if first != device {
            let remedy = "leave only one driver in OCL_ICD_VENDORS and OCL_ICD_FILENAMES";
            return Err(place.problem(format!("it ran on {device}, not {first}"), remedy).into());
        }
        Ok(time)
    }
}

fn with_peers<'a>(bench: &'a Bench, tracers: &[Tracer<'a>]) -> Vec<Tracer<'a>> {
    tracers.iter().copied().chain(bench.options.peer.iter().map(Tracer::Peer)).collect()
}

pub fn calls(bench: &Bench, table: &mut Table) -> Result<()> {
    use Tracer::{Clforge, PassThrough};
    const SHORT: u32 = 500_000;
    const LEFT_OUT: &str = "--exclude=clSetKernelArg";
    let ours = [
        PassThrough,
        Clforge(&["--attach=preload"]),
        Clforge(&[LEFT_OUT]),
        Clforge(&[LEFT_OUT, "--attach=preload"]),
        Clforge(&[LEFT_OUT, "--device-timing"]),
    ];
    let [every_way, layer, plain] =
        [&ours[..], &ours[..1], &[]].map(|ours| with_peers(bench, ours));
    let cases: [(&str, &str, u32, u32, &[Tracer]); 8] = [
        ("clSetKernelArg", "argument", 1, SHORT, &every_way),
        ("clSetKernelArg, 2 threads", "argument", 2, SHORT, &plain),
        ("clSetKernelArg, value on the heap", "heap-argument", 1, SHORT, &[]),
        ("clSetKernelArg, value on the heap, 2 threads", "heap-argument", 2, SHORT, &[]),
        ("clSetKernelArg, value in a mapping", "mapped-argument", 1, SHORT, &[]),
        ("clGetDeviceInfo", "query", 1, SHORT, &layer),
        ("clGetDeviceInfo, 2 threads", "query", 2, SHORT, &plain),
        ("clGetDeviceInfo, a trace of 1 GB", "query", 1, 30_000_000, &[]),
    ];
    for (measure, workload, threads, count, others) in cases {
        let tracers = [&[Tracer::Untraced, Tracer::Floor, Clforge(&[])], others].concat();
        let round = |tracer: &Tracer| tracer.time_round(bench, workload, threads, count);
        let turns = bench.turns(&tracers, round)?;
        // On a shared machine the two differ: other guests slow a call, but not the floor.
        let (best, typical) = (turns.best(), turns.typical());
        for (case, tracer) in tracers.iter().enumerate() {
            let [(best, best_compared), (typical, compared)] =
                [&best, &typical].map(|times| call_figures(*tracer, times[case], times));
            let compared = match compared.is_empty() {
                true => compared,
                false => format!("{compared} (best: {best_compared})"),
            };
            table.row(measure, &tracer.name(), format!("{typical} (best: {best})"), compared);
        }
    }
    Ok(())
}

/// A call's cost and its ratio. `times` begins with untraced, the floor and clforge.
fn call_figures(tracer: Tracer, time: f64, times: &[f64]) -> (String, String) {
    let (added, floor, own) = (time - times[0], times[1], times[2] - times[0]);
    match tracer {
        Tracer::Untraced | Tracer::Floor => (format!("{time:.1} ns"), String::new()),
        Tracer::Peer(_) => (format!("{added:+.1} ns"), format!("{:.1} × clforge", added / own)),
        _ => (format!("{added:+.1} ns"), format!("{:.2} × floor", added / floor)),
    }
}

/// Rows of what each tracer adds to the first, which is untraced.
fn added(table: &mut Table, measure: &str, tracers: &[Tracer], turns: &Turns, unit: &str) {
    let times = turns.typical();
    let percent = |added: f64| 100.0 * added / times[0];
    table.row(measure, &tracers[0].name(), format!("{:.1} {unit}", times[0]), String::new());
    for (case, tracer) in tracers.iter().enumerate().skip(1) {
        let added = times[case] - times[0];
        let range = turns.range(case, 0).map(|range| range.map(percent));
        let range =
            range.map_or_else(String::new, |[low, high]| format!(" ({low:+.1} to {high:+.1})"));
        table.row(
            measure,
            &tracer.name(),
            format!("{added:+.1} {unit}"),
            format!("{:+.1}%{range}", percent(added)),
        );
    }
}

const WITH_TIMING: [Tracer; 4] = [
    Tracer::Untraced,
    Tracer::Stopwatch,
    Tracer::Clforge(&[]),
    Tracer::Clforge(&["--device-timing"]),
];

pub fn enqueues(bench: &Bench, table: &mut Table) -> Result<()> {
    let tracers = with_peers(bench, &WITH_TIMING);
    for (measure, workload) in [
        ("Enqueue, CPU time, a wait after 100", "enqueue"),
        ("Enqueue, CPU time, 1,000 held back", "held-enqueue"),
    ] {
        // On PoCL, runs of a tenth this length differ by more than a tracer adds.
        let turns =
            bench.turns(&tracers, |tracer| tracer.time_round(bench, workload, 1, 200_000))?;
        added(table, measure, &tracers, &turns, "ns");
        let timed = WITH_TIMING.len() - 1;
        for (peer, tracer) in tracers.iter().enumerate().skip(WITH_TIMING.len()) {
            if let Some([low, high]) = turns.range(peer, timed) {
                let of = format!("{} less {}", tracer.name(), tracers[timed].name());
                table.row(measure, &of, format!("{low:+.0} to {high:+.0} ns"), String::new());
            }
        }
    }
    Ok(())
}

/// For a program that loads the drivers and makes one call.
pub fn start_up(bench: &Bench, table: &mut Table) -> Result<()> {
    use Tracer::{Clforge, Untraced};
    let ours =
        [Untraced, Clforge(&[]), Clforge(&["--attach=preload"]), Clforge(&["--attach=audit"])];
    whole_runs(
        bench,
        table,
        "Start-up and exit",
        &with_peers(bench, &ours),
        &bench.calls,
        &["start", "1", "0"],
    )
}

/// From the launcher's start to its exit.
pub fn programs(bench: &Bench, table: &mut Table) -> Result<()> {
    for program in super::programs::installed() {
        let (measure, name) = (program.to_string(), program.name.as_ref());
        whole_runs(bench, table, &measure, &WITH_TIMING, name, program.arguments)?;
    }
    Ok(())
}

fn whole_runs(
    bench: &Bench,
    table: &mut Table,
    measure: &str,
    tracers: &[Tracer],
    program: &Path,
    arguments: &[&str],
) -> Result<()> {
    let run = |tracer: &Tracer| Ok(seconds(tracer.command(bench, program).args(arguments))? * 1e3);
    added(table, measure, tracers, &bench.turns(tracers, run)?, "ms");
    Ok(())
}
