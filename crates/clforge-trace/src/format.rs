//! The layout of a trace file, shared by the writer and the reader. `docs/trace-format.md` describes it.

use bytemuck::{Pod, Zeroable};

const _: () = assert!(cfg!(target_endian = "little"), "traces are little-endian");

pub const VERSION: u32 = 1;
pub const FILE_MAGIC: [u8; 8] = *b"\x89CLFORGE";
pub const BLOCK_MAGIC: [u8; 4] = *b"CLFB";
/// The extension of a process's file.
pub const PROCESS_EXTENSION: &str = "clt";
/// The entry of the process block which says that device timing was on.
pub const TIMING_FACT: &str = "device_timing";

/// What the names of a rank's files start with, so that it can find them without opening the others.
pub fn rank_prefix(rank: Option<u32>) -> String {
    rank.map_or_else(String::new, |rank| format!("rank{rank}."))
}

/// The rank in the name of a file.
pub fn rank_of(name: &str) -> Option<u32> {
    name.strip_prefix("rank")?.split_once('.')?.0.parse().ok()
}

/// The start of a file. The writer keeps it mapped, so it is current when the process dies.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Prologue {
    pub magic: [u8; 8],
    pub version: u32,
    /// The checksum of the schema block's payload: equal schemas are parsed once.
    pub schema_crc: u32,
    /// Where the last whole block ends, as [`seal`] packs it.
    pub end: u64,
    /// Calls that were made after writing had failed.
    pub lost_calls: u64,
    /// The `errno` of the write that failed, or zero.
    pub failure: u32,
    /// 1 once the process has begun to run its exit handlers.
    pub exited: u32,
    pub reserved: [u32; 6],
}

/// Packs a file offset with a check of its own, so that one store updates both.
pub fn seal(offset: u64) -> u64 {
    offset | u64::from(crc32fast::hash(&offset.to_le_bytes()) as u16) << 48
}

pub fn unseal(sealed: u64) -> Option<u64> {
    let offset = sealed & ((1 << 48) - 1);
    (seal(offset) == sealed).then_some(offset)
}

/// Kinds of block. A reader skips those that it does not know.
pub mod block {
    /// `key=value` entries, each ended by a NUL.
    pub const PROCESS: u16 = 1;
    pub const SCHEMA: u16 = 2;
    /// Records of one stream.
    pub const RECORDS: u16 = 3;
    /// A mapped buffer: a header, then the records not yet written as a block.
    pub const SLOT: u16 = 4;
    /// A sentence for whoever reads the trace.
    pub const NOTICE: u16 = 5;
}

/// What a notice says that the trace lacks. The value is its block's flags.
#[derive(Clone, Copy, Debug)]
#[repr(u16)]
pub enum Lack {
    /// Any may be missing, releases among them.
    Calls = 0,
    /// Such as device times or binaries. No call is missing.
    Details = 1,
    /// Only calls of an extension, through another loader or for which there is none. They seldom release a known object.
    SideCalls = 2,
}

/// Flags of a block of records, or of a slot.
pub mod flag {
    /// The first record ends one that began in the block before.
    pub const CONTINUES: u16 = 1;
    /// Writing failed after this block, so its open calls may well have returned.
    pub const STOPPED: u16 = 2;
    /// Zeroes follow, up to a multiple of [`ALIGNMENT`](super::ALIGNMENT) in the file.
    pub const ALIGNED: u16 = 4;
    /// The header within this slot always has a current [checksum](super::BlockHeader::slot_checksum).
    pub const CHECKED: u16 = 8;
}

pub const ALIGNMENT: u64 = 128 << 10;

/// One instant on two clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub struct Anchor {
    pub ticks: u64,
    pub monotonic_ns: u64,
}

