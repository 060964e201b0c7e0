//! The `cl_loader_layers` interface.

use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

use clforge_sys::{
    CL_INVALID_VALUE, CL_LAYER_API_VERSION, CL_LAYER_API_VERSION_100, CL_LAYER_NAME, CL_SUCCESS,
};

use super::{SLOTS, Table, bypass, loader, object_of, set_loader};
use crate::memory::Peek;
use crate::settings::LAYERS;
use crate::{Api, Query, held, kept, settings, timing};

static IS_SHUT_DOWN: AtomicBool = AtomicBool::new(false);

/// Answers `clGetLayerInfo`.
///
/// # Safety
/// The pointers must be null or valid.
pub unsafe fn info(name: u32, size: usize, value: *mut c_void, size_ret: *mut usize) -> i32 {
    let version = CL_LAYER_API_VERSION_100.to_ne_bytes();
    let answer: &[u8] = match name {
        CL_LAYER_API_VERSION => &version,
        CL_LAYER_NAME => b"clforge\0",
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the caller vouches for the pointers.
    unsafe { Query { name, size, value, size_ret }.answer(answer) }
}

/// Answers both of the init functions. Each loader in the process gets a table of its own.
///
/// # Safety
/// `target` must be null or have `entries` slots, and the other pointers must be null or valid.
pub unsafe fn init(
    api: &'static Api,
    entries: u32,
    target: *const *mut c_void,
    entries_ret: *mut u32,
    table_ret: *mut *const *mut c_void,
) -> i32 {
    if target.is_null() || entries_ret.is_null() || table_ret.is_null() {
        return CL_INVALID_VALUE;
    }
    let entries = SLOTS.min(entries as usize);
    let mut below: Table = [null_mut(); SLOTS];
    // SAFETY: the caller vouches for the length.
    below[..entries].copy_from_slice(unsafe { std::slice::from_raw_parts(target, entries) });
    // The first loader is either gone, or its calls will now lead the tracer to use this one.
    let first = loader().and_then(|first| first.clGetPlatformIDs).map(|first| first as *mut c_void);
    let is_second = first.is_some_and(|first| first != below[0] && object_of(first).is_some());
    if is_second || [settings::DEVICE_TIMING, settings::CONTENTS].into_iter().any(settings::is_on) {
        keep_loaded(below[0]);
    }
    set_loader(below);
    bypass::count_attached_loader();
    mend_list_of_layers();

    let mut ours = below;
    for (slot, &command) in ours.iter_mut().zip(api.dispatch).filter(|(slot, _)| !slot.is_null()) {
        *slot = api.wrap(command.into(), *slot);
    }
    // SAFETY: the caller vouches for the pointers.
    unsafe { (*entries_ret, *table_ret) = (entries as u32, kept::keep(ours).cast()) };
    CL_SUCCESS
}

/// Answers `clDeinitLayer`, after which the loader unloads its drivers.
pub fn deinit() -> i32 {
    held::stop_sweeper();
    timing::at_exit();
    IS_SHUT_DOWN.store(true, Ordering::Relaxed);
    CL_SUCCESS
}

/// Whether the events that the tracer holds may have lost their driver.
#[inline(always)]
pub(crate) fn is_shut_down() -> bool {
    IS_SHUT_DOWN.load(Ordering::Relaxed)
}

/// ocl-icd up to 2.3.4 cuts the variable after its first entry. Untraced, that entry is the user's, and so
/// reaches child processes and later loaders.
fn mend_list_of_layers() -> Option<()> {
    let both = settings::variable(settings::FIRST_LAYERS)?;
    let colon = both.as_bytes().iter().position(|&byte| byte == b':')?;
    let cut = both.as_bytes().iter().map(|&byte| if byte == b':' { 0 } else { byte });
    // SAFETY: the name is a C string.
    let list = unsafe { libc::getenv(CString::new(LAYERS).ok()?.as_ptr()) }.cast::<u8>();
    // The rest of a list that was cut still follows it.
    if Peek::default().bytes(list).take(both.len()).eq(cut) {
        // SAFETY: the loader has just written there. `setenv` would take a lock that a forked child may find held.
        unsafe { list.add(colon).write(b':') };
    }
    Some(())
}

/// For a loader that the tracer would still call after the program has closed it.
fn keep_loaded(function: *mut c_void) {
    if let Some(path) = object_of(function) {
        // SAFETY: the path is a C string, and nothing new is loaded.
        unsafe { libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
    }
}
