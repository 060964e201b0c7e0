//! What a test gets: a device, a context, a fresh queue, and short ways to use them.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::{ptr, slice};

use bytemuck::Pod;
use clforge_safe::dynamic::{ENTRIES, EXPERIMENTAL, Function};
use clforge_safe::schema::SCHEMA;
use clforge_safe::*;

use crate::check::{Outcome, Stop, advanced, numbers, same, skip_unless};
use crate::offer::readable;
use crate::{Offer, Test};

/// Wherever the suite has a kernel called `advance`, it has this one's parameters and touches one
/// number for each work-item.
pub const ADVANCE: &str = include_str!("advance.cl");

/// The number of elements that most tests work on.
pub const COUNT: usize = 256;

/// The context and the programs outlive a test, since some drivers take a second to make one.
pub struct Rig {
    pub(crate) platform: Platform,
    pub(crate) device: Device,
    pub(crate) offer: Offer,
    pub(crate) context: Context,
    pub(crate) queue: CommandQueue,
    programs: RefCell<HashMap<&'static str, Program>>,
    pub(crate) figure: Cell<Option<String>>,
}

impl Rig {
    pub fn new(device: Device) -> Outcome<Self> {
        let platform = device.info(DeviceInfo::PLATFORM)?;
        let properties = ContextProperties::new().with_platform(&platform);
        let context = Context::create_context(&properties, slice::from_ref(&device), None)?;
        Ok(Self {
            offer: Offer::of_device(platform, &device),
            queue: context.create_command_queue(&device, CommandQueueProperties::empty())?,
            platform,
            device,
            context,
            programs: RefCell::default(),
            figure: Cell::default(),
        })
    }

    /// Gives what the sub-test has measured, if it measures something.
    pub fn run(&mut self, test: &Test, subtest: usize) -> Outcome<Option<String>> {
        self.queue = self.new_queue(CommandQueueProperties::empty())?;
        self.figure.take();
        (test.body)(self, subtest)?;
        self.queue.finish()?;
        Ok(self.figure.take())
    }

    /// Skips the test unless the device has the version or the extension of a command.
    pub(crate) fn needs(&self, command: &str) -> Outcome<Function> {
        let index = SCHEMA.commands.iter().position(|known| known.name == command);
        let index = index.ok_or_else(|| Stop::Fail(format!("the registry has no {command}")))?;
        let provider = &*SCHEMA.commands[index].provider;
        let found = ENTRIES[index].on(self.platform);
        if provider == "cl_loader_info" {
            return found.map_err(|_| Stop::Skip(format!("needs a loader with {provider}")));
        }
        self.needs_provider(provider)?;
        skip_unless(found.is_ok() || !loader_lacks(command), "a newer loader")?;
        found.map_err(|error| self.other_revision(provider).map_or(error.into(), Stop::Skip))
    }

    pub(crate) fn needs_provider(&self, provider: &str) -> Outcome {
        skip_unless(self.offer.has(provider), &readable(provider))
    }

    pub(crate) fn needs_images(&self) -> Outcome {
        skip_unless(self.device.info(DeviceInfo::IMAGE_SUPPORT)?, "images")
    }

    /// Says so, if `extension` is experimental and the device's revision is not the registry's.
    pub(crate) fn other_revision(&self, extension: &str) -> Option<String> {
        let (_, known) = EXPERIMENTAL.iter().find(|(name, _)| *name == extension)?;
        let all = self.device.info(DeviceInfo::EXTENSIONS_WITH_VERSION).unwrap_or_default();
        let found = all.iter().find(|it| it.name == extension).map(|it| it.version);
        let shown = found.map_or("no revision".to_owned(), |found| found.to_string());
        (found != Some(*known))
            .then(|| format!("needs {extension} {known}, and the device has {shown}"))
    }

    pub(crate) fn devices(&self) -> &[Device] {
        slice::from_ref(&self.device)
    }

    pub(crate) fn new_context(&self) -> Result<Context> {
        let properties = ContextProperties::new().with_platform(&self.platform);
        Context::create_context(&properties, self.devices(), None)
    }

    pub(crate) fn new_queue(&self, properties: CommandQueueProperties) -> Result<CommandQueue> {
        self.context.create_command_queue(&self.device, properties)
    }

    pub(crate) fn buffer<T: Pod>(&self, data: &[T]) -> Result<Mem> {
        let (size, first) = (size_of_val(data), data.as_ptr().cast_mut().cast());
        // SAFETY: the driver reads `size` bytes, during the call.
        unsafe { self.context.create_buffer(MemFlags::COPY_HOST_PTR, size, first) }
    }

    /// Its contents are undefined.
    pub(crate) fn blank_buffer(&self, flags: MemFlags, size: usize) -> Result<Mem> {
        // SAFETY: there is no host memory.
        unsafe { self.context.create_buffer(flags, size, ptr::null_mut()) }
    }

