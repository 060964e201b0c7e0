//! Being sure that a command has let go of its memory, which a failed wait does not prove.

use std::mem::ManuallyDrop;
use std::time::Duration;
use std::{process, thread};

use super::Event;
use crate::{Error, Result};

/// Whether the command has completed or failed.
pub fn has_ended(event: &Event) -> bool {
    event.status().is_ok_and(|status| status.raw() <= 0)
}

/// A callback that drops `value`. If it is refused or never called, the value leaks.
pub fn dropping<Outcome>(value: impl Send + 'static) -> impl FnOnce(Outcome) + Send {
    let held = ManuallyDrop::new(value);
    move |_| drop(ManuallyDrop::into_inner(held))
}

/// Aborts if the driver can neither wait nor tell, since borrowed memory cannot be leaked instead.
pub fn block_until(event: &Event) {
    while event.wait().is_err() {
        match event.status() {
            Ok(status) if status.raw() <= 0 => return,
            Ok(_) => thread::sleep(Duration::from_millis(1)),
            Err(error) => give_up(&error),
        }
    }
}

/// A wait that returns its error only once the command has ended.
pub fn wait_for(event: &Event) -> Result<()> {
    event.wait().inspect_err(|_| block_until(event))
}

pub fn give_up(error: &Error) -> ! {
    eprintln!("clforge: cannot tell whether a command still uses memory: {error}");
    process::abort()
}
