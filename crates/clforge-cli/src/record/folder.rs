//! Claims a folder for one run, so that no trace is overwritten or mixed with another.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clforge_capture::settings;
use clforge_trace::format::{PROCESS_EXTENSION, rank_of, rank_prefix};
use clforge_trace::marker::{self, Job};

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
    let mut other_marker = None;
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let extension = name.rsplit_once('.').map_or("", |(_, end)| end);
        let is_marker = name.ends_with(marker::NAME);
        let is_trace = is_marker || extension == PROCESS_EXTENSION;
        let is_another_ranks = rank.zip(rank_of(&name)).is_some_and(|(own, other)| own != other);
        if is_trace && !is_another_ranks {
            return Ok(None);
        }
        if is_marker {
            other_marker = Some(folder.join(name));
        }
    }
    // A smaller job leaves places free, and so does one that failed at its start. Any one marker tells, since all
    // have passed this test.
    let job = rank.map(settings::job).unwrap_or_default();
    if other_marker.is_some_and(|other| job.is_not(&Job::of_marker(&other))) {
        return Ok(None);
    }
    let marker = folder.join(rank_prefix(rank) + marker::NAME);
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&marker) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
        file => {
            // On a full disk the program still runs, and the tracer says what is wrong.
            let _ = file?.write_all(job.marker(command).as_bytes());
            Ok(Some(Claim { folder: folder.to_owned(), marker, is_new }))
        }
    }
}