    /// The whole buffer, after all that is in the queue.
    pub(crate) fn read<T: Pod>(&self, buffer: &Mem) -> Result<Vec<T>> {
        let mut data = vec![T::zeroed(); buffer.info(MemInfo::SIZE)? / size_of::<T>()];
        self.queue.read_buffer(buffer, 0, bytemuck::cast_slice_mut(&mut data), NoEvent::NOW)?;
        Ok(data)
    }

    pub(crate) fn source(&self, strings: &[&str]) -> Outcome<Program> {
        skip_unless(self.device.info(DeviceInfo::COMPILER_AVAILABLE)?, "a compiler")?;
        Ok(self.context.create_program_with_source(strings)?)
    }

    /// A program that tests share, and so must not change.
    pub(crate) fn program(&self, source: &'static str) -> Outcome<Program> {
        if let Some(program) = self.programs.borrow().get(source) {
            return Ok(program.clone());
        }
        let program = self.source(&[source])?;
        let options = if self.offer.has("CL_VERSION_1_2") { "-cl-kernel-arg-info" } else { "" };
        program.build_program(self.devices(), options, None)?;
        self.programs.borrow_mut().insert(source, program.clone());
        Ok(program)
    }

    /// The usual `advance`, with its arguments set.
    pub(crate) fn advance(&self, data: &Mem, factor: u32) -> Outcome<Kernel> {
        advance_in(&self.program(ADVANCE)?, Some(data), factor)
    }

    /// Runs the `advance` of a program, and compares the result with the CPU's.
    pub(crate) fn check_advance(&self, program: &Program) -> Outcome {
        let data = numbers(COUNT, 1);
        let buffer = self.buffer(&data)?;
        enqueue_advance(&self.queue, program, &buffer, 3, NoEvent::NOW)?;
        same("the kernel's result", &self.read(&buffer)?, &advanced(&data, 3))
    }

    /// Runs the usual `advance` on a buffer.
    pub(crate) fn run_advance(&self, data: &Mem, factor: u32) -> Outcome {
        enqueue_advance(&self.queue, &self.program(ADVANCE)?, data, factor, NoEvent::NOW)
    }

    /// # Safety
    /// The arguments must fit the kernel, and keep `size` work-items within their memory.
    pub(crate) unsafe fn launch(&self, kernel: &Kernel, size: usize) -> Result<()> {
        // SAFETY: the caller vouches for it.
        unsafe { self.queue.enqueue_nd_range_kernel(kernel, None, &[size], None, NoEvent::NOW) }
    }
}

/// Whether a command has a slot in the dispatch table, and the loader exports nothing for it.
fn loader_lacks(command: &str) -> bool {
    let Ok(loader) = clforge_sys::library() else { return true };
    let (mut slots, mut lacks) = (loader.slots().iter(), false);
    let visit = |name: &std::ffi::CStr| {
        lacks |= slots.next().is_some_and(|slot| slot.is_null()) && name.to_str() == Ok(command);
        ptr::null_mut()
    };
    // SAFETY: it asks for each name in the order of the slots, and gets only null.
    unsafe { clforge_sys::cl_icd_dispatch::load(visit) };
    lacks
}

/// # Safety
/// The arguments must fit the kernel's parameters.
pub unsafe fn bind(kernel: &mut Kernel, arguments: &[ArgValue]) -> Result<()> {
    // SAFETY: the caller vouches for them.
    arguments
        .iter()
        .zip(0..)
        .try_for_each(|(value, at)| unsafe { kernel.set_kernel_arg(at, *value) })
}

/// Without `data`, the first argument is left to be set.
pub fn advance_in(program: &Program, data: Option<&Mem>, factor: u32) -> Outcome<Kernel> {
    let mut kernel = program.create_kernel("advance")?;
    // SAFETY: these are the parameters of every `advance`.
    unsafe {
        data.map(|data| kernel.set_kernel_arg(0, ArgValue::Mem(Some(data)))).transpose()?;
        kernel.set_kernel_arg(1, ArgValue::Bytes(&factor.to_ne_bytes()))?;
    }
    Ok(kernel)
}

pub fn enqueue_advance<W: WaitList>(
    queue: &CommandQueue,
    program: &Program,
    data: &Mem,
    factor: u32,
    wait: W,
) -> Outcome<W::Output> {
    let kernel = advance_in(program, Some(data), factor)?;
    let count = data.info(MemInfo::SIZE)? / size_of::<u32>();
    // SAFETY: there is a number for each work-item.
    Ok(unsafe { queue.enqueue_nd_range_kernel(&kernel, None, &[count], None, wait) }?)
}
