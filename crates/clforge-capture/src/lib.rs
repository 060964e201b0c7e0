//! The tracer's run time. `clforge-tracer` is generated on top of it, and `clforge record` shares its settings.
//!
//! This crate serves the `clforge` program and is outside the promise of compatibility.
//!
//! It runs inside other people's programs, so it never changes what they see: not a result, not `errno`, not a
//! signal handler. It follows no pointer that it has not shown to be readable, and holds no lock while a driver
//! or a callback runs.

mod api;
pub mod attach;
mod backtrace;
mod busy;
mod call;
mod contents;
mod describe;
mod dimensions;
mod encode;
mod ending;
mod extension;
mod fork;
mod held;
mod kept;
mod label;
mod loaded;
mod memory;
mod patience;
mod process;
mod query;
mod quirks;
mod reference;
mod roster;
pub mod settings;
mod thread;
mod timing;
mod unwind;
mod warn;

pub use api::{Api, Callback, Command, FIRST, Revision, Routes, STAND_IN};
pub use busy::Busy;
pub use call::Call;
pub use clforge_trace::hint::rarely;
pub use clforge_trace::write::Pace;
pub use contents::{Extent, Sharing, Work};
pub use encode::Encoder;
pub use query::Query;

use warn::warn;

fn errno() -> i32 {
    // SAFETY: it is this thread's.
    unsafe { *libc::__errno_location() }
}

fn set_errno(value: i32) {
    // SAFETY: it is this thread's.
    unsafe { *libc::__errno_location() = value };
}
