//! What an enqueue asks of its device.

use std::borrow::Cow;
use std::fmt;

use clforge_api::Status;
use clforge_api::schema::Role;
use clforge_trace::{DeviceTimes, Execution, RawCall};

use super::{Detail, KernelArgument, Object, Objects, Step, word};
use crate::names::demangled;

#[derive(Clone, Copy)]
pub enum Work<'a> {
    /// Its name is still mangled.
    Kernel(&'a str),
    /// With its bytes, unless the trace lacks the call that made its image or its mapping.
    Transfer(Direction, Option<u64>),
    /// A marker, a migration or a command buffer, say. It goes by the name of its enqueue.
    Other(&'a str),
}

impl<'a> Work<'a> {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Kernel(_) => "kernel",
            Self::Transfer(..) => "transfer",
            Self::Other(_) => "other",
        }
    }

    pub fn raw_name(self) -> &'a str {
        match self {
            Self::Kernel(name) | Self::Other(name) => name,
            Self::Transfer(direction, _) => direction.name(),
        }
    }

    pub fn name(self) -> Cow<'a, str> {
        demangled(self.raw_name())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    HostToHost,
    Fill,
    Map,
    Unmap,
}

impl Direction {
    pub fn name(self) -> &'static str {
        match self {
            Self::HostToDevice => "host to device",
            Self::DeviceToHost => "device to host",
            Self::DeviceToDevice => "device to device",
            Self::HostToHost => "host to host",
            Self::Fill => "fill",
            Self::Map => "map",
            Self::Unmap => "unmap",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LaunchShape {
    global: [u64; 3],
    /// All zero, if the driver chose them.
    local: [u64; 3],
    dimensions: usize,
}

/// Such as `1024x768 / 16x16`, or `4096 / auto` if the driver chose the groups.
impl fmt::Display for LaunchShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [global, local] = [self.global, self.local]
            .map(|sizes| sizes.map(|size| size.to_string())[..self.dimensions].join("x"));
        write!(f, "{global} / {}", if self.local == [0; 3] { "auto" } else { &local })
    }
}

#[inline]
pub fn device_times(call: &RawCall) -> Option<DeviceTimes> {
    if let Execution::Timed(times) = call.execution()? { Some(times) } else { None }
}

impl<'t: 'c, 'c> Step<'_, 't, 'c> {
    /// Nothing, unless the call put a command in a queue.
    #[inline(always)]
    pub fn work(&self, objects: &Objects) -> Option<Work<'c>> {
        (self.plan.enqueues && self.call.succeeded()).then(|| self.enqueued(objects))
    }

    fn enqueued(&self, objects: &Objects) -> Work<'c> {
        let direction = match self.call.command().role {
            Some(Role::Launch) => return Work::Kernel(self.kernel_name()),
            Some(Role::Read) => Direction::DeviceToHost,
            Some(Role::Write) => Direction::HostToDevice,
            Some(Role::Copy) => Direction::DeviceToDevice,
            Some(Role::SharedCopy) => self.shared_direction(objects),
            Some(Role::Fill | Role::SharedFill) => Direction::Fill,
            Some(Role::Map | Role::SharedMap) => Direction::Map,
            Some(Role::Unmap | Role::SharedUnmap) => {
                let mappings = self.mapping_key(objects).and_then(|key| objects.mappings.get(&key));
                let bytes = mappings.and_then(|all| all.last()?.bytes);
                return Work::Transfer(Direction::Unmap, bytes);
            }
            _ => return Work::Other(self.call.name()),
        };
        Work::Transfer(direction, self.bytes(objects))
    }
}

