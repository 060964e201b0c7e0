//! Claims a folder for one run, so that no trace is overwritten or mixed with another.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clforge_capture::settings::job_size;
use clforge_trace::format::{PROCESS_EXTENSION, RUN_MARKER, rank_prefix};

/// Starts the last line of a rank's marker.
const SIZE_LABEL: &str = "ranks: ";

pub struct Claim {
    pub folder: PathBuf,
    marker: PathBuf,
    is_new: bool,
}

impl Claim {
    /// For a program that did not start.
    pub fn withdraw(self) {
        let _ = fs::remove_file(&self.marker);
        if self.is_new {
            let _ = fs::remove_dir(&self.folder);
        }
    }
}

/// The ranks of a job share a folder, and each claims only its own place in it.
pub fn claim(chosen: Option<&Path>, command: &[OsString], rank: Option<u32>) -> Result<Claim> {
    let attempt = |folder: &Path| {
        try_claim(folder, command, rank).map_err(|error| {
            anyhow!(
                "cannot put a trace in {}: {error}; choose another folder with -o",
                folder.display()
            )
        })
    };
    if let Some(folder) = chosen {
        let Some(claim) = attempt(folder)? else {
            bail!(
                "{} already holds a trace; choose another folder with -o, or remove the trace",
                folder.display()
            );
        };
        return Ok(claim);
    }
    let program = Path::new(&command[0]).file_name().unwrap_or_default().to_string_lossy();
    let plain = |letter: char| {
        if letter.is_alphanumeric() || "-_.+".contains(letter) { letter } else { '_' }
    };
    let stem: String = program.trim_start_matches(['.', '-']).chars().map(plain).take(50).collect();
    let mut folder = format!("{stem}.trace");
    for number in 2.. {
        if !Path::new(&folder).is_file()
            && let Some(claim) = attempt(Path::new(&folder))?
        {
            return Ok(claim);
        }
        folder = format!("{stem}-{number}.trace");
    }
    unreachable!("the numbers do not run out")
}

/// Gives nothing if the folder is taken.
fn try_claim(folder: &Path, command: &[OsString], rank: Option<u32>) -> io::Result<Option<Claim>> {
    let is_new = !folder.exists();
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let prefix = rank_prefix(rank);
    let mut other_marker = None;
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let extension = name.rsplit_once('.').map_or("", |(_, end)| end);
        let is_marker = name.ends_with(RUN_MARKER);
        let is_trace = is_marker || extension == PROCESS_EXTENSION;
        let is_another_ranks =
            rank.is_some() && name.starts_with("rank") && !name.starts_with(&prefix);
        if is_trace && !is_another_ranks {
            return Ok(None);
        }
        if is_marker {
            other_marker = Some(folder.join(name));
        }
    }
    // A larger job's last ranks find their places free. Any one marker tells, since all have passed this test.
    let size = rank.and_then(job_size);
    let other_size = other_marker.as_deref().and_then(marked_size);
    if size.zip(other_size).is_some_and(|(own, other)| own != other) {
        return Ok(None);
    }
    let marker = folder.join(prefix + RUN_MARKER);
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&marker) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
        file => {
            let size = size.map(|size| format!("{SIZE_LABEL}{size}\n")).unwrap_or_default();
            // The command is for people. On a full disk the program still runs, and the tracer says what is wrong.
            let _ = file?.write_all(format!("{command:?}\n{size}").as_bytes());
            Ok(Some(Claim { folder: folder.to_owned(), marker, is_new }))
        }
    }
}

/// A marker that is still being written has none.
fn marked_size(marker: &Path) -> Option<u32> {
    let text = fs::read_to_string(marker).ok()?;
    text.strip_suffix('\n')?.rsplit_once(SIZE_LABEL)?.1.parse().ok()
}
