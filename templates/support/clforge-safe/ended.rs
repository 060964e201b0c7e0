//! Being sure that a command has let go of its memory, which a failed wait does not prove. It is for `clforge` too.

use std::time::Duration;
use std::{process, slice, thread};

use crate::{CommandQueue, Error, Event, EventInfo, Result, quirks};

/// Aborts if the driver can neither wait nor tell, since borrowed memory cannot be leaked instead.
pub fn block_until(event: &Event) {
    loop {
        let waited = Event::wait_for_events(slice::from_ref(event));
        match event.info(EventInfo::COMMAND_EXECUTION_STATUS) {
            Ok(status) if status.raw() <= 0 => return,
            _ if waited.is_ok() => return,
            Ok(_) => thread::sleep(Duration::from_millis(1)),
            Err(error) => give_up(&error),
        }
    }
}

/// `transfer` is told whether to block. If it succeeds, its command has ended when this returns, even with an error.
#[inline]
pub fn transfer<T>(queue: &CommandQueue, transfer: impl FnOnce(bool) -> Result<T>) -> Result<T> {
    let blocks = !quirks::mishandles_blocking_calls(queue);
    let output = transfer(blocks)?;
    if !blocks {
        wait_for_a_marker(queue)?;
    }
    Ok(output)
}

fn wait_for_a_marker(queue: &CommandQueue) -> Result<()> {
    let end = queue.enqueue_marker_with_wait_list(&[]).unwrap_or_else(|error| give_up(&error));
    Event::wait_for_events(slice::from_ref(&end)).inspect_err(|_| block_until(&end))
}

fn give_up(error: &Error) -> ! {
    eprintln!("clforge: cannot tell whether a command still uses memory: {error}");
    process::abort()
}
