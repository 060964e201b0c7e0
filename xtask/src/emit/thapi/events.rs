//! The fields of each command's entry and exit events.

use crate::model::{CType, Command, Direction, Element, Length, Model, Param, Role, STATUS, Shape};
use crate::text::Yaml;

pub const ERROR_TYPE: &str = "cl_errcode";
const ERROR_FIELD: &str = "errcode_ret_val";

pub struct Event {
    pub name: Yaml,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: Yaml,
    pub c_type: Yaml,
    pub lttng: &'static str,
    /// Those of `pointer`, `array`, `string` and `structure` that are true.
    pub flags: Vec<&'static str>,
    pub length: Option<u32>,
}

impl Field {
    fn new(name: &str, c_type: &str, lttng: &'static str) -> Self {
        Self { name: name.into(), c_type: c_type.into(), lttng, flags: Vec::new(), length: None }
    }

    fn typed(name: &str, c_type: &CType, lttng: &'static str) -> Self {
        let (c_type, pointer) = spelling(c_type);
        Self {
            flags: Vec::from_iter(pointer.then_some("pointer")),
            ..Self::new(name, &c_type, lttng)
        }
    }

    fn with(mut self, flag: &'static str) -> Self {
        self.flags.push(flag);
        self
    }
}

/// A type without qualifiers and without its outermost pointer, and whether it had one.
pub fn spelling(c_type: &CType) -> (String, bool) {
    match c_type {
        CType::Named(name) => (name.clone(), false),
        CType::FunctionPointer { .. } => ("void".to_owned(), true),
        CType::Pointer { to: inner, .. } | CType::Array { of: inner, .. } => {
            let (name, pointer) = spelling(inner);
            (if pointer { name + "*" } else { name }, true)
        }
    }
}

pub fn events(model: &Model) -> Vec<Event> {
    let calls = model.commands.iter().flat_map(|(name, command)| {
        [("entry", entry(command)), ("exit", exit(command))].map(|(suffix, fields)| Event {
            name: format!("lttng_ust_opencl:{name}_{suffix}").into(),
            fields,
        })
    });
    calls.chain(profiling()).collect()
}

fn entry(command: &Command) -> Vec<Field> {
    let arguments = command.params.iter().map(|param| argument(&param.name, param));
    let inputs = command.params.iter().filter(|param| param.direction != Direction::Out);
    arguments.chain(inputs.filter_map(pointee)).collect()
}

fn exit(command: &Command) -> Vec<Field> {
    let result = match (&command.result.shape, command.result.shape.handle()) {
        (Shape::Void, _) => None,
        _ if command.returns_status() => None,
        (Shape::Value(_), Some(handle)) => Some(handle.strip_prefix("cl_").unwrap_or(handle)),
        _ => Some("_retval"),
    };
    let status = command.status_param();
    let has_status = command.returns_status() || status.is_some();
    let outputs = command.params.iter().filter(|param| param.direction != Direction::In);
    let selector = command.param("param_name").filter(|_| command.role == Some(Role::Query));

    let mut fields = Vec::from_iter(result.map(|name| argument(name, &command.result)));
    fields.extend(has_status.then(|| Field::new(ERROR_FIELD, ERROR_TYPE, "ctf_integer")));
    fields.extend(outputs.filter(|param| Some(*param) != status).filter_map(pointee));
    fields.extend(selector.map(|param| argument("_param_name", param)));
    fields
}

/// What is passed or returned, without following it.
fn argument(name: &str, param: &Param) -> Field {
    match &param.shape {
        Shape::Value(element) => one(name, &param.c_type, element),
        _ => Field::typed(name, &param.c_type, "ctf_integer_hex"),
    }
}

/// What a pointer leads to, if the model knows how much that is and a trace keeps it.
fn pointee(param: &Param) -> Option<Field> {
    let target = param.c_type.pointee()?;
    let (value, values) = (format!("{}_val", param.name), format!("{}_vals", param.name));
    let sequence = |lttng| Field::typed(&values, target, lttng).with("array");
    Some(match &param.shape {
        Shape::One(element) => one(&value, target, element),
        Shape::Text => Field::typed(&value, target, "ctf_string").with("string"),
        Shape::Array { of: of @ Element::Struct(_), .. } => one(&values, target, of),
        Shape::Array { length: Length::Fixed(count), .. } => {
            Field { length: Some(*count), ..sequence("ctf_array") }
        }
        Shape::Array { of: Element::Group(group), .. } if group == STATUS => {
            Field::new(&values, ERROR_TYPE, "ctf_sequence").with("array")
        }
        Shape::Array { of, .. } if is_decimal(of) => sequence("ctf_sequence"),
        Shape::Properties(_) => sequence("ctf_sequence"),
        Shape::Array { .. }
        | Shape::Texts { .. }
        | Shape::Blobs { .. }
        | Shape::SelectedArray { .. } => sequence("ctf_sequence_hex"),
        Shape::Bytes { .. } | Shape::Selected { .. } => sequence("ctf_sequence_text"),
        _ => return None,
    })
}

fn one(name: &str, c_type: &CType, element: &Element) -> Field {
    match element {
        Element::Struct(_) => Field::typed(name, c_type, "ctf_sequence_text").with("structure"),
        _ if is_decimal(element) => Field::typed(name, c_type, "ctf_integer"),
        _ => Field::typed(name, c_type, "ctf_integer_hex"),
    }
}

/// Addresses, and the bits of a float, are written in hexadecimal.
fn is_decimal(element: &Element) -> bool {
    match element {
        Element::Number(number) => !number.is_float(),
        other => matches!(other, Element::Group(_)),
    }
}

/// The times of a command on its device.
fn profiling() -> [Event; 2] {
    let integer = |name: &str, c_type| Field::new(name, c_type, "ctf_integer");
    let event = || Field::new("event", "cl_event", "ctf_integer_hex");
    let mut results = vec![event(), integer("event_command_exec_status", "cl_int")];
    for time in ["queued", "submit", "start", "end"] {
        results.extend([integer(&format!("{time}_status"), "cl_int"), integer(time, "cl_ulong")]);
    }
    let started = vec![integer("status", "int"), event()];
    [("event_profiling", started), ("event_profiling_results", results)].map(|(name, fields)| {
        Event { name: format!("lttng_ust_opencl_profiling:{name}").into(), fields }
    })
}
