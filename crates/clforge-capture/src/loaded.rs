//! The executable and the libraries that are loaded.

use std::ffi::{CStr, c_char, c_int, c_void};

#[cfg(target_pointer_width = "64")]
type Header = libc::Elf64_Phdr;
#[cfg(target_pointer_width = "32")]
type Header = libc::Elf32_Phdr;

pub struct Object<'a> {
    name: *const c_char,
    pub base: usize,
    headers: &'a [Header],
}

impl Object<'_> {
    /// Empty for the executable. It is read only on request: ThreadSanitizer does not see the dynamic linker's lock.
    pub fn path(&self) -> &CStr {
        // SAFETY: it is a C string, which lasts while the object is visited.
        if self.name.is_null() { c"" } else { unsafe { CStr::from_ptr(self.name) } }
    }

    pub fn contains(&self, address: usize) -> bool {
        let offset = address.wrapping_sub(self.base);
        let mut segments = self.headers.iter().filter(|header| header.p_type == libc::PT_LOAD);
        segments
            .any(|segment| offset.wrapping_sub(segment.p_vaddr as usize) < segment.p_memsz as usize)
    }
}

/// Unlike `dladdr`, this does not wait for a `dlopen` whose constructors are running. `visit` must not allocate: it
/// runs under a lock that a heap profiler takes within `malloc`.
pub fn each<F: FnMut(Object)>(mut visit: F) {
    unsafe extern "C" fn step<F: FnMut(Object)>(
        object: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the dynamic linker vouches for the object, its name and its headers, and `each` for `visit`.
        unsafe {
            let libc::dl_phdr_info { dlpi_name, dlpi_addr, dlpi_phdr, dlpi_phnum, .. } = *object;
            let headers = std::slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into());
            (*visit.cast::<F>())(Object { name: dlpi_name, base: dlpi_addr as usize, headers });
        }
        0
    }
    // SAFETY: `step` takes its data for just this type.
    unsafe { libc::dl_iterate_phdr(Some(step::<F>), (&raw mut visit).cast()) };
}
