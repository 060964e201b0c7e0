//! What a call costs that a filter leaves out, for each command of the dispatch table.

use std::fs;

use serde_json::Value;

use super::{Bench, Table, Turns, output};
use crate::problem::{Place, Result};

/// Commands that take longer get a row each.
const TARGET_NS: f64 = 5.0;

pub fn run(bench: &Bench, table: &mut Table) -> Result<()> {
    bench.compile(&bench.root.join("xtask/src/bench/filtered.c"), &["-ldl"])?;
    let commands = commands(bench)?;
    for (measure, timing) in [("Left out by a filter", "0"), ("The same, with device timing", "1")]
    {
        let added = time_commands(bench, &commands, timing)?;
        let (quick, slow) = added.split_at(added.partition_point(|(_, ns)| *ns <= TARGET_NS));
        if let Some((_, most)) = quick.last() {
            let of = format!("{} of {} commands", quick.len(), added.len());
            let median = format!("median {:+.1} ns", quick[quick.len() / 2].1);
            table.row(measure, &of, format!("at most {most:+.1} ns"), median);
        }
        for (name, ns) in slow {
            table.row(measure, name, format!("{ns:+.1} ns"), String::new());
        }
    }
    Ok(())
}

/// Each command's median over the runs, from the quickest to the slowest.
fn time_commands(bench: &Bench, commands: &[String], timing: &str) -> Result<Vec<(String, f64)>> {
    let (library, mut timed, mut turns) = (bench.library()?, Vec::new(), Vec::new());
    for _ in 0..bench.options.runs {
        let _ = fs::remove_dir_all(bench.trace());
        let mut command = bench.command(bench.scratch.path().join("filtered"));
        command.arg(&library).args(commands).env("CLFORGE_TRACE_DIR", bench.trace());
        let printed =
            output(command.envs([("CLFORGE_EXCLUDE", "*"), ("CLFORGE_DEVICE_TIMING", timing)]))?;
        let rows = printed.lines().filter_map(|line| {
            let (name, ns) = line.split_once(' ')?;
            Some((name.to_owned(), ns.parse::<f64>().ok()?))
        });
        let turn;
        (timed, turn) = rows.unzip();
        turns.push(turn);
    }
    let mut added = Vec::from_iter(timed.into_iter().zip(Turns(turns).medians()));
    added.sort_by(|(_, one), (_, other)| one.total_cmp(other));
    Ok(added)
}

/// Each name, and after it the place of its callback.
fn commands(bench: &Bench) -> Result<Vec<String>> {
    let path = bench.root.join("generated/clforge-api/schema.json");
    let words = || -> Option<_> {
        let schema: Value = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
        let commands = schema["commands"].as_array()?.iter();
        let traced = commands.filter(|command| command["role"] != "loader");
        let mut words = Vec::new();
        for command in traced {
            let mut params = command["params"].as_array()?.iter();
            let callback = params.position(|param| param["shape"].get("callback").is_some());
            words.push(command["name"].as_str()?.to_owned());
            words.push(callback.map_or("-1".to_owned(), |place| place.to_string()));
        }
        Some(words)
    };
    let problem = || Place::file(&path).problem("it lists no commands", "run `cargo xtask gen`");
    words().ok_or_else(|| problem().into())
}
