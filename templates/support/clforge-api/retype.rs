//! Gives a value the types of the built-in schema. It may come from a trace with an older schema,
//! or from serde, where only the schema tells a name from a string.

use std::borrow::Cow;

use crate::schema::{Content, Element, GroupKind, Id, Part, Primitive, SCHEMA, Shape};
use crate::{Bytes, Constant, Value};

type Typed = Option<Value<'static>>;

/// The fields of a struct or the arguments of a call, in the schema's order.
pub fn siblings<'v, 's: 'v>(
    shapes: impl Iterator<Item = (&'static str, Shape)>,
    find: impl Fn(&str) -> Option<&'v Value<'s>>,
) -> Option<Vec<Value<'static>>> {
    let shapes: Vec<_> = shapes.collect();
    let one = |(name, expected): (&str, Shape)| {
        let selector = expected.selector().map(|by| shapes[by]);
        let selector = selector.and_then(|(name, expected)| shape(find(name)?, expected, None));
        shape(find(name)?, expected, selector.as_ref())
    };
    shapes.iter().copied().map(one).collect()
}

pub fn shape(value: &Value, shape: Shape, selector: Option<&Value>) -> Typed {
    let expected = match shape {
        Shape::Value(of) => return element(value, of),
        _ if !shape.is_followed() && !matches!(shape, Shape::InlineText(_)) => {
            return element(value, Element::Address);
        }
        Shape::One(of) => Some(Content::One(of)),
        Shape::Array(of, _) => Some(Content::List(of)),
        Shape::Text | Shape::InlineText(_) => Some(Content::Text),
        Shape::Texts { .. } => Some(Content::Texts),
        Shape::Bytes(_) => Some(Content::Bytes),
        Shape::Blobs { .. } => Some(Content::Blobs(0)),
        Shape::Properties(id) => Some(Content::Properties(id)),
        Shape::Selected { part, .. } => selector?.selects(part),
        _ => match (value, selector) {
            (Value::List(items), Some(Value::List(tags))) if items.len() <= tags.len() => {
                let item = |(item, tag): (_, &Value)| pointee(item, tag.selects(Part::Value));
                return items.iter().zip(tags).map(item).collect::<Option<_>>().map(Value::List);
            }
            _ => None,
        },
    };
    pointee(value, expected)
}

fn pointee(value: &Value, expected: Option<Content>) -> Typed {
    match value {
        Value::Null => Some(Value::Null),
        Value::Unread(address) => Some(Value::Unread(*address)),
        Value::Undecoded(bytes) => Some(Value::Undecoded(bytes.clone())),
        _ => expected.map_or_else(|| Some(untyped(value)), |expected| content(value, expected)),
    }
}

/// What can be kept of a value whose type only the other schema knows.
fn untyped(value: &Value) -> Value<'static> {
    let field = |name: String, value| (Cow::Owned(name), untyped(value));
    match value {
        Value::Null => Value::Null,
        Value::Unread(address) => Value::Unread(*address),
        Value::Unsigned(number) => Value::Unsigned(*number),
        Value::Signed(number) => Value::Signed(*number),
        Value::Float(number) => Value::Float(*number),
        Value::Constant(constant) => Value::Unsigned(constant.bits()),
        Value::Handle(address) => Value::Handle(*address),
        Value::Address(address) => Value::Address(*address),
        Value::Text(text) => Value::Text(text.clone()),
        Value::Bytes(bytes) => Value::Bytes(bytes.clone()),
        Value::Undecoded(bytes) => Value::Undecoded(bytes.clone()),
        Value::List(items) => Value::List(items.iter().map(untyped).collect()),
        Value::Struct(fields) => {
            Value::Struct(fields.iter().map(|(name, it)| field(name.to_string(), it)).collect())
        }
        Value::Properties(entries) => {
            Value::Struct(entries.iter().map(|(key, it)| field(key.to_string(), it)).collect())
        }
    }
}

pub fn content(value: &Value, expected: Content) -> Typed {
    let list = |item: &dyn Fn(&Value) -> Typed| match value {
        Value::List(items) => items.iter().map(item).collect::<Option<_>>().map(Value::List),
        _ => None,
    };
    match expected {
        Content::One(of) => element(value, of),
        Content::Fixed(Element::Number(Primitive::U8), _) | Content::Bytes | Content::Opaque => {
            unhex(value).map(Value::Bytes)
        }
        Content::List(of) | Content::Fixed(of, _) => list(&|item| element(item, of)),
        // A slot of a property list may hold more than its type can.
        Content::Terminated(of, _) => {
            list(&|item| element(item, of).or(plain_bits(item).map(Value::Unsigned)))
        }
        Content::Text => match value {
            Value::Text(text) => Some(Value::Text(text.clone())),
            _ => None,
        },
        Content::Texts => list(&|item| pointee(item, Some(Content::Text))),
        Content::Blobs(_) => list(&|item| pointee(item, Some(Content::Bytes))),
        Content::Properties(id) => properties(value, id),
    }
}

