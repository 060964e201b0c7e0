//! A planned call with its objects made, which a test may change and then make.

use std::any::Any;
use std::ffi::{CString, c_void};

use clforge_safe::dynamic::Function;
use clforge_safe::schema::{Command, Element, Role, Shape, id};
use clforge_safe::*;

use super::plan::{Argument, Kind, ROOM, SIDE, plan};
use crate::check::{Outcome, Stop, equal};
use crate::offer::version_of;
use crate::rig::{ADVANCE, Rig};
use crate::written::{command_buffer, image, kernel, sampler, semaphore, usm};

pub const STATUS: Element = Element::Group(id::cl_status);
/// No status, so a driver that leaves it there fails.
const UNWRITTEN: i32 = i32::MAX;

pub struct Call<'r> {
    pub rig: &'r Rig,
    pub command: &'static Command,
    function: Function,
    /// One for each parameter.
    pub words: Vec<u64>,
    /// What the words point to.
    kept: Vec<Box<dyn Any>>,
}

impl<'r> Call<'r> {
    pub fn new(rig: &'r Rig, command: &'static Command) -> Outcome<Self> {
        let function = rig.needs(&command.name)?;
        if command.result == Shape::Value(Element::Handle(id::cl_sampler)) {
            rig.needs_images()?;
        }
        let unplanned = |name| Stop::Skip(format!("needs a `{name}`, which the suite cannot make"));
        let mut call = Self { rig, command, function, words: Vec::new(), kept: Vec::new() };
        for argument in plan(command).map_err(unplanned)? {
            let word = call.make(argument)?;
            call.words.push(word);
        }
        Ok(call)
    }

    /// Gives the status and the result.
    ///
    /// # Safety
    /// Whatever was changed in the words, OpenCL must define the result.
    pub unsafe fn run(&self) -> (Status, u64) {
        let place = self.position(|shape| shape == Shape::One(STATUS));
        let place = place.map(|at| self.words[at] as *mut i32);
        // SAFETY: the plan is valid and gives an output room, and the caller vouches for the changes.
        let (code, result) = unsafe {
            place.inspect(|place| place.write(UNWRITTEN));
            let result = self.function.call(&self.words);
            (place.map_or(result as i32, |place| place.read()), result)
        };
        (Status::from_raw(code), result)
    }

    pub fn expect(&self, actual: Status, expected: Status) -> Outcome {
        if actual == Status::INVALID_OPERATION && self.is_of_an_unclaimed_feature() {
            return Err(Stop::Skip("needs an optional feature that the device lacks".to_owned()));
        }
        equal("the status", actual, expected)
    }

    /// Of OpenCL 2.0 and later, a device need have only the features that it claims.
    fn is_of_an_unclaimed_feature(&self) -> bool {
        let (device, has) = (&self.rig.device, |word| self.command.name.contains(word));
        let claims = match () {
            () if has("SVM") => device.info(DeviceInfo::SVM_CAPABILITIES).map(|it| !it.is_empty()),
            () if has("Pipe") => device.info(DeviceInfo::PIPE_SUPPORT),
            () if has("SubGroup") => device.info(DeviceInfo::MAX_NUM_SUB_GROUPS).map(|it| it > 0),
            () if has("Timer") => {
                self.rig.platform.info(PlatformInfo::HOST_TIMER_RESOLUTION).map(|it| it > 0)
            }
            () if has("WithIL") || has("Specialization") => {
                device.info(DeviceInfo::IL_VERSION).map(|it| !it.is_empty())
            }
            // Nothing claims the first, and the second also needs a queue on the device.
            () => Ok(!has("ReleaseCallback") && !has("DefaultDevice")),
        };
        version_of(&self.command.provider).is_some_and(|it| it.major() >= 2)
            && !claims.unwrap_or(false)
    }

    pub fn position(&self, wanted: impl Fn(Shape) -> bool) -> Option<usize> {
        self.command.params.iter().position(|param| wanted(param.shape))
    }

    /// Keeps a value for as long as the call, and gives its address.
    pub fn place<T: Any>(&mut self, value: T) -> u64 {
        let mut boxed = Box::new(value);
        let address = (&raw mut *boxed) as u64;
        self.kept.push(boxed);
        address
    }

