//! `clforge record --contents`, `clforge replay` and `clforge extract`, from the outside.

mod contents;
mod differences;
mod extract;
mod gates;
#[path = "../tracer/harness.rs"]
#[allow(dead_code, reason = "the tracer's tests use the rest")]
mod harness;
mod programs_in_use;
mod refusals;
mod scenarios;

use std::process::Command;

use clforge_test_support::{Driver, Environment, Missing, Output, Program, require, run_unchecked};

use self::harness::{Bench, CLFORGE, assert_has, compile_library};

const TRANSFERS: &str = include_str!("programs/transfers.c");
const SHARED: &str = include_str!("programs/shared.c");
const OBJECTS: &str = include_str!("programs/objects.c");
const RESULTS: &str = include_str!("programs/results.c");

fn bench(driver: Driver, scenarios: &str) -> Result<Bench, Missing> {
    Bench::on(driver, &[include_str!("programs/kernels.h"), scenarios].concat())
}

/// `clforge SUBCOMMAND TRACE`, with these drivers.
fn clforge(bench: &Bench, drivers: &Environment, subcommand: &str) -> Command {
    let mut command = drivers.command(CLFORGE);
    command
        .current_dir(bench.folder.path())
        .args([subcommand, "trace"])
        .env_remove("CLFORGE_DEVICE");
    command
}

fn replay(bench: &Bench, options: &[&str]) -> Output {
    run_unchecked(clforge(bench, &bench.environment, "replay").args(options))
}

fn verify_on(bench: &Bench, drivers: &Environment, options: &[&str]) -> Output {
    run_unchecked(clforge(bench, drivers, "replay").arg("--verify").args(options))
}

/// Each scenario comes with the number of its results.
fn check(source: &str, drivers: &[Driver], scenarios: &[(&str, u32)]) {
    let bench = require!(bench(drivers[0], source));
    for &(scenario, results) in scenarios {
        bench.record(&["--contents"], &[scenario]);
        for driver in drivers {
            println!("{scenario} on {driver}");
            let drivers = require!(driver.environment());
            assert_verified(&verify_on(&bench, &drivers, &[]), results);
        }
    }
}

fn compile_layer(source: &str) -> Result<Program, Missing> {
    compile_library(&[include_str!("../tracer/programs/layer.h"), source].concat(), &[])
}

#[track_caller]
fn assert_ends(output: &Output, code: i32, parts: &[&str]) {
    assert_eq!(output.status.code(), Some(code), "{output}");
    assert_has(&output.to_string(), parts);
}

/// The replay passed, and compared this many results.
#[track_caller]
fn assert_verified(output: &Output, results: u32) {
    assert_ends(output, 0, &[&format!("verified: results {results},")]);
    assert!(!output.stderr.contains("not compared"), "{output}");
}

/// The number of the last call of a command.
fn number_of(bench: &Bench, name: &str) -> usize {
    bench.lines("*").iter().rposition(|line| line.contains(&format!(" {name}("))).unwrap() + 1
}
