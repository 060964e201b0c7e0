//! Reads the traces that `clforge record` writes.
//!
//! ```no_run
//! use clforge_trace::{Call, Trace};
//!
//! let trace = Trace::open("saxpy.trace")?;
//! for call in trace.records() {
//!     if let Ok(Call::CreateBuffer(create)) = call {
//!         println!("{} bytes", create.size);
//!     }
//! }
//! for warning in trace.warnings() {
//!     eprintln!("{warning}");
//! }
//! # Ok::<(), clforge_trace::Error>(())
//! ```
//!
//! [`Trace::calls`] is the faster way: it gives names, times and statuses, and decodes arguments only on request.
//! Neither holds more than a block for each thread in memory.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod contents;
#[doc(hidden)]
pub mod format;
#[doc(hidden)]
pub mod hint;
#[doc(hidden)]
pub mod marker;
#[cfg(feature = "read")]
mod read;
#[doc(hidden)]
pub mod varint;
#[cfg(feature = "write")]
#[doc(hidden)]
pub mod write;

#[cfg(feature = "read")]
pub use read::*;
