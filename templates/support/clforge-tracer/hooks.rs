//! What loaders and the dynamic linker look for.

use std::ffi::{c_char, c_uint, c_void};

use clforge_capture::attach::{audit, layer};

use crate::API;

/// Tells the library from a real loader.
#[unsafe(no_mangle)]
extern "C" fn clforge_tracer_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
unsafe extern "system" fn clGetLayerInfo(
    name: u32,
    size: usize,
    value: *mut c_void,
    size_ret: *mut usize,
) -> i32 {
    layer::info(name, size, value, size_ret)
}

#[unsafe(no_mangle)]
unsafe extern "system" fn clInitLayer(
    entries: u32,
    target: *const *mut c_void,
    entries_ret: *mut u32,
    table_ret: *mut *const *mut c_void,
) -> i32 {
    layer::init(&API, entries, target, entries_ret, table_ret)
}

#[unsafe(no_mangle)]
unsafe extern "system" fn clInitLayerWithProperties(
    entries: u32,
    target: *const *mut c_void,
    entries_ret: *mut u32,
    table_ret: *mut *const *mut c_void,
    _properties: *const u64,
) -> i32 {
    layer::init(&API, entries, target, entries_ret, table_ret)
}

#[unsafe(no_mangle)]
extern "system" fn clDeinitLayer() -> i32 {
    layer::deinit()
}

/// Every version of the auditing interface has what is needed.
#[unsafe(no_mangle)]
extern "C" fn la_version(offered: c_uint) -> c_uint {
    offered
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(
    name: *const c_char,
    _cookie: *mut usize,
    _flag: c_uint,
) -> *const c_char {
    audit::search(name)
}
