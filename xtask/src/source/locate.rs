//! Finds a pinned release in the mirror, in the cache or at Khronos.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use super::download::download;
use super::{Pin, Pins, SIZE_LIMIT_MIB, Xml, is_tag, read_path, sha256, unreadable};
use crate::problem::{Place, Problem, Result};

const MIRROR_VARIABLE: &str = "CLFORGE_REGISTRY_MIRROR";
const URL_VARIABLE: &str = "CLFORGE_REGISTRY_URL";
const KHRONOS_URL: &str = "https://raw.githubusercontent.com/KhronosGroup/OpenCL-Docs";
const KHRONOS_REPOSITORY: &str = "https://github.com/KhronosGroup/OpenCL-Docs";
const CACHE: &str = "registry/cache";

const PATIENCE: Duration = Duration::from_secs(5);
/// GitHub packs an archive only when it is asked for one.
const ARCHIVE_PATIENCE: Duration = Duration::from_secs(20);
const ARCHIVE_LIMIT_MIB: u64 = 128;

/// A release that cannot be had is no error in itself: `gen` can go on from the committed model.
#[derive(Debug)]
pub enum Found {
    Xml(Xml),
    /// Says what was tried.
    Unavailable(Problem),
}

/// Gets the cl.xml of `pin` for the repository at `root`. A wrong digest is always an error.
pub fn locate(root: &Path, pin: &Pin, offline: bool) -> Result<Found> {
    Sources::new(root, offline).locate(pin)
}

/// Gets the cl.xml of any tag. One that is not pinned has no digest to check, and is not cached.
pub fn release(root: &Path, pins: &Pins, tag: &str, offline: bool) -> Result<Xml> {
    if !is_tag(tag) {
        let remedy = "give a tag of KhronosGroup/OpenCL-Docs, such as v3.1.1";
        return Err(Place::file(tag).problem("this is not a release tag", remedy).into());
    }
    match Sources::new(root, offline).find(tag, pins.find(tag).ok())? {
        Found::Xml(xml) => Ok(xml),
        Found::Unavailable(problem) => Err(problem.into()),
    }
}

/// Keeps a release that has just been pinned, if it was downloaded.
pub fn cache(root: &Path, tag: &str, xml: &Xml) {
    if !xml.path.exists() {
        // Without the copy, the next run downloads it again.
        let _ = store(&root.join(CACHE).join(tag).join("cl.xml"), &xml.bytes);
    }
}

/// Downloads all of OpenCL-Docs at `tag` as a `.tar.gz`. Gives the address too.
pub fn archive(tag: &str) -> (String, io::Result<Vec<u8>>) {
    let base = own_server().unwrap_or_else(|| format!("{KHRONOS_REPOSITORY}/archive/refs/tags"));
    let url = format!("{}/{tag}.tar.gz", base.trim_end_matches('/'));
    let bytes = download(&url, ARCHIVE_PATIENCE, ARCHIVE_LIMIT_MIB);
    (url, bytes)
}

fn own_server() -> Option<String> {
    env::var(URL_VARIABLE).ok().filter(|url| !url.is_empty())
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
    fn new(root: &Path, offline: bool) -> Self {
        let mirror = env::var_os(MIRROR_VARIABLE).filter(|folder| !folder.is_empty());
        Self {
            mirror: mirror.map(PathBuf::from),
            cache: root.join(CACHE),
            base_url: (!offline).then(|| own_server().unwrap_or_else(|| KHRONOS_URL.to_owned())),
            patience: PATIENCE,
        }
    }

    pub fn locate(&self, pin: &Pin) -> Result<Found> {
        self.find(&pin.tag, Some(pin))
    }

    fn find(&self, tag: &str, pin: Option<&Pin>) -> Result<Found> {
        let in_folder = |folder: &PathBuf| folder.join(tag).join("cl.xml");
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
                let url = format!("{}/{}/xml/cl.xml", base.trim_end_matches('/'), tag);
                match download(&url, self.patience, SIZE_LIMIT_MIB) {
                    Ok(bytes) => return keep(Xml { path: url.into(), bytes }, pin, cached),
                    Err(error) => tried.push(format!("downloading {url} failed ({error})")),
                }
            }
            None => tried.push("`--offline` forbids a download".to_owned()),
        }

        Ok(Found::Unavailable(Place::file(cached).problem(
            format!("cl.xml of {tag} cannot be had: {}", tried.join("; ")),
            format!(
                "save xml/cl.xml from the tag {tag} of KhronosGroup/OpenCL-Docs at this path, \
                 or set {MIRROR_VARIABLE} to a folder that holds {tag}/cl.xml"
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

fn keep(downloaded: Xml, pin: Option<&Pin>, cached: PathBuf) -> Result<Found> {
    let mut xml = verify(downloaded, pin, "check the pin, and any proxy on the way")?;
    // A read-only checkout can still generate with `--out`; it only downloads each time.
    if pin.is_some() && store(&cached, &xml.bytes).is_ok() {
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

fn verify(xml: Xml, pin: Option<&Pin>, remedy: &str) -> Result<Xml> {
    let actual = sha256(&xml.bytes);
    let Some(pin) = pin.filter(|pin| pin.sha256 != actual) else { return Ok(xml) };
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