    fn hold<T: Any, R>(&mut self, object: T, raw: fn(&T) -> *mut R) -> u64 {
        let word = raw(&object) as u64;
        self.kept.push(Box::new(object));
        word
    }

    fn text(&mut self, text: CString) -> u64 {
        self.hold(text, |text| text.as_ptr().cast_mut())
    }

    fn make(&mut self, argument: Argument) -> Outcome<u64> {
        extern "system" fn ignore(_: *mut c_void) {}
        let rig = self.rig;
        Ok(match argument {
            Argument::Word(word) => word,
            Argument::Object(kind) => self.object(kind)?,
            Argument::Objects(kind) => self.object(kind).map(|word| self.place(word as usize))?,
            Argument::Sizes(sizes) => self.place(sizes),
            Argument::Text(text) => self.text(text.to_owned()),
            Argument::Sources => {
                let source = self.text(CString::new(ADVANCE).unwrap_or_default());
                self.place(source as usize)
            }
            Argument::Room => self.place([0_u64; ROOM / 8]),
            Argument::ImageFormat => rig.needs_images().map(|()| self.place(image::BYTES.raw()))?,
            Argument::ImageDescription => self.place(image::flat(SIDE, SIDE).raw()),
            Argument::PlatformProperty => {
                self.place([clforge_sys::CL_CONTEXT_PLATFORM as usize, rig.platform.raw() as _, 0])
            }
            Argument::Callback => ignore as *const () as u64,
            Argument::Allocation => self.hold(usm::allocate(rig, usm::Place::Device)?, |it| it.0),
        })
    }

    pub fn object(&mut self, kind: Kind) -> Outcome<u64> {
        let rig = self.rig;
        Ok(match kind {
            Kind::Platform => rig.platform.raw() as u64,
            Kind::Device => rig.device.raw() as u64,
            // The shared one's count changes whenever the driver lets go of an earlier test's object.
            Kind::Context if self.command.role == Some(Role::Retain) => {
                self.hold(rig.new_context()?, Context::raw)
            }
            Kind::Context => rig.context.raw() as u64,
            Kind::Queue => rig.queue.raw() as u64,
            Kind::Buffer => self.hold(rig.buffer(&[0_u8; ROOM])?, Mem::raw),
            Kind::Image => {
                self.hold(image::make(rig, image::flat(SIDE, SIDE), &[0; ROOM])?, Mem::raw)
            }
            Kind::Pipe => self.hold(kernel::make_pipe(rig)?, Mem::raw),
            Kind::Sampler => self.hold(sampler::make(rig, FilterMode::NEAREST)?, Sampler::raw),
            Kind::SourceProgram => self.hold(rig.source(&[ADVANCE])?, Program::raw),
            Kind::BuiltProgram => self.hold(rig.program(ADVANCE)?, Program::raw),
            Kind::Kernel => self.kernel().map(|kernel| self.hold(kernel, Kernel::raw))?,
            Kind::EndedEvent => {
                let queue = rig.new_queue(CommandQueueProperties::PROFILING_ENABLE)?;
                let event = queue.write_buffer(&rig.buffer(&[0_u8; ROOM])?, 0, &[1; ROOM], &[])?;
                queue.finish()?;
                self.place(queue);
                self.hold(event, Event::raw)
            }
            Kind::UserEvent => self.hold(rig.context.create_user_event()?, Event::raw),
            Kind::Semaphore => self.hold(semaphore::make(rig)?, SemaphoreKhr::raw),
            Kind::CommandBuffer => self.hold(command_buffer::make(rig)?, CommandBufferKhr::raw),
            Kind::MutableCommand => {
                let data = rig.buffer(&[0_u8; ROOM])?;
                let recorded = command_buffer::make_mutable(rig, &data)?;
                let command = recorded.1;
                self.place((recorded, data));
                command.0
            }
        })
    }

    /// Ready to be launched.
    fn kernel(&mut self) -> Outcome<Kernel> {
        let data = self.rig.buffer(&[0_u8; ROOM])?;
        let kernel = self.rig.advance(&data, 1)?;
        self.place(data);
        Ok(kernel)
    }
}

impl Drop for Call<'_> {
    /// An enqueued command may still use what the words point to.
    fn drop(&mut self) {
        let _reported_after_the_test = self.rig.queue.finish();
    }
}
