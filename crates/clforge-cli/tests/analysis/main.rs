//! `clforge tally`, `check`, `dump`, `report` and `export`, from the outside.

mod browser;
mod check;
mod cluster;
mod dump;
mod export;
#[allow(dead_code, reason = "the tracer's tests use the rest")]
#[path = "../tracer/harness.rs"]
mod harness;
mod programs_in_use;
mod report;
mod support;
mod tally;
mod whole;
