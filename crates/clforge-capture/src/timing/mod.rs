//! Device times. Each enqueued command gets an event that the tracer holds until the command has ended.
//!
//! Events are polled when the program waits, and now and then as they pile up. Completion callbacks would need no
//! polling, but some drivers make them slow or deliver them late, and some never for a failed command. They
//! serve only where an event must be let go [promptly](prompt).

mod collect;
mod destructor;
mod disguise;
mod lenient;
mod prompt;
mod queues;
mod twin;

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use clforge_sys::{
    CL_EVENT_COMMAND_QUEUE, CL_INVALID_EVENT_WAIT_LIST, CL_PROFILING_INFO_NOT_AVAILABLE,
    cl_command_queue, cl_event,
};
use clforge_trace::format::{note, tag};
use clforge_trace::write::{Mutex, TraceFile};

use self::collect::Times;
use self::prompt::Prompt;
use self::queues::{Extent, Pending, Queues};
use crate::held::Held;
use crate::process::Process;
use crate::reference::event_info;
use crate::{Busy, Call, attach, errno, set_errno, thread};

pub struct Timing {
    queues: Mutex<Queues>,
    prompt: Mutex<Prompt>,
    /// Some queue's driver needs [`Self::heed_quirks`], which slows each enqueue.
    has_quirks: AtomicBool,
    held: &'static Held,
    /// By device, once it is known: whether it gives times for a queue without profiling.
    lenient: Mutex<BTreeMap<usize, bool>>,
    times: Mutex<Times>,
    /// Some queue has had profiling that the program did not ask for.
    has_hidden_profiling: AtomicBool,
    /// How many commands have been followed, and how many of those have been let go.
    serial: AtomicU64,
    released: AtomicU64,
}

impl Timing {
    pub fn new(file: &'static TraceFile, held: &'static Held) -> Self {
        Self {
            queues: Mutex::default(),
            prompt: Mutex::default(),
            has_quirks: AtomicBool::new(false),
            held,
            lenient: Mutex::default(),
            times: Mutex::new(Times::new(file)),
            has_hidden_profiling: AtomicBool::new(false),
            serial: AtomicU64::new(0),
            released: AtomicU64::new(0),
        }
    }

    #[inline(always)]
    pub fn follows_commands(&self) -> bool {
        // In this order, no command counts as released without counting as followed.
        let released = self.released.load(Ordering::Acquire);
        self.serial.load(Ordering::Relaxed) != released
    }

    #[inline(always)]
    pub fn has_hidden_profiling(&self) -> bool {
        self.has_hidden_profiling.load(Ordering::Relaxed)
    }

    /// Gives what its driver's quirks leave of a command for its queue's list.
    ///
    /// # Safety
    /// The command must have a reference to its event.
    #[cold]
    unsafe fn heed_quirks(&self, queue: usize, mut command: Pending) -> Option<Pending> {
        let facts = self.queues.lock().get(queue).map(|queue| (queue.device, queue.quirks));
        let (device, quirks) = facts.unwrap_or_default();
        if quirks.makes_up_times {
            // There is nothing to wait for, and asking that driver for a status can block.
            self.times.lock().write(
                queue,
                device,
                &[(command, Err(CL_PROFILING_INFO_NOT_AVAILABLE))],
            );
            self.release([command].iter());
            return None;
        }
        if quirks.events_hold_memory {
            // SAFETY: the caller vouches for the reference.
            unsafe { self.let_go_promptly(&mut command) };
        }
        Some(command)
    }
}

