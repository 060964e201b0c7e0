//! Finds the libraries that the dynamic linker would give a program, had the stand-in not taken the loader's name.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use elf::abi::{DT_NEEDED, DT_RPATH, DT_RUNPATH, PT_TLS};
use elf::endian::NativeEndian;

use super::{MARK, is_loader_name};
use crate::settings::variable;

/// What an executable or a library says about its libraries, and where they are.
#[derive(Debug, Default)]
pub struct Needs {
    libraries: Vec<Vec<u8>>,
    rpath: Vec<PathBuf>,
    runpath: Vec<PathBuf>,
}

impl Needs {
    /// A script, or anything else that is not dynamically linked, has none.
    pub fn of(object: &Path) -> Self {
        Self::read(object).unwrap_or_default()
    }

    fn read(object: &Path) -> Option<Self> {
        let mut elf = open(object)?;
        let entries: Vec<_> = elf.dynamic().ok()??.iter().collect();
        let (_, strings) = elf.dynamic_symbol_table().ok()??;
        let origin = fs::canonicalize(object).ok()?.parent()?.to_owned();
        let mut needs = Self::default();
        for entry in entries {
            let text = || strings.get_raw(entry.d_val() as usize).unwrap_or_default();
            match entry.d_tag {
                DT_NEEDED => needs.libraries.push(text().to_owned()),
                DT_RPATH => needs.rpath = folders(text(), &origin),
                DT_RUNPATH => needs.runpath = folders(text(), &origin),
                _ => {}
            }
        }
        Some(needs)
    }

    pub fn links_loader(&self) -> bool {
        self.libraries.iter().any(|name| is_loader_name(name))
    }

    pub fn linked_loader(&self) -> Option<PathBuf> {
        self.library(self.libraries.iter().find(|name| is_loader_name(name))?)
    }

    pub fn loader(&self) -> Option<PathBuf> {
        self.library(b"libOpenCL.so.1")
    }

    /// What its own libraries and the preloaded ones take of each thread's local storage. A library does not say
    /// whether it needs a fixed place there: that depends on who uses its variables.
    pub fn thread_local_bytes(&self) -> u64 {
        let preloaded = variable("LD_PRELOAD").unwrap_or_default();
        let preloaded = preloaded.as_bytes().split(|byte| b": ".contains(byte));
        let bytes = |name| {
            let elf = open(&self.library(name)?)?;
            let segment = elf.segments().iter().find(|segment| segment.p_type == PT_TLS)?;
            Some(segment.p_memsz.saturating_add(segment.p_align))
        };
        let names = self.libraries.iter().map(Vec::as_slice).chain(preloaded);
        names.filter_map(bytes).fold(0, u64::saturating_add)
    }

    /// Searches in the order that ld.so(8) gives.
    fn library(&self, name: &[u8]) -> Option<PathBuf> {
        let file = Path::new(OsStr::from_bytes(name));
        if name.contains(&b'/') {
            return Some(file.to_owned());
        }
        let rpath = if self.runpath.is_empty() { &self.rpath[..] } else { &[] };
        let environment =
            variable("LD_LIBRARY_PATH").map(|list| folders(list.as_bytes(), Path::new(".")));
        let chosen = rpath.iter().chain(environment.iter().flatten()).chain(&self.runpath);
        let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        let system =
            [&multiarch, "/usr/lib64", "/usr/lib"].map(|folder| Path::new(folder).join(file));
        let cached = std::iter::once_with(|| {
            cached(&fs::read("/etc/ld.so.cache").unwrap_or_default(), name)
        });
        let mut candidates =
            chosen.map(|folder| folder.join(file)).chain(cached.flatten()).chain(system);
        candidates.find(|path| is_native_library(path) && !is_tracer(path))
    }
}

fn open(object: &Path) -> Option<elf::ElfStream<NativeEndian, File>> {
    elf::ElfStream::open_stream(File::open(object).ok()?).ok()
}

fn folders(list: &[u8], origin: &Path) -> Vec<PathBuf> {
    let expand =
        |folder: &[u8]| match folder.strip_prefix(b"$ORIGIN").or(folder.strip_prefix(b"${ORIGIN}"))
        {
            Some(rest) => OsStr::from_bytes(&[origin.as_os_str().as_bytes(), rest].concat()).into(),
            None => Path::new(".").join(OsStr::from_bytes(folder)),
        };
    list.split(|&byte| byte == b':').map(expand).collect()
}

