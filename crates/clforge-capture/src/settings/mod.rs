//! The environment variables that steer the tracer. `docs/tracing.md` lists them for users.

mod filter;
mod job;
mod recording;

use std::ffi::OsString;

pub use self::filter::{Filter, matches};
pub use self::job::{job, rank};
pub(crate) use self::recording::Recording;

/// The folder for the trace. Without it nothing is recorded.
pub const FOLDER: &str = "CLFORGE_TRACE_DIR";
/// Patterns with commas between them.
pub const INCLUDE: &str = "CLFORGE_INCLUDE";
pub const EXCLUDE: &str = "CLFORGE_EXCLUDE";
pub const DEVICE_TIMING: &str = "CLFORGE_DEVICE_TIMING";
pub const BACKTRACE: &str = "CLFORGE_BACKTRACE";
pub const BINARIES: &str = "CLFORGE_BINARIES";
pub const CONTENTS: &str = "CLFORGE_CONTENTS";
/// The loader that the stand-in passes calls to.
pub const LOADER: &str = "CLFORGE_REAL_LOADER";
/// The loader's own variable.
pub const LAYERS: &str = "OPENCL_LAYERS";
/// The tracer and the user's first layer, as the launcher put them into that.
pub const FIRST_LAYERS: &str = "CLFORGE_FIRST_LAYERS";
/// `monotonic` turns the cycle counter off.
pub const CLOCK: &str = "CLFORGE_CLOCK";

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub(crate) fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1")
}
