//! What a command does to objects, worked out once from its entry in the schema.

use clforge_api::schema::{
    Command, Content, Direction, Element, Ownership, Role, Schema, Shape, Space,
};

use super::Depth;

/// A type of object: a position among the schema's handles, or [`SHARED`].
pub type Kind = u32;

/// An SVM or USM allocation, whose address serves as its handle.
pub const SHARED: Kind = Kind::MAX;

/// The kinds that have more to them than a reference count.
#[derive(Clone, Copy)]
pub struct Kinds {
    pub memory: Kind,
    pub kernel: Kind,
    pub program: Kind,
    pub queue: Kind,
    pub sampler: Kind,
}

impl Kinds {
    pub fn of(schema: &Schema) -> Self {
        let [memory, kernel, program, queue, sampler] =
            ["cl_mem", "cl_kernel", "cl_program", "cl_command_queue", "cl_sampler"]
                .map(|name| schema.handles.iter().position(|known| known == name))
                .map(|position| position.map_or(SHARED - 1, |position| position as Kind));
        Self { memory, kernel, program, queue, sampler }
    }
}

pub fn kind_name(schema: &Schema, kind: Kind) -> &str {
    schema.handles.get(kind as usize).map_or("block of SVM or USM", |name| name)
}

/// A parameter that holds one handle, or an array of them.
#[derive(Clone, Copy)]
pub struct Handles {
    pub position: usize,
    pub kind: Kind,
}

/// The positions of the parameters that are read for many calls.
pub struct Places {
    pub kernel: Option<usize>,
    pub callback: Option<usize>,
    pub size: Option<usize>,
    pub region: Option<usize>,
    pub image: Option<usize>,
    pub blocking: Option<usize>,
    pub global: Option<usize>,
    pub local: Option<usize>,
    pub info_name: Option<usize>,
    pub info_size: Option<usize>,
    pub info: Option<usize>,
    pub info_size_ret: Option<usize>,
}

pub struct Plan {
    pub inputs: Vec<Handles>,
    /// Outputs that the program must release.
    pub made: Vec<Handles>,
    /// Outputs that it only gets to see.
    pub lent: Vec<Handles>,
    pub consumed: Option<Handles>,
    pub result: Option<Kind>,
    /// The info names that are answered with handles.
    pub lending_names: Vec<(u64, Kind)>,
    /// Whether it puts a command in a queue, as opposed to a command buffer.
    pub enqueues: bool,
    pub needs_arguments: bool,
    pub at: Places,
}

fn kind_of(shape: Shape) -> Option<Kind> {
    match shape {
        Shape::Value(Element::Handle(kind))
        | Shape::One(Element::Handle(kind))
        | Shape::Array(Element::Handle(kind), _) => Some(kind),
        _ => None,
    }
}

impl Plan {
    pub fn new(schema: &Schema, command: &Command, depth: Depth) -> Self {
        let kinds = Kinds::of(schema);
        let is_followed = |kind: Kind| {
            depth == Depth::Everything || [kinds.memory, kinds.queue, SHARED].contains(&kind)
        };
        let handles = |direction, created| -> Vec<Handles> {
            let params = command.params.iter().enumerate();
            let wanted = params.filter(|(_, param)| {
                param.direction == direction && (param.ownership == Ownership::Created) == created
            });
            wanted
                .filter_map(|(position, param)| {
                    Some(Handles { position, kind: kind_of(param.shape)? })
                })
                .collect()
        };
        let (inputs, mut made) = (handles(Direction::In, false), handles(Direction::Out, true));
        let enqueues = made.iter().any(|made| kind_name(schema, made.kind) == "cl_event");
        made.retain(|made| is_followed(made.kind));
        let consumed =
            command.params.iter().position(|param| param.ownership == Ownership::Consumed);
        let consumed = consumed.and_then(|position| {
            let shared = (command.role == Some(Role::SharedFree)).then_some(SHARED);
            Some(Handles { position, kind: kind_of(command.params[position].shape).or(shared)? })
        });
        let result = match command.result {
            Shape::Memory(Space::Shared, _) => Some(SHARED),
            shape => kind_of(shape),
        };
        let consumed = consumed.filter(|consumed| is_followed(consumed.kind));
        let result = result.filter(|&kind| is_followed(kind));
        let retains =
            command.role == Some(Role::Retain) && inputs.iter().any(|it| is_followed(it.kind));
        let has_effect = retains || !made.is_empty() || consumed.is_some() || result.is_some();
        // A list of devices brings their names.
        let lists_devices = command.params.iter().any(|param| {
            param.direction == Direction::Out
                && kind_of(param.shape).is_some_and(|it| kind_name(schema, it) == "cl_device_id")
        });
        let at = Places::of(command);
        Self {
            inputs,
            lent: handles(Direction::Out, false),
            lending_names: lending_names(schema, command, at.info_name).unwrap_or_default(),
            enqueues,
            needs_arguments: depth == Depth::Everything || enqueues || has_effect || lists_devices,
            made,
            consumed,
            result,
            at,
        }
    }
}

fn lending_names(
    schema: &Schema,
    command: &Command,
    name: Option<usize>,
) -> Option<Vec<(u64, Kind)>> {
    let Shape::Value(Element::Group(names)) = command.params[name?].shape else { return None };
    let members = schema.groups.get(names as usize)?.members.iter();
    let lending = members.filter_map(|member| match member.content? {
        Content::One(Element::Handle(kind)) | Content::List(Element::Handle(kind)) => {
            Some((member.value, kind))
        }
        _ => None,
    });
    Some(lending.collect())
}

impl Places {
    fn of(command: &Command) -> Self {
        let find = |wanted: fn(&str) -> bool| command.params.iter().position(|it| wanted(&it.name));
        let in_query = |name| command.position(name).filter(|_| command.role == Some(Role::Query));
        Self {
            kernel: command.position("kernel"),
            callback: command.params.iter().position(|it| matches!(it.shape, Shape::Callback(_))),
            size: command.position("size"),
            region: command.position("region"),
            image: find(|name| name.ends_with("image")),
            blocking: find(|name| name.starts_with("blocking")),
            global: command.position("global_work_size"),
            local: command.position("local_work_size"),
            info_name: in_query("param_name"),
            info_size: in_query("param_value_size"),
            info: in_query("param_value"),
            info_size_ret: in_query("param_value_size_ret"),
        }
    }
}
