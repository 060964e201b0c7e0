//! The `LD_AUDIT` interface. The dynamic linker loads one copy of the library as its auditor, apart from the
//! program, and shows it every path that it is about to try. For a loader, the auditor answers with its own path.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use super::{is_loader_name, object_of, search};
use crate::settings;

/// The stand-in opens this name to get the loader whose place it took.
pub(super) const DISPLACED: &CStr = c"clforge-displaced-loader";

static DISPLACED_PATH: OnceLock<CString> = OnceLock::new();

/// Answers `la_objsearch`.
///
/// # Safety
/// `name` must be a C string.
pub unsafe fn search(name: *const c_char) -> *const c_char {
    // SAFETY: the caller vouches for it.
    let asked = unsafe { CStr::from_ptr(name) };
    if asked == DISPLACED {
        return DISPLACED_PATH.get().map_or(name, |path| path.as_ptr());
    }
    let path = Path::new(OsStr::from_bytes(asked.to_bytes()));
    let is_loader = is_loader_name(asked.to_bytes()) && asked.to_bytes().contains(&b'/');
    // The stand-in spells a loader that the user chose with a leading "/./", to get it and not itself.
    if !is_loader || asked.to_bytes().starts_with(b"/./") || !search::is_native_library(path) {
        return name;
    }
    if search::loads_no_driver(path) {
        return name;
    }
    let Some(own) = object_of(search as *const _) else { return name };
    if settings::variable(settings::LOADER).is_none() {
        DISPLACED_PATH.get_or_init(|| asked.to_owned());
    }
    own
}
