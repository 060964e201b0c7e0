//! An in-order queue with its context and device.

use std::hash::{Hash, Hasher};
use std::slice;
use std::sync::{Arc, OnceLock};

use crate::cl::{self, CommandQueueInfo, CommandQueueProperties, NoEvent};
use crate::event::ended;
use crate::{
    Compiler, Context, Device, DeviceInfo, ErrorKind, Event, Program, Result, invalid, quirks,
};

/// Runs commands on one device, in the order that they were given. A clone is the same queue.
///
/// Memory belongs to the queue that it was made on, and its transfers go there. For work that
/// overlaps, make a [sibling](Self::sibling) with memory of its own. A launch or a copy may also use
/// a sibling's memory: it then runs after what that queue has been given, and before what it is
/// given next.
#[derive(Clone, Debug)]
#[doc(alias = "cl_command_queue")]
pub struct Queue(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    queue: cl::CommandQueue,
    context: Context,
    device: Device,
    local_memory: OnceLock<u64>,
}

impl Queue {
    /// A queue in a new context on the [default device](crate::default_device), which the variable
    /// `CLFORGE_DEVICE` can choose.
    pub fn open() -> Result<Self> {
        Self::new(&crate::default_device()?)
    }

    /// A queue in a new context on `device`.
    pub fn new(device: &Device) -> Result<Self> {
        let platform = device.info(DeviceInfo::PLATFORM)?;
        let properties = cl::ContextProperties::new().with_platform(&platform);
        let context = Context::create_context(&properties, slice::from_ref(device), None)?;
        Self::in_context(&context, device)
    }

    /// A queue on one of the devices of `context`.
    pub fn in_context(context: &Context, device: &Device) -> Result<Self> {
        Self::create(context, device, CommandQueueProperties::empty())
    }

    /// Another queue like this one, in the same context.
    pub fn sibling(&self) -> Result<Self> {
        Self::create(
            self.context(),
            self.device(),
            self.as_cl().info(CommandQueueInfo::PROPERTIES)?,
        )
    }

    /// A sibling whose events have a [profile](Event::profile).
    pub fn profiling_sibling(&self) -> Result<Self> {
        Self::create(self.context(), self.device(), CommandQueueProperties::PROFILING_ENABLE)
    }

    fn create(context: &Context, device: &Device, flags: CommandQueueProperties) -> Result<Self> {
        let properties = cl::QueueProperties::new().with_properties(flags);
        let queue = match context.create_command_queue_with_properties(device, &properties) {
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                context.create_command_queue(device, flags)?
            }
            created => created?,
        };
        Ok(Self::of(queue, context.clone(), device.clone()))
    }

    fn of(queue: cl::CommandQueue, context: Context, device: Device) -> Self {
        Self(Arc::new(Parts { queue, context, device, local_memory: OnceLock::new() }))
    }

    /// Takes a queue that was made with [`cl`] or by another library.
    ///
    /// # Errors
    /// If it may run commands out of order.
    pub fn from_cl(queue: cl::CommandQueue) -> Result<Self> {
        let flags = queue.info(CommandQueueInfo::PROPERTIES)?;
        if flags.contains(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE) {
            return Err(invalid("a `Queue` must be in order; use `cl::CommandQueue` itself"));
        }
        let context = queue.info(CommandQueueInfo::CONTEXT)?;
        let device = queue.info(CommandQueueInfo::DEVICE)?;
        Ok(Self::of(queue, context, device))
    }

    /// The handle, which has every command and gives the raw one.
    #[inline]
    pub fn as_cl(&self) -> &cl::CommandQueue {
        &self.0.queue
    }

    /// Its context.
    pub fn context(&self) -> &Context {
        &self.0.context
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Builds OpenCL C for the queue's context. [`Compiler`] has the options.
    ///
    /// # Errors
    /// A failed build has each device's [log](crate::Error::build_logs), and prints them.
    pub fn build(&self, source: &str) -> Result<Program> {
        Compiler::new(self.context()).build(source)
    }

    /// Starts the commands given so far.
    pub fn flush(&self) -> Result<()> {
        self.as_cl().flush()
    }

    /// Blocks until the commands given so far have ended.
    pub fn finish(&self) -> Result<()> {
        self.blocking(|raw, blocks| if blocks { raw.finish() } else { Ok(()) })
    }

    /// An event that ends when the commands given so far have.
    pub fn marker(&self) -> Result<Event> {
        Ok(Event::from_cl(self, self.as_cl().enqueue_marker_with_wait_list(&[])?))
    }

    /// Holds back later commands until `event` has ended. It does not block.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        event.flush()?;
        self.as_cl().enqueue_barrier_with_wait_list(NoEvent(slice::from_ref(event.as_cl())))
    }

    /// Succeeds only once the queue's commands have ended. `call` is told whether to block.
    pub(crate) fn blocking<T>(
        &self,
        call: impl FnOnce(&cl::CommandQueue, bool) -> Result<T>,
    ) -> Result<T> {
        let blocks = !quirks::mishandles_blocking_calls(self.device());
        let result = call(self.as_cl(), blocks)?;
        if !blocks {
            Event::from_cl(self, clforge_safe::ended::mark_the_end(self.as_cl())?).wait()?;
        }
        Ok(result)
    }

    /// Cheaper than `==`, which also holds for one handle that was taken twice.
    #[inline]
    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The bytes of local memory that a work-group can have.
    pub(crate) fn local_memory(&self) -> Result<u64> {
        if let Some(known) = self.0.local_memory.get() {
            return Ok(*known);
        }
        let size = self.device().info(DeviceInfo::LOCAL_MEM_SIZE)?;
        Ok(*self.0.local_memory.get_or_init(|| size))
    }

    /// Enqueues a command that uses memory of `owners`, and gives it a place in their order too.
    pub(crate) fn borrow_from<'a>(
        &self,
        owners: impl Iterator<Item = &'a Self>,
        enqueue: impl FnOnce() -> Result<cl::Event>,
    ) -> Result<Event> {
        let mut others: Vec<&Self> = Vec::new();
        for owner in owners.filter(|owner| *owner != self) {
            if !others.contains(&owner) {
                self.follow(owner)?;
                others.push(owner);
            }
        }
        let enqueued = enqueue();
        // Some of its steps may be in the queue although one has failed.
        if enqueued.is_err() && others.iter().any(|owner| owner.follow(self).is_err()) {
            let _nothing_more_to_be_done = self.finish();
        }
        let event = Event::from_cl(self, enqueued?);
        for owner in others {
            if owner.wait_for(&event).is_err() {
                // The owner must not map or free its memory while the command runs.
                ended::block_until(&event);
            }
        }
        Ok(event)
    }

    /// Holds back later commands until those that `other` has been given have ended.
    pub(crate) fn follow(&self, other: &Self) -> Result<()> {
        self.check_shares_with(other)?;
        self.wait_for(&other.marker()?)
    }

    pub(crate) fn check_shares_with(&self, other: &Self) -> Result<()> {
        if self.context() != other.context() {
            return Err(invalid(
                "the memory belongs to another context; make queues that share memory with \
                 `Queue::sibling` or `Queue::in_context`",
            ));
        }
        Ok(())
    }
}

impl PartialEq for Queue {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.is_clone_of(other) || self.as_cl() == other.as_cl()
    }
}

impl Eq for Queue {}

impl Hash for Queue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_cl().hash(state);
    }
}
