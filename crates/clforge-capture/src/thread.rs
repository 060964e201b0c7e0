//! Each thread's state.
//!
//! It hangs on a pthread key. Unlike a `thread_local!`, that still works in destructors and exit handlers, and
//! does not go through `__tls_get_addr`, which older C libraries make slow once a driver has been loaded.

use std::ffi::c_void;
use std::ptr::{NonNull, null};
use std::sync::atomic::{AtomicU32, Ordering};

use clforge_trace::write::{Stream, Undisturbed};

use crate::Api;
use crate::memory::Memory;
use crate::process::Process;

const NO_KEY: libc::pthread_key_t = libc::pthread_key_t::MAX;
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

pub struct Thread {
    /// A call is in progress, so another comes from the loader, the driver or a second hook, not the program.
    pub busy: bool,
    /// The program's code is running inside a callback.
    pub in_callback: bool,
    pub recorded: &'static [bool],
    pub process: &'static Process,
    pub stream: Option<Stream<'static>>,
    pub memory: Memory,
}

#[inline(always)]
pub fn existing() -> Option<NonNull<Thread>> {
    let key = KEY.load(Ordering::Acquire);
    // SAFETY: the key is valid.
    (key != NO_KEY)
        .then(|| unsafe { libc::pthread_getspecific(key) })
        .and_then(|state| NonNull::new(state.cast()))
}

#[inline(always)]
pub fn current(api: &'static Api) -> Option<NonNull<Thread>> {
    existing().or_else(|| start(api))
}

#[cold]
#[inline(never)]
fn start(api: &'static Api) -> Option<NonNull<Thread>> {
    let _undisturbed = Undisturbed::new();
    let process = Process::current(api);
    let Some(key) = key() else {
        process.notice(
            "some calls were not recorded: the program has used up its pthread keys".to_owned(),
        );
        return None;
    };
    let thread = NonNull::from(Box::leak(Box::new(Thread {
        busy: false,
        in_callback: false,
        recorded: &process.recorded,
        process,
        stream: process.new_stream(),
        memory: Memory::of_this_thread(),
    })));
    // SAFETY: the key is valid.
    unsafe { libc::pthread_setspecific(key, thread.as_ptr().cast()) };
    Some(thread)
}

fn key() -> Option<libc::pthread_key_t> {
    let mut key = NO_KEY;
    // SAFETY: `key` is writable, and is deleted only if no other thread has seen it.
    unsafe {
        if KEY.load(Ordering::Acquire) == NO_KEY
            && libc::pthread_key_create(&mut key, Some(end)) == 0
            && KEY.compare_exchange(NO_KEY, key, Ordering::AcqRel, Ordering::Acquire).is_err()
        {
            libc::pthread_key_delete(key);
        }
    }
    Some(KEY.load(Ordering::Acquire)).filter(|&key| key != NO_KEY)
}

/// A destructor that calls OpenCL after this gets a new state, and the C library then runs this again.
unsafe extern "C" fn end(thread: *mut c_void) {
    // SAFETY: `start` leaked this box, and the key no longer holds it.
    let thread = unsafe { Box::from_raw(thread.cast::<Thread>()) };
    if let Some(mut stream) = thread.stream {
        stream.flush();
    }
}

pub fn flush() {
    // SAFETY: the state is this thread's, and nothing is being written to it unless it is busy.
    if let Some(thread) = existing().map(|mut thread| unsafe { thread.as_mut() })
        && !thread.busy
        && let Some(stream) = &mut thread.stream
    {
        stream.flush();
    }
}

/// For a forked child. The state is leaked, since a call that forked still points to it.
pub fn abandon() {
    if let Some(mut thread) = existing() {
        // SAFETY: the state is this thread's, and the key is valid.
        unsafe {
            std::mem::forget(thread.as_mut().stream.take());
            libc::pthread_setspecific(KEY.load(Ordering::Acquire), null());
        }
    }
}
