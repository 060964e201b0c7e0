//! Each thread's state.
//!
//! It hangs on a pthread key. Unlike a `thread_local!`, that still works in destructors and exit handlers, and
//! does not go through `__tls_get_addr`, which older C libraries make slow once a driver has been loaded. Most
//! calls find it in the [roster](crate::roster).

use std::ffi::c_void;
use std::ptr::{NonNull, null};
use std::sync::atomic::{AtomicU32, Ordering, compiler_fence};

use clforge_trace::format::Lack;
use clforge_trace::write::{Stream, Undisturbed, Uninterrupted};

use crate::ending::Ending;
use crate::fork::ROOTS;
use crate::memory::Memory;
use crate::process::Process;
use crate::{Api, kept};

const NO_KEY: libc::pthread_key_t = libc::pthread_key_t::MAX;
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

/// What the key holds once [`end`] has run. The C library may not run that again, so such a thread stays out of the
/// roster. A `thread_local!` would be allocated, at an address that now and then crashes gcc 12's LeakSanitizer.
const ENDED: *mut c_void = std::ptr::dangling_mut();

pub fn id() -> u32 {
    // SAFETY: the call has no arguments, and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// What a usual call touches lies together, since a real program's calls find it cold. It is not aligned to a cache
/// line: a program may replace `free` and not `posix_memalign`.
#[repr(C)]
pub struct Thread {
    pub stream: Option<Stream<'static>>,
    /// A call is in progress, so another comes from the loader, the driver or a second hook, not the program.
    pub busy: bool,
    /// The program's code is running inside a callback.
    pub in_callback: bool,
    /// A copy of [`Process::is_usual`], so that a frequent call need not touch the process's state.
    pub is_usual: bool,
    pub memory: Memory,
    pub process: &'static Process,
    /// The time of the last record when a call last went by because the thread was busy.
    passed_at: Option<u64>,
    /// It is ending within a call, which so will never return.
    is_stranded: bool,
    /// How many calls that set a user event are in progress, from the outermost that gives it an error.
    pub cancelling_depth: u32,
    pub is_releasing_event: bool,
    /// The tracer's callbacks that have come during that release.
    pub postponed: Vec<Ending>,
}

impl Thread {
    /// A signal handler must never find the thread idle in the middle of a record.
    #[inline(always)]
    pub fn set_busy(&mut self, busy: bool) {
        compiler_fence(Ordering::SeqCst);
        self.busy = busy;
        compiler_fence(Ordering::SeqCst);
    }

    /// # Safety
    /// Some command must be recorded.
    #[inline(always)]
    pub unsafe fn recorder(&mut self) -> (&mut Stream<'static>, &mut Memory) {
        // SAFETY: then there is a file, and every thread has a stream for as long as it lives.
        (unsafe { self.stream.as_mut().unwrap_unchecked() }, &mut self.memory)
    }

    /// For a call that came while the thread was busy.
    #[cold]
    #[inline(never)]
    pub fn pass(&mut self) {
        self.passed_at = self.stream.as_ref().map(Stream::last_ticks);
        if self.is_stranded {
            self.end();
        }
    }

    /// A thread that is still busy was taken out of a call by `longjmp` or a signal handler, and the calls since
    /// were the program's after all. It may have been in the middle of a record, or of `malloc`.
    fn end(&mut self) {
        let _guards = (Undisturbed::new(), Uninterrupted::new());
        let Some(stream) = &mut self.stream else { return };
        if !self.busy {
            return stream.flush();
        }
        self.is_stranded = self.passed_at != Some(stream.last_ticks());
        if let Some(file) = self.process.file.filter(|_| !self.is_stranded) {
            file.notice(
                Lack::Calls,
                "a call never returned, as after longjmp or exit in a signal handler, \
                 and later calls of its thread were not recorded",
            );
        }
    }
}

pub fn existing() -> Option<NonNull<Thread>> {
    let key = ROOTS.key.load(Ordering::Acquire).checked_sub(1)?;
    // SAFETY: the key is valid.
    state(unsafe { libc::pthread_getspecific(key) })
}

fn state(held: *mut c_void) -> Option<NonNull<Thread>> {
    NonNull::new(held.cast()).filter(|_| held != ENDED)
}

#[inline(always)]
pub fn current(api: &'static Api) -> Option<NonNull<Thread>> {
    ROOTS.threads.find().or_else(|| find_or_start(api))
}

#[cold]
#[inline(never)]
fn find_or_start(api: &'static Api) -> Option<NonNull<Thread>> {
    existing().or_else(|| start(api))
}

#[inline(never)]
fn start(api: &'static Api) -> Option<NonNull<Thread>> {
    let _guards = (Undisturbed::new(), Uninterrupted::new());
    // This may be a forked child's first call.
    abandon();
    let process = Process::current(api);
    let Some(key) = key() else {
        process.notice(
            Lack::Calls,
            "some calls were not recorded: the program has used up its pthread keys".to_owned(),
        );
        return None;
    };
    let thread = NonNull::new(kept::keep(Thread {
        busy: false,
        in_callback: false,
        is_usual: process.is_usual(),
        process,
        stream: process.new_stream(),
        memory: Memory::of_this_thread(),
        passed_at: None,
        is_stranded: false,
        cancelling_depth: 0,
        is_releasing_event: false,
        postponed: Vec::new(),
    }))?;
    // SAFETY: the key is valid.
    let will_end = unsafe {
        let has_ended = libc::pthread_getspecific(key) == ENDED;
        libc::pthread_setspecific(key, thread.as_ptr().cast()) == 0 && !has_ended
    };
    ROOTS.key.store(key + 1, Ordering::Release);
    if will_end {
        ROOTS.threads.enter(thread);
    }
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

/// A destructor that calls OpenCL after this gets a new state, and the C library then runs this again. After its
/// fourth round it does not. If only then came the thread's first call, the next on the same stack inherits its state.
unsafe extern "C" fn end(held: *mut c_void) {
    // SAFETY: the key is valid, since this is its destructor.
    unsafe { libc::pthread_setspecific(KEY.load(Ordering::Acquire), ENDED) };
    let Some(thread) = state(held) else { return };
    ROOTS.threads.leave();
    // SAFETY: `start` made it, and neither the key nor the roster still holds it.
    let mut thread = unsafe { kept::take_back(thread.as_ptr()) };
    // Otherwise it is a parent's.
    if Process::started().is_some_and(|process| std::ptr::eq(process, thread.process)) {
        thread.end();
    }
}

/// For the thread that runs the exit handlers.
pub fn flush() {
    if let Some(mut thread) = existing() {
        // SAFETY: the state is this thread's, and a call that is using it will not go on.
        unsafe { thread.as_mut() }.end();
    }
}

/// For a forked child. The state is leaked, since a call that forked still points to it.
pub fn abandon() {
    let key = KEY.load(Ordering::Acquire);
    // SAFETY: the key is valid, and the state is this thread's.
    unsafe {
        if key != NO_KEY
            && let Some(mut thread) = state(libc::pthread_getspecific(key))
        {
            thread.as_mut().stream.iter_mut().for_each(Stream::abandon);
            libc::pthread_setspecific(key, null());
        }
    }
}
