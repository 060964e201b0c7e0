//! The safe wrapper beside raw calls and other bindings, through the package in tests/wrapper-bench.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use super::{Bench, Table, output, seconds};
use crate::problem::{Place, Result};
use crate::workspace;

const PACKAGE: &str = "tests/wrapper-bench";
const WORKLOADS: [(&str, &str); 2] =
    [("query", "Rust: a `u32` query"), ("launch", "Rust: three arguments and an enqueue")];
/// Cargo lints a path dependency and compiles it incrementally, but not one from git or a registry.
const AS_IF_DOWNLOADED: [&str; 2] = [
    "--config=profile.dev.package.'*'.incremental=false",
    "--config=build.rustflags=['--cap-lints=allow']",
];

fn cargo(bench: &Bench, action: &str, target: &Path) -> Command {
    let mut cargo = workspace::cargo(&bench.root.join(PACKAGE));
    cargo.args([action, "--quiet", "--locked", "--target-dir"]).arg(target);
    cargo
}

pub fn calls(bench: &Bench, table: &mut Table) -> Result<()> {
    let printed =
        output(cargo(bench, "run", &bench.target.join("wrapper-bench")).arg("--release"))?;
    let rows: Option<Vec<_>> = printed.lines().map(Row::parse).collect();
    let rows = rows.ok_or_else(|| {
        Place::file(PACKAGE).problem("it printed something other than results", "run it alone")
    })?;
    for (workload, measure) in WORKLOADS {
        let mut raw = None;
        for row in rows.iter().filter(|row| row.workload == workload) {
            let (time, raw) = (row.nanoseconds, *raw.get_or_insert(row.nanoseconds));
            let compared = format!(
                "{:.2} × raw, {:+.1} ns, {} allocations",
                time / raw,
                time - raw,
                row.allocations
            );
            table.row(measure, row.binding, format!("{time:.1} ns"), compared);
        }
    }
    Ok(())
}

/// The package with one binding, from an empty target folder.
pub fn builds(bench: &Bench, table: &mut Table) -> Result<()> {
    let bindings = ["opencl3", "clforge", "ocl"];
    let times = bench
        .turns(&bindings, |binding| {
            let target = TempDir::new_in(bench.scratch.path()).map_err(|error| {
                Place::file(bench.scratch.path()).problem(error.to_string(), "make room there")
            })?;
            let features = ["--no-default-features", "--features", binding];
            let mut cargo = cargo(bench, "build", target.path());
            seconds(cargo.args(features).args(AS_IF_DOWNLOADED))
        })?
        .typical();
    for (binding, time) in bindings.iter().zip(&times) {
        let compared = format!("{:.2} × {}", time / times[0], bindings[0]);
        table.row("Rust: a clean debug build", binding, format!("{time:.1} s"), compared);
    }
    Ok(())
}

struct Row<'a> {
    workload: &'a str,
    binding: &'a str,
    nanoseconds: f64,
    allocations: &'a str,
}

impl<'a> Row<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.split('\t');
        Some(Self {
            workload: fields.next()?,
            binding: fields.next()?,
            nanoseconds: fields.next()?.parse().ok()?,
            allocations: fields.next()?,
        })
    }
}
