//! The end of a command: waiting for it, timing it, and being told of it.

pub mod ended;
mod future;
mod timer;
mod watcher;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use self::future::EventFuture;
use crate::cl::{self, EventInfo, ExecutionStatus, ProfilingInfo};
use crate::{Context, Error, ErrorKind, Queue, Result, Status, quirks};

/// Stands for one command. [Wait](Self::wait) for it, or `.await` it on any executor.
#[derive(Clone, Debug)]
#[doc(alias = "cl_event")]
pub struct Event {
    event: cl::Event,
    /// OpenCL's event does not keep this alive, so it cannot be asked for it.
    home: Home,
}

#[derive(Clone, Debug)]
enum Home {
    Command(Queue),
    User(Context),
}

/// When a command passed each stage, on the device's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Profile {
    /// The host put it in the queue.
    pub queued: Duration,
    /// The queue gave it to the device.
    pub submit: Duration,
    /// The device started it.
    pub start: Duration,
    /// The device ended it.
    pub end: Duration,
}

impl Profile {
    /// How long it ran.
    pub fn duration(&self) -> Duration {
        self.end.saturating_sub(self.start)
    }
}

impl Event {
    /// Takes an event that a method of [`cl`] gave. `queue` is the one that is started when the event
    /// is awaited, so the command of any other must have been flushed.
    #[inline]
    pub fn from_cl(queue: &Queue, event: cl::Event) -> Self {
        Self { event, home: Home::Command(queue.clone()) }
    }

    /// The handle, which has every command and gives the raw one.
    #[inline]
    pub fn as_cl(&self) -> &cl::Event {
        &self.event
    }

    /// Blocks until the command has ended.
    ///
    /// # Errors
    /// If it failed. On some drivers also if one that it waited for did.
    pub fn wait(&self) -> Result<()> {
        let waited = clforge_safe::ended::wait(&self.event);
        // The event's own code says more, and not every driver fails the wait.
        self.is_complete().and(waited)
    }

    /// Whether the command has ended. It neither blocks nor starts the queue.
    ///
    /// # Errors
    /// If it failed. On some drivers also if one that it waited for did.
    pub fn is_complete(&self) -> Result<bool> {
        outcome(self.status()?)
    }

    /// Waits for the command and gives its times.
    ///
    /// # Errors
    /// On most drivers, unless its queue was made [with profiling](crate::Queue::profiling_sibling).
    pub fn profile(&self) -> Result<Profile> {
        self.wait()?;
        let time = |stage| match self.event.profiling_info(stage) {
            Err(error) if error.status() == Some(Status::PROFILING_INFO_NOT_AVAILABLE) => {
                Err(error.about("the queue must come from `Queue::profiling_sibling`"))
            }
            answer => answer.map(Duration::from_nanos),
        };
        Ok(Profile {
            queued: time(ProfilingInfo::QUEUED)?,
            submit: time(ProfilingInfo::SUBMIT)?,
            start: time(ProfilingInfo::START)?,
            end: time(ProfilingInfo::END)?,
        })
    }

    /// Starts the queue, and runs `callback` when the command has ended, on this thread or another.
    ///
    /// The callback must not block, build a program or use this event, and a panic that unwinds goes
    /// no further. Some drivers never run it if the command fails; `.await` does not depend on that.
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        let waiting = Arc::new(Mutex::new(Some(callback)));
        let notify = move |status| {
            if let Some(callback) = waiting.lock().ok().and_then(|mut waiting| waiting.take()) {
                callback(outcome(status).map(drop));
            }
        };
        if !(quirks::ignores_late_callbacks(&self.event) && ended::has_ended(self)) {
            self.call_back(notify.clone())?;
        }
        self.flush()?;
        // A driver that ignores late callbacks has not run this one.
        if let Ok(status) = self.status()
            && status.raw() <= 0
        {
            cl::contain_panic(|| notify(status));
        }
        Ok(())
    }

    /// Drops `value` when the command has ended. It leaks if the driver never tells.
    pub(crate) fn hold(&self, value: impl Send + 'static) {
        if !ended::has_ended(self) {
            let _leaks_if_refused = self.on_complete(ended::dropping(value));
        }
    }

    /// Has the driver or the watcher run `callback` at the end. It does not start the queue.
    pub(crate) fn call_back(
        &self,
        callback: impl FnOnce(ExecutionStatus) + Send + 'static,
    ) -> Result<()> {
        match quirks::hangs_with_callbacks(&self.event) {
            true => watcher::watch(self, callback),
            false => self.event.set_event_callback(ExecutionStatus::COMPLETE, callback),
        }
    }

    fn status(&self) -> Result<ExecutionStatus> {
        self.event.info(EventInfo::COMMAND_EXECUTION_STATUS)
    }

    /// A driver may hold a command back until its queue is flushed.
    pub(crate) fn flush(&self) -> Result<()> {
        match &self.home {
            Home::Command(queue) => queue.flush(),
            Home::User(_) => Ok(()),
        }
    }

    fn context(&self) -> &Context {
        match &self.home {
            Home::Command(queue) => queue.context(),
            Home::User(context) => context,
        }
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        self.event == other.event
    }
}

impl Eq for Event {}

impl Hash for Event {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.event.hash(state);
    }
}

fn outcome(status: ExecutionStatus) -> Result<bool> {
    if status.raw() < 0 {
        let kind = ErrorKind::Driver(Status::from_raw(status.raw()));
        return Err(Error::new(kind, None, "the command, or one that it waited for, failed"));
    }
    Ok(status == ExecutionStatus::COMPLETE)
}

/// An event that the host ends, to [hold back](crate::Queue::wait_for) a queue.
///
/// Dropping it completes it, so that nothing waits for ever. Until then, a driver may block the
/// drop of any other object, and whatever waits for the queue blocks, such as making an image
/// or, on NVIDIA, a sub-buffer.
#[derive(Debug)]
pub struct UserEvent(Event);

impl UserEvent {
    /// An event that has not ended.
    pub fn new(context: &Context) -> Result<Self> {
        Ok(Self(Event { event: context.create_user_event()?, home: Home::User(context.clone()) }))
    }

    /// What to wait for.
    pub fn event(&self) -> &Event {
        &self.0
    }

    /// Lets the commands that wait for it run.
    pub fn complete(self) -> Result<()> {
        self.end()
    }

    fn end(&self) -> Result<()> {
        // SAFETY: it is a user event, and no command fails.
        unsafe { self.0.event.set_user_event_status(ExecutionStatus::COMPLETE) }
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if !ended::has_ended(&self.0) {
            let _nothing_to_be_done = self.end();
        }
    }
}
