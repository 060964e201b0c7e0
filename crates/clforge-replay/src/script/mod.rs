//! A process as one sequence of steps. No driver is involved, so each reading gives the same IDs.
//!
//! `schedule` orders the records of all threads, `book` knows which object had which address at each moment,
//! `gates` knows what user events hold back, and `lower` turns a call's values into what C takes.

mod book;
mod gates;
mod lower;
mod pointers;
mod refuse;
mod schedule;

use std::collections::HashSet;

use clforge::cl::Value;
use clforge::cl::records::AnyCall;
use clforge::cl::schema::{Command, Element, Role, Schema, Shape};
use clforge::sys::{
    CL_MEM_USE_HOST_PTR, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE,
    CL_QUEUE_PROPERTIES,
};
use clforge_trace::Process;
use clforge_trace::contents::{Data, DeviceName, Span};

use self::book::Book;
pub use self::book::freed;
use self::gates::Gates;
use self::schedule::{Entry, Schedule};
use crate::report::Site;

/// An object, an allocation or a mapping. Unlike an address, it is never used again.
pub type Id = u64;

/// The kinds of object are the C names of their handles, and three more.
pub mod kind {
    pub const PLATFORM: &str = "cl_platform_id";
    pub const DEVICE: &str = "cl_device_id";
    pub const CONTEXT: &str = "cl_context";
    pub const QUEUE: &str = "cl_command_queue";
    pub const MEM: &str = "cl_mem";
    pub const PROGRAM: &str = "cl_program";
    pub const KERNEL: &str = "cl_kernel";
    pub const EVENT: &str = "cl_event";
    pub const SAMPLER: &str = "cl_sampler";
    pub const COMMAND_BUFFER: &str = "cl_command_buffer_khr";
    pub const MUTABLE_COMMAND: &str = "cl_mutable_command_khr";
    pub const ALLOCATION: &str = "allocation";
    pub const MAPPING: &str = "mapping";
    pub const SYNC_POINT: &str = "sync point";
}

pub enum Step<'t> {
    Call(Box<Call<'t>>),
    /// The call with this number returned. The addresses of these objects now mean others.
    Return(u64, Vec<Id>),
    /// A callback told the program that this event had ended, or else that some memory was no longer in use.
    Told(Site<'t>, Option<Id>),
    /// The command with this serial number had ended, and had left this in its spans. `is_late` if that was only
    /// after the last call to be made.
    Finished {
        serial: u64,
        outputs: Vec<(usize, Data)>,
        is_late: bool,
    },
    /// The program changed the inputs of a command that had not started.
    Refilled(u64, Vec<(usize, Data)>),
}

/// What C takes for a parameter, or for a field.
#[derive(Clone, Debug, PartialEq)]
pub enum Arg {
    Word(u64),
    /// The platform of the call's other objects.
    Platform,
    Object(Id),
    Pointer(Place),
    /// A function that does nothing.
    Callback,
    /// A pointer to these bytes.
    Bytes(Vec<u8>),
    /// The same, for bytes among which there may be pointers to shared memory.
    Data(Vec<u8>),
    /// A pointer to values that follow one another, each after its size.
    Block(Vec<(usize, Arg)>),
    /// A pointer to this much room for the driver to fill.
    Room(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// An address in the program's own memory.
    Host(usize),
    /// An offset in an allocation or a mapping.
    Within(Id, usize),
}

/// Something that a call brought about.
#[derive(Clone, Copy, Debug)]
pub struct Made<'t> {
    pub id: Id,
    pub kind: &'t str,
    /// The output parameter, and the place in it. Without one it is the result.
    pub output: Option<(usize, usize)>,
    /// The program owns a reference.
    pub is_owned: bool,
}

/// Why a call is not made.
#[derive(Clone, Debug, PartialEq)]
pub enum Omission {
    /// It looks for platforms, devices or functions.
    Lookup,
    /// It cannot be made, but it changed nothing.
    Harmless(String),
    /// It cannot be made, and later calls may depend on it.
    Obstacle(String),
}

pub struct Call<'t> {
    pub site: Site<'t>,
    pub schema: &'t Schema,
    pub record: AnyCall<'t>,
    /// Nothing, if it never returned.
    pub status: Option<i32>,
    pub has_failed: bool,
    /// Its place among the launches, from 1.
    pub launch: Option<u64>,
    /// The name of the kernel that it is given.
    pub kernel: Option<String>,
    /// The key of the notes that follow up on its spans.
    pub serial: u64,
    pub spans: Vec<Span>,
    /// The devices of the context that it made.
    pub devices: Vec<(u64, DeviceName)>,
    /// Digests of the binaries that it gave the program.
    pub binaries: Vec<u64>,
    /// Which outputs the program did not ask for.
    unwanted: Vec<bool>,

    /// Its command cannot start until a user event is set.
    pub is_held: bool,
    /// The numbers of the calls whose commands it lets start, in order.
    pub released: Vec<u64>,
    /// Those of them that never run.
    pub cancelled: HashSet<u64>,
    /// Its command waits for an event that has failed already, or follows such a command in its queue.
    pub is_doomed: bool,
    /// It does so through wait lists alone, so that no driver need run it.
    pub awaits_a_failure: bool,

    // The book fills in the rest.
    pub args: Vec<Arg>,
    /// Where the address of each span lies.
    pub places: Vec<Place>,
    pub made: Vec<Made<'t>>,
    pub omission: Option<Omission>,
}