/// The libraries of this name in `ldconfig`'s cache, best first.
fn cached(cache: &[u8], wanted: &[u8]) -> Vec<PathBuf> {
    const ENTRIES_START: usize = 48;
    const ENTRY_BYTES: usize = 24;
    // An older format may come first. Offsets count from the newer one's header.
    let cache = find(cache, b"glibc-ld.so.cache1.1").map_or(&[][..], |start| &cache[start..]);
    let number =
        |offset: usize| Some(u32::from_ne_bytes(*cache.get(offset..)?.first_chunk()?) as usize);
    let text = |offset: usize| cache.get(number(offset)?..)?.split(|&byte| byte == 0).next();
    (0..number(20).unwrap_or(0))
        .map(|index| ENTRIES_START + index * ENTRY_BYTES)
        .map_while(|entry| Some((text(entry + 4)?, entry)))
        .filter(|(name, _)| *name == wanted)
        .filter_map(|(_, entry)| Some(OsStr::from_bytes(text(entry + 8)?).into()))
        .collect()
}

fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    // SAFETY: both ranges are slices.
    let found = unsafe {
        libc::memmem(bytes.as_ptr().cast(), bytes.len(), part.as_ptr().cast(), part.len())
    };
    (!found.is_null()).then(|| found.addr() - bytes.as_ptr().addr())
}

/// Whether it is an ELF file with this process's pointer width.
pub(super) fn is_native_library(path: &Path) -> bool {
    let mut start = [0; 5];
    let class = (size_of::<usize>() / 4) as u8;
    File::open(path).and_then(|file| file.read_exact_at(&mut start, 0)).is_ok()
        && start == [0x7f, b'E', b'L', b'F', class]
}

fn is_tracer(library: &Path) -> bool {
    let exports_mark = || {
        let mut elf = open(library)?;
        let (symbols, names) = elf.dynamic_symbol_table().ok()??;
        Some(
            symbols
                .iter()
                .any(|symbol| names.get_raw(symbol.st_name as usize).ok() == Some(MARK.to_bytes())),
        )
    };
    exports_mark().unwrap_or(false)
}

/// A loader that knows layers names the variable that lists them.
pub fn supports_layers(loader: &Path) -> bool {
    fs::read(loader).is_ok_and(|bytes| find(&bytes, b"OPENCL_LAYERS\0").is_some())
}

pub(super) fn is_preloaded(library: &Path) -> bool {
    let list = variable("LD_PRELOAD").unwrap_or_default();
    let mut entries = list.as_bytes().split(|byte| b": ".contains(byte));
    entries.any(|entry| !entry.is_empty() && library.ends_with(OsStr::from_bytes(entry)))
}

/// A library with a loader's name may be another tool's, such as the Intercept Layer. That passes its calls on to a
/// loader, and where it gets the stand-in for one, the stand-in must not pass them back.
pub(super) fn loads_no_driver(library: &Path) -> bool {
    fs::read(library).is_ok_and(|bytes| find(&bytes, b"clIcdGetPlatformIDsKHR\0").is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_the_origin() {
        let found = folders(b"$ORIGIN/../lib:${ORIGIN}:/opt/x:", Path::new("/app/bin"));
        assert_eq!(found, ["/app/bin/../lib", "/app/bin", "/opt/x", "."].map(PathBuf::from));
    }

    #[test]
    fn reads_a_cache_and_survives_a_cut_one() {
        let mut cache = b"glibc-ld.so.cache1.1".to_vec();
        let numbers =
            [[2, 0, 0, 0, 0, 0, 0].as_slice(), &[0, 96, 96, 0, 0, 0], &[0, 106, 101, 0, 0, 0]];
        cache.extend(numbers.concat().into_iter().flat_map(u32::to_ne_bytes));
        cache.extend(b"libc\0/opt/libOpenCL.so.1\0");
        assert_eq!(cached(&cache, b"libOpenCL.so.1"), [Path::new("/opt/libOpenCL.so.1")]);
        assert!((0..110).all(|length| cached(&cache[..length], b"libOpenCL.so.1").is_empty()));
    }
}
