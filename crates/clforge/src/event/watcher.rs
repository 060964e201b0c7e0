//! One thread that stands in for a driver's callbacks, by asking events whether they have ended. It ends when it has
//! none left to ask, and before the driver's own clean-up at exit.

use std::ffi::c_int;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};
use std::{iter, mem, process, thread};

use super::Event;
use crate::cl::{self, EventInfo, ExecutionStatus, contain_panic};
use crate::{Context, Error, ErrorKind, Result};

const FIRST_PAUSE: Duration = Duration::from_micros(30);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);
/// A callback may be stuck, or be the one that exits.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(2);

struct Watch {
    event: cl::Event,
    /// An event may not keep it. The queue is not kept, since its release could block this thread.
    _context: Context,
    callback: Box<dyn FnOnce(ExecutionStatus) + Send>,
}

struct Shared {
    new: Vec<Watch>,
    has_thread: bool,
    is_exiting: bool,
}

static SHARED: Mutex<Shared> =
    Mutex::new(Shared { new: Vec::new(), has_thread: false, is_exiting: false });
static STOPPED: Condvar = Condvar::new();
/// The one that has the thread, which a forked child does not.
static PROCESS: OnceLock<u32> = OnceLock::new();

// SAFETY: this is the function's type in the C standard, and `stop` may run at any time.
unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Runs `callback` once `event` has ended. Like a driver's, it leaks if that never shows.
pub fn watch(event: &Event, callback: impl FnOnce(ExecutionStatus) + Send + 'static) -> Result<()> {
    PROCESS.get_or_init(|| {
        // The driver is loaded by now, so its handlers run after this one.
        atexit(stop);
        process::id()
    });
    let watch = Watch {
        event: event.event.clone(),
        _context: event.context().clone(),
        callback: Box::new(callback),
    };
    let mut shared = lock();
    if !shared.has_thread {
        thread::Builder::new().name("clforge-watcher".into()).spawn(run).map_err(|error| {
            Error::new(
                ErrorKind::System,
                None,
                format!("no thread can wait for the event: {error}"),
            )
        })?;
        shared.has_thread = true;
    }
    shared.new.push(watch);
    Ok(())
}

fn run() {
    let (mut watches, mut pause) = (Vec::new(), FIRST_PAUSE);
    let mut was_last_round = false;
    loop {
        let mut shared = lock();
        pause = if shared.new.is_empty() { LONGEST_PAUSE.min(pause * 2) } else { FIRST_PAUSE };
        watches.append(&mut shared.new);
        if watches.is_empty() || was_last_round {
            watches.into_iter().for_each(mem::forget);
            shared.has_thread = false;
            return STOPPED.notify_all();
        }
        was_last_round = shared.is_exiting;
        drop(shared);

        let start = Instant::now();
        let statuses = Vec::from_iter(watches.iter().map(Watch::status));
        // However many there are, asking takes at most half of the time.
        let rest = pause.max(start.elapsed());
        watches = iter::zip(watches, statuses)
            .filter_map(|(it, status)| it.unless_ended(status))
            .collect();
        thread::sleep(rest);
    }
}

impl Watch {
    fn status(&self) -> Result<ExecutionStatus> {
        self.event.info(EventInfo::COMMAND_EXECUTION_STATUS)
    }

    fn unless_ended(self, status: Result<ExecutionStatus>) -> Option<Self> {
        match status {
            Ok(status) if status.raw() > 0 => return Some(self),
            Ok(status) => contain_panic(|| (self.callback)(status)),
            Err(_) => mem::forget(self.callback),
        }
        None
    }
}

/// Commands that have ended still get their callbacks.
extern "C" fn stop() {
    if PROCESS.get() == Some(&process::id()) {
        let mut shared = lock();
        shared.is_exiting = true;
        drop(STOPPED.wait_timeout_while(shared, PATIENCE_AT_EXIT, |shared| shared.has_thread));
    }
}

fn lock() -> MutexGuard<'static, Shared> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}
