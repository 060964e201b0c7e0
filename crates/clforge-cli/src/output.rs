//! The files and folders that the user names for output.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use clforge_trace::format::PROCESS_EXTENSION;

fn cannot_write(path: &Path, cause: io::Error) -> anyhow::Error {
    match cause.kind() {
        // The reader of a pipe may stop when it likes.
        io::ErrorKind::BrokenPipe => cause.into(),
        io::ErrorKind::DirectoryNotEmpty => anyhow!("{cause} with -o"),
        _ => anyhow!("cannot write {}: {cause}; choose another place with -o", path.display()),
    }
}

/// Stands for standard output.
const DASH: &str = "-";

/// Replaces the file only when the new one is complete.
pub fn file(path: &Path, write: impl FnOnce(File) -> io::Result<()>) -> Result<()> {
    let path = if path.as_os_str() == DASH { Path::new("/dev/stdout") } else { path };
    if path.is_dir() {
        bail!("{} is a folder; name a file with -o", path.display());
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if is_named_like_a_trace(path) {
        bail!("{} is named like a part of a trace; choose another name with -o", path.display());
    }
    let written = if let Some(stream) = stream(path) {
        stream.and_then(write)
    } else {
        let staged = target.with_file_name(format!(".clforge-{}.partial", std::process::id()));
        crate::signal::remove_on_interrupt(&staged);
        let file =
            target.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(&staged));
        let written = file.and_then(write).and_then(|()| fs::rename(&staged, &target));
        written.inspect_err(|_| drop(fs::remove_file(&staged)))
    };
    written.map_err(|cause| cannot_write(path, cause))
}

/// Writing there could replace a process's file, or add one that readers refuse.
pub fn is_named_like_a_trace(path: &Path) -> bool {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    target.extension().is_some_and(|ending| ending.eq_ignore_ascii_case(PROCESS_EXTENSION))
}

/// Opens what can only be added to: a file that is open already, a device or a pipe.
pub fn stream(path: &Path) -> Option<io::Result<File>> {
    let standard = shared_with(io::stdout(), path).or_else(|| shared_with(io::stderr(), path));
    standard.map(Ok).or_else(|| {
        let is_stream = path.exists() && (is_descriptor(path) || !path.is_file());
        is_stream.then(|| File::options().append(true).open(path))
    })
}

/// A copy of the stream, if that is where the path leads. Whoever opened it would not see a file that took its name.
fn shared_with(stream: impl AsFd, path: &Path) -> Option<File> {
    let stream = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    let (own, named) = (stream.metadata().ok()?, path.metadata().ok()?);
    ((own.dev(), own.ino()) == (named.dev(), named.ino())).then_some(stream)
}

/// Whether the path leads through a link like `/proc/self/fd/2`, as `/dev/stderr` does.
fn is_descriptor(path: &Path) -> bool {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let folder = |link: PathBuf| link.parent()?.canonicalize().ok();
    let links = std::iter::successors(Some(path.to_owned()), follow);
    links.filter_map(folder).any(|folder| folder.starts_with("/proc"))
}

/// Takes only a folder that is new or empty. A new one is removed again if the writing fails.
pub fn folder<T>(path: &Path, write: impl FnOnce() -> io::Result<T>) -> Result<T> {
    if path.as_os_str() == DASH {
        bail!("this output is a folder, which standard output cannot take; name one with -o");
    }
    let is_new = !path.exists();
    clforge_analysis::claim_folder(path).map_err(|cause| cannot_write(path, cause))?;
    write().map_err(|cause| {
        if is_new {
            let _ = fs::remove_dir_all(path);
        }
        cannot_write(path, cause)
    })
}
