//! The notes that tie data to calls, and their encoding.

use super::{Layout, PIECE_BYTES};
use crate::varint;

const BEFORE: u64 = 16;
const AFTER: u64 = 17;
const FINISHED: u64 = 18;
const REFILLED: u64 = 19;
const DEVICE: u64 = 20;

/// The bytes of a span, without its gaps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    /// So few that they are in the note.
    Inline(Vec<u8>),
    /// Their number, and the place in the file of each piece.
    Pieces(usize, Vec<u64>),
}

impl Data {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Inline(bytes) => bytes.len(),
            Self::Pieces(length, _) => *length,
        }
    }
}

/// Memory that the host can reach, and that a command uses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// What the layout's offsets count from.
    pub address: usize,
    pub layout: Layout,
    /// The command fills it.
    pub is_output: bool,
    /// What it held. An input has none if it is as the last note left it, or could not be read.
    pub data: Option<Data>,
}

impl Span {
    /// The addresses from its first byte to its last.
    pub fn bounds(&self) -> std::ops::Range<usize> {
        let bounds = self.layout.bounds();
        self.address.saturating_add(bounds.start)..self.address.saturating_add(bounds.end)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (own, other) = (self.bounds(), other.bounds());
        own.start < other.end && other.start < own.end
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceName {
    pub platform: String,
    pub device: String,
    pub driver: String,
}

/// A command has a serial number, which is unique in its process.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    /// The memory of the command that the driver is about to get.
    Before(u64, Vec<Span>),
    /// Memory that was known only when the call had returned.
    After(u64, Vec<Span>),
    /// The command has ended, and left this in the spans at these positions.
    Finished(u64, Vec<(usize, Data)>),
    /// The program changed these inputs while the command was waiting for a user event.
    Refilled(u64, Vec<(usize, Data)>),
    /// A device of the context that the call made.
    Device(u64, DeviceName),
}

impl Note {
    /// Gives each integer of the record's body to `put`. Bytes go eight to an integer.
    pub fn encode(&self, put: &mut dyn FnMut(u64)) {
        let (kind, key) = match *self {
            Self::Before(serial, _) => (BEFORE, serial),
            Self::After(serial, _) => (AFTER, serial),
            Self::Finished(serial, _) => (FINISHED, serial),
            Self::Refilled(serial, _) => (REFILLED, serial),
            Self::Device(handle, _) => (DEVICE, handle),
        };
        put(kind);
        put(key);
        match self {
            Self::Before(_, spans) | Self::After(_, spans) => {
                for span in spans {
                    put(span.address as u64);
                    span.layout.numbers().into_iter().for_each(|number| put(number as u64));
                    put(span.is_output.into());
                    put_data(span.data.as_ref(), put);
                }
            }
            Self::Finished(_, parts) | Self::Refilled(_, parts) => {
                for (position, data) in parts {
                    put(*position as u64);
                    put_data(Some(data), put);
                }
            }
            Self::Device(_, name) => {
                for text in [&name.platform, &name.device, &name.driver] {
                    put_bytes(text.as_bytes(), put);
                }
            }
        }
    }

    /// Whether a note's body is of one of these kinds.
    pub fn is_known(mut body: &[u8]) -> bool {
        varint::take(&mut body).is_some_and(|kind| (BEFORE..=DEVICE).contains(&kind))
    }

