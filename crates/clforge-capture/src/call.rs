//! One call or callback, from its entry point to its return.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use clforge_trace::format::{Lack, tag};
use clforge_trace::hint::{rarely, usually};
use clforge_trace::write::{Clock, Pace};

use crate::fork::ROOTS;
use crate::memory::{Memory, Plain};
use crate::process::Process;
use crate::thread::{self, Thread};
use crate::{Api, Callback, Encoder, Routes, errno, set_errno};

/// It borrows the thread's state only for a moment at a time, since callbacks run while it lives.
pub struct Call {
    pub(crate) thread: NonNull<Thread>,
    pub(crate) recorded: bool,
    /// Everything is recorded, with no option and on the fastest clock. In [`Self::begin_usual`] it is a constant.
    is_usual: bool,
    pub(crate) started: u64,
    pub(crate) returned: u64,
    /// For a callback, `busy` and `in_callback` as they were before.
    outer: Option<(bool, bool)>,
    /// As the program or the driver left it. The options' hooks ask the driver, which may change it.
    errno: c_int,
}

impl Call {
    #[inline(always)]
    fn new(thread: &mut Thread, recorded: bool) -> Self {
        // Read before the fence, so that it stays a constant.
        let is_usual = thread.is_usual;
        thread.set_busy(true);
        let (thread, errno) = (thread.into(), if is_usual { 0 } else { errno() });
        Self { thread, recorded, is_usual, started: 0, returned: 0, outer: None, errno }
    }

    /// Gives nothing if the call needs [`Self::begin`]. What follows this compiles to a line without the options.
    #[inline(always)]
    pub fn begin_usual() -> Option<Self> {
        // SAFETY: the state is this thread's.
        let thread = unsafe { ROOTS.threads.find()?.as_mut() };
        (usually(thread.is_usual) && usually(!thread.busy)).then(|| Self::new(thread, true))
    }

    /// Gives nothing for a call that is not the program's own.
    #[inline(always)]
    pub fn begin(api: &'static Api, command: u16) -> Option<Self> {
        // SAFETY: the state is this thread's.
        let thread = unsafe { thread::current(api)?.as_mut() };
        if rarely(thread.busy) {
            thread.pass();
            return None;
        }
        let recorded = thread.process.recorded.get(usize::from(command)) == Some(&true);
        Some(Self::new(thread, usually(recorded)))
    }

    /// For the tracer's own use of the driver, which is not recorded.
    pub(crate) fn unrecorded(api: &'static Api) -> Option<Self> {
        Self::begin(api, u16::MAX)
    }

    /// The thread counts as busy until [`Self::run_callback`], or a signal handler's call could split a record.
    pub fn begin_callback(api: &'static Api, callback: &Callback) -> Option<Self> {
        // SAFETY: the state is this thread's.
        let thread = unsafe { thread::current(api)?.as_mut() };
        let outer = Some((thread.busy, thread.in_callback));
        let mut call = Self::new(thread, thread.process.recorded[usize::from(callback.command)]);
        (call.outer, call.thread().in_callback) = (outer, true);
        Some(call)
    }

    /// While the program's function runs, calls on this thread are the program's own again.
    pub fn run_callback(&mut self, function: impl FnOnce()) {
        self.store_let_go();
        self.restore_errno();
        self.thread().set_busy(false);
        function();
        self.thread().set_busy(true);
    }

    #[inline(always)]
    pub(crate) fn thread(&mut self) -> &mut Thread {
        // SAFETY: the state is this thread's, and outlives its calls.
        unsafe { self.thread.as_mut() }
    }

