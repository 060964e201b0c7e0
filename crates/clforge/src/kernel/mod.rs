//! Kernels and their launch.

mod arg;
mod bind;
mod element;
mod handle;
mod param;
mod range;
mod shortcut;

pub use self::arg::{Arg, KernelArg, KernelArgs, Local, Null};
use self::handle::Handle;
use self::param::Param;
pub use self::range::NdRange;
use self::shortcut::Shortcut;
use crate::buffer::PartLock;
use crate::cl::{self, KernelInfo, KernelWorkGroupInfo, NoEvent, WaitList};
use crate::event::ended;
use crate::{Device, Error, Event, Queue, Result, Status};

/// A kernel of a [`Program`](crate::Program). Threads that launch at once each need their own.
///
/// On NVIDIA it keeps the last few queues that it was launched on.
#[derive(Debug)]
#[doc(alias = "cl_kernel")]
pub struct Kernel {
    kernel: Handle,
    name: String,
    params: Vec<Param>,
    shortcut: Option<Shortcut>,
}

impl Kernel {
    /// Takes a kernel that was made with [`cl`] or by another library.
    pub fn from_cl(kernel: cl::Kernel) -> Result<Self> {
        let name = kernel.info(KernelInfo::FUNCTION_NAME)?;
        let count = kernel.info(KernelInfo::NUM_ARGS)?;
        let params = (0..count).map(|index| Param::of(&kernel, index)).collect();
        Ok(Self { kernel: Handle::new(kernel), name, params, shortcut: None })
    }

    /// The handle, which has the queries and gives the raw one.
    pub fn as_cl(&self) -> &cl::Kernel {
        &self.kernel
    }

    /// The handle, for the commands that change it, such as `set_kernel_exec_info`.
    ///
    /// # Safety
    /// It must not be replaced. It still names the arguments of its last launch, so it must not be
    /// launched or cloned once those are gone. On NVIDIA a launch through it must end before the drop.
    pub unsafe fn as_cl_mut(&mut self) -> &mut cl::Kernel {
        &mut self.kernel
    }

    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The most work-items that a group of this kernel can have on `device`.
    pub fn max_group_size(&self, device: &Device) -> Result<usize> {
        self.kernel.work_group_info(Some(device), KernelWorkGroupInfo::WORK_GROUP_SIZE)
    }

    /// Runs the kernel once for each work-item in `range`. It does not block, and the kernel and
    /// the arguments may be dropped at once.
    ///
    /// [`KernelArg`] lists what can be passed. The types are checked against the kernel's signature
    /// when they are first used. For a program from a binary, SPIR-V, a library or the
    /// [cache](crate::Compiler::cache) the driver may not know the signature, and then only their
    /// number is checked.
    ///
    /// # Errors
    /// An argument that does not fit is named, with the kernel.
    ///
    /// # Safety
    /// The kernel must do nothing that OpenCL C leaves undefined. Above all it must stay within the
    /// memory of its arguments, which must be aligned for the types that it reads. Other memory that
    /// it reaches through pointers must be live and unmapped until it has ended. The local memory
    /// that it declares must fit the device beside its [`Local`]s. Where the types cannot be checked,
    /// as with structs, typedefs and bytes, they must be the kernel's. Its program must have been built
    /// for the queue's device, which PoCL does not check.
    #[inline]
    #[doc(alias = "clEnqueueNDRangeKernel", alias = "clSetKernelArg")]
    pub unsafe fn launch(
        &mut self,
        queue: &Queue,
        range: impl Into<NdRange>,
        args: impl KernelArgs,
    ) -> Result<()> {
        let range = range.into();
        // SAFETY: the caller vouches for the kernel, and `args` lives until it is enqueued.
        unsafe {
            match self.launch_as_before(queue, &range, &args) {
                Some(launched) => launched,
                None => self.launch_in_general(queue, range, args),
            }
        }
    }

