//! A transfer in progress, which owns its host memory.

use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::{Event, EventFuture, Pod, Result, invalid};

/// A transfer in progress. [Wait](Self::wait) for it or `.await` it to get its vector back.
///
/// Dropping it does not block: the transfer goes on, and the vector is freed after it.
#[derive(Debug)]
#[must_use = "waiting for the transfer gives its result"]
pub struct Pending<T: Pod + Send> {
    memory: Lent<T>,
    future: EventFuture,
    is_taken: bool,
}

/// Leaks unless it is taken, and shows nothing of what the driver may be writing.
struct Lent<T>(ManuallyDrop<Vec<T>>);

impl<T> std::fmt::Debug for Lent<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} elements", self.0.len())
    }
}

impl<T: Pod + Send> Pending<T> {
    /// `event` is the end of the only command that uses `memory`.
    pub(crate) fn new(memory: Vec<T>, event: Event) -> Self {
        // Without this nothing would overlap on some drivers. Waiting reports a failure.
        let _ = event.flush();
        Self {
            memory: Lent(ManuallyDrop::new(memory)),
            future: event.into_future(),
            is_taken: false,
        }
    }

    /// The end of the transfer.
    pub fn event(&self) -> &Event {
        self.future.event()
    }

    /// Blocks until the transfer has ended, and gives the vector back.
    pub fn wait(mut self) -> Result<Vec<T>> {
        self.event().wait()?;
        self.take()
    }

    fn take(&mut self) -> Result<Vec<T>> {
        match mem::replace(&mut self.is_taken, true) {
            true => Err(invalid("the transfer has already given its vector back")),
            false => Ok(mem::take(&mut self.memory.0)),
        }
    }
}

impl<T: Pod + Send> Future for Pending<T> {
    type Output = Result<Vec<T>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        ready!(Pin::new(&mut this.future).poll(context))?;
        Poll::Ready(this.take())
    }
}

/// The elements are on the heap, and nothing pins them.
impl<T: Pod + Send> Unpin for Pending<T> {}

impl<T: Pod + Send> Drop for Pending<T> {
    fn drop(&mut self) {
        self.future.event().hold(mem::take(&mut *self.memory.0));
    }
}
