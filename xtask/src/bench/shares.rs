//! Recording's share of a program's CPU time, from `perf`'s samples. It shows what is too small for the clock.

use std::path::Path;

use super::programs::{self, Program};
use super::{Bench, Table, Turns, is_installed, output};
use crate::problem::{Place, Result};

const PARTS: [&str; 4] = ["the tracer", "the kernel, for the tracer", "the launcher", "together"];

/// The C library's functions through which the tracer enters the kernel. Without frame pointers a stack ends
/// there, so the program's own use of them counts against the tracer too.
const SYSTEM_CALLS: [&str; 5] = ["pwritev", "fallocate", "syscall", "pthread_sigmask", "getrlimit"];

/// The kernel cuts a thread's name to this.
const NAME_BYTES: usize = 15;

pub fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    if !is_installed("perf") {
        return Ok(());
    }
    // It holds both the layer and the stand-in.
    let library = bench.library()?.with_file_name("");
    for program in programs::installed() {
        let turn = |_| {
            shares(&samples(bench, program)?, program.name, &library).ok_or_else(|| {
                let remedy = "run as root, or set kernel.perf_event_paranoid to 0";
                Place::file("perf").problem("it took no samples in the kernel", remedy).into()
            })
        };
        let turns = Turns((0..bench.options.runs).map(turn).collect::<Result<_>>()?);
        for (part, share) in PARTS.iter().zip(turns.medians()) {
            table.row(
                &program.to_string(),
                part,
                format!("{share:.2}% of CPU time"),
                String::new(),
            );
        }
    }
    Ok(())
}

/// A paragraph for each: the thread's name, and then a line for each frame, from the innermost on.
fn samples(bench: &Bench, program: &Program) -> Result<String> {
    let (mut perf, record) = (bench.command("perf"), bench.record(&[]));
    perf.args([
        "record",
        "--quiet",
        // A thread's own timer stops whenever it sleeps, which skews the samples of one that sleeps often.
        "--all-cpus",
        "--event=cpu-clock",
        "--count=250000",
        "-g",
        "--output=samples",
        "--",
    ]);
    output(
        perf.arg(record.get_program())
            .args(record.get_args())
            .arg(program.name)
            .args(program.arguments),
    )?;
    output(bench.command("perf").args([
        "script",
        "--input=samples",
        "--fields=comm,ip,sym,dso",
        "--no-inline",
    ]))
}

/// The percentage of each of the `PARTS`, unless the kernel was hidden.
fn shares(samples: &str, program: &str, library: &Path) -> Option<Vec<f64>> {
    let in_kernel = |frame: &str| frame.contains("([kernel");
    let in_tracer = |frame: &str| frame.contains(&*library.to_string_lossy());
    let is_system_call = |frame: &str| {
        let function = frame.split_whitespace().nth(1).unwrap_or_default();
        SYSTEM_CALLS.iter().any(|name| function.contains(name))
    };
    let (mut tracer, mut kernel, mut launcher, mut all) = (0, 0, 0, 0);
    for sample in samples.split_terminator("\n\n") {
        let mut lines = sample.lines().map(str::trim);
        match lines.next().unwrap_or_default() {
            "clforge" => {
                (launcher, all) = (launcher + 1, all + 1);
                continue;
            }
            name if name == &program[..program.len().min(NAME_BYTES)] => all += 1,
            _ => continue,
        }
        match lines.enumerate().find(|(_, frame)| !in_kernel(frame)) {
            Some((0, frame)) if in_tracer(frame) => tracer += 1,
            Some((_, frame)) if in_tracer(frame) || is_system_call(frame) => kernel += 1,
            _ => {}
        }
    }
    let counts = [tracer, kernel, launcher, tracer + kernel + launcher];
    in_kernel(samples).then(|| counts.map(|count| 100.0 * f64::from(count) / f64::from(all)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_goes_to_the_innermost_code_outside_the_kernel() {
        const KERNEL: &str = "\tffff clear_page ([kernel.kallsyms])\n";
        const TRACER: &str = "\t12 finish (/cache/tracer.so)\n";
        const DRIVER: &str = "\t34 POclFinish (/lib/libpocl.so)\n";
        const WRITE: &str = "\t56 pwritev64 (/lib/libc.so.6)\n";
        let printed = |samples: &[&[&str]]| {
            String::from_iter(samples.iter().map(|sample| sample.concat() + "\n"))
        };
        let samples = printed(&[
            &["clpeak \n", TRACER],
            &["clpeak \n", KERNEL, KERNEL, TRACER],
            &["clpeak \n", KERNEL, WRITE],
            &["clforge \n", KERNEL, WRITE],
            &["clpeak \n", DRIVER, TRACER],
            &["clpeak \n", KERNEL, DRIVER, TRACER],
            &["clpeak \n", KERNEL],
            &["clpeak \n"],
            &["swapper \n", KERNEL],
        ]);
        let library = Path::new("/cache/tracer.so");
        assert_eq!(shares(&samples, "clpeak", library).unwrap(), [12.5, 25.0, 12.5, 50.0]);
        assert_eq!(shares(&printed(&[&["clpeak \n", TRACER]]), "clpeak", library), None);
    }
}