    /// # Safety
    /// As for `launch`.
    #[cold]
    #[inline(never)]
    unsafe fn launch_in_general(
        &mut self,
        queue: &Queue,
        range: NdRange,
        args: impl KernelArgs,
    ) -> Result<()> {
        let args = args.as_args();
        let args = args.as_ref();
        let needs_event = |arg: &Arg| arg.other_owner(queue).is_some() || arg.sampler().is_some();
        self.shortcut = None;
        // SAFETY: as in `launch`.
        self.noted_and_locked(queue, args, |this| unsafe {
            this.bind(queue, args)?;
            if range.is_empty() || args.iter().any(needs_event) {
                return this.enqueue_in_order(queue, range, args).map(drop);
            }
            this.enqueue(queue, range.parts().map_err(|error| this.blame(error))?, NoEvent::NOW)?;
            this.shortcut = Shortcut::after_launch_on(queue).filter(|_| !this.kernel.needs_care());
            Ok(())
        })
    }

    /// Like [`launch`](Self::launch), and gives the event to wait for or to profile.
    ///
    /// # Safety
    /// As for `launch`.
    pub unsafe fn launch_with_event(
        &mut self,
        queue: &Queue,
        range: impl Into<NdRange>,
        args: impl KernelArgs,
    ) -> Result<Event> {
        // A user's type is asked once, so that the memory that is bound is the one that is ordered.
        let (range, args) = (range.into(), args.as_args());
        // SAFETY: as in `launch`.
        self.noted_and_locked(queue, args.as_ref(), |this| unsafe {
            this.bind(queue, args.as_ref())?;
            this.enqueue_in_order(queue, range, args.as_ref())
        })
    }

    /// Runs `launch` so that the driver loses neither the kernel nor its buffers' parts.
    fn noted_and_locked<T>(
        &mut self,
        queue: &Queue,
        args: &[Arg],
        launch: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.kernel.note_launch(queue);
        PartLock::for_command_on(args.iter().filter_map(|arg| arg.part_lock), || launch(self))
    }

    /// # Safety
    /// As for `launch`, and the arguments have just been bound.
    unsafe fn enqueue<W: WaitList>(
        &self,
        queue: &Queue,
        (offset, global, local): range::Parts,
        wait: W,
    ) -> Result<W::Output> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { queue.as_cl().enqueue_nd_range_kernel(&self.kernel, offset, global, local, wait) }
            .map_err(|error| self.blame(error))
    }

    /// Takes its place in the order of every queue that owns one of `args`.
    ///
    /// # Safety
    /// As for `enqueue`.
    unsafe fn enqueue_in_order(
        &self,
        queue: &Queue,
        range: NdRange,
        args: &[Arg],
    ) -> Result<Event> {
        if range.is_empty() {
            return queue.marker();
        }
        let parts = range.parts().map_err(|error| self.blame(error))?;
        let owners = args.iter().filter_map(|arg| arg.owner);
        // SAFETY: the caller vouches for the kernel.
        let event = queue.borrow_from(owners, || unsafe { self.enqueue(queue, parts, &[]) })?;
        args.iter().filter_map(|arg| arg.sampler()).for_each(|sampler| hold_until(&event, sampler));
        Ok(event)
    }

    #[cold]
    pub(crate) fn blame(&self, error: Error) -> Error {
        let error = match error.status() {
            Some(Status::INVALID_WORK_GROUP_SIZE) => error.about(
                "a group must fit `max_group_size` and any `reqd_work_group_size`, and must divide the global size \
                 unless the kernel allows uneven groups",
            ),
            // Every argument has been set, so that is not the cause.
            Some(Status::INVALID_KERNEL_ARGS) => error.about(
                "NVIDIA takes no buffer for a parameter that has had an `Svm`; if so, make another kernel",
            ),
            _ => error,
        };
        error.about(format!("kernel `{}`", self.name))
    }
}

/// PoCL frees a sampler that a waiting launch will use. Unlike [`Event::hold`] this does not start the queue.
fn hold_until(end: &Event, sampler: &cl::Sampler) {
    let _leaks_if_refused = end.call_back(ended::dropping(sampler.clone()));
}
