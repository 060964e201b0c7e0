//! What goes with building a program: its logs, and keeping builds and reads of binaries apart.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use clforge_api::Group;

use crate::call::Call;
use crate::{BuildLog, DeviceInfo, Error, Program, ProgramBuildInfo, ProgramInfo, Result};

/// For each busy program, the number of its builds, or -1 while it is read.
static BUSY: Mutex<BTreeMap<usize, isize>> = Mutex::new(BTreeMap::new());
static IDLE: Condvar = Condvar::new();

/// A build, from its call until its callback if it has one.
pub struct Building(usize, AtomicBool);

type Done = Box<dyn FnOnce() + Send>;

/// A read of a program's binaries or their sizes. PoCL makes them in the first, and meanwhile gives another a wrong size.
pub struct Reading(usize);

impl Building {
    pub fn start(call: Call) -> Self {
        let key = key(call);
        *lock_once_unread(key).entry(key).or_default() += 1;
        Self(key, AtomicBool::new(false))
    }

    /// With a callback the build goes on after the call, and ends just before the closure runs.
    pub fn until(self: &Arc<Self>, closure: Option<Done>) -> Option<Done> {
        let building = Arc::clone(self);
        closure.map(|closure| -> Done {
            Box::new(move || {
                building.end();
                closure();
            })
        })
    }

    fn end(&self) {
        if !self.1.swap(true, Ordering::Relaxed) {
            leave(self.0, -1);
        }
    }
}

impl Reading {
    /// Does not wait for builds, since it may be called from one's callback.
    pub fn start(call: Call) -> Result<Self> {
        let mut busy = lock_once_unread(key(call));
        let users = busy.entry(key(call)).or_default();
        if *users > 0 {
            return Err(call.invalid("the program is being built"));
        }
        *users -= 1;
        Ok(Self(key(call)))
    }

    /// Starts one if a query asks for the sizes.
    #[allow(dead_code, reason = "a registry may have no such name")]
    #[inline]
    pub fn of_sizes(call: Call, asked: impl Group, sizes: u64) -> Result<Option<Self>> {
        (asked.bits() == sizes).then(|| Self::start(call)).transpose()
    }
}

impl Drop for Building {
    fn drop(&mut self) {
        self.end();
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        leave(self.0, 1);
    }
}

fn key(call: Call) -> usize {
    call.target.map_or(0, |program| program.address().addr())
}

fn lock() -> MutexGuard<'static, BTreeMap<usize, isize>> {
    BUSY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn lock_once_unread(key: usize) -> MutexGuard<'static, BTreeMap<usize, isize>> {
    let is_read =
        |busy: &mut BTreeMap<usize, isize>| busy.get(&key).is_some_and(|users| *users < 0);
    IDLE.wait_while(lock(), is_read).unwrap_or_else(PoisonError::into_inner)
}

fn leave(key: usize, change: isize) {
    let mut busy = lock();
    let users = busy.entry(key).or_default();
    *users += change;
    if *users == 0 {
        busy.remove(&key);
        IDLE.notify_all();
    }
}

/// Adds the log of each device that has one.
#[cold]
pub fn with_logs(error: Error, program: Option<&Program>) -> Error {
    let Some(program) = program else { return error };
    let log = |device| {
        let text = program.build_info(&device, ProgramBuildInfo::LOG).ok()?;
        Some(BuildLog { device_name: device.info(DeviceInfo::NAME).ok()?, device, text })
    };
    let devices = program.info(ProgramInfo::DEVICES).unwrap_or_default();
    error.with_logs(devices.into_iter().filter_map(log).collect())
}
