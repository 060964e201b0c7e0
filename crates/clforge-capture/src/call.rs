//! One call or callback, from its entry point to its return.

use std::ffi::c_void;
use std::ptr::NonNull;

use clforge_trace::format::tag;
use clforge_trace::hint::{rarely, usually};

use crate::memory::Memory;
use crate::process::Process;
use crate::thread::{self, Thread};
use crate::{Api, Callback, Encoder, Routes};

/// It borrows the thread's state only for a moment at a time, since callbacks run while it lives.
pub struct Call {
    thread: NonNull<Thread>,
    pub(crate) recorded: bool,
    pub(crate) started: u64,
    pub(crate) returned: u64,
    /// For a callback, `busy` and `in_callback` as they were before.
    outer: Option<(bool, bool)>,
}

impl Call {
    /// Gives nothing for a call that is not the program's own.
    #[inline(always)]
    pub fn begin(api: &'static Api, command: u16) -> Option<Self> {
        // SAFETY: the state is this thread's.
        let thread = unsafe { thread::current(api)?.as_mut() };
        if rarely(thread.busy) {
            thread.pass();
            return None;
        }
        thread.busy = true;
        let recorded = usually(thread.recorded.get(usize::from(command)) == Some(&true));
        Some(Self { thread: thread.into(), recorded, started: 0, returned: 0, outer: None })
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
        (thread.busy, thread.in_callback) = (true, true);
        let recorded = thread.recorded[usize::from(callback.command)];
        Some(Self { thread: thread.into(), recorded, started: 0, returned: 0, outer })
    }

    /// While the program's function runs, calls on this thread are the program's own again.
    pub fn run_callback(&mut self, function: impl FnOnce()) {
        self.thread().busy = false;
        function();
        self.thread().busy = true;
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

    /// The process, if it has device timing, contents or backtraces on.
    #[inline(always)]
    pub(crate) fn options(&mut self) -> Option<&'static Process> {
        let thread = self.thread();
        rarely(thread.has_options).then_some(thread.process)
    }

    #[inline(always)]
    pub(crate) fn memory(&mut self) -> &mut Memory {
        &mut self.thread().memory
    }

    #[inline(always)]
    fn encoder(
        &mut self,
        tag: u32,
        returned: Option<u64>,
        filled: bool,
    ) -> Option<Encoder<'_, '_>> {
        if rarely(!self.recorded) {
            return None;
        }
        // SAFETY: as in `thread`, and the call is recorded.
        let (stream, memory) = unsafe { self.thread.as_mut().recorder() };
        let record = stream.record(tag);
        Some(Encoder { record, memory, returned, stamp: &mut self.started, filled })
    }

    /// Starts the record of the arguments, unless the command is filtered out.
    #[inline(always)]
    pub fn inputs(&mut self, command: u16) -> Option<Encoder<'_, '_>> {
        self.encoder(tag::CALL + u32::from(command), None, true)
    }

    /// Starts the record of the arguments of a callback, which was parameter `param` of its command.
    pub fn callback_inputs(&mut self, callback: &Callback, param: u64) -> Option<Encoder<'_, '_>> {
        let mut encoder = self.encoder(tag::CALLBACK, None, true)?;
        encoder.value(callback.command.into());
        encoder.value(param);
        Some(encoder)
    }

    /// Stops the clock.
    #[inline(always)]
    pub fn returned(&mut self) {
        if usually(self.recorded) {
            // SAFETY: the call is recorded.
            self.returned = unsafe { self.thread().recorder() }.0.ticks();
        }
    }

    /// Starts the record of the result and the outputs. Those of a call that failed are not read.
    #[inline(always)]
    pub fn outputs(&mut self, status: i32) -> Option<Encoder<'_, '_>> {
        let mut encoder = self.encoder(tag::LEAVE, Some(self.returned), status == 0)?;
        match usually(status == 0) {
            true => encoder.record.signed(0),
            false => encoder.aside(move |encoder| encoder.record.signed(status.into())),
        }
        Some(encoder)
    }

    /// Reads an output that the call has filled in.
    #[inline(always)]
    pub fn read<T: Copy>(&mut self, output: *const T) -> Option<T> {
        self.memory().read(output)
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
            self.process().notice(format!(
                "only the first 64 functions given to {name} have their calls recorded"
            ));
            return function;
        };
        // SAFETY: the caller vouches for the type.
        Some(unsafe { std::mem::transmute_copy(&callback.entries[route]) })
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        let outer = self.outer;
        let thread = self.thread();
        match outer {
            Some(outer) => (thread.busy, thread.in_callback) = outer,
            None => thread.busy = false,
        }
    }
}
