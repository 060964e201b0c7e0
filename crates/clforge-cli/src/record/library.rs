//! Puts the embedded tracer library where the dynamic linker can load it.

use std::ffi::CString;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clforge_capture::settings::variable;

static LIBRARY: &[u8] = include_bytes!(env!("CLFORGE_TRACER_LIBRARY"));
const NAME: &str = "libOpenCL.so.1";

/// Gives the library's path, in the user's cache or else a private temporary folder.
pub fn install() -> Result<PathBuf> {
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

fn install_in(base: &Path) -> io::Result<PathBuf> {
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
    let library = folder.join(NAME);
    if !fs::metadata(&library).is_ok_and(|found| found.len() == LIBRARY.len() as u64) {
        private_folder(&folder)?;
        match symlink(NAME, folder.join("libOpenCL.so")) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => write_whole(&library)?,
        }
    }
    Ok(library)
}

/// Many launchers may start at once, on hosts that share the folder.
fn write_whole(library: &Path) -> io::Result<()> {
    let unique =
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
    let staged = library.with_file_name(format!(".{unique:016x}"));
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o500).open(&staged)?;
    // A link, unlike a rename, leaves alone a copy that another launcher's program has mapped.
    let published = file.write_all(LIBRARY).and_then(|()| match fs::hard_link(&staged, library) {
        Err(_) if fs::metadata(library).is_ok_and(|found| found.len() == LIBRARY.len() as u64) => {
            Ok(())
        }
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
