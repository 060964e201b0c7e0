//! From C's bytes to values. Schema and bytes may both come from a damaged file, so nothing here
//! trusts an index, a size or a depth.

use std::borrow::Cow;

use super::{Content, Element, Extent, Id, Part, Primitive, SCHEMA, Schema, Shape};
use crate::{Bytes, Constant, Text, Value};

/// Gives the bytes that a pointer inside a block leads to, if they are known; a string's without
/// its NUL. It should give each stored block only once, which bounds the work on any input.
pub type Follow<'f, 'm> = &'f mut dyn FnMut(u64) -> Option<&'m [u8]>;

const MAX_DEPTH: u8 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Decoder<'s> {
    schema: &'s Schema,
    pointer_size: usize,
    depth: u8,
}

impl Decoder<'static> {
    /// For this process's own memory.
    pub fn native() -> Self {
        Self::new(&SCHEMA, size_of::<usize>() == 8)
    }
}

impl<'s> Decoder<'s> {
    pub fn new(schema: &'s Schema, wide_pointers: bool) -> Self {
        Self { schema, pointer_size: if wide_pointers { 8 } else { 4 }, depth: 0 }
    }

    pub fn size_of(self, element: Element) -> Option<usize> {
        match element {
            Element::Number(primitive) => Some(primitive.size(self.pointer_size)),
            Element::Group(id) => {
                Some(get(&self.schema.groups, id)?.primitive.size(self.pointer_size))
            }
            Element::Handle(_) | Element::Address => Some(self.pointer_size),
            Element::Struct(id) => Some(self.extent(get(&self.schema.structs, id)?.size)),
        }
        .filter(|size| *size > 0)
    }

    fn extent(self, extent: Extent) -> usize {
        extent[usize::from(self.pointer_size == 8)] as usize
    }