impl<'t> Call<'t> {
    pub fn command(&self) -> &'t Command {
        self.record.command
    }

    pub fn role(&self) -> Option<Role> {
        self.command().role
    }

    /// It gives a user event an error, which ends the commands that wait for that.
    pub fn is_cancellation(&self) -> bool {
        self.role() == Some(Role::SetUserEventStatus) && self.number("execution_status") != Some(0)
    }

    /// A free that is not enqueued, and has succeeded.
    pub fn is_immediate_free(&self) -> bool {
        let has_succeeded = self.status.is_some() && !self.has_failed;
        self.role() == Some(Role::SharedFree) && !self.command().enqueues() && has_succeeded
    }

    /// Only its name tells a free that waits from one that does not.
    pub fn is_blocking_free(&self) -> bool {
        self.is_immediate_free() && self.command().name.contains("Blocking")
    }

    /// For a call that makes a memory object: whether that lies at its `host_ptr`.
    pub fn uses_host_ptr(&self) -> bool {
        self.number("flags").is_some_and(|flags| flags as u64 & CL_MEM_USE_HOST_PTR != 0)
    }

    /// For a call that makes a queue.
    fn queue_flags(&self) -> u64 {
        let bits = match self.record.arg("properties") {
            Some(Value::Properties(entries)) => {
                let entry =
                    entries.iter().find(|(key, _)| key.bits() == u64::from(CL_QUEUE_PROPERTIES));
                entry.and_then(|(_, value)| value.bits())
            }
            other => other.and_then(Value::bits),
        };
        bits.unwrap_or(0)
    }

    /// The flags of a queue that OpenCL 1.2's command could have made in place of this one.
    pub fn plain_queue_flags(&self) -> Option<u64> {
        const OLDER: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
        if self.command().name != "clCreateCommandQueueWithProperties" || self.has_failed {
            return None;
        }
        let has_only_flags = match self.record.arg("properties")? {
            Value::Properties(entries) => {
                entries.iter().all(|(key, _)| key.bits() == u64::from(CL_QUEUE_PROPERTIES))
            }
            other => matches!(other, Value::Null),
        };
        Some(self.queue_flags()).filter(|flags| has_only_flags && flags & !OLDER == 0)
    }

    pub fn arg(&self, name: &str) -> Option<&Arg> {
        self.args.get(self.command().position(name)?)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        Some(self.record.arg(name)?.bits()? as usize)
    }

    pub fn numbers(&self, name: &str) -> Option<Vec<usize>> {
        let Value::List(items) = self.record.arg(name)? else { return None };
        items.iter().map(|item| Some(item.bits()? as usize)).collect()
    }

    /// The kind of the handles that a parameter of this shape holds.
    pub fn kind_of(&self, shape: Shape) -> Option<&'t str> {
        let (Shape::Value(Element::Handle(id))
        | Shape::One(Element::Handle(id))
        | Shape::Array(Element::Handle(id), _)) = shape
        else {
            return None;
        };
        self.schema.handles.get(id as usize).map(|name| &**name)
    }

    /// The objects of a kind that it is given directly or in an array.
    pub fn objects(&self, kind: &str) -> impl Iterator<Item = Id> {
        let args = self.command().params.iter().zip(&self.args);
        args.filter(move |(param, _)| self.kind_of(param.shape) == Some(kind))
            .flat_map(|(_, arg)| arg.ids())
    }

    pub fn object(&self, kind: &str) -> Option<Id> {
        self.objects(kind).next()
    }

    pub fn made(&self, kind: &str) -> Option<Id> {
        self.made.iter().find(|made| made.kind == kind).map(|made| made.id)
    }

    /// The C name of what a query asks for.
    pub fn info_name(&self) -> Option<&'t str> {
        let Value::Constant(name) = self.record.arg("param_name")? else { return None };
        name.name()
    }

    /// The address and the size of the allocation that it made.
    pub fn allocated(&self) -> Option<(usize, usize)> {
        self.made(kind::ALLOCATION)?;
        Some((self.record.result.as_ref()?.bits()? as usize, self.number("size")?))
    }
}

impl Arg {
    /// The objects, allocations and mappings that it names, at any depth.
    pub fn ids(&self) -> Vec<Id> {
        match self {
            Self::Object(id) | Self::Pointer(Place::Within(id, _)) => vec![*id],
            Self::Block(fields) => fields.iter().flat_map(|(_, field)| field.ids()).collect(),
            _ => Vec::new(),
        }
    }

    pub fn bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) | Self::Data(bytes) = self { Some(bytes) } else { None }
    }

    /// The items of an array.
    pub fn items(&self) -> impl Iterator<Item = &Self> {
        let fields = if let Self::Block(fields) = self { &fields[..] } else { &[] };
        fields.iter().map(|(_, field)| field)
    }
}

pub struct Script<'t> {
    schedule: Schedule<'t>,
    pub book: Book<'t>,
    gates: Gates,
}

impl<'t> Script<'t> {
    pub fn new(process: &'t Process, until: Option<u64>) -> Self {
        Self {
            schedule: Schedule::new(process, until),
            book: Book::default(),
            gates: Gates::default(),
        }
    }
}

impl<'t> Iterator for Script<'t> {
    type Item = Step<'t>;

    fn next(&mut self) -> Option<Step<'t>> {
        Some(match self.schedule.next()? {
            Entry::Call(mut call) => {
                self.book.enter(&mut call);
                self.gates.enter(&mut call);
                Step::Call(call)
            }
            Entry::Return(number) => Step::Return(number, self.book.bind(number)),
            Entry::Told(site, event) => {
                Step::Told(site, event.and_then(|event| self.book.find(kind::EVENT, event)))
            }
            Entry::Step(step) => step,
        })
    }
}
