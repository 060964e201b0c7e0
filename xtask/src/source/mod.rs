//! Where cl.xml comes from: a file that the user names, or a pinned Khronos release.

mod download;
mod locate;
mod pins;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

pub use self::locate::{Found, locate};
pub use self::pins::{Pin, Pins};
use crate::problem::{Place, Problem, Result};

/// The largest registry that is read, about sixty times the size of Khronos' own.
const SIZE_LIMIT_MIB: u64 = 32;
const SIZE_LIMIT: u64 = SIZE_LIMIT_MIB << 20;

/// A registry as it was stored, before any decoding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Xml {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// Reads a registry of at most 32 MiB from a file or a pipe.
pub fn read_file(path: &Path) -> Result<Xml> {
    let bytes = read_path(path).map_err(|error| unreadable(path, &error))?;
    Ok(Xml { path: path.to_owned(), bytes })
}

/// The digest in lower-case hexadecimal, as `sha256sum` prints it.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn read_path(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > SIZE_LIMIT {
        return Err(too_large());
    }
    read_within_limit(file)
}

/// Counts as it reads, since pipes, devices and servers do not tell their length truthfully.
fn read_within_limit(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = reader.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
    if length as u64 > SIZE_LIMIT { Err(too_large()) } else { Ok(bytes) }
}

fn too_large() -> io::Error {
    let cause = format!("it is larger than the limit of {SIZE_LIMIT_MIB} MiB");
    io::Error::new(io::ErrorKind::FileTooLarge, cause)
}

fn unreadable(path: &Path, error: &io::Error) -> Problem {
    let remedy = match error.kind() {
        io::ErrorKind::FileTooLarge => "check that this is cl.xml, which is under 1 MiB",
        io::ErrorKind::IsADirectory => "name the file cl.xml itself, not its folder",
        io::ErrorKind::PermissionDenied => "make the file readable",
        _ => "check the path; the registry is xml/cl.xml in KhronosGroup/OpenCL-Docs",
    };
    Place::file(path).problem(format!("cannot read the registry: {error}"), remedy)
}

#[cfg(test)]
mod tests;
