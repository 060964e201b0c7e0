//! Finds a pinned release in the mirror, in the cache or at Khronos.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use super::download::download;
use super::{Pin, SIZE_LIMIT_MIB, Xml, read_path, sha256, unreadable};
use crate::problem::{Place, Problem, Result};

const MIRROR_VARIABLE: &str = "CLFORGE_REGISTRY_MIRROR";
const URL_VARIABLE: &str = "CLFORGE_REGISTRY_URL";
const KHRONOS_URL: &str = "https://raw.githubusercontent.com/KhronosGroup/OpenCL-Docs";

/// A release that cannot be had is no error in itself: `gen` can go on from the committed model.
#[derive(Debug)]
pub enum Found {
    Xml(Xml),
    /// Says what was tried.
    Unavailable(Problem),
}

/// Gets the cl.xml of `pin` for the repository at `root`. A wrong digest is always an error.
pub fn locate(root: &Path, pin: &Pin, offline: bool) -> Result<Found> {
    let mirror = env::var_os(MIRROR_VARIABLE).filter(|folder| !folder.is_empty());
    let base_url = env::var(URL_VARIABLE).ok().filter(|url| !url.is_empty());
    let sources = Sources {
        mirror: mirror.map(PathBuf::from),
        cache: root.join("registry/cache"),
        base_url: (!offline).then(|| base_url.unwrap_or_else(|| KHRONOS_URL.to_owned())),
        patience: Duration::from_secs(5),
    };
    sources.locate(pin)
}

/// The places to look in, in order.
pub(super) struct Sources {
    pub mirror: Option<PathBuf>,
    pub cache: PathBuf,
    /// Holds `TAG/xml/cl.xml`. There is none when offline.
    pub base_url: Option<String>,
    pub patience: Duration,
}

impl Sources {
    pub fn locate(&self, pin: &Pin) -> Result<Found> {
        let in_folder = |folder: &PathBuf| folder.join(&pin.tag).join("cl.xml");
        let cached = in_folder(&self.cache);
        let mut tried = Vec::new();

        match self.mirror.as_ref().map(in_folder) {
            Some(path) => match read_if_present(&path)? {
                Some(xml) => return verify(xml, pin, "put Khronos' file there").map(Found::Xml),
                None => tried.push(format!("{} does not exist", path.display())),
            },
            None => tried.push(format!("{MIRROR_VARIABLE} is not set")),
        }

        match read_if_present(&cached)? {
            Some(xml) => return verify(xml, pin, "delete this cached copy").map(Found::Xml),
            None => tried.push("it is not in the cache".to_owned()),
        }

        match &self.base_url {
            Some(base) => {
                let url = format!("{}/{}/xml/cl.xml", base.trim_end_matches('/'), pin.tag);
                match download(&url, self.patience) {
                    Ok(bytes) => return keep(Xml { path: url.into(), bytes }, pin, cached),
                    Err(error) => tried.push(format!("downloading {url} failed ({error})")),
                }
            }
            None => tried.push("`--offline` forbids a download".to_owned()),
        }

        Ok(Found::Unavailable(Place::file(cached).problem(
            format!("cl.xml of {} cannot be had: {}", pin.tag, tried.join("; ")),
            format!(
                "save xml/cl.xml from the tag {} of KhronosGroup/OpenCL-Docs at this path, \
                 or set {MIRROR_VARIABLE} to a folder that holds {0}/cl.xml",
                pin.tag
            ),
        )))
    }
}

fn read_if_present(path: &Path) -> Result<Option<Xml>> {
    match read_path(path, SIZE_LIMIT_MIB) {
        Ok(bytes) => Ok(Some(Xml { path: path.to_owned(), bytes })),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(unreadable(path, &error).into()),
    }
}

fn keep(downloaded: Xml, pin: &Pin, cached: PathBuf) -> Result<Found> {
    let mut xml = verify(downloaded, pin, "check the pin, and any proxy on the way")?;
    // A read-only checkout can still generate with `--out`; it only downloads each time.
    if store(&cached, &xml.bytes).is_ok() {
        xml.path = cached;
    }
    Ok(Found::Xml(xml))
}

/// Renames the file into place, so that no reader ever sees a part of it.
fn store(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let staging = tempfile::tempdir_in(folder)?;
    let staged = staging.path().join("download");
    fs::write(&staged, bytes)?;
    fs::rename(staged, path)
}

fn verify(xml: Xml, pin: &Pin, remedy: &str) -> Result<Xml> {
    let actual = sha256(&xml.bytes);
    if actual == pin.sha256 {
        return Ok(xml);
    }
    let mut cause = format!("its SHA-256 is {actual}, but {} is pinned to {}", pin.tag, pin.sha256);
    if differs_in_line_endings(&xml.bytes, pin) {
        cause += "; only its line endings were converted, as git's core.autocrlf does";
    }
    let remedy = format!("{remedy}; to generate from an edited registry, use `--registry FILE`");
    Err(Place::file(&xml.path).problem(cause, remedy).into())
}

fn differs_in_line_endings(bytes: &[u8], pin: &Pin) -> bool {
    let unix = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    [unix.replace('\n', "\r\n"), unix].iter().any(|text| sha256(text.as_bytes()) == pin.sha256)
}
