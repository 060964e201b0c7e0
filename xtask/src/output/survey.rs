//! Reads the output folder, without following a symbolic link inside it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use walkdir::WalkDir;

use super::{Changes, Files, MARKER};
use crate::problem::{Place, Problem, Problems, Result};

/// Folders that other tools own, and that may hold copies of generated files.
const NEVER_ENTERED: [&str; 2] = ["target", ".git"];

/// The marker must lie within this many bytes, so that large files cost little to rule out.
const HEAD_LENGTH: usize = 1024;

pub(super) struct Survey {
    pub changes: Changes,
    /// If so, a file without the marker is a damaged one of ours rather than somebody's work.
    pub holds_our_output: bool,
}

impl Survey {
    pub fn of(dir: &Path, files: &Files) -> Result<Self> {
        if dir.exists() && !dir.is_dir() {
            return Err(in_the_way(dir, "this is a file, but a folder is needed").into());
        }
        let (ours, strays): (Vec<_>, Vec<_>) =
            marked_files(dir)?.into_iter().partition(|name| files.contains_key(name));
        let mut changes = Changes { orphaned: orphans(&strays, files), ..Changes::default() };

        let mut problems = Problems::default();
        for (name, text) in files {
            match problems.note(state(dir, name, text, &changes.orphaned)) {
                Some(State::Changed) => changes.changed.push(name.clone()),
                Some(State::Missing) => changes.missing.push(name.clone()),
                Some(State::Current) | None => {}
            }
        }
        problems.or(Self { changes, holds_our_output: !ours.is_empty() })
    }
}

enum State {
    Current,
    Changed,
    Missing,
}

fn state(dir: &Path, name: &str, text: &str, orphans: &[String]) -> Result<State> {
    let path = dir.join(name);
    if !name.split('/').all(is_plain_component) || !has_marker(text.as_bytes()) {
        let rule = format!("emit it at a plain relative path, with {MARKER} in its first line");
        return Err(Place::file(path).problem("an emitter made an invalid file", rule).into());
    }

    for folder in name.match_indices('/').map(|(end, _)| &name[..end]) {
        let path = dir.join(folder);
        match entry_at(&path)? {
            None => return Ok(State::Missing),
            Some(entry) if entry.is_dir() => {}
            Some(entry) if entry.is_symlink() => {
                return Err(in_the_way(&path, "output is not written through a link").into());
            }
            Some(_) if orphans.iter().any(|orphan| orphan == folder) => return Ok(State::Missing),
            Some(_) => return Err(in_the_way(&path, "a generated folder belongs here").into()),
        }
    }

    let Some(entry) = entry_at(&path)? else { return Ok(State::Missing) };
    if entry.is_dir() {
        return Err(in_the_way(&path, "this is a folder, but a generated file belongs here").into());
    }
    let current = entry.is_file()
        && entry.len() == text.len() as u64
        && fs::read(&path).map_err(|error| unreadable(&path, &error))? == text.as_bytes();
    Ok(if current { State::Current } else { State::Changed })
}

fn is_plain_component(component: &str) -> bool {
    !matches!(component, "" | "." | "..")
        && !component.contains(['\\', ':'])
        && !NEVER_ENTERED.contains(&component)
}

fn entry_at(path: &Path) -> Result<Option<fs::Metadata>> {
    match fs::symlink_metadata(path) {
        Ok(entry) => Ok(Some(entry)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(unreadable(path, &error).into()),
    }
}

/// Spares any other run's output further down, such as `generated/` after `--out .`.
fn orphans(strays: &[String], files: &Files) -> Vec<String> {
    let other_outputs: BTreeSet<&str> = strays
        .iter()
        .flat_map(|stray| stray.match_indices('/').map(|(slash, _)| stray.split_at(slash + 1)))
        // A bare name such as README.md proves nothing: a dropped crate has one too.
        .filter(|(_, name)| name.contains('/') && files.contains_key(*name))
        .map(|(folder, _)| folder)
        .collect();
    let is_orphan = |stray: &&String| !other_outputs.iter().any(|other| stray.starts_with(other));
    strays.iter().filter(is_orphan).cloned().collect()
}

fn marked_files(dir: &Path) -> Result<BTreeSet<String>> {
    let entries = WalkDir::new(dir)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| !NEVER_ENTERED.iter().any(|name| entry.file_name() == *name));
    let mut marked = BTreeSet::new();
    for entry in entries {
        let name = entry.map_err(io::Error::from).and_then(|entry| {
            let is_marked = entry.file_type().is_file() && has_marker(&head(entry.path())?);
            Ok(relative_name(dir, entry.path()).filter(|_| is_marked))
        });
        match name {
            Ok(name) => marked.extend(name),
            // What has gone, or is closed to this user, was not left there by us.
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {}
            Err(error) => return Err(unreadable(dir, &error).into()),
        }
    }
    Ok(marked)
}

fn relative_name(dir: &Path, path: &Path) -> Option<String> {
    let components = path.strip_prefix(dir).ok()?.iter().map(|component| component.to_str());
    Some(components.collect::<Option<Vec<_>>>()?.join("/"))
}

fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD_LENGTH);
    File::open(path)?.take(HEAD_LENGTH as u64).read_to_end(&mut head)?;
    Ok(head)
}

fn has_marker(bytes: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_LENGTH)]);
    head.lines().next().is_some_and(|line| line.contains(MARKER))
}

fn in_the_way(path: &Path, cause: &str) -> Problem {
    Place::file(path).problem(cause, "move it away, or give `--out` another folder")
}

fn unreadable(path: &Path, error: &io::Error) -> Problem {
    let remedy = "check the path and its permissions, or give `--out` another folder";
    Place::file(path).problem(format!("cannot read the old output: {error}"), remedy)
}
