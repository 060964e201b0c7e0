//! The types that the specification's tables give to info names and property keys.

mod asciidoc;
mod review;

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use flate2::read::GzDecoder;

pub use self::review::{Findings, Review};
use crate::c::CType;
use crate::model::GroupKind;
use crate::problem::{Place, Result};
use crate::source;

/// The folders of OpenCL-Docs that describe the API. The core's text comes first, and so wins.
const FOLDERS: [&str; 2] = ["api", "extensions"];
const FILE_LIMIT_MIB: u64 = 16;
const UNPACKED_LIMIT_MIB: u64 = 256;

const REMEDY: &str = "give `--spec` a checkout of KhronosGroup/OpenCL-Docs at the release's tag";

/// What one row of a table says of one name.
#[derive(Debug, PartialEq)]
pub struct Row {
    pub place: Place,
    /// Info or properties, by the table's heading.
    pub kind: GroupKind,
    pub name: String,
    /// The cell without its markup.
    pub text: String,
    /// Nothing if the cell is prose.
    pub c_type: Option<CType>,
    pub input: Option<CType>,
    pub mentions_null: bool,
}

#[derive(Debug)]
pub struct Spec {
    pub rows: Vec<Row>,
}

impl Spec {
    /// Reads a checkout of OpenCL-Docs, or a `.tar.gz` of one.
    pub fn read(path: &Path) -> Result<Self> {
        let documents = if path.is_dir() {
            in_checkout(path)
        } else {
            std::fs::File::open(path).and_then(|file| in_archive(path, file))
        };
        Self::new(path, documents)
    }

    pub fn unpack(address: &str, archive: &[u8]) -> Result<Self> {
        Self::new(Path::new(address), in_archive(Path::new(address), archive))
    }

    fn new(path: &Path, documents: io::Result<Vec<(PathBuf, Vec<u8>)>>) -> Result<Self> {
        let refuse = |cause: String| Place::file(path).problem(cause, REMEDY);
        let mut documents =
            documents.map_err(|error| refuse(format!("cannot read the specification: {error}")))?;
        documents.sort();
        let rows = documents
            .iter()
            .flat_map(|(path, bytes)| asciidoc::rows(&Place::file(path), &source::decode(bytes)));
        match Vec::from_iter(rows) {
            rows if rows.is_empty() => {
                Err(refuse("no table of return types is in api/ or extensions/".to_owned()).into())
            }
            rows => Ok(Self { rows }),
        }
    }
}

fn is_document(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "asciidoc" || extension == "adoc")
}

fn in_checkout(root: &Path) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut documents = Vec::new();
    for folder in FOLDERS.iter().map(|folder| root.join(folder)).filter(|folder| folder.is_dir()) {
        for entry in folder.read_dir()? {
            let path = entry?.path();
            if is_document(&path) && path.is_file() {
                let named = |error| io::Error::other(format!("{}: {error}", path.display()));
                let bytes = source::read_path(&path, FILE_LIMIT_MIB).map_err(named)?;
                documents.push((path, bytes));
            }
        }
    }
    Ok(documents)
}

/// Nothing is written to disk. An archive from GitHub has one top folder, named after the tag.
fn in_archive(name: &Path, archive: impl Read) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let unpacked = source::read_within(GzDecoder::new(archive), UNPACKED_LIMIT_MIB)?;
    let mut documents = Vec::new();
    for entry in tar::Archive::new(unpacked.as_slice()).entries()? {
        let entry = entry?;
        let path = entry.path()?.into_owned();
        let parts = Vec::from_iter(path.components().filter(|part| *part != Component::CurDir));
        let ([folder, file] | [_, folder, file]) = parts[..] else { continue };
        if is_document(&path) && FOLDERS.iter().any(|known| folder.as_os_str() == *known) {
            let bytes = source::read_within(entry, FILE_LIMIT_MIB)?;
            documents.push((name.join(folder).join(file), bytes));
        }
    }
    Ok(documents)
}