impl<'c> Step<'_, '_, 'c> {
    pub fn kernel_name(&self) -> &'c str {
        let name =
            self.bits(self.plan.at.kernel).and_then(|kernel| self.call.name_of_kernel(kernel));
        name.filter(|name| !name.is_empty()).unwrap_or("unknown kernel")
    }

    pub fn launch_shape(&self) -> LaunchShape {
        let [global, local] = [self.plan.at.global, self.plan.at.local].map(|position| {
            // A task is one work-item.
            let mut sizes = [position.is_none().into(), 0, 0];
            sizes.iter_mut().zip(self.words(position)).for_each(|(place, size)| *place = size);
            sizes
        });
        LaunchShape {
            global,
            local,
            dimensions: self.words(self.plan.at.global).count().clamp(1, 3),
        }
    }

    #[inline]
    pub fn device_times(&self) -> Option<DeviceTimes> {
        device_times(&self.call)
    }

    /// The error that its command ended with.
    #[inline]
    pub fn device_failure(&self) -> Option<Status> {
        let Execution::Failed(status) = self.call.execution()? else { return None };
        Some(status)
    }

    /// A command buffer is enqueued without naming its queue, which only the device's times then tell.
    pub fn queue(&self, objects: &Objects) -> Option<u64> {
        self.input(objects.kinds.queue).or_else(|| Some(self.device_times()?.queue))
    }

    pub fn blocks(&self) -> bool {
        self.bits(self.plan.at.blocking).is_some_and(|blocking| blocking != 0)
    }

    /// The value that a kernel's argument is set to, if it could be a handle.
    fn handle_sized_value(&self) -> Option<u64> {
        self.args.last()?.bytes().filter(|it| it.len() == self.word_bytes).map(word)
    }

    /// The living object that a kernel's argument is set to. The address of a released one may be anything's by now.
    pub(super) fn object_argument(&self, objects: &Objects) -> Option<KernelArgument> {
        let (handle, kinds) = (self.handle_sized_value()?, objects.kinds);
        [kinds.memory, kinds.sampler, kinds.queue].into_iter().find_map(|kind| {
            let object =
                objects.get(handle, kind).filter(|it| !it.is_gone(self.call.start_ns()))?;
            Some(KernelArgument::Object { handle, kind, made: object.made.ordinal })
        })
    }

    /// The memory object that had the handle which a kernel's argument is set to, if no living object has it.
    pub fn released_memory_argument<'o>(&self, objects: &'o Objects) -> Option<(u64, &'o Object)> {
        let handle = self.handle_sized_value()?;
        let memory = objects.get(handle, objects.kinds.memory).filter(|it| it.references == 0)?;
        self.object_argument(objects).is_none().then_some((handle, memory))
    }

    /// The size of what a transfer moves.
    pub(super) fn bytes(&self, objects: &Objects) -> Option<u64> {
        let at = &self.plan.at;
        self.bits(at.size).or_else(|| {
            let pixel_bytes = |image| match objects.get(image, objects.kinds.memory)?.detail {
                Detail::Memory { pixel_bytes: known @ 1.., .. } => Some(known.into()),
                _ => None,
            };
            let unit = self.bits(at.image).map_or(Some(1), pixel_bytes)?;
            Some(self.words(at.region).fold(unit, u64::saturating_mul))
        })
    }

    pub(super) fn mapping_key(&self, objects: &Objects) -> Option<(u64, u64)> {
        let address = || self.named_bits("mapped_ptr").or_else(|| self.named_bits("svm_ptr"));
        let memory = self.input(objects.kinds.memory).unwrap_or(0);
        Some((objects.identity(memory, objects.kinds.memory), self.call.result().or_else(address)?))
    }

    fn shared_direction(&self, objects: &Objects) -> Direction {
        let is_on_device =
            |name| objects.allocation_around(self.named_bits(name).unwrap_or(0)).is_some();
        match ["src_ptr", "dst_ptr"].map(is_on_device) {
            [false, true] => Direction::HostToDevice,
            [true, false] => Direction::DeviceToHost,
            [true, true] => Direction::DeviceToDevice,
            [false, false] => Direction::HostToHost,
        }
    }
}
