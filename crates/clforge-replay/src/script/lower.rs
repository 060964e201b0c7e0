//! From recorded values to what C takes, by the shapes of the trace's schema. No length is taken on trust.

use clforge::cl::Value;
use clforge::cl::schema::{
    Content, Decoder, Direction, Element, Id as SchemaId, Length, Part, Primitive, Role, Shape,
};

use super::book::Book;
use super::pointers::outside_allocations;
use super::{Arg, Call, Id, kind};
use crate::data::WORD;

/// Why a call cannot be made.
pub type Cause = String;
pub const DAMAGED: &str = "its record is damaged";

/// An output is given no more room than this. A query that needs more is asked again.
const MOST_ROOM: usize = 1 << 20;

type Fields = Vec<(usize, Arg)>;

struct Lowering<'a, 't> {
    book: &'a mut Book<'t>,
    call: &'a Call<'t>,
    decoder: Decoder<'t>,
    /// The first memory object and the command buffer among the arguments so far.
    object: Option<Id>,
    command_buffer: Option<Id>,
}

pub fn arguments<'t>(book: &mut Book<'t>, call: &mut Call<'t>) -> Result<(), Cause> {
    let decoder = Decoder::new(call.schema, WORD == 8);
    let mut lowering = Lowering { book, call, decoder, object: None, command_buffer: None };
    let (mut args, mut clamped) = (Vec::new(), Vec::new());
    for (position, (param, value)) in
        call.command().params.iter().zip(&call.record.args).enumerate()
    {
        args.push(match param.direction == Direction::Out && param.shape.is_followed() {
            true if call.unwanted.get(position) != Some(&false) => Arg::Word(0),
            true => lowering.output(param.shape, &mut clamped)?,
            false => lowering.input(&param.name, param.shape, value, &call.record.args)?,
        });
    }
    for (position, capacity) in clamped {
        *args.get_mut(position).ok_or(DAMAGED)? = Arg::Word(capacity as u64);
    }
    // The spans of a new mapping or allocation get their place with it.
    let makes_memory = matches!(call.command().result, Shape::Memory(..));
    let spans = call.spans.iter().filter(|_| !makes_memory);
    let places = spans.map(|span| lowering.book.place(call, lowering.object, span));
    (call.places, call.args) = (places.collect::<Result<_, _>>()?, args);
    Ok(())
}

fn count(siblings: &[Value], length: Length) -> Result<usize, Cause> {
    let sibling = |position: u8| {
        let bits = siblings.get(usize::from(position)).and_then(Value::bits);
        bits.map(|bits| bits as usize).ok_or(Cause::from(DAMAGED))
    };
    match length {
        Length::Fixed(count) => Ok(count as usize),
        Length::Param(count) | Length::Returned { capacity: count, .. } => sibling(count),
        Length::Dimensions(count) => Ok(sibling(count)?.min(3)),
        _ => Ok(0),
    }
}

