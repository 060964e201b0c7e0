//! An event as a future. A callback has the timer wake the task at once: a waker may poll or drop its task, and
//! within a callback that can deadlock the driver. Since drivers lose callbacks when a command fails, the timer
//! also wakes it unasked, ever more rarely.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use super::Event;
use super::timer::{self, Task};
use crate::Result;

const FIRST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(256);

/// What `.await` makes of an [`Event`]. It needs nothing of the executor.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is awaited"]
pub struct EventFuture {
    event: Event,
    task: Option<Arc<Task>>,
    alarm: Option<Instant>,
    pause: Duration,
}

impl EventFuture {
    pub(crate) fn event(&self) -> &Event {
        &self.event
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let this = self.get_mut();
        let is_first = this.task.is_none();
        let task = this.task.get_or_insert_default();
        // Before the status is read, so that a callback just after that is not lost.
        task.set(context.waker());
        if is_first && !this.event.is_complete()? {
            let task = Arc::downgrade(task);
            if this.event.on_complete(move |_| timer::wake_at(Instant::now(), task)).is_err() {
                this.event.flush()?;
            }
        }
        if this.event.is_complete()? {
            return Poll::Ready(Ok(()));
        }
        let now = Instant::now();
        if this.alarm.is_none_or(|alarm| alarm <= now) {
            timer::wake_at(*this.alarm.insert(now + this.pause), Arc::downgrade(task));
            this.pause = LONGEST_PAUSE.min(this.pause * 2);
        }
        Poll::Pending
    }
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture { event: self, task: None, alarm: None, pause: FIRST_PAUSE }
    }
}

impl IntoFuture for &Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        self.clone().into_future()
    }
}
