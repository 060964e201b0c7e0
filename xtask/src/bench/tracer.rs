//! What recording costs a program.

use std::process::Command;

use super::{Bench, Table, output, seconds};
use crate::problem::{Place, Result};

/// A way to run the program in `calls.c`.
#[derive(Clone, Copy)]
enum Tracer<'a> {
    Untraced,
    /// Untraced, and with two reads of the cycle counter in place of the call.
    Floor,
    PassThrough,
    Clforge(&'a [&'a str]),
    Peer(&'a (String, String)),
}

impl Tracer<'_> {
    fn name(self) -> String {
        match self {
            Self::Untraced => "untraced".to_owned(),
            Self::Floor => "floor: two cycle-counter reads".to_owned(),
            Self::PassThrough => "pass-through layer".to_owned(),
            Self::Clforge(options) => [&["clforge"], options].concat().join(" "),
            Self::Peer((name, _)) => name.clone(),
        }
    }

    fn command(self, bench: &Bench, workload: &str, threads: u32, count: u32) -> Command {
        let mut command = match self {
            Self::Clforge(options) => bench.record(options),
            _ => bench.command(if let Self::Peer(_) = self {
                "sh".as_ref()
            } else {
                bench.calls.as_path()
            }),
        };
        match self {
            Self::Clforge(_) => command.arg(&bench.calls),
            Self::Peer((name, prefix)) => {
                command.args(["-c", &format!("{prefix} \"$@\""), name]).arg(&bench.calls)
            }
            Self::PassThrough => {
                command.env("OPENCL_LAYERS", bench.scratch.path().join("pass_through"))
            }
            Self::Untraced | Self::Floor => &mut command,
        };
        command.arg(if let Self::Floor = self { "floor" } else { workload });
        command.args([threads, count].map(|number| number.to_string()));
        command
    }
}

fn with_peers<'a>(bench: &'a Bench, tracers: &[Tracer<'a>]) -> Vec<Tracer<'a>> {
    tracers.iter().copied().chain(bench.options.peer.iter().map(Tracer::Peer)).collect()
}

pub fn calls(bench: &Bench, table: &mut Table) -> Result<()> {
    use Tracer::{Clforge, PassThrough};
    let every_way = [
        PassThrough,
        Clforge(&[]),
        Clforge(&["--attach", "preload"]),
        Clforge(&["--exclude", "clSetKernelArg"]),
    ];
    let plain = [Clforge(&[])];
    let timed = [Clforge(&[]), Clforge(&["--device-timing"])];
    let cases: [(&str, &str, u32, u32, &[Tracer]); 6] = [
        ("clSetKernelArg", "argument", 1, 500_000, &every_way),
        ("clSetKernelArg, 2 threads", "argument", 2, 500_000, &plain),
        ("clSetKernelArg, value on the heap", "heap-argument", 1, 500_000, &plain),
        ("clGetDeviceInfo", "query", 1, 500_000, &every_way[..2]),
        ("clGetDeviceInfo, 2 threads", "query", 2, 500_000, &plain),
        ("clEnqueueNDRangeKernel, CPU time", "enqueue", 1, 20_000, &timed),
    ];
    for (measure, workload, threads, count, tracers) in cases {
        let tracers = with_peers(bench, &[&[Tracer::Untraced, Tracer::Floor], tracers].concat());
        let times = bench.best(&tracers, |tracer| {
            let printed = output(&mut tracer.command(bench, workload, threads, count))?;
            // A peer may print a report of its own.
            printed.lines().find_map(|line| line.parse().ok()).ok_or_else(|| {
                let remedy =
                    "give a command prefix that runs the program and leaves its output alone";
                Place::file(tracer.name()).problem("the program printed no time", remedy).into()
            })
        })?;
        let (untraced, floor) = (times[0], times[1]);
        for (index, (tracer, time)) in tracers.iter().zip(times).enumerate() {
            let added = time - untraced;
            let (result, compared) = match index {
                0 | 1 => (format!("{time:.1} ns"), String::new()),
                _ => (format!("{added:+.1} ns"), format!("{:.2} × floor", added / floor)),
            };
            table.row(measure, &tracer.name(), result, compared);
        }
    }
    Ok(())
}

/// For a program that loads the drivers and makes one call.
pub fn start_up(bench: &Bench, table: &mut Table) -> Result<()> {
    use Tracer::{Clforge, Untraced};
    let ours = [
        Untraced,
        Clforge(&[]),
        Clforge(&["--attach", "preload"]),
        Clforge(&["--attach", "audit"]),
    ];
    let tracers = with_peers(bench, &ours);
    let times = bench
        .best(&tracers, |tracer| Ok(seconds(&mut tracer.command(bench, "start", 1, 0))? * 1e3))?;
    table.row("Start-up and exit", "untraced", format!("{:.1} ms", times[0]), String::new());
    for (tracer, time) in tracers.iter().zip(&times).skip(1) {
        table.row(
            "Start-up and exit",
            &tracer.name(),
            format!("{:+.1} ms", time - times[0]),
            String::new(),
        );
    }
    Ok(())
}
