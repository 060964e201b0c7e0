//! Keeps the library that this crate is linked into from being unloaded. A driver may call back into it after the
//! last queue has finished, and threads of the wrapper's may still run.

#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
pub fn stay_loaded() {
    use std::ffi::{c_char, c_int, c_void};

    const RTLD_LAZY: c_int = 1;
    const RTLD_NOLOAD: c_int = if cfg!(target_vendor = "apple") { 0x10 } else { 4 };
    unsafe extern "C" {
        fn dladdr(address: *const c_void, path_and_more: *mut [*const c_char; 4]) -> c_int;
        fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
        fn dlerror() -> *mut c_char;
    }
    let object_at = |address| {
        let mut found = [std::ptr::null(); 4];
        // SAFETY: `Dl_info` is four pointers, which start with the path and the base.
        (unsafe { dladdr(address, &mut found) } != 0).then_some((found[0], found[1]))
    };
    let Some(own) = object_at(stay_loaded as *const c_void) else { return };
    // An executable needs nothing. Its path here is `argv[0]`, which `dlopen` would read even if it names a pipe.
    #[cfg(not(target_vendor = "apple"))]
    {
        const AT_PHDR: usize = 3;
        unsafe extern "C" {
            safe fn getauxval(key: usize) -> *const c_void;
        }
        if object_at(getauxval(AT_PHDR)) == Some(own) {
            return;
        }
    }
    // SAFETY: the path is a C string, and nothing new is loaded. The reference is never given up.
    unsafe {
        if dlopen(own.0, RTLD_LAZY | RTLD_NOLOAD).is_null() {
            dlerror();
        }
    }
}

#[cfg(windows)]
pub fn stay_loaded() {
    use std::ffi::c_void;

    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, address: *const c_void, module: *mut *mut c_void) -> i32;
    }
    let mut module = std::ptr::null_mut();
    // SAFETY: with this flag the name is an address within the module.
    unsafe { GetModuleHandleExW(PIN | FROM_ADDRESS, stay_loaded as *const c_void, &mut module) };
}

#[cfg(not(any(windows, target_os = "linux", target_os = "android", target_vendor = "apple")))]
pub fn stay_loaded() {}
