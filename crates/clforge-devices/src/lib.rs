//! The tests that `clforge test` runs on a device.
//!
//! This crate serves the `clforge` program and is outside the promise of compatibility.
//!
//! Those under `derived` come from the generated tables, so a new release of the registry extends
//! them. Those under `written` do some work and check it against the CPU.

mod check;
mod derived;
mod offer;
mod rig;
mod test;
mod written;

pub use self::check::Stop;
pub use self::offer::Offer;
pub use self::rig::Rig;
pub use self::test::Test;

/// The known bugs of drivers, in TOML.
pub const EXPECTED_FAILURES: &str = include_str!("../expected-failures.toml");

/// Every test. The list is the same whatever the device.
pub fn suite() -> Vec<Test> {
    derived::tests().into_iter().chain(written::tests()).collect()
}
