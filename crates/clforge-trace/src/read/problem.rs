//! What can be wrong with a trace.

use std::fmt;
use std::path::{Path, PathBuf};

use clforge_api::steers_terminal;

/// Why a trace cannot be read at all.
#[derive(Debug)]
pub struct Error {
    path: PathBuf,
    kind: ErrorKind,
}

/// The cause of an [`Error`].
#[derive(Debug)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system would not read the path.
    Io(std::io::Error),
    /// The path holds something else.
    NotATrace,
    /// The file has this format version, which a later release writes.
    NewerFormat(u32),
}

impl Error {
    pub(super) fn new(path: &Path, kind: ErrorKind) -> Self {
        Self { path: path.to_owned(), kind }
    }

    /// The file or folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", Printable(&self.path.to_string_lossy()))?;
        let remedy = "give the folder that `clforge record` wrote";
        match &self.kind {
            ErrorKind::Io(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                write!(f, "{error}; read it as the user who recorded it")
            }
            ErrorKind::Io(error) => write!(f, "{error}; {remedy}"),
            ErrorKind::NotATrace => {
                write!(f, "this is not a clforge trace; {remedy}, unpacked if it was archived")
            }
            ErrorKind::NewerFormat(version) => write!(
                f,
                "the trace has format version {version}, and this clforge reads up to version {}; \
                 install a newer clforge",
                crate::format::VERSION
            ),
        }
    }
}

impl std::error::Error for Error {}

/// Something that a trace lacks. The rest of it can be trusted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Warning {
    /// The process's file, or the trace's folder.
    pub path: PathBuf,
    /// Where in the file the damage starts, if that is the cause.
    pub offset: Option<u64>,
    /// What is missing, and why.
    pub message: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", Printable(&self.path.to_string_lossy()))?;
        if let Some(offset) = self.offset {
            write!(f, "at byte {offset}: ")?;
        }
        write!(f, "{}", Printable(&self.message))
    }
}

/// Shows text from a trace with its control characters escaped, so that it cannot steer a terminal.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some((at, control)) =
            rest.char_indices().find(|&(_, letter)| steers_terminal(letter))
        {
            write!(f, "{}{}", &rest[..at], control.escape_default())?;
            rest = &rest[at + control.len_utf8()..];
        }
        f.write_str(rest)
    }
}
