//! The files of a trace, by their names.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::{Error, ErrorKind};
use crate::format::{PROCESS_EXTENSION, rank_of, rank_prefix};
use crate::marker::{self, Job};

#[derive(Default)]
pub(super) struct Listing {
    /// Those of processes, in order.
    pub files: Vec<PathBuf>,
    /// Any one marker, if `clforge record` has claimed the folder.
    pub marker: Option<PathBuf>,
    ranks: BTreeSet<u32>,
}

impl Listing {
    /// Only one rank's, if one is given. `path` may also be one file.
    pub fn of(path: &Path, rank: Option<u32>) -> Result<Self, Error> {
        let failed = |error| Error::new(path, ErrorKind::Io(error));
        let (found, mut this) = (fs::metadata(path).map_err(failed)?, Self::default());
        if !found.is_dir() {
            this.files.extend(found.is_file().then(|| path.to_owned()));
            return Ok(this);
        }
        let prefix = rank_prefix(rank);
        for entry in fs::read_dir(path).map_err(failed)? {
            let file = entry.map_err(failed)?.path();
            let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            // macOS puts a hidden companion beside each file that it copies.
            if !name.starts_with(&prefix) || name.starts_with('.') {
                continue;
            }
            if name.ends_with(marker::NAME) {
                this.marker = Some(file);
            } else if is_of_a_process(&file) {
                this.files.push(file);
            } else {
                continue;
            }
            this.ranks.extend(rank_of(&name));
        }
        this.files.sort();
        Ok(this)
    }

    /// Tells of the ranks that have left nothing, not even a marker.
    pub fn absent_ranks(&self) -> Option<String> {
        let size = Job::of_marker(self.marker.as_ref()?).size?;
        let first = (0..size).find(|rank| !self.ranks.contains(rank))?;
        let present = self.ranks.range(..size).count();
        Some(format!(
            "it has {present} of the job's {size} ranks, and the first that it lacks is {first}; if the others were \
             recorded, copy their files here"
        ))
    }
}

/// One that cannot be examined counts, so that the reader says why.
fn is_of_a_process(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(PROCESS_EXTENSION))
        && file.metadata().map_or(true, |found| found.is_file())
}