fn properties(value: &Value, id: Id) -> Typed {
    let keys = &SCHEMA.groups[id as usize];
    let entry = |key: u64, value: &Value| {
        let typed = keys.content(key, Part::Value).filter(|content| *content != Content::Opaque);
        let bits = if typed.is_some() { plain_bits(value) } else { value.bits() };
        let typed = typed.and_then(|expected| content(value, expected));
        Some((Constant::new(keys, key), typed.or(bits.map(Value::Unsigned))?))
    };
    let entries: Option<Vec<_>> = match value {
        Value::Properties(old) => old.iter().map(|(key, value)| entry(key.bits(), value)).collect(),
        Value::Struct(old) => {
            let unnumbered = |key: &str| keys.parse(key.split('#').next()?);
            old.iter().map(|(key, value)| entry(unnumbered(key)?, value)).collect()
        }
        _ => None,
    };
    entries.map(Value::Properties)
}

/// As a plain number it would pass for flags, or for a size.
#[cfg(feature = "serde")]
pub fn boolean(truth: bool) -> Value<'static> {
    match SCHEMA.groups.iter().find(|group| group.kind == GroupKind::Bool) {
        Some(group) => Value::Constant(Constant::new(group, truth.into())),
        None => Value::Unsigned(truth.into()),
    }
}

fn is_boolean(value: &Value) -> bool {
    matches!(value, Value::Constant(given) if given.group().kind == GroupKind::Bool)
}

fn plain_bits(value: &Value) -> Option<u64> {
    value.bits().filter(|_| !is_boolean(value))
}

pub fn element(value: &Value, expected: Element) -> Typed {
    if is_boolean(value)
        && !matches!(expected, Element::Group(id) if SCHEMA.groups[id as usize].kind == GroupKind::Bool)
    {
        return None;
    }
    Some(match expected {
        Element::Number(Primitive::F32 | Primitive::F64) => Value::Float(match *value {
            Value::Float(number) => number,
            Value::Unsigned(number) => number as f64,
            Value::Signed(number) => number as f64,
            _ => text(value)?.parse().ok()?,
        }),
        Element::Number(number) if number.is_signed() => {
            Value::Signed(fitted(value, number)? as i64)
        }
        Element::Number(number) => Value::Unsigned(fitted(value, number)?),
        Element::Group(id) => {
            let group = &SCHEMA.groups[id as usize];
            let bits = fitted(value, group.primitive).or_else(|| group.parse(text(value)?))?;
            Value::Constant(Constant::new(group, bits))
        }
        Element::Handle(_) => Value::Handle(address(value)?),
        Element::Address => Value::Address(address(value)?),
        Element::Struct(id) => {
            let fields = &SCHEMA.structs[id as usize].fields;
            let shapes = fields.iter().map(|field| (&*field.name, field.shape));
            let names = fields.iter().map(|field| Cow::Borrowed(&*field.name));
            Value::Struct(names.zip(siblings(shapes, |name| value.get(name))?).collect())
        }
    })
}

fn fitted(value: &Value, primitive: Primitive) -> Option<u64> {
    let keeps_sign = match *value {
        Value::Signed(number) => number >= 0 || primitive.is_signed(),
        Value::Unsigned(number) => number.cast_signed() >= 0 || !primitive.is_signed(),
        _ => true,
    };
    value.bits().filter(|bits| keeps_sign && primitive.extend(*bits, 8) == *bits)
}

fn text<'v>(value: &'v Value) -> Option<&'v str> {
    if let Value::Text(text) = value { str::from_utf8(text.as_bytes()).ok() } else { None }
}

pub fn address(value: &Value) -> Option<u64> {
    let written = || u64::from_str_radix(text(value)?.strip_prefix("0x")?, 16).ok();
    if *value == Value::Null { Some(0) } else { plain_bits(value).or_else(written) }
}

pub fn unhex(value: &Value) -> Option<Bytes> {
    if let Value::Bytes(bytes) = value {
        return Some(bytes.clone());
    }
    let (pairs, []) = text(value)?.as_bytes().as_chunks() else { return None };
    let digit = |digit: u8| char::from(digit).to_digit(16);
    let byte = |&[high, low]: &[u8; 2]| Some((digit(high)? << 4 | digit(low)?) as u8);
    Some(Bytes::from(&*pairs.iter().map(byte).collect::<Option<Vec<u8>>>()?))
}