impl<'t> Lowering<'_, 't> {
    fn size(&self, element: Element) -> Result<usize, Cause> {
        self.decoder.size_of(element).filter(|size| *size <= MOST_ROOM).ok_or(DAMAGED.into())
    }

    /// `clamped` gets the position and the value of a capacity that had to be lowered.
    fn output(&self, shape: Shape, clamped: &mut Vec<(usize, usize)>) -> Result<Arg, Cause> {
        let args = &self.call.record.args;
        let (size, length) = match shape {
            Shape::One(element) => (self.size(element)?, Length::Fixed(1)),
            Shape::Array(element, length) => (self.size(element)?, length),
            // The program's own blocks are not in the trace, so only the size is asked for.
            Shape::Selected { .. } if matches!(selected(shape, args), Some(Content::Blobs(_))) => {
                let cause = "the room that it gave for binaries is not in the trace";
                return if self.call.has_failed { Err(cause.into()) } else { Ok(Arg::Word(0)) };
            }
            Shape::Selected { size: Some(length), .. } => (1, length),
            Shape::Bytes(_) => return Err("it fills a block, and has no role that says how".into()),
            _ => return Err(DAMAGED.into()),
        };
        let (items, most) = (count(args, length)?, MOST_ROOM / size);
        match length {
            _ if items <= most => {}
            Length::Returned { capacity, .. } => clamped.push((capacity.into(), most)),
            _ => return Err(DAMAGED.into()),
        }
        Ok(Arg::Room(items.min(most) * size))
    }

    fn input(
        &mut self,
        name: &str,
        shape: Shape,
        value: &Value,
        siblings: &[Value],
    ) -> Result<Arg, Cause> {
        let has_at_least = |found: usize, length| match count(siblings, length)? <= found {
            true => Ok(()),
            false => Err(Cause::from(DAMAGED)),
        };
        // A build without a callback has ended when it returns.
        let is_build = self.call.role() == Some(Role::Build);
        let has_callback = self.call.number("pfn_notify").is_some_and(|it| it != 0);
        Ok(match (shape, value) {
            (_, Value::Null) | (Shape::Callback(_) | Shape::Opaque, Value::Address(0)) => {
                Arg::Word(0)
            }
            (_, Value::Unread(_)) => return Err(format!("its `{name}` could not be read")),
            (Shape::Callback(_) | Shape::UserData, _) if is_build && has_callback => Arg::Word(0),
            (Shape::Callback(_), _) => Arg::Callback,
            (Shape::UserData, &Value::Address(address)) => Arg::Word(address),
            (Shape::Opaque, _) => {
                return Err(format!("the trace lacks what its `{name}` points to"));
            }
            (Shape::Value(element), _) => self.element(element, value)?,
            (Shape::Memory(space, length), &Value::Address(address)) => {
                self.book.memory(self.call, self.object, (space, length), address as usize)?
            }
            (Shape::One(element), _) => self.block(element, std::slice::from_ref(value))?,
            (Shape::Array(element, length), Value::List(items)) => {
                has_at_least(items.len(), length)?;
                match self.command_buffer.filter(|_| name == "sync_point_wait_list") {
                    Some(buffer) => self.sync_points(buffer, items),
                    None => self.block(element, items)?,
                }
            }
            (Shape::Text, Value::Text(text)) => Arg::Bytes(text.as_bytes().to_vec()),
            (Shape::Bytes(length), Value::Bytes(bytes)) => {
                has_at_least(bytes.len(), length)?;
                self.bytes(name, bytes)
            }
            (Shape::Texts { count, lengths }, Value::List(items)) => {
                has_at_least(items.len(), Length::Param(count))?;
                pointers(items, lengths.and_then(|lengths| siblings.get(usize::from(lengths))))?
            }
            (Shape::Blobs { count, lengths }, Value::List(items)) => {
                has_at_least(items.len(), Length::Param(count))?;
                pointers(items, siblings.get(usize::from(lengths)))?
            }
            (Shape::Properties(keys), _) => self.properties(keys, value)?,
            (Shape::Selected { size, .. }, _) => {
                let block = self.content(selected(shape, siblings), value)?;
                let found = match &block {
                    Arg::Block(fields) => fields.iter().map(|(size, _)| size).sum(),
                    other => other.bytes().map_or(0, <[u8]>::len),
                };
                has_at_least(found, size.unwrap_or(Length::Fixed(0)))?;
                block
            }
            (Shape::SelectedArray { by, count }, Value::List(items)) => {
                let Some(Value::List(tags)) = siblings.get(usize::from(by)) else { Err(DAMAGED)? };
                has_at_least(items.len().min(tags.len()), Length::Param(count))?;
                let blocks = tags.iter().zip(items).map(|(tag, item)| {
                    Ok((WORD, self.content(content_of(tag, Part::Value), item)?))
                });
                Arg::Block(blocks.collect::<Result<_, Cause>>()?)
            }
            _ => return Err(DAMAGED.into()),
        })
    }

    fn element(&mut self, element: Element, value: &Value) -> Result<Arg, Cause> {
        Ok(match (element, value) {
            (_, Value::Handle(0) | Value::Address(0)) => Arg::Word(0),
            (Element::Handle(_), &Value::Handle(handle)) => {
                self.handle(self.call.kind_of(Shape::Value(element)).ok_or(DAMAGED)?, handle)?
            }
            (_, &Value::Address(address)) => Arg::Pointer(
                self.book.shared(address as usize, 0).ok_or_else(outside_allocations)??,
            ),
            (Element::Number(Primitive::F32), &Value::Float(number)) => {
                Arg::Word((number as f32).to_bits().into())
            }
            (_, &Value::Float(number)) => Arg::Word(number.to_bits()),
            _ => Arg::Word(value.bits().ok_or(DAMAGED)?),
        })
    }

    fn handle(&mut self, kind: &'t str, handle: u64) -> Result<Arg, Cause> {
        if kind == kind::PLATFORM {
            return Ok(Arg::Platform);
        }
        if self.call.has_failed && self.book.is_released(handle) {
            return Err(format!("the program had released its {kind}"));
        }
        let id = self.book.find(kind, handle).ok_or_else(|| {
            format!("no call in the trace made its {kind}, as when a process inherits one")
        })?;
        match kind {
            kind::MEM => self.object = self.object.or(Some(id)),
            kind::COMMAND_BUFFER => self.command_buffer = Some(id),
            _ => {}
        }
        Ok(Arg::Object(id))
    }

    /// A kernel's argument is an object if it has the size of a handle, and the value of one.
    fn bytes(&mut self, name: &str, bytes: &[u8]) -> Arg {
        let word = bytes.try_into().ok().filter(|_| name == "arg_value").map(usize::from_ne_bytes);
        // Shared memory may lie where an object used to.
        let word = word.filter(|word| self.book.shared(*word, 1).is_none());
        let mut kinds = [kind::MEM, kind::SAMPLER, kind::QUEUE].into_iter();
        match word.and_then(|word| kinds.find_map(|kind| self.book.find(kind, word as u64))) {
            Some(id) => Arg::Block(vec![(WORD, Arg::Object(id))]),
            None if self.call.role() == Some(Role::LoadCode) => Arg::Bytes(bytes.to_vec()),
            None => Arg::Data(bytes.to_vec()),
        }
    }

    fn sync_points(&self, buffer: Id, items: &[Value]) -> Arg {
        let point = |item: &Value| {
            let value = item.bits().unwrap_or_default();
            let known = self.book.sync_points.get(&(buffer, value));
            (size_of::<u32>(), known.map_or(Arg::Word(value), |id| Arg::Object(*id)))
        };
        Arg::Block(items.iter().map(point).collect())
    }

    fn block(&mut self, element: Element, items: &[Value]) -> Result<Arg, Cause> {
        let mut fields = Vec::new();
        items.iter().try_for_each(|item| self.append(element, item, &mut fields))?;
        Ok(Arg::Block(fields))
    }

    fn append(&mut self, element: Element, value: &Value, out: &mut Fields) -> Result<(), Cause> {
        let size = self.size(element)?;
        let (Element::Struct(id), Value::Struct(named)) = (element, value) else {
            out.push((size, self.element(element, value)?));
            return Ok(());
        };
        let values: Vec<Value> = named.iter().map(|(_, value)| value.clone()).collect();
        let fields = &self.call.schema.structs.get(id as usize).ok_or(DAMAGED)?.fields;
        let mut end = 0;
        for (field, value) in fields.iter().zip(&values) {
            let start = field.offset[usize::from(WORD == 8)] as usize;
            out.extend((start > end).then(|| (start - end, Arg::Word(0))));
            end = start;
            if let Shape::Value(inner) = field.shape {
                self.append(inner, value, out)?;
                end += self.size(inner)?;
            } else {
                out.push((WORD, self.input(&field.name, field.shape, value, &values)?));
                end += WORD;
            }
        }
        out.extend((size > end).then(|| (size - end, Arg::Word(0))));
        Ok(())
    }

    fn content(&mut self, content: Option<Content>, value: &Value) -> Result<Arg, Cause> {
        match (content, value) {
            (_, Value::Null) => Ok(Arg::Word(0)),
            (_, Value::Bytes(bytes) | Value::Undecoded(bytes)) => Ok(Arg::Data(bytes.to_vec())),
            (Some(Content::One(of)), _) => self.block(of, std::slice::from_ref(value)),
            (Some(Content::List(of) | Content::Fixed(of, _)), Value::List(items)) => {
                self.block(of, items)
            }
            _ => Err(DAMAGED.into()),
        }
    }

    fn properties(&mut self, keys: SchemaId, list: &Value) -> Result<Arg, Cause> {
        let Value::Properties(entries) = list else { return Err(DAMAGED.into()) };
        let (size, mut slots) = (self.size(Element::Group(keys))?, Vec::new());
        for (key, value) in entries {
            slots.push(Arg::Word(key.bits()));
            match (key.group().content(key.bits(), Part::Value), value) {
                (Some(Content::Terminated(of, end)), Value::List(items)) => {
                    for item in items {
                        slots.push(self.element(of, item)?);
                    }
                    slots.push(Arg::Word(end));
                }
                (Some(Content::One(of)), _) => slots.push(self.element(of, value)?),
                _ => slots.push(Arg::Word(value.bits().ok_or(DAMAGED)?)),
            }
        }
        slots.push(Arg::Word(0));
        Ok(Arg::Block(slots.into_iter().map(|slot| (size, slot)).collect()))
    }
}

