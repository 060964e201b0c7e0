//! Tells what a kernel has left of a new buffer from what it wrote, by filling the buffer first.

use std::ops::Range;

use clforge::cl::{self, ContextInfo, MemInfo, NoEvent};

use super::Scalar;

/// Values made of it are rare: no small number, and a float of about -3e-16.
const FILLER: u8 = 0xa5;

pub fn fill(buffer: &cl::Mem) -> clforge::Result<()> {
    let context = buffer.info(MemInfo::CONTEXT)?;
    // The program may have no queue yet, or one that a user event is holding back.
    let queue = clforge::Queue::in_context(&context, &context.info(ContextInfo::DEVICES)?[0])?;
    let size = buffer.info(MemInfo::SIZE)?;
    queue.as_cl().enqueue_fill_buffer(buffer, &[FILLER], 0, size, NoEvent::NOW)?;
    queue.finish()
}

/// The runs between the values that differ and still hold the filler.
pub fn written(scalar: Scalar, [expected, actual]: [&[u8]; 2]) -> Vec<Range<usize>> {
    // A struct's members and padding may have any size.
    let size = if scalar == Scalar::Bits { 1 } else { scalar.size() };
    let (mut runs, mut start) = (Vec::new(), 0);
    for (index, (expected, actual)) in expected.chunks(size).zip(actual.chunks(size)).enumerate() {
        if actual.iter().all(|byte| *byte == FILLER) && expected != actual {
            runs.extend((start < index * size).then_some(start..index * size));
            start = index * size + actual.len();
        }
    }
    runs.extend((start < actual.len()).then_some(start..actual.len()));
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_value_of_filler_is_left_out() {
        let pair: [&[u8]; 2] =
            [&[0, 0, 0, 0, FILLER, FILLER], &[FILLER, 0, FILLER, FILLER, FILLER, FILLER]];
        assert_eq!(written(Scalar::Signed(2), pair), [0..2, 4..6]);
        assert_eq!(written(Scalar::Bits, pair), [1..2, 4..6]);
    }
}
