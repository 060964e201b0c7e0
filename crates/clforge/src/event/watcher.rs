//! One thread that stands in for a driver's callbacks, by asking events whether they have ended. It ends when it has
//! none left to ask, and before the driver's own clean-up at exit.

use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};
use std::{mem, thread};

use super::Event;
use crate::cl::ExecutionStatus;
use crate::{Error, ErrorKind, Result};

const FIRST_PAUSE: Duration = Duration::from_micros(30);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);
/// A callback may be stuck, or be the one that exits.
const PATIENCE_AT_EXIT: Duration = Duration::from_secs(2);

struct Watch {
    event: Event,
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

// SAFETY: this is the function's type in the C standard, and `stop` may run at any time.
unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Runs `callback` once `event` has ended. Like a driver's, it leaks if that never shows.
pub fn watch(event: &Event, callback: impl FnOnce(ExecutionStatus) + Send + 'static) -> Result<()> {
    // The driver is loaded by now, so its handlers run after this one.
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| _ = atexit(stop));

    let watch = Watch { event: event.clone(), callback: Box::new(callback) };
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
    loop {
        let mut shared = lock();
        pause = if shared.new.is_empty() { LONGEST_PAUSE.min(pause * 2) } else { FIRST_PAUSE };
        watches.append(&mut shared.new);
        if watches.is_empty() || shared.is_exiting {
            mem::forget(watches.split_off(0));
            shared.has_thread = false;
            return STOPPED.notify_all();
        }
        drop(shared);

        let start = Instant::now();
        watches = watches.into_iter().filter_map(Watch::unless_ended).collect();
        // However many there are, asking takes at most half of the time.
        thread::sleep(pause.max(start.elapsed()));
    }
}

impl Watch {
    fn unless_ended(self) -> Option<Self> {
        match self.event.status() {
            Ok(status) if status.raw() > 0 => return Some(self),
            // The hook has reported a panic, and dropping its payload could raise another.
            Ok(status) => mem::forget(catch_unwind(AssertUnwindSafe(|| (self.callback)(status)))),
            Err(_) => mem::forget(self.callback),
        }
        None
    }
}

extern "C" fn stop() {
    let mut shared = lock();
    shared.is_exiting = true;
    drop(STOPPED.wait_timeout_while(shared, PATIENCE_AT_EXIT, |shared| shared.has_thread));
}

fn lock() -> MutexGuard<'static, Shared> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}
