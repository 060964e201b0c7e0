//! Finds the OpenCL loader at run time, so that building needs no SDK.

use std::error::Error;
use std::ffi::{CStr, OsStr, c_void};
use std::mem::ManuallyDrop;
use std::sync::OnceLock;
use std::{env, fmt, ptr};

use libloading::Library;

use crate::cl_icd_dispatch;

/// Names the library to use in place of the system's loader.
const OVERRIDE: &str = "CLFORGE_OPENCL_LIBRARY";

const NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_os = "macos") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL"]
} else {
    &["libOpenCL.so.1", "libOpenCL.so"]
};

const REMEDY: &str = if cfg!(target_os = "linux") {
    "install an OpenCL loader and a driver (on Debian and Ubuntu: ocl-icd-libopencl1, and \
     pocl-opencl-icd or your GPU's driver)"
} else {
    "install your GPU's driver"
};

/// No OpenCL library could be loaded. It prints the cause and what to install.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadError(String);

/// The entry points of the system's OpenCL loader. Those that it lacks are `None`.
///
/// An OpenCL library that the process already has wins, so `LD_PRELOAD` works as it does on a
/// linked program. `CLFORGE_OPENCL_LIBRARY` names another library. The result is kept for the life
/// of the process.
///
/// # Errors
/// If no loader is installed.
pub fn library() -> Result<&'static cl_icd_dispatch, LoadError> {
    static LOADED: OnceLock<Result<cl_icd_dispatch, LoadError>> = OnceLock::new();
    LOADED.get_or_init(find).as_ref().map_err(Clone::clone)
}

/// The entry points of the library at `path`, which stays loaded for the life of the process.
///
/// # Errors
/// If it cannot be loaded, or is not an OpenCL library.
///
/// # Safety
/// Loading runs the library's code. What it exports under OpenCL's names must be OpenCL's functions.
pub unsafe fn load_library(path: impl AsRef<OsStr>) -> Result<cl_icd_dispatch, LoadError> {
    let path = path.as_ref();
    // SAFETY: the caller vouches for the library.
    let library = unsafe { Library::new(path) }.map_err(|error| {
        let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        LoadError(format!("cannot load {path:?}: {}", cause.escape_debug()))
    })?;
    // SAFETY: as above.
    let table = unsafe { entry_points(library) };
    match table {
        Some(table) if table.clGetPlatformIDs.is_some() => Ok(table),
        Some(_) => Err(LoadError(format!(
            "{path:?} is a driver, not a loader; OCL_ICD_VENDORS is what chooses drivers"
        ))),
        None => Err(LoadError(format!("{path:?} is not an OpenCL library"))),
    }
}

fn find() -> Result<cl_icd_dispatch, LoadError> {
    if let Some(path) = env::var_os(OVERRIDE).filter(|path| !path.is_empty()) {
        // SAFETY: whoever sets the environment chooses the program's code, as with `LD_PRELOAD`.
        let loaded = unsafe { load_library(path) };
        return loaded.map_err(|error| LoadError(format!("{error}; correct or unset {OVERRIDE}")));
    }
    let preloaded = already_loaded();
    // A whole implementation, such as Oclgrind's, must not be mixed with the loader's functions.
    if let Some(table) = preloaded.filter(|table| table.is_implementation()) {
        return Ok(table);
    }
    if preloaded.is_some() {
        share_loader();
    }
    // SAFETY: these are the names of the system's own loader.
    let mut attempts = NAMES.iter().map(|name| unsafe { load_library(name) });
    let first = attempts.next().expect("every system has a name");
    let loaded = first.or_else(|error| attempts.find_map(Result::ok).ok_or(error));
    let table = loaded.map_err(|error| LoadError(format!("{error}; {REMEDY}")))?;
    Ok(preloaded.map_or(table, |shim| shim.or(&table)))
}

/// A shim looks for the loader with `RTLD_NEXT`, which sees only the global scope.
fn share_loader() {
    #[cfg(unix)]
    {
        use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
        // SAFETY: these are the names of the system's own loader.
        let open = |name| unsafe { Library::open(Some(name), RTLD_GLOBAL | RTLD_LAZY) }.ok();
        std::mem::forget(NAMES.iter().copied().find_map(open));
    }
}

fn already_loaded() -> Option<cl_icd_dispatch> {
    #[cfg(unix)]
    // SAFETY: what a process has under OpenCL's names is what a linked program would call.
    return unsafe { entry_points(libloading::os::unix::Library::this().into()) };
    #[cfg(not(unix))]
    None
}

/// # Safety
/// What `library` exports under OpenCL's names must be OpenCL's functions.
unsafe fn entry_points(library: Library) -> Option<cl_icd_dispatch> {
    // Drivers keep threads and exit handlers, so unloading is never safe.
    let library = ManuallyDrop::new(library);
    let address = |name: &CStr| {
        // SAFETY: the symbol is only taken as an address.
        let symbol = unsafe { library.get::<*mut c_void>(name) };
        symbol.map_or(ptr::null_mut(), |symbol| *symbol)
    };
    // SAFETY: the caller vouches for the functions, and they are never unloaded.
    let table = unsafe { cl_icd_dispatch::load(address) };
    table.slots().iter().any(|slot| !slot.is_null()).then_some(table)
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for LoadError {}
