//! The fields of a command's entry and exit events, by the rules that `opencl_model.yaml` is generated with.

use clforge_api::schema::{Command, Direction, Element, Length, Param, Primitive, Role, Shape};
use clforge_trace::{Argument, Process, RawCall};

use crate::walk::{kind_name, word_bytes};

/// Stands for a pointer that was not null. A trace has what most pointers lead to, and not their addresses.
const SOME_ADDRESS: u64 = 1;

#[derive(Clone, Copy)]
pub struct Integer {
    pub bytes: usize,
    pub is_signed: bool,
    pub is_hex: bool,
}

impl Integer {
    pub const STATUS: Self = Self { bytes: 4, is_signed: true, is_hex: false };

    const fn hex(bytes: usize) -> Self {
        Self { bytes, is_signed: false, is_hex: true }
    }
}

#[derive(Clone, Copy)]
pub enum Type {
    Integer(Integer),
    Array(Integer, usize),
    Sequence(Integer),
    /// Bytes, which LTTng declares as text.
    Block,
    String,
}

#[derive(Clone, Copy)]
enum Source {
    /// What was passed for this parameter.
    Passed(usize),
    /// What that pointed to before the call.
    Before(usize),
    After(usize),
    Result,
    Status,
}

pub struct Field {
    pub name: String,
    pub type_: Type,
    source: Source,
}

pub struct Layout<'t> {
    pub name: &'t str,
    pub entry: Vec<Field>,
    pub exit: Vec<Field>,
}

impl<'t> Layout<'t> {
    pub fn of(process: &'t Process, command: &'t Command) -> Self {
        let types = Types(process);
        let params = || command.params.iter().enumerate();
        let passed = |name: &str, (position, param): (usize, &Param)| Field {
            name: name.to_owned(),
            type_: types.passed(param.shape),
            source: Source::Passed(position),
        };
        let inputs = params().filter(|(_, param)| param.direction != Direction::Out);
        let mut entry: Vec<_> = params().map(|param| passed(&param.1.name, param)).collect();
        entry.extend(
            inputs.filter_map(|(position, it)| types.pointee(it, Source::Before(position))),
        );

        let is_status =
            |shape| matches!(shape, Shape::Value(it) | Shape::One(it) if types.is_status(it));
        let result = match command.result {
            shape if shape == Shape::Void || is_status(shape) => None,
            Shape::Value(Element::Handle(kind)) => {
                Some(kind_name(process.schema(), kind).trim_start_matches("cl_"))
            }
            _ => Some("_retval"),
        };
        let mut exit = Vec::from_iter(result.map(|name| Field {
            name: name.to_owned(),
            type_: types.passed(command.result),
            source: Source::Result,
        }));
        let outputs = || params().filter(|(_, param)| param.direction != Direction::In);
        if is_status(command.result) || outputs().any(|(_, param)| is_status(param.shape)) {
            let (name, type_) = ("errcode_ret_val".to_owned(), Type::Integer(Integer::STATUS));
            exit.push(Field { name, type_, source: Source::Status });
        }
        let others = outputs().filter(|(_, param)| !is_status(param.shape));
        exit.extend(others.filter_map(|(position, it)| types.pointee(it, Source::After(position))));
        let selector =
            params().find(|(_, it)| it.name == "param_name" && command.role == Some(Role::Query));
        exit.extend(selector.map(|param| passed("_param_name", param)));
        Self { name: &command.name, entry, exit }
    }
}

struct Types<'t>(&'t Process);

