//! Standing in for `libOpenCL.so.1`, for loaders that have no layers.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

use clforge_trace::format::Lack;
use clforge_trace::write::Undisturbed;

use super::search::{Needs, is_preloaded, loads_no_driver};
use super::{MARK, SLOTS, audit, is_loader_name, object_of, set_loader};
use crate::extension::platforms;
use crate::process::{Process, about_itself};
use crate::{Api, Call, STAND_IN, loaded, settings, warn};

/// Finds the real loader's functions at the first call. It takes no lock, since another thread may hold the
/// dynamic linker's and be waiting to call OpenCL; threads that race here find the same things.
#[cold]
#[inline(never)]
pub fn resolve(api: &'static Api, wanted: u16, object: *const c_void) -> Option<*mut c_void> {
    static RESOLVED: AtomicBool = AtomicBool::new(false);
    let _undisturbed = Undisturbed::new();
    if !RESOLVED.load(Ordering::Acquire) {
        let loader = open_loader().map(|loader| take_functions(api, loader));
        if let (Err(problem), false) = (loader, RESOLVED.swap(true, Ordering::AcqRel)) {
            warn(format_args!("{problem}"));
        }
    }
    // SAFETY: the function is not called.
    let found = unsafe { api.routes[usize::from(wanted)].get(STAND_IN) };
    let found = found.or_else(|| from_driver(api, wanted, object));
    if found.is_none() {
        let name = api.name(wanted.into());
        Process::current(api).notice(
            Lack::SideCalls,
            format!("calls of {name} failed unrecorded: no real loader has it"),
        );
    }
    found
}

/// The stand-in has more symbols than some loaders. Untraced, a program would have missed this one and asked its
/// object's platform for it, so the stand-in does that.
fn from_driver(api: &'static Api, command: u16, object: *const c_void) -> Option<*mut c_void> {
    let mut call = Call::unrecorded(api)?;
    let look_up = super::loader()?.clGetExtensionFunctionAddressForPlatform?;
    let name = api.commands[usize::from(command)].name.as_ptr();
    // All of a platform's objects start with the same pointer to its dispatch table.
    let mut table_of = |object: *const c_void| call.read(object.cast::<usize>());
    let table = table_of(object);
    let mut found = platforms()
        .into_iter()
        .filter(|platform| object.is_null() || table_of(platform.cast()) == table)
        // SAFETY: the platform is the loader's, and the name is a C string.
        .map(|platform| unsafe { look_up(platform, name) });
    let first = found.next().filter(|function| !function.is_null())?;
    // A driver's own reference to the symbol may have been bound to the stand-in.
    let is_own = object_of(first) == object_of(resolve as *const c_void);
    (!is_own && found.all(|function| function == first)).then_some(first)
}

fn take_functions(api: &Api, loader: *mut c_void) {
    let mut table = [null_mut(); SLOTS];
    for (slot, &command) in table.iter_mut().zip(api.dispatch) {
        *slot = symbol(loader, api.commands[usize::from(command)].name);
    }
    set_loader(table);
    for (function, &command) in table.into_iter().zip(api.dispatch) {
        api.stand_in_for(command.into(), function);
    }
}

fn open_loader() -> Result<*mut c_void, String> {
    if let Some(path) = settings::variable(settings::LOADER) {
        return open_file(path.as_ref());
    }
    open(audit::DISPLACED).or_else(|_| programs_loader())
}

fn remedy() -> String {
    format!("set {} to the path of the real libOpenCL.so.1", settings::LOADER)
}

fn open_file(path: &Path) -> Result<*mut c_void, String> {
    let absolute = std::path::absolute(path).unwrap_or_default();
    let spelled =
        CString::new([b"/.", absolute.as_os_str().as_bytes()].concat()).unwrap_or_default();
    open(&spelled)
        .map_err(|cause| format!("cannot use {path:?} as the OpenCL loader: {cause}; {}", remedy()))
}

fn open(name: &CStr) -> Result<*mut c_void, String> {
    // SAFETY: the name is a C string, and so is the error after a failure.
    let loader = unsafe {
        let loader = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_LOCAL);
        if loader.is_null() {
            let error = CStr::from_ptr(libc::dlerror()).to_string_lossy();
            return Err(error
                .split_once(": ")
                .map_or(&*error, |(_, cause)| cause)
                .escape_debug()
                .to_string());
        }
        loader
    };
    if !symbol(loader, MARK).is_null() {
        return Err("it is the tracer itself".to_owned());
    }
    if symbol(loader, c"clGetPlatformIDs").is_null() {
        return Err("it has no OpenCL functions".to_owned());
    }
    Ok(loader)
}

fn symbol(library: *mut c_void, name: &CStr) -> *mut c_void {
    // SAFETY: the library is open. The error is cleared, so that the program does not find it.
    unsafe {
        let found = libc::dlsym(library, name.as_ptr());
        libc::dlerror();
        found
    }
}

/// A preloaded one, else the executable's own, else one that is loaded already, such as a wheel's renamed copy, or else
/// the one that a library would get.
fn programs_loader() -> Result<*mut c_void, String> {
    let objects = loaded_objects();
    // By the name that it has: a relative path may lead elsewhere by now.
    let open_loaded = |path: &PathBuf| {
        let name = Some(path.as_os_str().as_bytes()).filter(|name| is_loader_name(name))?;
        // In this order, the stand-in's own large file is not read.
        open(&CString::new(name).ok()?)
            .ok()
            .filter(|_| !(is_preloaded(path) && loads_no_driver(path)))
    };
    if let Some(loader) = objects.iter().filter(|path| is_preloaded(path)).find_map(open_loaded) {
        return Ok(loader);
    }
    let executable = Needs::of(&about_itself("exe"));
    if let Some(path) = executable.linked_loader() {
        return open_file(&path);
    }
    if let Some(loader) = objects.iter().find_map(open_loaded) {
        return Ok(loader);
    }
    let linked = objects.iter().map(|object| Needs::of(object)).find(Needs::links_loader);
    let path = linked.unwrap_or(executable).loader();
    open_file(
        &path.ok_or_else(|| format!("there is no OpenCL loader; install one, or {}", remedy()))?,
    )
}

fn loaded_objects() -> Vec<PathBuf> {
    let mut bytes = 0;
    loaded::each(|object| bytes += object.path().count_bytes() + 1);
    let mut paths = Vec::with_capacity(2 * bytes);
    loaded::each(|object| {
        let path = object.path().to_bytes_with_nul();
        if path.len() <= paths.capacity() - paths.len() {
            paths.extend_from_slice(path);
        }
    });
    paths.split(|&byte| byte == 0).map(|path| OsStr::from_bytes(path).into()).collect()
}
