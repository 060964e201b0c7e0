//! Reads data back a piece at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use super::{BLOCK, COMPRESSED, Data, PIECE_BYTES};
use crate::format::{BlockHeader, HEADER_BYTES};

/// The data in one process's file.
#[derive(Debug)]
pub struct Reader {
    file: File,
    piece: Vec<u8>,
    packed: Vec<u8>,
    /// The place and the length of what `piece` holds.
    loaded: Option<(u64, usize)>,
}

impl Reader {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self { file: File::open(path)?, piece: Vec::new(), packed: Vec::new(), loaded: None })
    }

    /// The piece that starts at byte `start`, a multiple of [`PIECE_BYTES`]. Past the end it is empty.
    pub fn piece<'a>(&'a mut self, data: &'a Data, start: usize) -> io::Result<&'a [u8]> {
        let length = data.bytes().saturating_sub(start).min(PIECE_BYTES);
        let place = match data {
            _ if length == 0 => return Ok(&[]),
            Data::Inline(bytes) => return Ok(&bytes[start..][..length]),
            Data::Pieces(_, places) => places[start / PIECE_BYTES],
        };
        if self.loaded.take() != Some((place, length)) {
            self.load(place, length).map_err(|error| {
                let fault = match error.kind() {
                    io::ErrorKind::UnexpectedEof => {
                        "is missing, as in a copy that was made while the program ran".to_owned()
                    }
                    _ => format!("is damaged: {error}"),
                };
                io::Error::new(error.kind(), format!("the data at byte {place} {fault}"))
            })?;
        }
        self.loaded = Some((place, length));
        Ok(&self.piece)
    }

    fn load(&mut self, place: u64, length: usize) -> io::Result<()> {
        let wrong = |cause: &str| Err(io::Error::new(io::ErrorKind::InvalidData, cause));
        let mut header = [0; HEADER_BYTES];
        self.file.seek(SeekFrom::Start(place))?;
        self.file.read_exact(&mut header)?;
        let header: BlockHeader = bytemuck::pod_read_unaligned(&header);
        if header.kind != BLOCK || header.length as usize > length {
            return wrong("no block of its size starts there");
        }
        self.packed.resize(header.length as usize, 0);
        self.file.read_exact(&mut self.packed)?;
        if header.header_crc != header.checksum()
            || header.payload_crc != crc32fast::hash(&self.packed)
        {
            return wrong("the checksum is wrong");
        }
        let found = if header.flags & COMPRESSED == 0 {
            std::mem::swap(&mut self.piece, &mut self.packed);
            Some(self.piece.len())
        } else {
            self.piece.resize(length, 0);
            lz4_flex::block::decompress_into(&self.packed, &mut self.piece).ok()
        };
        if found == Some(length) { Ok(()) } else { wrong("it has another length") }
    }
}