fn content_of(tag: &Value, part: Part) -> Option<Content> {
    let Value::Constant(tag) = tag else { return None };
    tag.group().content(tag.bits(), part)
}

fn selected(shape: Shape, siblings: &[Value]) -> Option<Content> {
    let Shape::Selected { by, part, .. } = shape else { return None };
    content_of(siblings.get(usize::from(by))?, part)
}

/// An array of pointers to texts or to binaries.
fn pointers(items: &[Value], lengths: Option<&Value>) -> Result<Arg, Cause> {
    let lengths = if let Some(Value::List(lengths)) = lengths { &lengths[..] } else { &[] };
    let pointer = |(index, item): (usize, &Value)| {
        let bytes = match item {
            Value::Null => return Ok((WORD, Arg::Word(0))),
            Value::Text(text) => text.as_bytes(),
            Value::Bytes(bytes) => bytes,
            _ => return Err("one of its texts or binaries could not be read".into()),
        };
        let claimed = lengths.get(index).and_then(Value::bits).unwrap_or(0);
        (claimed <= bytes.len() as u64)
            .then(|| (WORD, Arg::Bytes(bytes.to_vec())))
            .ok_or(DAMAGED.into())
    };
    items.iter().enumerate().map(pointer).collect::<Result<_, Cause>>().map(Arg::Block)
}
