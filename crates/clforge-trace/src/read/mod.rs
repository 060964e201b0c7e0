//! The reader. From the bottom: `index` finds a file's blocks, `cursor` walks a stream's records, `lane` pairs
//! them into calls, `sizes` unpacks their ranges, `merge` puts them in time order, and `arguments` decodes one.

mod arguments;
mod call;
mod cursor;
mod device;
mod follow;
mod index;
mod lane;
mod listing;
mod merge;
mod nested;
mod notes;
mod problem;
mod process;
mod schemas;
mod sizes;
mod source;
mod timeline;
mod trace;

/// The types of the records and of their values.
pub use clforge_api as api;
pub use clforge_api::records::{AnyCall, Call, NoRecord};

pub use self::arguments::Argument;
pub use self::call::RawCall;
pub use self::device::{DeviceTimes, Execution};
#[doc(hidden)]
pub use self::follow::Follower;
pub use self::lane::Outcome;
pub use self::merge::Calls;
#[doc(hidden)]
pub use self::notes::{Answer, Frame};
#[doc(hidden)]
pub use self::problem::Printable;
pub use self::problem::{Error, ErrorKind, Warning};
pub use self::process::Process;
pub use self::trace::Trace;
