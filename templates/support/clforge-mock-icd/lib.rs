//! The exports of the mock driver. They are few, so that they shadow nothing in a process.

use std::ffi::{CStr, c_char, c_void};

/// # Safety
/// `name` is a C string.
#[unsafe(export_name = "clGetExtensionFunctionAddress")]
unsafe extern "system" fn function_address(name: *const c_char) -> *mut c_void {
    // SAFETY: the caller vouches for the string.
    unsafe { clforge_mock::lookup(name) }
}

/// # Safety
/// `request` is a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn clforge_mock_control(
    request: *const c_char,
    reply: extern "C" fn(*const c_char, *mut c_void),
    context: *mut c_void,
) {
    // SAFETY: the caller vouches for the string.
    reply(clforge_mock::serve(unsafe { CStr::from_ptr(request) }).as_ptr(), context);
}
