//! Commands that are recorded once and run many times.

use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::slice;

use crate::buffer::PartLock;
use crate::cl::{
    self, ArgValue, CommandBufferKhr, CommandBufferPropertiesKhr, CommandPropertiesKhr,
};
use crate::event::ended;
use crate::{
    Buffer, Error, Event, Kernel, KernelArgs, NdRange, Pod, Queue, Result, bounds, invalid, quirks,
};

/// A [`CommandBuffer`] in the making. Its commands run in the order that they are recorded, and
/// all their memory must belong to its queue.
#[derive(Debug)]
pub struct Recording<'a> {
    commands: CommandBufferKhr,
    /// Kernels' arguments must outlive `commands`, which does not retain them. A borrow ends too soon.
    memory: Vec<cl::Mem>,
    samplers: Vec<cl::Sampler>,
    part_locks: Vec<PartLock>,
    queue: Queue,
    /// Commands without a sync point between them may run in any order.
    last: Option<u32>,
    borrowed: PhantomData<&'a ()>,
}

/// Recorded commands, from `cl_khr_command_buffer`. It borrows their memory, which can be read and
/// written between runs. Dropping it waits for its last run.
#[derive(Debug)]
pub struct CommandBuffer<'a> {
    /// Dropped first.
    running: LastRun,
    recorded: Recording<'a>,
}

#[derive(Debug)]
struct LastRun(Option<Event>);

impl Drop for LastRun {
    fn drop(&mut self) {
        self.0.iter().for_each(ended::block_until);
    }
}

impl<'a> CommandBuffer<'a> {
    /// Starts to record for `queue`.
    ///
    /// # Errors
    /// If the driver lacks the extension, or has a revision with other signatures.
    pub fn record(queue: &Queue) -> Result<Recording<'a>> {
        let (queues, properties) =
            (slice::from_ref(queue.as_cl()), CommandBufferPropertiesKhr::new());
        let commands = CommandBufferKhr::create_command_buffer_khr(queues, &properties)?;
        Ok(Recording {
            commands,
            memory: Vec::new(),
            samplers: Vec::new(),
            part_locks: Vec::new(),
            queue: queue.clone(),
            last: None,
            borrowed: PhantomData,
        })
    }

    /// Puts the commands in their queue. It blocks only until the run before has ended, since few
    /// drivers take a command buffer twice at once.
    pub fn run(&mut self) -> Result<Event> {
        let has_run = self.running.0.is_some();
        if let Some(running) = self.running.0.take() {
            running.wait().inspect_err(|_| ended::block_until(&running))?;
        }
        let Recording { commands, queue, part_locks, .. } = &mut self.recorded;
        let _locks = Vec::from_iter(part_locks.iter().filter_map(PartLock::for_command));
        // SAFETY: the run before has ended.
        let mut run = || unsafe { commands.enqueue_command_buffer_khr(&[], &[]) };
        let event = match has_run {
            true => quirks::run_again(run, |event| event.as_ref().err()?.status()),
            false => run(),
        }?;
        Ok(self.running.0.insert(Event::from_cl(queue, event)).clone())
    }
}

impl<'a> Recording<'a> {
    /// Records [`Kernel::launch`], with the values that the arguments have now.
    ///
    /// # Safety
    /// As for `launch`, each time that the command buffer runs. Memory must be passed by reference,
    /// so that it stays borrowed.
    pub unsafe fn launch(
        &mut self,
        kernel: &mut Kernel,
        range: impl Into<NdRange>,
        args: impl KernelArgs + 'a,
    ) -> Result<()> {
        let (range, args) = (range.into(), args.as_args());
        // SAFETY: the caller vouches for the types.
        unsafe { kernel.bind(&self.queue, args.as_ref()) }?;
        if args.as_ref().iter().any(|arg| arg.other_owner(&self.queue).is_some()) {
            return Err(kernel.blame(foreign_memory()));
        }
        if range.is_empty() {
            return Ok(());
        }
        for arg in args.as_ref() {
            arg.part_lock.inspect(|lock| lock.add_to(&mut self.part_locks));
            match arg.plain() {
                Some(ArgValue::Mem(mem)) => self.memory.extend(mem.cloned()),
                Some(ArgValue::Sampler(sampler)) => self.samplers.push(sampler.clone()),
                _ => {}
            }
        }
        let (offset, global, local) = range.parts().map_err(|error| kernel.blame(error))?;
        // SAFETY: the caller vouches for the kernel, and its arguments stay borrowed.
        self.add(|commands, plain, after| unsafe {
            let kernel = kernel.as_cl();
            commands.command_nd_range_kernel_khr(
                None, plain, kernel, offset, global, local, after, None,
            )
        })
        .map_err(|error| kernel.blame(error))
    }

    /// Records [`Buffer::fill`], for a `T` whose size is a power of two up to 128.
    pub fn fill<T: Pod>(
        &mut self,
        buffer: &'a Buffer<T>,
        range: impl RangeBounds<usize>,
        value: T,
    ) -> Result<()> {
        const {
            assert!(
                bounds::is_pattern(size_of::<T>()),
                "OpenCL has no fill for an element of this size"
            )
        };
        let bytes = bounds::bytes::<T>(range, self.own(buffer)?.len())?;
        if bytes.is_empty() {
            return Ok(());
        }
        let ((mem, start), size) = (buffer.in_whole(bytes.start), bytes.len());
        let value = bytemuck::bytes_of(&value);
        self.add(|commands, plain, after| {
            commands.command_fill_buffer_khr(None, plain, mem, value, start, size, after, None)
        })
    }

    /// Records [`Buffer::copy_from`] on `to`.
    pub fn copy<T: Pod>(
        &mut self,
        to: &'a Buffer<T>,
        offset: usize,
        from: &'a Buffer<T>,
        range: impl RangeBounds<usize>,
    ) -> Result<()> {
        let bytes = bounds::bytes::<T>(range, self.own(from)?.len())?;
        let offset =
            bounds::offset::<T>(offset, bytes.len() / size_of::<T>(), self.own(to)?.len())?;
        if bytes.is_empty() {
            return Ok(());
        }
        to.refuse_overlap([offset], from, [bytes.start], bytes.len())?;
        let (from, to, start, size) = (from.mem(), to.mem(), bytes.start, bytes.len());
        self.add(|commands, plain, after| {
            commands
                .command_copy_buffer_khr(None, plain, from, to, start, offset, size, after, None)
        })
    }

    /// Ends the recording.
    pub fn finish(mut self) -> Result<CommandBuffer<'a>> {
        self.commands.finalize_command_buffer_khr()?;
        Ok(CommandBuffer { recorded: self, running: LastRun(None) })
    }

    /// Makes `buffer` one of those that the commands use.
    fn own<T: Pod>(&mut self, buffer: &'a Buffer<T>) -> Result<&'a Buffer<T>> {
        if *buffer.queue() != self.queue {
            return Err(foreign_memory());
        }
        buffer.part_lock().add_to(&mut self.part_locks);
        Ok(buffer)
    }

    fn add(
        &mut self,
        record: impl FnOnce(&mut CommandBufferKhr, &CommandPropertiesKhr, &[u32]) -> Result<u32>,
    ) -> Result<()> {
        let plain = CommandPropertiesKhr::new();
        self.last = Some(record(&mut self.commands, &plain, self.last.as_slice())?);
        Ok(())
    }
}

fn foreign_memory() -> Error {
    invalid(
        "the memory belongs to another queue than the command buffer; a `Buffer` has `move_to` for that",
    )
}
