//! The generator and the task runner behind `cargo xtask`. `docs/architecture.md` is the map.

pub mod output;
pub mod problem;
pub mod source;
pub mod test;
pub mod workspace;
