//! Where in the program a call was made. Addresses are turned into source lines only when the trace is read.

use std::borrow::Cow;
use std::ffi::CStr;
use std::os::unix::ffi::OsStringExt;

use clforge_trace::format::{note, tag};
use clforge_trace::hint::rarely;
use clforge_trace::write::Undisturbed;

use crate::process::about_itself;
use crate::{Call, attach, loaded, unwind};

/// Enough for the tracer's and the loader's frames, and then for a binding's.
const SEARCHED: usize = 24;
const KEPT: usize = 12;

/// A return address, in the file that it was loaded from.
#[derive(Clone, Copy)]
struct Frame {
    offset: usize,
    /// Empty for the executable.
    path: *const CStr,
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
        // SAFETY: an object that this thread will return into stays loaded.
        let place = |frame: Frame| (frame.offset, unsafe { &*frame.path }.to_bytes());
        let mut frames = stack().into_iter().flatten().map(place);
        let Some((_, own_path)) = frames.next() else { return };
        let frames = frames.filter(|&(_, path)| path != own_path && !attach::is_loader_name(path));
        let executable = &self.process().executable;
        let Some(stream) = &mut self.thread().stream else { return };
        let mut record = stream.record(tag::NOTE);
        record.integer(note::BACKTRACE);
        let mut last = None;
        for (offset, path) in frames.take(KEPT) {
            record.integer(offset as u64);
            match last.replace(path) == Some(path) {
                true => record.bytes(b""),
                false if path.is_empty() => record.bytes(executable),
                false => record.bytes(&absolute(path)),
            }
        }
        record.commit_untimed();
    }
}

pub fn executable() -> Vec<u8> {
    std::fs::read_link(about_itself("exe")).unwrap_or_default().into_os_string().into_vec()
}

/// The first frame is the tracer's own. The call may have failed for want of memory, so this takes none.
fn stack() -> [Option<Frame>; SEARCHED] {
    let mut addresses = [0; SEARCHED];
    unwind::fill(&mut addresses);
    let mut frames = [None; SEARCHED];
    loaded::each(|object| {
        for (frame, &address) in frames.iter_mut().zip(&addresses) {
            if object.contains(address) {
                let offset = address.wrapping_sub(object.base);
                *frame = Some(Frame { offset, path: object.path() });
            }
        }
    });
    frames
}

fn absolute(path: &[u8]) -> Cow<'_, [u8]> {
    if path.starts_with(b"/") {
        return path.into();
    }
    let folder = std::env::current_dir().unwrap_or_default().into_os_string().into_vec();
    [&folder[..], b"/", path].concat().into()
}
