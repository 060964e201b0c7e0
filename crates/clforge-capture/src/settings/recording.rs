//! What a process records. A forked child falls back on its parent's, since the environment may have been cleared.

use std::ffi::OsString;
use std::path::PathBuf;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use super::*;
use crate::kept;

/// Never freed. A lock could be held at a fork.
static CURRENT: AtomicPtr<Recording> = AtomicPtr::new(null_mut());

pub struct Recording {
    pub folder: Option<PathBuf>,
    /// As the variable has it. A relative one means the same to a child in another current folder.
    given_folder: Option<OsString>,
    pub rank: Option<u32>,
    pub include: Option<OsString>,
    pub exclude: Option<OsString>,
    pub filter: Filter,
    pub times_devices: bool,
    pub keeps_backtraces: bool,
    pub keeps_binaries: bool,
    pub keeps_contents: bool,
    pub avoids_counter: bool,
}

impl Recording {
    pub fn of_parent() -> Option<&'static Self> {
        // SAFETY: it is null, or never freed.
        unsafe { CURRENT.load(Ordering::Acquire).as_ref() }
    }

    /// From here on, [`Self::of_parent`] gives the result, for this process's children.
    pub fn read(parent: Option<&'static Self>) -> &'static Self {
        let given_folder = variable(FOLDER);
        if let Some(inherited) = parent.filter(|_| given_folder.is_none()) {
            return inherited;
        }
        warn_of_unclear_switches();
        let absolute = |folder: OsString| std::path::absolute(&folder).unwrap_or(folder.into());
        let recording = kept::keep(Self {
            folder: match parent.filter(|parent| parent.given_folder == given_folder) {
                Some(parent) => parent.folder.clone(),
                None => given_folder.clone().map(absolute),
            },
            given_folder,
            rank: rank(),
            include: variable(INCLUDE),
            exclude: variable(EXCLUDE),
            filter: Filter::from_environment(),
            times_devices: is_on(DEVICE_TIMING),
            keeps_backtraces: is_on(BACKTRACE),
            keeps_binaries: is_on(BINARIES),
            keeps_contents: is_on(CONTENTS),
            avoids_counter: variable(CLOCK).is_some_and(|clock| clock == "monotonic"),
        });
        CURRENT.store(recording, Ordering::Release);
        // SAFETY: it is never freed.
        unsafe { &*recording }
    }
}

/// Guessing could store the program's data when `CLFORGE_CONTENTS=no` was meant to forbid that.
fn warn_of_unclear_switches() {
    for name in [DEVICE_TIMING, BACKTRACE, BINARIES, CONTENTS] {
        if let Some(value) = variable(name).filter(|value| value != "0" && value != "1") {
            crate::warn(format_args!("{name} is {value:?}, which leaves it off; set it to 1 or 0"));
        }
    }
}
