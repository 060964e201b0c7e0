//! Claims a folder for one run, so that no trace is overwritten or mixed with another.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clforge_trace::format::{PROCESS_EXTENSION, RUN_EXTENSION, rank_prefix};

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
        if let Some(claim) = attempt(Path::new(&folder))? {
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
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let is_trace = name
            .rsplit_once('.')
            .is_some_and(|(_, end)| [PROCESS_EXTENSION, RUN_EXTENSION].contains(&end));
        let is_another_ranks =
            rank.is_some() && name.starts_with("rank") && !name.starts_with(&prefix);
        if is_trace && !is_another_ranks {
            return Ok(None);
        }
    }
    let marker = folder.join(format!("{prefix}clforge.{RUN_EXTENSION}"));
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(&marker) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
        file => {
            // The text is for people. On a full disk the program still runs, and the tracer says what is wrong.
            let _ = file?.write_all(format!("{command:?}\n").as_bytes());
            Ok(Some(Claim { folder: folder.to_owned(), marker, is_new }))
        }
    }
}