impl Anchor {
    /// Tells a whole anchor from one that a dying process had half replaced.
    pub fn check(self) -> u64 {
        !(self.ticks ^ self.monotonic_ns.rotate_left(32))
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct BlockHeader {
    pub magic: [u8; 4],
    pub kind: u16,
    pub flags: u16,
    /// Bytes of payload. Zeroes follow, up to a multiple of eight.
    pub length: u32,
    pub payload_crc: u32,
    pub stream: u32,
    pub tid: u32,
    /// The block's place in its stream, from zero.
    pub sequence: u32,
    pub header_crc: u32,
    /// What the first record's time counts from.
    pub base_ticks: u64,
    pub anchor: Anchor,
    pub anchor_check: u64,
}

pub const PROLOGUE_BYTES: usize = size_of::<Prologue>();
pub const HEADER_BYTES: usize = size_of::<BlockHeader>();
const _: () = assert!(PROLOGUE_BYTES == 64 && HEADER_BYTES == 64);

// SAFETY: integers only, and their sizes add up to the 64 bytes asserted above.
unsafe impl Zeroable for Prologue {}
// SAFETY: as above.
unsafe impl Pod for Prologue {}
// SAFETY: as above.
unsafe impl Zeroable for BlockHeader {}
// SAFETY: as above.
unsafe impl Pod for BlockHeader {}

impl BlockHeader {
    pub fn checksum(mut self) -> u32 {
        self.header_crc = 0;
        crc32fast::hash(bytemuck::bytes_of(&self))
    }

    /// How the checksum of a slot's records starts: with the fields that stay as they are while it fills.
    pub fn slot_checksum(&self) -> crc32fast::Hasher {
        let mut checksum = crc32fast::Hasher::new();
        let continues = u32::from(self.flags & flag::CONTINUES);
        checksum.update(bytemuck::bytes_of(&[continues, self.stream, self.tid, self.sequence]));
        checksum.update(&self.base_ticks.to_le_bytes());
        checksum
    }

    /// Where the next block starts, if this one starts at `offset`.
    pub fn end(&self, offset: u64) -> u64 {
        let alignment = if self.flags & flag::ALIGNED == 0 { 8 } else { ALIGNMENT };
        (offset + HEADER_BYTES as u64 + u64::from(self.length)).next_multiple_of(alignment)
    }
}

/// The stream that holds device times. Threads have the numbers after it.
pub const DEVICE_STREAM: u32 = 0;

/// A record starts with a `u16`: its tag in this many low bits, and its body's length above them. If they do
/// not fit it is zero, and a `u16` tag and a `u32` length follow.
pub const TAG_BITS: u32 = 9;

/// Tags of records. A reader skips those that it does not know.
pub mod tag {
    /// The first bytes of the next record's body, when that did not fit its block.
    pub const PART: u32 = 1;
    /// The innermost open call or callback returned.
    pub const LEAVE: u32 = 2;
    /// A callback began.
    pub const CALLBACK: u32 = 3;
    /// An object's name.
    pub const LABEL: u32 = 4;
    /// More about the innermost open call or callback.
    pub const NOTE: u32 = 5;
    /// A command's times on its device.
    pub const DEVICE: u32 = 6;
    /// A call began. The command's index in the schema is added.
    pub const CALL: u32 = 64;
}

/// Kinds of note.
pub mod note {
    /// The serial number under which the device stream has this command's times.
    pub const TIMED: u64 = 1;
    /// A query that the tracer made: the object, the device, the info name, and a run with the answer.
    pub const ANSWER: u64 = 2;
    /// For each frame of the program's stack, an offset and a run with its file, empty if that is the last one's.
    pub const BACKTRACE: u64 = 3;
}

/// What a run of pointed-to bytes starts with.
pub mod run {
    pub const NULL: u64 = 0;
    /// The memory was not read, since the call did not fill it. The address follows.
    pub const UNREAD: u64 = 1;
    /// The memory could not be read, or its length is absurd. The address follows.
    pub const UNREADABLE: u64 = 2;
    /// A run that holds pointers follows, then a count, then that many addresses, each with its run.
    pub const NESTED: u64 = 3;
    /// Eight bytes, of which only the first follows. The others are zero.
    pub const SMALL_WORD: u64 = 4;
    /// Up to [`MOST_SIZES`] integers follow, each for a `size_t` of eight bytes. Their number less one is added.
    pub const SIZES: u64 = 5;
    pub const MOST_SIZES: usize = 3;
    /// The number of bytes that follow is added.
    pub const BYTES: u64 = SIZES + MOST_SIZES as u64;
}