    /// Gives nothing for a damaged note. It allocates in proportion to `body`, whatever that claims.
    pub fn decode(body: &[u8]) -> Option<Self> {
        let mut body = Body(body);
        let (kind, key) = (body.integer()?, body.integer()?);
        let part = |body: &mut Body| Some((body.size()?, body.data()??));
        Some(match kind {
            BEFORE => Self::Before(key, body.rest(Body::span)?),
            AFTER => Self::After(key, body.rest(Body::span)?),
            FINISHED => Self::Finished(key, body.rest(part)?),
            REFILLED => Self::Refilled(key, body.rest(part)?),
            DEVICE => {
                let mut text = || Some(String::from_utf8_lossy(&body.bytes()?).into_owned());
                Self::Device(
                    key,
                    DeviceName { platform: text()?, device: text()?, driver: text()? },
                )
            }
            _ => return None,
        })
    }
}

fn put_data(data: Option<&Data>, put: &mut dyn FnMut(u64)) {
    match data {
        None => put(0),
        Some(Data::Inline(bytes)) => {
            put(1);
            put_bytes(bytes, put);
        }
        Some(Data::Pieces(length, places)) => {
            put(2);
            put(*length as u64);
            places.iter().copied().for_each(put);
        }
    }
}

fn put_bytes(bytes: &[u8], put: &mut dyn FnMut(u64)) {
    put(bytes.len() as u64);
    for eight in bytes.chunks(8) {
        put(eight.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)));
    }
}

struct Body<'b>(&'b [u8]);

impl Body<'_> {
    fn integer(&mut self) -> Option<u64> {
        varint::take(&mut self.0)
    }

    fn size(&mut self) -> Option<usize> {
        self.integer()?.try_into().ok()
    }

    fn integers(&mut self, count: usize) -> Option<Vec<u64>> {
        (0..count).map(|_| self.integer()).collect()
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        let length = self.size()?;
        let words = self.integers(length.div_ceil(8))?;
        Some(words.into_iter().flat_map(u64::to_le_bytes).take(length).collect())
    }

    fn data(&mut self) -> Option<Option<Data>> {
        Some(match self.integer()? {
            0 => None,
            1 => Some(Data::Inline(self.bytes()?)),
            2 => {
                let length = self.size()?;
                Some(Data::Pieces(length, self.integers(length.div_ceil(PIECE_BYTES))?))
            }
            _ => return None,
        })
    }

    fn span(&mut self) -> Option<Span> {
        let (address, offset) = (self.size()?, self.size()?);
        let size = [self.size()?, self.size()?, self.size()?];
        let layout = Layout::new([offset, 0, 0], size, [self.size()?, self.size()?])?;
        let (is_output, data) = (self.integer()? != 0, self.data()?);
        let fits = data.as_ref().is_none_or(|data| data.bytes() == layout.bytes());
        fits.then_some(Span { address, layout, is_output, data })
    }

    fn rest<T>(&mut self, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        std::iter::from_fn(|| (!self.0.is_empty()).then(|| item(self))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(integers: impl FnOnce(&mut dyn FnMut(u64))) -> Vec<u8> {
        let mut body = Vec::new();
        integers(&mut |integer| {
            let mut room = [0; varint::MAX_BYTES];
            let length = varint::encode(integer, &mut room);
            body.extend(&room[..length]);
        });
        body
    }

    #[test]
    fn notes_come_back_and_none_comes_back_cut() {
        let layout = Layout::new([1, 2, 0], [11, 1, 1], [16, 0]).unwrap();
        let data = Some(Data::Inline(b"eleven\0\xff\0\0\0".to_vec()));
        let name = DeviceName { platform: "p".into(), device: "é".into(), driver: "1.0".into() };
        for note in [
            Note::Before(7, vec![Span { address: 0x7000, layout, is_output: true, data }]),
            Note::Finished(7, vec![(1, Data::Pieces(PIECE_BYTES + 1, vec![64, 4096]))]),
            Note::Device(0x5000, name),
        ] {
            let body = body(|put| note.encode(put));
            assert_eq!(Note::decode(&body), Some(note));
            assert_eq!(Note::decode(&body[..body.len() - 1]), None);
        }
    }

    #[test]
    fn a_wild_length_allocates_nothing() {
        for form in [1, 2] {
            let wild = body(|put| [FINISHED, 0, 0, form, 1 << 60].into_iter().for_each(put));
            assert_eq!(Note::decode(&wild), None);
        }
    }
}
