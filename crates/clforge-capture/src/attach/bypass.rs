//! Notices a loader that goes past the layer. One loads its layers only when it is asked for platforms, and a library
//! that gets its handles from another, such as pyvkfft from pyopencl, never asks its own.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use super::is_loader_name;
use crate::loaded;

pub const NOTICE: &str = "a second OpenCL loader did not load the tracer, so any calls through it are missing; \
                          `--attach preload` records them";

static ATTACHED: AtomicUsize = AtomicUsize::new(0);
/// A forked child may have inherited the dynamic linker's lock, and so does not look.
static PROCESS: AtomicU32 = AtomicU32::new(0);

pub(super) fn count_attached_loader() {
    ATTACHED.fetch_add(1, Relaxed);
    PROCESS.store(std::process::id(), Relaxed);
}

/// It does not allocate, since the process may be exiting from a signal handler.
pub fn is_possible() -> bool {
    let (mut loaders, mut stands_in) = (0, false);
    if PROCESS.load(Relaxed) == std::process::id() {
        loaded::each(|object| {
            if is_loader_name(object.start_of_file_name(&mut [0; 16])) {
                loaders += 1;
                stands_in |= object.contains((&raw const ATTACHED).addr());
            }
        });
    }
    !stands_in && loaders > ATTACHED.load(Relaxed)
}
