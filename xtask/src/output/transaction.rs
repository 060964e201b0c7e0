//! Changes the output folder all or nothing: stage the new files, rename, and undo on failure.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::{Changes, Files};
use crate::problem::{Place, Problem, Result};

pub(super) fn apply(dir: &Path, files: &Files, changes: &Changes) -> Result<()> {
    let mut journal = Journal::default();
    if let Err(problems) = journal.apply(dir, files, changes) {
        return Err(journal.undo().err().map_or(problems, Into::into));
    }
    for orphan in &changes.orphaned {
        remove_emptied_folders(dir, orphan);
    }
    Ok(())
}

/// What has been done so far, in order.
#[derive(Default)]
struct Journal {
    created_folders: Vec<PathBuf>,
    renames: Vec<(PathBuf, PathBuf)>,
    /// Holds the new files until they go in, and the old ones until all is well.
    staging: Option<TempDir>,
}

impl Journal {
    fn apply(&mut self, dir: &Path, files: &Files, changes: &Changes) -> Result<()> {
        self.create_folder(dir).map_err(unwritable(dir))?;
        // Inside the output, since a rename cannot cross file systems. If this process is killed,
        // the next run removes what is left there as orphans.
        let staging = TempDir::with_prefix_in(".staging-", dir).map_err(unwritable(dir))?;
        let staging = self.staging.insert(staging).path().to_owned();
        let staged = |age: &str, index: usize| staging.join(format!("{age}-{index}"));

        let incoming = || changes.changed.iter().chain(&changes.missing).enumerate();
        for (index, name) in incoming() {
            fs::write(staged("new", index), &files[name]).map_err(unwritable(&dir.join(name)))?;
        }
        for (index, name) in changes.changed.iter().chain(&changes.orphaned).enumerate() {
            let path = dir.join(name);
            self.rename(&path, &staged("old", index)).map_err(unwritable(&path))?;
        }
        for (index, name) in incoming() {
            let path = dir.join(name);
            self.rename(&staged("new", index), &path).map_err(unwritable(&path))?;
        }
        Ok(())
    }

    fn create_folder(&mut self, folder: &Path) -> io::Result<()> {
        if folder.as_os_str().is_empty() || folder.is_dir() {
            return Ok(());
        }
        folder.parent().map_or(Ok(()), |parent| self.create_folder(parent))?;
        // `new/..` exists as soon as `new` does.
        if !folder.is_dir() {
            fs::create_dir(folder)?;
            self.created_folders.push(folder.to_owned());
        }
        Ok(())
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        to.parent().map_or(Ok(()), |parent| self.create_folder(parent))?;
        fs::rename(from, to)?;
        self.renames.push((from.to_owned(), to.to_owned()));
        Ok(())
    }

    fn undo(mut self) -> std::result::Result<(), Problem> {
        for (from, to) in self.renames.iter().rev() {
            // A new folder may have taken the name of an orphan.
            remove_empty(self.created_folders.iter().filter(|folder| folder.starts_with(from)));
            if let Err(error) = fs::rename(to, from) {
                let kept = self.staging.take().map(TempDir::keep).unwrap_or_default();
                return Err(Place::file(from).problem(
                    format!("writing failed, and so did putting the old output back: {error}"),
                    format!("generate again; until then the old files are in {}", kept.display()),
                ));
            }
        }
        drop(self.staging);
        remove_empty(self.created_folders.iter());
        Ok(())
    }
}

/// Takes folders from the outermost to the innermost. One that holds anything stays.
fn remove_empty(folders: impl DoubleEndedIterator<Item = impl AsRef<Path>>) {
    for folder in folders.rev() {
        let _ = fs::remove_dir(folder);
    }
}

fn remove_emptied_folders(dir: &Path, orphan: &str) {
    remove_empty(orphan.match_indices('/').map(|(end, _)| dir.join(&orphan[..end])));
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> Problem {
    move |error| {
        Place::file(path).problem(
            format!("cannot write: {error}"),
            "check the permissions and the free space; the old output is as it was",
        )
    }
}
