//! One thread that wakes tasks at given times. It calls OpenCL only if a waker does, so it is harmless at exit,
//! and it ends when it has nothing to wait for.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Waker;
use std::thread;
use std::time::Instant;

use crate::cl::contain_panic;

/// The latest waker of a future.
#[derive(Debug, Default)]
pub struct Task(Mutex<Option<Waker>>);

struct Alarms {
    due: BTreeMap<Instant, Vec<Weak<Task>>>,
    has_thread: bool,
}

static ALARMS: Mutex<Alarms> = Mutex::new(Alarms { due: BTreeMap::new(), has_thread: false });
static ADDED: Condvar = Condvar::new();

impl Task {
    pub fn set(&self, waker: &Waker) {
        let waker = waker.clone();
        let _dropped_after_the_lock = lock(&self.0).replace(waker);
    }

    /// Does nothing once the future is gone.
    fn wake(task: &Weak<Self>) {
        if let Some(waker) = task.upgrade().and_then(|task| lock(&task.0).take()) {
            waker.wake();
        }
    }
}

pub fn wake_at(time: Instant, task: Weak<Task>) {
    let mut alarms = lock(&ALARMS);
    alarms.has_thread =
        alarms.has_thread || thread::Builder::new().name("clforge-timer".into()).spawn(run).is_ok();
    if alarms.has_thread {
        if alarms.due.keys().next().is_none_or(|next| time < *next) {
            ADDED.notify_one();
        }
        alarms.due.entry(time).or_default().push(task);
    } else {
        drop(alarms);
        Task::wake(&task);
    }
}

fn run() {
    let mut alarms = lock(&ALARMS);
    while let Some(next) = alarms.due.first_entry() {
        let pause = next.key().saturating_duration_since(Instant::now());
        if !pause.is_zero() {
            alarms = ADDED.wait_timeout(alarms, pause).unwrap_or_else(PoisonError::into_inner).0;
            continue;
        }
        let ringing = next.remove();
        // A waker may poll at once, and so set another alarm.
        drop(alarms);
        for task in ringing {
            contain_panic(|| Task::wake(&task));
        }
        alarms = lock(&ALARMS);
    }
    alarms.has_thread = false;
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
