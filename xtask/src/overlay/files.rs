//! Finds and reads the overlay's files: the project's, then a vendor's.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::problem::{Place, Printable, Problems, Result};
use crate::source;

pub const FOLDER: &str = "registry/overlay";

const MAX_FACTS_MIB: u64 = 4;

/// What a vendor adds, without touching the project's files.
#[derive(Debug, Default, clap::Args)]
pub struct Additions {
    /// More extensions, in the form of cl.xml (may be repeated)
    #[arg(long, value_name = "FILE")]
    pub fragment: Vec<PathBuf>,

    /// More facts: a TOML file, or a folder of TOML files and XML fragments (may be repeated)
    #[arg(long, value_name = "PATH")]
    pub overlay: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// It holds XML, not facts.
    pub is_fragment: bool,
    pub from_vendor: bool,
}

/// The files of each folder come in the order of their names.
pub fn read(root: &Path, additions: &Additions) -> Result<Vec<File>> {
    let mut problems = Problems::default();
    let own = root.join(FOLDER);
    let mut paths: Vec<(PathBuf, bool, bool)> = Vec::new();
    let given = additions.overlay.iter().map(|path| (path, true));
    for (path, from_vendor) in [(&own, false)].into_iter().chain(given) {
        let found = problems.note(list(path, from_vendor)).unwrap_or_default();
        paths.extend(
            found.into_iter().map(|path| (path.clone(), has_extension(&path, "xml"), from_vendor)),
        );
    }
    paths.extend(additions.fragment.iter().map(|path| (path.clone(), true, true)));
    // A file may be given beside its folder.
    let mut seen = HashSet::new();
    paths.retain(|(path, ..)| path.canonicalize().map_or(true, |real| seen.insert(real)));

    let mut files = Vec::new();
    for (path, is_fragment, from_vendor) in paths {
        let bytes = if is_fragment {
            source::read_file(&path).map(|xml| xml.bytes)
        } else {
            read_facts(&path)
        };
        files.extend(problems.note(bytes).map(|bytes| File {
            path,
            bytes,
            is_fragment,
            from_vendor,
        }));
    }
    problems.or(files)
}

fn list(path: &Path, from_vendor: bool) -> Result<Vec<PathBuf>> {
    if from_vendor && !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let remedy = if from_vendor { "check the path" } else { "restore the folder from git" };
    let refuse = |cause: String| Place::file(path).problem(cause, remedy);
    let entries = fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>());
    let mut paths = entries.map_err(|error| refuse(format!("cannot read the overlay: {error}")))?;
    // Hidden files are what editors and file managers leave behind.
    let hidden = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    paths.retain(|path| !hidden(path));
    paths.sort();
    let is_read = |path: &Path| has_extension(path, "toml") || has_extension(path, "xml");
    for path in paths.iter().filter(|path| !is_read(path)) {
        // Notepad adds an ending of its own.
        if path.is_dir() || (has_extension(path, "txt") && is_read(&path.with_extension(""))) {
            let (name, why) =
                (path.to_string_lossy(), "only .toml and .xml files in the folder itself are");
            eprintln!("warning: {} is not read: {why}", Printable(&name));
        }
    }
    paths.retain(|path| is_read(path));
    if paths.is_empty() {
        return Err(refuse("this folder holds no .toml or .xml file".to_owned()).into());
    }
    Ok(paths)
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn read_facts(path: &Path) -> Result<Vec<u8>> {
    source::read_path(path, MAX_FACTS_MIB).map_err(|error| {
        let cause = format!("cannot read this overlay file: {error}");
        Place::file(path).problem(cause, "check that the path names a TOML file of facts").into()
    })
}
