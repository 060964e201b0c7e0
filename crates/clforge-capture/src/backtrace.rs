//! Where in the program a call was made. Addresses are turned into source lines only when the trace is read.

use std::ffi::{CStr, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::ptr::null_mut;

use clforge_trace::format::{note, tag};
use clforge_trace::hint::rarely;
use clforge_trace::write::Undisturbed;

use crate::{Call, attach};

/// Enough for the tracer's and the loader's frames, and then for a binding's.
const SEARCHED: usize = 24;
const KEPT: usize = 12;

/// An address, and the file that it was loaded from.
#[derive(Default)]
struct Frame {
    address: usize,
    base: usize,
    /// Empty for the executable.
    path: Option<Vec<u8>>,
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
        let _undisturbed = Undisturbed::new();
        let frames = stack();
        let is_in_between = |frame: &&Frame| {
            frame.path == frames[0].path
                || frame.path.as_deref().is_some_and(attach::is_loader_name)
        };
        let executable = &self.process().executable;
        let Some(stream) = &mut self.thread().stream else { return };
        let mut record = stream.record(tag::NOTE);
        record.integer(note::BACKTRACE);
        let mut last = None;
        for frame in frames.iter().filter(|frame| !is_in_between(frame)).take(KEPT) {
            let Some(path) = &frame.path else { continue };
            record.integer(frame.address.wrapping_sub(frame.base) as u64);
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
    let frame = |address: &*mut c_void| Frame { address: address.addr(), ..Frame::default() };
    let mut frames: Vec<Frame> = addresses.iter().take(found as usize).map(frame).collect();
    // SAFETY: `place` takes its data for just this type. Unlike `dladdr`, this does not wait for a `dlopen` whose
    // constructors are running.
    unsafe { libc::dl_iterate_phdr(Some(place), (&raw mut frames).cast()) };
    for path in frames.iter_mut().filter_map(|frame| frame.path.as_mut()) {
        if path.first().is_some_and(|&first| first != b'/') {
            let folder = std::env::current_dir().unwrap_or_default().into_os_string().into_vec();
            *path = [&folder[..], b"/", path].concat();
        }
    }
    frames
}

/// Fills in the frames that lie in one loaded file.
unsafe extern "C" fn place(file: *mut libc::dl_phdr_info, _: usize, frames: *mut c_void) -> c_int {
    // SAFETY: the dynamic linker vouches for the file and its headers, and `stack` for the frames.
    let (file, headers, frames) = unsafe {
        let headers = std::slice::from_raw_parts((*file).dlpi_phdr, (*file).dlpi_phnum.into());
        (&*file, headers, &mut *frames.cast::<Vec<Frame>>())
    };
    let base = file.dlpi_addr as usize;
    for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
        let start = base.wrapping_add(header.p_vaddr as usize);
        for frame in &mut *frames {
            if frame.address.wrapping_sub(start) < header.p_memsz as usize {
                // SAFETY: a name is null or a C string.
                let name =
                    (!file.dlpi_name.is_null()).then(|| unsafe { CStr::from_ptr(file.dlpi_name) });
                frame.base = base;
                frame.path = Some(name.unwrap_or_default().to_bytes().to_vec());
            }
        }
    }
    0
}
