//! The three ways into a program: as a loader's layer, as a stand-in for the loader, and as an auditor that
//! makes the dynamic linker load the stand-in.

pub mod audit;
pub(crate) mod bypass;
pub mod layer;
pub mod search;
pub(crate) mod stand_in;

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use clforge_sys::cl_icd_dispatch;

/// Every copy of the tracer exports this name, which is how it is told from a real loader.
const MARK: &std::ffi::CStr = c"clforge_tracer_version";

const SLOTS: usize = size_of::<cl_icd_dispatch>() / size_of::<*mut c_void>();
type Table = [*mut c_void; SLOTS];

static LOADER: AtomicPtr<Table> = AtomicPtr::new(null_mut());

/// The functions through which the tracer asks the driver things. Any loader's will do, since each only passes a
/// call on to its handle's driver.
pub(crate) fn loader() -> Option<&'static cl_icd_dispatch> {
    // SAFETY: a table is never freed, and has a function or null in each slot.
    unsafe { LOADER.load(Ordering::Acquire).cast::<cl_icd_dispatch>().as_ref() }
}

fn set_loader(table: Table) {
    LOADER.store(crate::kept::keep(table), Ordering::Release);
}

/// The path of the loaded object that holds `function`, as the dynamic linker keeps it.
fn object_of(function: *const c_void) -> Option<*const c_char> {
    let mut found = std::mem::MaybeUninit::uninit();
    // SAFETY: `found` is read only once it has been filled in.
    unsafe {
        (libc::dladdr(function, found.as_mut_ptr()) != 0).then(|| found.assume_init().dli_fname)
    }
}

/// Whether a file's name is that of an OpenCL loader, or of a wheel's renamed copy of one.
pub(crate) fn is_loader_name(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path);
    name.starts_with(b"libOpenCL.so") || name.starts_with(b"libOpenCL-")
}
