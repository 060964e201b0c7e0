//! Valid arguments for a command, chosen by the shapes and the names of its parameters.

use std::ffi::CStr;

use clforge_safe::dynamic::ENTRIES;
use clforge_safe::schema::{
    Command, Direction, Element, GroupKind, Id, Length, Param, Part, Role, SCHEMA, Shape, Space, id,
};

/// The width and the height of an image, in pixels of four bytes.
pub const SIDE: usize = 16;
/// The bytes in a buffer, and in the host memory that a call gets.
pub const ROOM: usize = 4 * SIDE * SIDE;

#[derive(Clone, Copy)]
pub enum Argument {
    Word(u64),
    Object(Kind),
    /// An array with one object.
    Objects(Kind),
    Sizes([usize; 3]),
    Text(&'static CStr),
    /// An array with one source.
    Sources,
    /// Zeroed host memory.
    Room,
    ImageFormat,
    ImageDescription,
    /// The properties of a context, which name the platform.
    PlatformProperty,
    Callback,
    /// Unified shared memory.
    Allocation,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Platform,
    Device,
    Context,
    Queue,
    Buffer,
    Image,
    Pipe,
    Sampler,
    SourceProgram,
    BuiltProgram,
    Kernel,
    EndedEvent,
    UserEvent,
    Semaphore,
    CommandBuffer,
    MutableCommand,
}

pub fn is_nullable(command: &Command, param: &Param) -> bool {
    let index = SCHEMA.commands.iter().position(|known| known.name == command.name);
    index.is_some_and(|index| ENTRIES[index].nullable.contains(&&*param.name))
}

/// Whatever may be null is null, unless the call would then do nothing. The error is the name of a
/// parameter that no rule covers.
pub fn plan(command: &'static Command) -> Result<Vec<Argument>, &'static str> {
    let each = |(at, param): (usize, &'static Param)| {
        let counted = command.params.iter().find(|other| count_of(other.shape) == Some(at));
        let count = counted.and_then(|counted| match argument(command, counted)? {
            Argument::Word(0) => Some(Argument::Word(0)),
            Argument::Objects(_) | Argument::Sources => Some(Argument::Word(1)),
            _ => None,
        });
        let is_size = param.name == "size";
        count.filter(|_| !is_size).or_else(|| argument(command, param)).ok_or(&*param.name)
    };
    command.params.iter().enumerate().map(each).collect()
}

/// The parameter that says how much this one points to.
pub fn count_of(shape: Shape) -> Option<usize> {
    let length = match shape {
        Shape::Texts { count, .. } => Length::Param(count),
        Shape::Array(_, length) | Shape::Bytes(length) => length,
        Shape::Selected { size, .. } => size?,
        _ => return None,
    };
    match length {
        Length::Param(count) | Length::Returned { capacity: count, .. } => Some(count.into()),
        _ => None,
    }
}

fn argument(command: &Command, param: &Param) -> Option<Argument> {
    let name = &*param.name;
    let is_output = param.direction == Direction::Out;
    Some(match param.shape {
        Shape::Array(..) if name.ends_with("origin") => Argument::Sizes([0; 3]),
        Shape::Array(..) if name == "region" => Argument::Sizes([4, 4, 1]),
        Shape::Array(..) if name == "global_work_size" => Argument::Sizes([SIDE; 3]),
        Shape::Array(..) if name == "sync_point_wait_list" => Argument::Word(0),
        Shape::One(Element::Number(_) | Element::Group(_)) if is_output => Argument::Room,
        Shape::One(Element::Struct(id::cl_image_format)) => Argument::ImageFormat,
        Shape::One(Element::Struct(id::cl_image_desc)) => Argument::ImageDescription,
        Shape::Properties(id::cl_context_properties) => Argument::PlatformProperty,
        Shape::Value(Element::Handle(id::cl_device_id)) => Argument::Object(Kind::Device),
        Shape::Value(Element::Handle(id::cl_platform_id)) => Argument::Object(Kind::Platform),
        Shape::Selected { part: Part::Input, .. } | Shape::UserData => Argument::Word(0),
        _ if name == "ptr" && command.role == Some(Role::Query) => Argument::Allocation,
        _ if is_nullable(command, param) => Argument::Word(0),
        Shape::Value(Element::Handle(handle)) => Argument::Object(kind(command, handle, name)?),
        Shape::Value(Element::Number(_)) => Argument::Word(number(name)? as u64),
        Shape::Value(Element::Group(group)) => Argument::Word(constant(group)?),
        Shape::One(_) | Shape::Array(..) if is_output => Argument::Room,
        Shape::Array(Element::Handle(handle), _) if handle != id::cl_program => {
            Argument::Objects(kind(command, handle, name)?)
        }
        Shape::Memory(Space::Host, _) | Shape::Bytes(_) => Argument::Room,
        Shape::Text if name == "kernel_name" => Argument::Text(c"advance"),
        Shape::Texts { .. } => Argument::Sources,
        Shape::Callback(_) => Argument::Callback,
        _ => return None,
    })
}

fn number(name: &str) -> Option<usize> {
    match name {
        "arg_index" => Some(0),
        "work_dim" => Some(1),
        "pattern_size" => Some(4),
        "image_width" | "image_height" | "size" => Some(SIDE),
        _ => (name.ends_with("offset") || name.ends_with("pitch")).then_some(0),
    }
}

fn constant(group: Id) -> Option<u64> {
    let group = &SCHEMA.groups[group as usize];
    let usual = [
        "CL_TRUE",
        "CL_MAP_READ",
        "CL_MEM_READ_WRITE",
        "CL_DEVICE_TYPE_ALL",
        "CL_ADDRESS_CLAMP",
        "CL_FILTER_NEAREST",
        "CL_MEM_OBJECT_IMAGE2D",
        "CL_COMPLETE",
    ];
    // An info name is chosen when the device is known.
    let zero = matches!(group.kind, GroupKind::Flags | GroupKind::Info).then_some(0);
    usual.iter().find_map(|name| group.parse(name)).or(zero)
}

fn kind(command: &Command, handle: Id, name: &str) -> Option<Kind> {
    Some(match (handle, command.role) {
        (id::cl_device_id, _) => Kind::Device,
        (id::cl_context, _) => Kind::Context,
        (id::cl_command_queue, _) => Kind::Queue,
        (id::cl_mem, _) if name.contains("image") => Kind::Image,
        (id::cl_mem, _) if name.contains("pipe") => Kind::Pipe,
        (id::cl_mem, _) => Kind::Buffer,
        (id::cl_sampler, _) => Kind::Sampler,
        (id::cl_program, Some(Role::Build | Role::Retain)) => Kind::SourceProgram,
        (id::cl_program, _) => Kind::BuiltProgram,
        (id::cl_kernel, _) => Kind::Kernel,
        // A driver may hold references of its own to a command's event, and drop them at any time.
        (id::cl_event, Some(Role::SetUserEventStatus | Role::Retain)) => Kind::UserEvent,
        (id::cl_event, _) => Kind::EndedEvent,
        (id::cl_semaphore_khr, _) => Kind::Semaphore,
        (id::cl_command_buffer_khr, _) => Kind::CommandBuffer,
        (id::cl_mutable_command_khr, _) => Kind::MutableCommand,
        _ => return None,
    })
}
