//! One program for all these tests, since linking is what takes the time.

#[macro_use]
mod opencl;

mod abi;
mod damage;
mod drivers;
mod example;
mod formatters;
mod keys;
mod loading;
mod mock;
mod records;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0xC1F0),
        failure_persistence: None,
        ..Config::default()
    }
}
