//! Integers of one to nine bytes. The first byte's trailing zeroes count the bytes after it, so neither
//! writing nor reading needs a loop.

pub const MAX_BYTES: usize = 9;

/// The bytes of a value that is known to fit in `length`, which is at most eight. It need not be the fewest.
#[inline(always)]
pub fn pack(value: u64, length: usize) -> u64 {
    (value << 1 | 1) << (length - 1)
}

/// Writes `value` at the start of `room` and gives its length. The rest of `room` is scratch.
#[inline]
pub fn encode(value: u64, room: &mut [u8; MAX_BYTES]) -> usize {
    if value >> 56 != 0 {
        room[0] = 0;
        room[1..].copy_from_slice(&value.to_le_bytes());
        return MAX_BYTES;
    }
    let length = (value | 1).ilog2() as usize / 7 + 1;
    room[..8].copy_from_slice(&pack(value, length).to_le_bytes());
    length
}

/// Takes an integer from the front of `bytes`.
#[inline(always)]
pub fn take(bytes: &mut &[u8]) -> Option<u64> {
    let (&first, rest) = bytes.split_first()?;
    if first & 1 == 1 {
        *bytes = rest;
        return Some(u64::from(first >> 1));
    }
    let length = first.trailing_zeros() as usize + 1;
    let (head, rest) = bytes.split_at_checked(length)?;
    let value = if length == MAX_BYTES {
        u64::from_le_bytes(*head.last_chunk()?)
    } else {
        let word = match bytes.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => head.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word << (64 - 8 * length) >> (64 - 7 * length)
    };
    *bytes = rest;
    Some(value)
}

/// Makes numbers near zero small, whatever their sign.
#[inline(always)]
pub fn zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63) as u64
}

#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_comes_back_in_the_fewest_bytes() {
        for bits in 1..=64_usize {
            for value in [1 << (bits - 1), u64::MAX >> (64 - bits)] {
                let mut room = [0xff; MAX_BYTES];
                let length = encode(value, &mut room);
                assert_eq!(length, bits.div_ceil(7).min(MAX_BYTES));
                assert_eq!(take(&mut &room[..length]), Some(value));
                assert_eq!(take(&mut &room[..]), Some(value));
                assert_eq!(take(&mut &room[..length - 1]), None);
                for roomy in length..MAX_BYTES {
                    assert_eq!(take(&mut &pack(value, roomy).to_le_bytes()[..roomy]), Some(value));
                }
                assert_eq!(unzigzag(zigzag(value as i64)), value as i64);
            }
        }
    }
}
