//! Writes one process's trace so that it can be read however the process ends.
//!
//! Each thread appends records to a slot, a part of the file that is mapped shared: a finished store is in the
//! page cache, where it outlives the process. A full slot is copied to the end of the file as a block with a
//! checksum and used again, which is cheaper than faulting in fresh pages.

mod clock;
mod file;
mod guards;
mod mutex;
mod slot;
mod stream;
mod tail;
pub mod valgrind;

pub use clock::Clock;
pub use file::TraceFile;
pub use guards::{Undisturbed, Uninterrupted};
pub use mutex::Mutex;
pub use stream::{Pace, Record, SHORT_RUN, Stream};
