//! Tells what a kernel has left of a new buffer from what it wrote, by filling the buffer first.

use clforge::cl::{self, ContextInfo, MemInfo, NoEvent};

/// Each gets a run. A kernel may write either by chance, but not both.
pub const FILLERS: [u8; 2] = [0xa5, 0x5a];

pub fn fill(buffer: &cl::Mem, filler: u8) -> clforge::Result<()> {
    let context = buffer.info(MemInfo::CONTEXT)?;
    // The program may have no queue yet, or one that a user event is holding back.
    let queue = clforge::Queue::in_context(&context, &context.info(ContextInfo::DEVICES)?[0])?;
    let size = buffer.info(MemInfo::SIZE)?;
    queue.as_cl().enqueue_fill_buffer(buffer, &[filler], 0, size, NoEvent::NOW)?;
    queue.finish()
}

/// Makes a value agree if it differs only in bytes that still hold the filler, and gives the number of those.
pub fn excuse(filler: u8, expected: &mut [u8], actual: &[u8]) -> usize {
    let differing = || expected.iter().zip(actual).filter(|(expected, actual)| expected != actual);
    if differing().any(|(_, actual)| *actual != filler) {
        return 0;
    }
    let count = differing().count();
    expected.copy_from_slice(actual);
    count
}
