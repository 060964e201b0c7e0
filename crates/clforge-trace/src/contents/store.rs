//! Writes data a piece at a time, each distinct piece once.

use std::collections::BTreeMap;

use super::{BLOCK, COMPRESSED, Data, PIECE_BYTES};
use crate::format::BlockHeader;
use crate::write::TraceFile;

/// Up to this many bytes go into the note, since a block's header would be longer.
const INLINE_BYTES: usize = 64;
/// Pieces are forgotten beyond this number, which holds the table under 30 MB.
const REMEMBERED: usize = 650_000;

pub struct Store<'f> {
    file: &'f TraceFile,
    /// By XXH3's 128 bits. A leak checker would report a hash table, whose pointer leads into its middle.
    places: BTreeMap<[u8; 16], u64>,
    piece: Vec<u8>,
    packed: Vec<u8>,
}

impl<'f> Store<'f> {
    pub fn new(file: &'f TraceFile) -> Self {
        let packed = vec![0; lz4_flex::block::get_maximum_output_size(PIECE_BYTES)];
        Self { file, places: BTreeMap::new(), piece: vec![0; PIECE_BYTES], packed }
    }

    /// Stores `length` bytes. `fetch` fills a buffer with those from an index on, or says that it cannot.
    pub fn put(
        &mut self,
        length: usize,
        mut fetch: impl FnMut(usize, &mut [u8]) -> bool,
    ) -> Option<Data> {
        if length <= INLINE_BYTES {
            let mut bytes = vec![0; length];
            return fetch(0, &mut bytes).then_some(Data::Inline(bytes));
        }
        let places = (0..length).step_by(PIECE_BYTES).map(|start| {
            let length = PIECE_BYTES.min(length - start);
            fetch(start, &mut self.piece[..length]).then(|| self.place(length))?
        });
        Some(Data::Pieces(length, places.collect::<Option<_>>()?))
    }

    fn place(&mut self, length: usize) -> Option<u64> {
        let piece = &self.piece[..length];
        let digest = xxhash_rust::xxh3::xxh3_128(piece).to_le_bytes();
        if let Some(place) = self.places.get(&digest) {
            return Some(*place);
        }
        let (flags, payload) = match lz4_flex::block::compress_into(piece, &mut self.packed) {
            Ok(packed) if packed < length => (COMPRESSED, &self.packed[..packed]),
            _ => (0, piece),
        };
        let header = BlockHeader { kind: BLOCK, flags, ..BlockHeader::default() };
        let place = self.file.place_block(header, payload)?;
        if self.places.len() == REMEMBERED {
            self.places.clear();
        }
        self.places.insert(digest, place);
        Some(place)
    }
}
