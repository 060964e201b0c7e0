//! Answers from a trace: where the time went, what the program did wrong, and what it compiled.
//!
//! ```no_run
//! use clforge_analysis::{Tally, TallyOptions};
//! use clforge_trace::Trace;
//!
//! let trace = Trace::open("saxpy.trace")?;
//! for kernel in Tally::of(&trace, &TallyOptions::default()).totals.kernels {
//!     if let Some(total_ns) = kernel.total_ns {
//!         println!("{} ran for {total_ns} ns", kernel.name);
//!     }
//! }
//! # Ok::<(), clforge_trace::Error>(())
//! ```
//!
//! Each answer rests on one walk through a process's calls, which follows its objects. Processes are read in
//! parallel, and memory grows with the objects that are alive, not with the calls.

#![warn(missing_docs)]

mod builds;
mod check;
mod dump;
mod export;
mod facts;
mod folder;
mod lanes;
mod names;
mod parallel;
mod report;
mod shorten;
mod table;
mod tally;
mod units;
mod walk;

pub use self::check::{Check, Finding, FindingKind, Frame, Occurrence, Site};
pub use self::dump::Dump;
pub use self::export::{export_chrome, export_ctf, export_parquet};
#[doc(hidden)]
pub use self::folder::claim_folder;
#[doc(hidden)]
pub use self::names::demangled;
pub use self::report::{ReportOptions, write_report};
pub use self::tally::{Change, Comparison, Group, Grouping, Row, Tables, Tally, TallyOptions};
