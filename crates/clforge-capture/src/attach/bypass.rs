//! Notices a loader that goes past the layer. One loads its layers only when it is asked for platforms, and a library
//! that gets its handles from another, such as pyvkfft from pyopencl, never asks its own.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

use super::is_loader_name;
use crate::memory::{Peek, Plain};

pub const NOTICE: &str = "a second OpenCL loader did not load the tracer, so any calls through it are missing; \
                          `--attach audit` records them";
/// Another thread may be changing the list, so a walk must end by itself.
const MOST_OBJECTS: usize = 10_000;

static ATTACHED: AtomicUsize = AtomicUsize::new(0);
static OWN_LINK: AtomicPtr<Link> = AtomicPtr::new(null_mut());

/// The public part of glibc's `link_map`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Link {
    base: usize,
    path: *const u8,
    dynamic: *const c_void,
    next: *const Link,
    previous: *const Link,
}

// SAFETY: it has only a number and pointers.
unsafe impl Plain for Link {}

pub(super) fn count_attached_loader() {
    const RTLD_DL_LINKMAP: i32 = 2;
    let (mut found, mut link) = (std::mem::MaybeUninit::uninit(), null_mut());
    // SAFETY: `found` is read only once it has been filled in. Its path is a C string, and this library is never unloaded.
    let own = unsafe {
        if libc::dladdr1(is_possible as *const _, found.as_mut_ptr(), &mut link, RTLD_DL_LINKMAP)
            == 0
        {
            return;
        }
        CStr::from_ptr(found.assume_init().dli_fname)
    };
    // The stand-in also sees the calls that go past a layer.
    if !is_loader_name(own.to_bytes()) {
        OWN_LINK.store(link.cast(), Relaxed);
        ATTACHED.fetch_add(1, Relaxed);
    }
}

/// It neither allocates, nor asks the dynamic linker, nor opens a file: the process may be exiting while the first
/// two are locked, or from within a sandbox.
pub fn is_possible() -> bool {
    let (mut peek, mut loaders) = (Peek::default(), 0);
    let Some(own) = peek.read(OWN_LINK.load(Relaxed)) else { return false };
    for step in [|link: Link| link.previous, |link: Link| link.next] {
        let mut link = own;
        for _ in 0..MOST_OBJECTS {
            let Some(neighbour) = peek.read(step(link)) else { break };
            link = neighbour;
            loaders += usize::from(names_loader(peek.bytes(link.path)));
        }
    }
    loaders > ATTACHED.load(Relaxed)
}

fn names_loader(path: impl Iterator<Item = u8>) -> bool {
    let (mut name, mut length) = ([0; 16], 0);
    for byte in path.take_while(|&byte| byte != 0) {
        match byte {
            b'/' => length = 0,
            _ if length < name.len() => (name[length], length) = (byte, length + 1),
            _ => {}
        }
    }
    is_loader_name(&name[..length])
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_files_own_name_counts() {
        let paths = [
            "/lib/libOpenCL.so.1",
            "/x y/libOpenCL-a5.so",
            "/libOpenCL.so.d/libpocl.so",
            "\0libOpenCL.so",
        ];
        assert_eq!(paths.map(|path| super::names_loader(path.bytes())), [true, true, false, false]);
    }
}
