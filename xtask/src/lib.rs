//! The generator and the task runner behind `cargo xtask`. `docs/architecture.md` is the map.

pub mod problem;
