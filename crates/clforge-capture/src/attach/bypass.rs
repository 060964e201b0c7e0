//! Notices a loader that goes past the layer. One loads its layers only when it is asked for platforms, and a library
//! that gets its handles from another, such as pyvkfft from pyopencl, never asks its own.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{is_loader_name, object_of};

pub const NOTICE: &str = "a second OpenCL loader did not load the tracer, so any calls through it are missing; \
                          `--attach audit` records them";

static ATTACHED: AtomicUsize = AtomicUsize::new(0);

pub(super) fn count_attached_loader() {
    // SAFETY: the path is a C string, and this library is never unloaded.
    let own = object_of(is_possible as *const _).map(|path| unsafe { CStr::from_ptr(path) });
    // The stand-in also sees the calls that go past a layer.
    if !own.is_some_and(|path| is_loader_name(path.to_bytes())) {
        ATTACHED.fetch_add(1, Relaxed);
    }
}

/// It neither allocates nor asks the dynamic linker: the process may be exiting while either is locked.
pub fn is_possible() -> bool {
    let attached = ATTACHED.load(Relaxed);
    attached > 0
        && File::open("/proc/self/maps").and_then(count_loaders).is_ok_and(|all| all > attached)
}

/// A library has one mapping of code.
fn count_loaders(mut maps: impl Read) -> io::Result<usize> {
    let (mut chunk, mut name) = ([0; 1024], [0; 16]);
    let (mut field, mut is_code, mut length, mut loaders) = (0, false, 0, 0);
    while let read @ 1.. = maps.read(&mut chunk)? {
        for &byte in &chunk[..read] {
            match byte {
                b'\n' => {
                    loaders += usize::from(is_code && is_loader_name(&name[..length]));
                    (field, is_code, length) = (0, false, 0);
                }
                b' ' if field < 2 => field += 1,
                b'x' if field == 1 => is_code = true,
                b'/' => length = 0,
                _ if length < name.len() => (name[length], length) = (byte, length + 1),
                _ => {}
            }
        }
    }
    Ok(loaders)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_loader_counts_once() {
        let maps = "1-2 r--p 0 08:01 7  /usr/lib/libOpenCL.so.1.0.0\n\
                    2-3 r-xp 1 08:01 7  /usr/lib/libOpenCL.so.1.0.0\n\
                    3-4 r-xp 0 08:01 8  /x y/libOpenCL-a5.so.1 (deleted)\n\
                    4-5 r-xp 0 08:01 9  /libOpenCL.so.d/libpocl.so\n\
                    5-6 r-xp 0 00:00 0  [vdso]\n";
        assert_eq!(count_loaders(maps.repeat(50).as_bytes()).unwrap(), 100);
    }
}
