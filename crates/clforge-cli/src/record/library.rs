//! Puts the embedded tracer library where the dynamic linker can load it.

use std::ffi::CString;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clforge_capture::settings::variable;
use elf::ElfBytes;
use elf::abi::{DT_SONAME, PT_DYNAMIC};
use elf::endian::NativeEndian;

static LIBRARY: &[u8] = include_bytes!(env!("CLFORGE_TRACER_LIBRARY"));
const LOADER: &str = "libOpenCL.so.1";

/// Two copies of the library. A process must not get both, since each would record every call.
pub struct Library {
    pub layer: PathBuf,
    /// It can be a layer too, but the dynamic linker gives it to whoever asks for the loader.
    pub stand_in: PathBuf,
}

/// Unpacks them into the user's cache, or else a private temporary folder.
pub fn install() -> Result<Library> {
    let home = || Some(Path::new(&variable("HOME")?).join(".cache"));
    let cache = variable("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(home)
        .map(|cache| cache.join("clforge"));
    let temporary = [std::env::temp_dir(), "/tmp".into()]
        .map(|folder| folder.join(format!("clforge-{}", user())));
    let mut causes = String::new();
    for base in cache.iter().chain(&temporary) {
        match install_in(base) {
            Ok(library) => return Ok(library),
            Err(error) => causes += &format!("{}: {error}; ", base.display()),
        }
    }
    bail!("cannot unpack the tracer library: {causes}set XDG_CACHE_HOME to a folder of your own")
}

fn user() -> libc::uid_t {
    // SAFETY: a query without side effects.
    unsafe { libc::geteuid() }
}

fn install_in(base: &Path) -> io::Result<Library> {
    // The linker's lists have no way of quoting.
    if !base.is_absolute()
        || base.as_os_str().as_bytes().iter().any(|byte| b" :;$\t\n".contains(byte))
    {
        return Err(io::Error::other("the dynamic linker cannot take this path"));
    }
    let private_folder = |path| DirBuilder::new().recursive(true).mode(0o700).create(path);
    private_folder(base)?;
    // Whoever can write here chooses the code that runs in the user's programs.
    let (entry, target) = (fs::symlink_metadata(base)?, fs::metadata(base)?);
    if entry.uid() != user() || target.uid() != user() || target.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write there"));
    }
    if !allows_execution(base) {
        return Err(io::Error::other("its file system is mounted noexec"));
    }
    let folder = base.join(env!("CLFORGE_TRACER_DIGEST"));
    let (layer, stand_in) = (folder.join("libclforge_tracer.so"), folder.join(LOADER));
    if !is_whole(&layer) || !is_whole(&stand_in) {
        private_folder(&folder)?;
        match symlink(LOADER, folder.join("libOpenCL.so")) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => write_whole(&layer, LIBRARY)?,
        }
        let renamed = named_as_loader().ok_or_else(|| io::Error::other("it has the wrong SONAME"));
        write_whole(&stand_in, &renamed?)?;
    }
    Ok(Library { layer, stand_in })
}

/// The library's SONAME ends in the loader's, so only its start need move.
fn named_as_loader() -> Option<Vec<u8>> {
    const WORD: usize = size_of::<usize>();
    let elf = ElfBytes::<NativeEndian>::minimal_parse(LIBRARY).ok()?;
    let table = elf.segments()?.iter().find(|segment| segment.p_type == PT_DYNAMIC)?;
    let (index, entry) =
        elf.dynamic().ok()??.iter().enumerate().find(|(_, entry)| entry.d_tag == DT_SONAME)?;
    let (start, (_, strings)) = (entry.d_val() as usize, elf.dynamic_symbol_table().ok()??);
    let start = start + strings.get(start).ok()?.strip_suffix(LOADER)?.len();
    let mut renamed = LIBRARY.to_vec();
    let value = table.p_offset as usize + (2 * index + 1) * WORD;
    *renamed.get_mut(value..)?.first_chunk_mut()? = start.to_ne_bytes();
    Some(renamed)
}

fn is_whole(library: &Path) -> bool {
    fs::metadata(library).is_ok_and(|found| found.len() == LIBRARY.len() as u64)
}

/// Many launchers may start at once, on hosts that share the folder.
fn write_whole(library: &Path, bytes: &[u8]) -> io::Result<()> {
    let unique =
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
    let staged = library.with_file_name(format!(".{unique:016x}"));
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o500).open(&staged)?;
    // A link, unlike a rename, leaves alone a copy that another launcher's program has mapped.
    let published = file.write_all(bytes).and_then(|()| match fs::hard_link(&staged, library) {
        Err(_) if is_whole(library) => Ok(()),
        Err(_) => fs::rename(&staged, library),
        linked => linked,
    });
    let _ = fs::remove_file(&staged);
    published
}

fn allows_execution(folder: &Path) -> bool {
    let Ok(path) = CString::new(folder.as_os_str().as_bytes()) else { return false };
    let mut facts = std::mem::MaybeUninit::uninit();
    // SAFETY: `facts` is read only once it has been filled in.
    unsafe {
        libc::statvfs(path.as_ptr(), facts.as_mut_ptr()) != 0
            || facts.assume_init().f_flag & libc::ST_NOEXEC == 0
    }
}
