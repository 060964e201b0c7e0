//! The generator and the task runner behind `cargo xtask`. `docs/architecture.md` is the map.

pub mod baseline;
pub mod bench;
pub mod c;
pub mod diff;
pub mod dist;
pub mod emit;
pub mod generate;
pub mod model;
pub mod names;
pub mod output;
pub mod overlay;
pub mod pipeline;
pub mod problem;
pub mod registry;
pub mod resolve;
pub mod schema;
pub mod source;
pub mod spec;
pub mod test;
pub mod text;
pub mod update;
pub mod workspace;
