//! Where cl.xml comes from: a file that the user names, or a pinned Khronos release.

mod download;
mod locate;
mod pins;

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

pub use self::locate::{Found, archive, cache, locate, release};
pub use self::pins::{Pin, Pins, is_tag};
use crate::problem::{Place, Problem, Result};

/// The largest registry that is read, about sixty times the size of Khronos' own.
pub const SIZE_LIMIT_MIB: u64 = 32;

/// A registry as it was stored, before any decoding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Xml {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

/// Reads a registry of at most 32 MiB from a file or a pipe.
pub fn read_file(path: &Path) -> Result<Xml> {
    let bytes = read_path(path, SIZE_LIMIT_MIB).map_err(|error| unreadable(path, &error))?;
    Ok(Xml { path: path.to_owned(), bytes })
}

/// The digest in lower-case hexadecimal, as `sha256sum` prints it.
pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// UTF-8 or UTF-16, without its BOM. What is neither becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let unit = match bytes {
        [0xff, 0xfe, ..] | [(1..), 0, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] | [0, (1..), ..] => u16::from_be_bytes,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => return String::from_utf8_lossy(rest),
    };
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(units.strip_prefix(&[0xfeff]).unwrap_or(&units)).into()
}

pub fn read_path(path: &Path, limit_mib: u64) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    if file.metadata()?.len() > limit_mib << 20 {
        return Err(too_large(limit_mib));
    }
    read_within(file, limit_mib)
}

/// Counts as it reads, since pipes, devices and servers do not tell their length truthfully.
pub fn read_within(reader: impl Read, limit_mib: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = reader.take((limit_mib << 20) + 1).read_to_end(&mut bytes)?;
    if length as u64 > limit_mib << 20 { Err(too_large(limit_mib)) } else { Ok(bytes) }
}

fn too_large(limit_mib: u64) -> io::Error {
    let cause = format!("it is larger than the limit of {limit_mib} MiB");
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