impl Types<'_> {
    fn is_status(&self, element: Element) -> bool {
        let groups = &self.0.schema().groups;
        matches!(element, Element::Group(id) if groups.get(id as usize).is_some_and(|it| it.name == "cl_status"))
    }

    fn address(&self) -> Integer {
        Integer::hex(word_bytes(self.0))
    }

    /// Addresses, and the bits of a float, are shown in hexadecimal.
    fn integer(&self, element: Element) -> Integer {
        let primitive = match element {
            Element::Number(primitive) => Some(primitive),
            Element::Group(id) => self.0.schema().groups.get(id as usize).map(|it| it.primitive),
            _ => None,
        };
        primitive.map_or(self.address(), |primitive| Integer {
            bytes: primitive.size(word_bytes(self.0)),
            is_signed: primitive.is_signed(),
            is_hex: matches!(primitive, Primitive::F32 | Primitive::F64),
        })
    }

    fn passed(&self, shape: Shape) -> Type {
        Type::Integer(if let Shape::Value(element) = shape {
            self.integer(element)
        } else {
            self.address()
        })
    }

    fn pointee(&self, param: &Param, source: Source) -> Option<Field> {
        let (suffix, type_) = match param.shape {
            Shape::One(Element::Struct(_)) => ("val", Type::Block),
            Shape::One(element) => ("val", Type::Integer(self.integer(element))),
            Shape::Text => ("val", Type::String),
            Shape::Array(Element::Struct(_), _) | Shape::Bytes(_) | Shape::Selected { .. } => {
                ("vals", Type::Block)
            }
            Shape::Array(element, Length::Fixed(count)) => {
                ("vals", Type::Array(self.integer(element), count.min(1 << 10) as usize))
            }
            Shape::Array(element, _) => ("vals", Type::Sequence(self.integer(element))),
            Shape::Properties(keys) => ("vals", Type::Sequence(self.integer(Element::Group(keys)))),
            Shape::Texts { .. } | Shape::Blobs { .. } | Shape::SelectedArray { .. } => {
                ("vals", Type::Sequence(self.address()))
            }
            _ => return None,
        };
        Some(Field { name: format!("{}_{suffix}", param.name), type_, source })
    }
}

/// What the fields of one call are taken from.
pub struct Recorded<'c> {
    before: Vec<Argument<'c>>,
    after: Vec<Argument<'c>>,
    result: u64,
    status: i32,
}

impl<'c> Recorded<'c> {
    pub fn of(call: &RawCall<'_, 'c>) -> Self {
        Self {
            before: call.args_before().collect(),
            after: call.args().collect(),
            result: call.result().unwrap_or(0),
            status: call.status().map_or(0, |status| status.raw()),
        }
    }

    fn passed(&self, position: usize) -> u64 {
        match self.before.get(position) {
            Some(&(Argument::Bits(bits) | Argument::Unread(bits) | Argument::Unreadable(bits))) => {
                bits
            }
            Some(Argument::Bytes(_)) => SOME_ADDRESS,
            _ => 0,
        }
    }
}

impl Field {
    /// What is missing is written as zeroes, or as empty.
    pub fn encode(&self, call: &Recorded, out: &mut Vec<u8>) {
        let word = u64::to_le_bytes(match self.source {
            Source::Passed(position) => call.passed(position),
            Source::Result => call.result,
            _ => call.status as u64,
        });
        let bytes = match self.source {
            Source::Before(position) => call.before.get(position).and_then(|it| it.bytes()),
            Source::After(position) => call.after.get(position).and_then(|it| it.bytes()),
            _ => Some(&word[..]),
        };
        let bytes = bytes.unwrap_or_default();
        let mut count = |each: usize| {
            out.extend(((bytes.len() / each) as u32).to_le_bytes());
            bytes.len() / each * each
        };
        let (kept, length) = match self.type_ {
            Type::Integer(integer) => (bytes.len(), integer.bytes),
            Type::Array(integer, items) => (bytes.len(), integer.bytes * items),
            Type::Sequence(integer) => (bytes.len(), count(integer.bytes)),
            Type::Block => (bytes.len(), count(1)),
            Type::String => {
                let end = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
                (end, end + 1)
            }
        };
        let start = out.len();
        out.extend(&bytes[..kept.min(length)]);
        out.resize(start + length, 0);
    }
}
