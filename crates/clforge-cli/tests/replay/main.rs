//! `clforge record --contents`, `clforge replay` and `clforge extract`, from the outside.

mod contents;
#[path = "../tracer/harness.rs"]
#[allow(dead_code, reason = "the tracer's tests use the rest")]
mod harness;

use clforge_test_support::{Driver, Missing};

use self::harness::Bench;

const TRANSFERS: &str = include_str!("programs/transfers.c");

fn bench(driver: Driver, scenarios: &str) -> Result<Bench, Missing> {
    Bench::on(driver, &[include_str!("programs/kernels.h"), scenarios].concat())
}
