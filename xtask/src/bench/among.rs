//! What a call costs among a program's other work, which leaves the tracer's code and data cold.

use std::ffi::OsStr;
use std::fs;

use super::{Bench, Table, Turns, output, programs};
use crate::problem::{Place, Result};

/// The first three are in the order that `among.c` writes them.
const PARTS: [&str; 4] =
    ["the counter's two reads", "the rest of the call", "pauses of over 10 µs", "together"];

pub fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    if !cfg!(target_arch = "x86_64") {
        eprintln!("the layer that times a call needs x86-64, so none is measured");
        return Ok(());
    }
    bench.compile(&bench.root.join("xtask/src/bench/among.c"), &["-shared", "-fPIC", "-ldl"])?;
    for (measure, workload) in
        [("The enqueue loop", "enqueue"), ("The same, held back", "held-enqueue")]
    {
        rows(bench, table, measure, bench.calls.as_ref(), &[workload, "1", "200000"])?;
    }
    for program in programs::installed().filter(|program| program.calls_often) {
        rows(bench, table, &program.to_string(), program.name.as_ref(), program.arguments)?;
    }
    Ok(())
}

fn rows(
    bench: &Bench,
    table: &mut Table,
    measure: &str,
    program: &OsStr,
    arguments: &[&str],
) -> Result<()> {
    let (library, results) = (bench.library()?, bench.scratch.path().join("added"));
    let turn = |_| {
        let _ = (fs::remove_dir_all(bench.trace()), fs::remove_file(&results));
        let mut command = bench.command(program);
        command.args(arguments).env("OPENCL_LAYERS", bench.scratch.path().join("among"));
        output(command.env("AMONG_TRACER", &library).env("CLFORGE_TRACE_DIR", bench.trace()))?;
        let written = fs::read_to_string(&results).unwrap_or_default();
        match Vec::from_iter(written.split_whitespace().flat_map(str::parse::<f64>))[..] {
            [counter, rest, pauses] => Ok(vec![counter, rest, pauses, counter + rest + pauses]),
            _ => {
                let remedy = "use a loader that has layers, such as ocl-icd 2.3";
                Err(Place::file(program).problem("no call was timed", remedy).into())
            }
        }
    };
    let medians = Turns((0..bench.options.runs).map(turn).collect::<Result<_>>()?).medians();
    for (part, ns) in PARTS.iter().zip(&medians) {
        table.row(
            measure,
            part,
            format!("{ns:+.0} ns"),
            format!("{:.1} × the counter", ns / medians[0]),
        );
    }
    Ok(())
}
