//! The files under `registry/` that an update writes, together with `generated/` or not at all.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::problem::{Place, Result};

#[derive(Default)]
pub struct Edits(Vec<(PathBuf, String)>);

impl Edits {
    pub fn push(&mut self, path: impl Into<PathBuf>, text: impl Into<String>) {
        self.0.push((path.into(), text.into()));
    }

    /// Makes the edits and runs `finish`, which must change nothing if it fails.
    pub fn apply<T>(&self, finish: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut originals = Vec::new();
        let written = self.0.iter().try_for_each(|(path, text)| {
            let original = replace(path, text.as_bytes()).map_err(|error| {
                let remedy = "check the permissions and the free space";
                Place::file(path).problem(format!("cannot write: {error}"), remedy)
            })?;
            originals.push((path, original));
            Ok(())
        });
        written.and_then(|()| finish()).map_err(|mut problems| {
            for (path, original) in originals {
                let undone = match original {
                    Some(bytes) => replace(path, &bytes).map(drop),
                    None => fs::remove_file(path),
                };
                problems.0.extend(undone.err().map(|error| {
                    let cause = format!("cannot undo the change to this file: {error}");
                    Place::file(path).problem(cause, "restore it from git")
                }));
            }
            problems
        })
    }
}

/// Renames the new content into place, so that the file is always whole. Gives the old content.
fn replace(path: &Path, bytes: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let original = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        read => Some(read?),
    };
    if original.as_deref() != Some(bytes) {
        let staging = tempfile::tempdir_in(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
        let staged = staging.path().join("new");
        fs::write(&staged, bytes)?;
        fs::rename(staged, path)?;
    }
    Ok(original)
}
