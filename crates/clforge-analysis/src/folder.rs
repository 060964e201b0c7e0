//! Folders for output.

use std::path::Path;
use std::{fs, io};

/// Makes a folder, or takes one that is empty, so that nothing is overwritten or mixed.
pub fn claim_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    if fs::read_dir(path)?.next().is_some() {
        let cause = format!("{} is not empty; choose a new or empty folder", path.display());
        return Err(io::Error::new(io::ErrorKind::DirectoryNotEmpty, cause));
    }
    Ok(())
}