impl Call {
    #[inline(always)]
    fn timing(&mut self) -> Option<&'static Timing> {
        self.options()?.timing.as_ref().filter(|_| !attach::layer::is_shut_down())
    }

    /// Where the driver should put the event: in `spare`, if the tracer wants one and the program does not.
    #[inline(always)]
    pub fn event_place(&mut self, event: *mut cl_event, spare: *mut cl_event) -> *mut cl_event {
        if event.is_null() && self.recorded && self.timing().is_some() { spare } else { event }
    }

    /// Follows the command of an enqueue that succeeded. `asked` is the program's place for the event, and `place`
    /// is where it went. The queue is null if the command has no parameter for one.
    ///
    /// # Safety
    /// The event at `place`, if that is not null, must be valid.
    #[inline(always)]
    pub unsafe fn time(
        &mut self,
        queue: cl_command_queue,
        asked: *mut cl_event,
        place: *mut cl_event,
    ) {
        if self.recorded
            && !place.is_null()
            && let Some(timing) = self.timing()
        {
            // SAFETY: the caller vouches for the event.
            unsafe { self.follow(timing, queue, place, !asked.is_null()) };
        }
    }

    /// Intel's runtime makes an event even for a command whose wait list it refuses, and may crash at exit if that
    /// is left. After any other error a driver may already have freed what it wrote.
    ///
    /// # Safety
    /// `spare` was null before the call that failed with `status`.
    #[cold]
    pub unsafe fn discard(status: i32, spare: cl_event) {
        if status == CL_INVALID_EVENT_WAIT_LIST
            && !spare.is_null()
            && let Some(release) = attach::loader().and_then(|loader| loader.clReleaseEvent)
        {
            // SAFETY: the driver has made the event, and only the tracer knows of it.
            unsafe { release(spare) };
        }
    }

    /// # Safety
    /// The queue must be valid, and so must the event at `place`, if there is one.
    #[inline(never)]
    unsafe fn follow(
        &mut self,
        timing: &Timing,
        queue: cl_command_queue,
        place: *mut cl_event,
        shared: bool,
    ) {
        let Some(event) = self.read(place).filter(|event| !event.is_null()) else { return };
        // SAFETY: the caller vouches for the event.
        if shared && !unsafe { timing.held.share(event) } {
            return;
        }
        let serial = timing.serial.fetch_add(1, Ordering::Relaxed);
        if serial == 0 {
            // Registered this late, it runs before the handlers with which the driver shuts down.
            // SAFETY: the library is never unloaded.
            unsafe { libc::atexit(at_exit) };
        }
        if let Some(stream) = &mut self.thread().stream {
            let mut record = stream.record(tag::NOTE);
            record.integer(note::TIMED);
            record.integer(serial);
            record.commit_untimed();
        }
        // SAFETY: as above.
        let queue = if queue.is_null() { unsafe { queue_of(event) } } else { queue }.addr();
        let enqueued = [self.started, self.returned];
        let command = Pending { event: event.expose_provenance(), serial, enqueued, shared };
        let command = match timing.has_quirks.load(Ordering::Relaxed) {
            // SAFETY: the tracer has a reference to the event.
            true => unsafe { timing.heed_quirks(queue, command) },
            false => Some(command),
        };
        let Some(command) = command else { return };
        let extent = timing.queues.lock().add(queue, command);
        if let Some(extent) = extent.filter(|_| !self.thread().in_callback) {
            timing.collect_in_passing(queue, extent);
        }
    }

    /// Takes the times of commands that have ended, and lets go of their events. It is due after the program has
    /// waited, and before it releases an object that those events would keep alive.
    #[inline(always)]
    pub fn collect_times(&mut self) {
        self.collect(Extent::Oldest);
    }

    pub(crate) fn collect_all_times(&mut self) {
        self.collect(Extent::All);
    }

    #[inline(always)]
    fn collect(&mut self, extent: Extent) {
        // A driver may hold an event's lock while it runs a callback.
        if let Some(timing) = self.timing()
            && !self.thread().in_callback
        {
            timing.collect(extent);
        }
    }
}

impl Busy {
    /// As [`Call::collect_times`].
    #[inline(never)]
    pub(crate) fn collect_times(&self) {
        // SAFETY: the state is this thread's, and outlives its calls.
        let may_collect = !unsafe { self.0.as_ref() }.in_callback && !attach::layer::is_shut_down();
        if let Some(timing) = self.timing().filter(|_| may_collect) {
            let before = errno();
            timing.collect(Extent::Oldest);
            set_errno(before);
        }
    }
}

/// # Safety
/// The event must be valid.
unsafe fn queue_of(event: cl_event) -> cl_command_queue {
    // SAFETY: the caller vouches for the event, and the answer is a queue.
    unsafe { event_info(event, CL_EVENT_COMMAND_QUEUE, null_mut()) }
}

/// Exit handlers that run later may still wait for commands, so timing goes on.
pub extern "C" fn at_exit() {
    // SAFETY: the state is this thread's.
    let is_busy = thread::existing().is_some_and(|thread| unsafe { thread.as_ref() }.busy);
    if let Some(process) = Process::started().filter(|_| !is_busy)
        && let Some(mut call) = Call::unrecorded(process.api)
        && let Some(timing) = call.timing()
    {
        call.collect(Extent::All);
        timing.times.lock().flush();
    }
}
