//! A trace file on disk. It is open only while it is being read, so a trace may have any number of files.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Warning;

#[derive(Debug)]
pub(super) struct Source {
    pub path: PathBuf,
    /// It stays right if the working directory changes.
    absolute_path: PathBuf,
    pub bytes_read: AtomicU64,
    /// A set, since a place may be read more than once.
    warnings: Mutex<BTreeSet<Warning>>,
}

impl Source {
    pub fn new(path: PathBuf) -> Self {
        let absolute_path = std::path::absolute(&path).unwrap_or_else(|_| path.clone());
        Self { path, absolute_path, bytes_read: AtomicU64::new(0), warnings: Mutex::default() }
    }

    pub fn open(&self) -> io::Result<File> {
        File::open(&self.absolute_path)
    }

    pub fn warnings(&self) -> MutexGuard<'_, BTreeSet<Warning>> {
        self.warnings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cold]
    pub fn warn(&self, offset: impl Into<Option<u64>>, message: impl Into<String>) {
        const MOST: usize = 100;
        let mut warnings = self.warnings();
        let (offset, message) = if warnings.len() < MOST {
            (offset.into(), message.into())
        } else {
            (None, format!("only the first {MOST} warnings about this file are listed"))
        };
        warnings.insert(Warning { path: self.path.clone(), offset, message });
    }
}

/// Fills `bytes` with up to `length` bytes, fewer if the file ends.
pub(super) fn read_at(
    mut file: &File,
    offset: u64,
    length: usize,
    bytes: &mut Vec<u8>,
) -> io::Result<()> {
    bytes.clear();
    // A damaged length must not reserve more than the file has.
    bytes.reserve(length.min(1 << 20));
    file.seek(SeekFrom::Start(offset))?;
    file.take(length as u64).read_to_end(bytes).map(drop)
}
