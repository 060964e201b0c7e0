//! What `clforge record --contents` adds to a trace: blocks of data, and notes that tie them to calls.
//! `docs/trace-format.md` describes both.

mod layout;
mod note;
mod overlaps;
#[cfg(feature = "read")]
mod reader;
#[cfg(feature = "write")]
mod store;

pub use self::layout::Layout;
pub use self::note::{Data, DeviceName, Note, Span};
pub use self::overlaps::Overlaps;
#[cfg(feature = "read")]
pub use self::reader::Reader;
#[cfg(feature = "write")]
pub use self::store::Store;

/// The entry of the process block which says that contents were recorded.
pub const FACT: &str = "contents";

/// Data is cut into pieces of this size, and equal pieces are stored once.
pub const PIECE_BYTES: usize = 1 << 16;

/// The kind of block that holds a piece.
const BLOCK: u16 = 16;
/// The flag of a piece in LZ4's block format.
const COMPRESSED: u16 = 1;
