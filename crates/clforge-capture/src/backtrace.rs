//! Where in the program a call was made. Addresses are turned into source lines only when the trace is read.

use std::ffi::{CStr, c_int};
use std::os::unix::ffi::OsStringExt;
use std::ptr::null_mut;

use clforge_trace::format::{note, tag};
use clforge_trace::hint::rarely;
use clforge_trace::write::Undisturbed;

use crate::{Call, attach, loaded};

/// Enough for the tracer's and the loader's frames, and then for a binding's.
const SEARCHED: usize = 24;
const KEPT: usize = 12;

/// A return address, in the file that it was loaded from.
struct Frame {
    offset: usize,
    /// Empty for the executable.
    path: Vec<u8>,
}

impl Call {
    /// Notes the stack, if the call is `notable` and backtraces are on.
    #[inline(always)]
    pub fn locate(&mut self, notable: bool) {
        if rarely(notable) && self.recorded && self.options().is_some_and(|it| it.keeps_backtraces)
        {
            self.note_stack();
        }
    }

    #[cold]
    #[inline(never)]
    fn note_stack(&mut self) {
        // A coroutine's stack may start with a made-up return address, at which the unwinder would fault.
        if !self.memory().is_on_own_stack() {
            return;
        }
        let _undisturbed = Undisturbed::new();
        let frames = stack();
        let is_in_between =
            |frame: &&Frame| frame.path == frames[0].path || attach::is_loader_name(&frame.path);
        let executable = &self.process().executable;
        let Some(stream) = &mut self.thread().stream else { return };
        let mut record = stream.record(tag::NOTE);
        record.integer(note::BACKTRACE);
        let mut last = None;
        for Frame { offset, path } in frames.iter().filter(|frame| !is_in_between(frame)).take(KEPT)
        {
            record.integer(*offset as u64);
            record.bytes(match last.replace(path) == Some(path) {
                true => b"",
                false if path.is_empty() => executable,
                false => path,
            });
        }
        record.commit_untimed();
    }
}

pub fn executable() -> Vec<u8> {
    std::env::current_exe().unwrap_or_default().into_os_string().into_vec()
}

/// The first frame is the tracer's own.
fn stack() -> Vec<Frame> {
    let mut addresses = [null_mut(); SEARCHED];
    // SAFETY: the buffer has the size given.
    let found = unsafe { libc::backtrace(addresses.as_mut_ptr(), SEARCHED as c_int) };
    let addresses = &addresses[..found as usize];
    let mut places = [None; SEARCHED];
    loaded::each(|object| {
        for (place, address) in places.iter_mut().zip(addresses) {
            if object.contains(address.addr()) {
                *place = Some((address.addr().wrapping_sub(object.base), object.path().as_ptr()));
            }
        }
    });
    let frame = |(offset, path)| {
        // SAFETY: an object that this thread will return into stays loaded.
        Frame { offset, path: absolute(unsafe { CStr::from_ptr(path) }.to_bytes()) }
    };
    places.into_iter().flatten().map(frame).collect()
}

fn absolute(path: &[u8]) -> Vec<u8> {
    if path.first().is_none_or(|&first| first == b'/') {
        return path.to_vec();
    }
    let folder = std::env::current_dir().unwrap_or_default().into_os_string().into_vec();
    [&folder[..], b"/", path].concat()
}
