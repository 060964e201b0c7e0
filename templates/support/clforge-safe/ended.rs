//! Being sure that a command has let go of its memory, which a failed wait does not prove. It is for `clforge` too.

use std::time::Duration;
use std::{process, slice, thread};

use crate::{CommandQueue, Error, ErrorKind, Event, EventInfo, Result, Status, WaitList, quirks};

/// Aborts if the driver can neither wait nor tell, since borrowed memory cannot be leaked instead.
pub fn block_until(event: &Event) {
    loop {
        let waited = Event::wait_for_events(slice::from_ref(event));
        match event.info(EventInfo::COMMAND_EXECUTION_STATUS) {
            Ok(status) if status.raw() <= 0 => return,
            _ if waited.is_ok() && !quirks::ends_waits_early(event) => return,
            Ok(_) => thread::sleep(Duration::from_millis(1)),
            Err(error) => give_up(&error),
        }
    }
}

/// `transfer` is told whether to block. Once it has enqueued its command, this returns only after that has ended.
#[inline]
pub fn transfer<W: WaitList, T>(
    queue: &CommandQueue,
    list: W,
    transfer: impl FnOnce(bool, W) -> Result<T>,
) -> Result<T> {
    let blocks = !quirks::mishandles_blocking_calls(queue);
    let awaited = (!blocks).then(|| list.events().to_vec());
    let output = transfer(blocks, list)?;
    if let Some(awaited) = awaited {
        wait_for_a_marker(queue)?;
        refuse_failed(&awaited)?;
    }
    Ok(output)
}

/// A blocking call would tell of these, and a marker does not.
fn refuse_failed(awaited: &[Event]) -> Result<()> {
    for (index, event) in awaited.iter().enumerate() {
        if event.info(EventInfo::COMMAND_EXECUTION_STATUS)?.raw() < 0 {
            let kind = ErrorKind::Driver(Status::EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            return Err(Error::new(kind, None, format!("event {index} has failed")));
        }
    }
    Ok(())
}

/// What to wait for in place of a blocking call.
pub fn mark_the_end(queue: &CommandQueue) -> Result<Event> {
    // A marker that is flushed together with a command can end before that one's event does.
    let _the_marker_waits_anyway = queue.flush();
    queue.enqueue_marker_with_wait_list(&[])
}

fn wait_for_a_marker(queue: &CommandQueue) -> Result<()> {
    let end = mark_the_end(queue).unwrap_or_else(|error| give_up(&error));
    wait(&end).inspect_err(|_| block_until(&end))
}

/// It succeeds only once the command has ended.
pub fn wait(event: &Event) -> Result<()> {
    Event::wait_for_events(slice::from_ref(event))?;
    let status = event.info(EventInfo::COMMAND_EXECUTION_STATUS);
    if status.is_ok_and(|status| status.raw() > 0) && quirks::ends_waits_early(event) {
        block_until(event);
    }
    Ok(())
}

fn give_up(error: &Error) -> ! {
    eprintln!("clforge: cannot tell whether a command still uses memory: {error}");
    process::abort()
}