    #[inline(always)]
    pub(crate) fn process(&mut self) -> &'static Process {
        self.thread().process
    }

    /// The process, if it may have device timing, contents or backtraces on.
    #[inline(always)]
    pub(crate) fn options(&mut self) -> Option<&'static Process> {
        rarely(!self.is_usual).then(|| self.process())
    }

    #[inline(always)]
    fn clock(&mut self) -> Clock {
        self.options().and_then(|process| process.file).map_or(Clock::FASTEST, |file| file.clock())
    }

    #[inline(always)]
    pub(crate) fn memory(&mut self) -> &mut Memory {
        &mut self.thread().memory
    }

    #[inline(always)]
    fn encoder(&mut self, tag: u32, filled: bool) -> Option<Encoder<'_, '_>> {
        if rarely(!self.recorded) {
            return None;
        }
        let clock = self.clock();
        // SAFETY: as in `thread`, and the call is recorded.
        let (stream, memory) = unsafe { self.thread.as_mut().recorder() };
        let record = stream.record(tag);
        Some(Encoder { record, memory, clock, stamp: &mut self.started, filled })
    }

    /// Starts the record of the arguments, unless the command is filtered out.
    #[inline(always)]
    pub fn inputs(&mut self, command: u16) -> Option<Encoder<'_, '_>> {
        self.encoder(tag::CALL + u32::from(command), true)
    }

    /// Starts the record of the arguments of a callback, which was parameter `param` of its command.
    pub fn callback_inputs(&mut self, callback: &Callback, param: u64) -> Option<Encoder<'_, '_>> {
        let mut encoder = self.encoder(tag::CALLBACK, true)?;
        encoder.value(callback.command.into());
        encoder.value(param);
        Some(encoder)
    }

    /// It is due when hooks have run, before the driver or the program goes on.
    #[inline(always)]
    pub fn restore_errno(&mut self) {
        if rarely(!self.is_usual) {
            set_errno(self.errno);
        }
    }

    /// Stops the clock.
    #[inline(always)]
    pub fn returned(&mut self) {
        if usually(self.recorded) {
            self.returned = self.clock().ticks();
        }
        if rarely(!self.is_usual) {
            self.errno = errno();
        }
    }

    /// Records the status, and what `write` adds. The outputs of a call that failed are not read.
    #[inline(always)]
    pub fn outputs(&mut self, pace: Pace, status: i32, write: impl Fn(&mut Encoder<'_, '_>)) {
        // Each arm is compiled for its own case, so success is not asked about again.
        match usually(status == 0) {
            true => self.leave(pace, 0, true, &write),
            false => self.leave(pace, status, false, &write),
        }
    }

    #[inline(always)]
    fn leave(
        &mut self,
        pace: Pace,
        status: i32,
        filled: bool,
        write: &impl Fn(&mut Encoder<'_, '_>),
    ) {
        let returned = self.returned;
        if let Some(mut encoder) = self.encoder(tag::LEAVE, filled) {
            encoder.record.signed(status.into());
            write(&mut encoder);
            encoder.record.commit_paced(pace, returned);
        }
    }

    /// Reads an output that the call has filled in.
    #[inline(always)]
    pub fn read<T: Plain>(&mut self, output: *const T) -> Option<T> {
        self.memory().read(output)
    }

    /// Visits the items of an array that the call has filled in.
    pub(crate) fn each_output<T: Plain>(
        &mut self,
        items: *const T,
        capacity: u32,
        count: *const u32,
        visit: impl Fn(&mut Self, T),
    ) {
        let count = if items.is_null() { 0 } else { self.read(count).unwrap_or(0).min(capacity) };
        for index in 0..count as usize {
            if let Some(item) = self.read(items.wrapping_add(index)) {
                visit(self, item);
            }
        }
    }

    /// Gives the function to hand to the driver in place of the program's.
    ///
    /// # Safety
    /// `F` must be the type of the callback's entry points.
    pub unsafe fn wrap_callback<F: Copy>(
        &mut self,
        callback: &Callback,
        routes: &Routes<64>,
        function: Option<F>,
    ) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: the caller vouches that it is a function.
        let address: *mut c_void = unsafe { std::mem::transmute_copy(&function?) };
        let Some(route) = routes.claim(0, address) else {
            let name = self.process().api.name(callback.command.into());
            self.process().notice(
                Lack::Calls,
                format!("only the first 64 functions given to {name} have their calls recorded"),
            );
            return function;
        };
        // SAFETY: the caller vouches for the type.
        Some(unsafe { std::mem::transmute_copy(&callback.entries[route]) })
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        self.restore_errno();
        let outer = self.outer;
        let thread = self.thread();
        if let Some((_, in_callback)) = outer {
            thread.in_callback = in_callback;
        }
        thread.set_busy(outer.is_some_and(|(busy, _)| busy));
    }
}