    /// An argument or a result as it was passed. A pointer that records follow is null or unread.
    pub fn argument(self, shape: Shape, word: u64) -> Value<'s> {
        match shape {
            Shape::Value(element) => self.word(element, word),
            _ if !shape.is_followed() => Value::Address(word),
            _ if word == 0 => Value::Null,
            _ => Value::Unread(word),
        }
    }

    /// An element in the low bits of `word`.
    pub fn word(self, element: Element, word: u64) -> Value<'s> {
        let extend = |primitive: Primitive| primitive.extend(word, self.pointer_size);
        match element {
            Element::Number(Primitive::F32) => Value::Float(f32::from_bits(word as u32).into()),
            Element::Number(Primitive::F64) => Value::Float(f64::from_bits(word)),
            Element::Number(number) if number.is_signed() => Value::Signed(extend(number) as i64),
            Element::Number(number) => Value::Unsigned(extend(number)),
            Element::Group(id) => match get(&self.schema.groups, id) {
                Some(group) => Value::Constant(Constant::new(group, extend(group.primitive))),
                None => Value::Unsigned(word),
            },
            Element::Handle(_) => Value::Handle(extend(Primitive::Usize)),
            Element::Address | Element::Struct(_) => Value::Address(extend(Primitive::Usize)),
        }
    }

    /// What a pointer of `shape` points to. `selector` is the value of [`Shape::selector`].
    pub fn pointee(
        self,
        shape: Shape,
        selector: Option<&Value<'s>>,
        bytes: &[u8],
        follow: Follow,
    ) -> Value<'s> {
        let content = match (shape, selector) {
            (Shape::One(element), _) => Some(Content::One(element)),
            (Shape::Array(element, _), _) => Some(Content::List(element)),
            (Shape::Text, _) => Some(Content::Text),
            (Shape::Texts { .. }, _) => Some(Content::Texts),
            (Shape::Bytes(_), _) => Some(Content::Bytes),
            (Shape::Blobs { .. }, _) => Some(Content::Blobs(0)),
            (Shape::Properties(id), _) => Some(Content::Properties(id)),
            (Shape::Selected { part, .. }, Some(selector)) => selector.selects(part),
            (Shape::SelectedArray { .. }, Some(Value::List(tags))) => {
                let mut tags = tags.iter().map(|tag| tag.selects(Part::Value));
                let list = self.pointers(bytes, follow, |block, follow| {
                    self.content_or_bytes(tags.next().flatten(), block?, follow).into()
                });
                return list.unwrap_or_else(|| undecoded(bytes));
            }
            _ => None,
        };
        self.content_or_bytes(content, bytes, follow)
    }

    fn content_or_bytes(self, content: Option<Content>, bytes: &[u8], follow: Follow) -> Value<'s> {
        let value = content.and_then(|content| self.content(content, bytes, follow));
        value.unwrap_or_else(|| undecoded(bytes))
    }

    /// Gives nothing if `bytes` has the wrong size for `content`.
    pub fn content(self, content: Content, bytes: &[u8], follow: Follow) -> Option<Value<'s>> {
        match content {
            Content::One(element) => self.element(element, bytes, follow),
            Content::Fixed(of, count)
                if self.size_of(of)?.checked_mul(count as usize)? != bytes.len() =>
            {
                None
            }
            Content::Fixed(Element::Number(Primitive::U8), _)
            | Content::Bytes
            | Content::Opaque => Some(Value::Bytes(Bytes::from(bytes))),
            Content::List(of) | Content::Fixed(of, _) | Content::Terminated(of, _) => {
                let items = split(bytes, self.size_of(of)?)?;
                items
                    .map(|item| self.element(of, item, follow))
                    .collect::<Option<_>>()
                    .map(Value::List)
            }
            Content::Text => Some(Value::Text(Text::from_c(bytes))),
            Content::Texts => {
                self.pointers(bytes, follow, |text, _| Some(Value::Text(Text::from(text?))))
            }
            Content::Blobs(_) => {
                self.pointers(bytes, follow, |blob, _| Some(Value::Bytes(Bytes::from(blob?))))
            }
            Content::Properties(id) => self.properties(id, bytes),
        }
    }

    fn pointers<'m>(
        self,
        bytes: &[u8],
        follow: Follow<'_, 'm>,
        mut target: impl FnMut(Option<&'m [u8]>, Follow<'_, 'm>) -> Option<Value<'s>>,
    ) -> Option<Value<'s>> {
        let item = |address| {
            let block = if address == 0 { None } else { follow(address) };
            target(block, follow).unwrap_or_else(|| self.argument(Shape::Text, address))
        };
        Some(Value::List(split(bytes, self.pointer_size)?.map(word).map(item).collect()))
    }

    fn element(self, element: Element, bytes: &[u8], follow: Follow) -> Option<Value<'s>> {
        if self.size_of(element)? != bytes.len() || self.depth == MAX_DEPTH {
            return None;
        }
        let Element::Struct(id) = element else { return Some(self.word(element, word(bytes))) };
        let inner = Self { depth: self.depth + 1, ..self };
        let mut fields: Vec<(Cow<str>, Value)> = Vec::new();
        let mut end = 0;
        for field in get(&self.schema.structs, id)?.fields.iter() {
            let start = Some(self.extent(field.offset)).filter(|start| *start >= end)?;
            end = start.checked_add(match field.shape {
                Shape::Value(element) => self.size_of(element)?,
                Shape::InlineText(capacity) => capacity.max(1) as usize,
                _ => self.pointer_size,
            })?;
            let bytes = bytes.get(start..end)?;
            let value = match field.shape {
                Shape::Value(element) => inner.element(element, bytes, follow)?,
                Shape::InlineText(_) => Value::Text(Text::until_nul(bytes)),
                shape => match self.argument(shape, word(bytes)) {
                    Value::Unread(address) => {
                        follow(address).map_or(Value::Unread(address), |block| {
                            let selector = shape.selector().and_then(|by| Some(&fields.get(by)?.1));
                            inner.pointee(shape, selector, block, follow)
                        })
                    }
                    address => address,
                },
            };
            fields.push((Cow::Borrowed(&field.name), value));
        }
        Some(Value::Struct(fields))
    }

    /// An unknown key is taken to have one slot of value, as nearly all do.
    fn properties(self, id: Id, bytes: &[u8]) -> Option<Value<'s>> {
        let keys = get(&self.schema.groups, id)?;
        let extend = |word| keys.primitive.extend(word, self.pointer_size);
        let mut slots = split(bytes, keys.primitive.size(self.pointer_size))?.map(word);
        // A driver may heed all of a slot, so one that its type cannot hold is shown whole.
        let value_of = |of, slot| match self.word(of, slot) {
            value if value.bits().is_none_or(|bits| extend(bits) == extend(slot)) => value,
            _ => Value::Unsigned(slot),
        };
        let mut entries = Vec::new();
        while let Some(key) = slots.next().map(extend).filter(|key| *key != 0) {
            let value = match keys.content(key, Part::Value) {
                Some(Content::Terminated(of, end)) => {
                    let run = slots.by_ref().take_while(|slot| extend(*slot) != extend(end));
                    Value::List(run.map(|slot| value_of(of, slot)).collect())
                }
                Some(Content::One(of)) => value_of(of, slots.next()?),
                _ => Value::Unsigned(slots.next()?),
            };
            entries.push((Constant::new(keys, key), value));
        }
        Some(Value::Properties(entries))
    }
}

fn get<T>(list: &[T], id: Id) -> Option<&T> {
    list.get(id as usize)
}

fn split(bytes: &[u8], size: usize) -> Option<impl Iterator<Item = &[u8]>> {
    bytes.len().is_multiple_of(size).then(|| bytes.chunks_exact(size))
}

fn word(bytes: &[u8]) -> u64 {
    match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_ne_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_ne_bytes([a, b, c, d]).into(),
        _ => bytes.try_into().map_or(0, u64::from_ne_bytes),
    }
}

fn undecoded(bytes: &[u8]) -> Value<'static> {
    Value::Undecoded(Bytes::from(bytes))
}
