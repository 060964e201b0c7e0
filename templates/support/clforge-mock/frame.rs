//! The arguments of a call, or the fields of a struct, and the memory that they point to.

use std::collections::HashMap;
use std::ffi::CStr;
use std::{iter, slice};

use clforge_api::records::AnyCall;
use clforge_api::schema::{
    Command, Content, Decoder, Direction, Element, Id, Length, Param, Part, Primitive, SCHEMA,
    Shape, Sibling, id,
};
use clforge_api::{Constant, Value};
use clforge_sys::words::Word;

pub const POINTER: usize = size_of::<usize>();
pub const STATUS: Element = Element::Group(id::cl_status);

/// The blocks that pointers inside other blocks lead to.
type Inner<'m> = HashMap<u64, &'m [u8]>;

pub struct Frame {
    pub shapes: Vec<Shape>,
    pub words: Vec<u64>,
    /// The count that a query reported, even if the program did not ask for it.
    pub returned: Option<u64>,
    /// The sizes of the program's blocks that a query filled.
    pub blobs: Vec<u64>,
}

impl Frame {
    /// # Safety
    /// Every pointer that is followed later must be null or have room for what its shape says.
    pub unsafe fn new(shapes: impl Iterator<Item = Shape>, words: &[u64]) -> Self {
        Self { shapes: shapes.collect(), words: words.to_vec(), returned: None, blobs: Vec::new() }
    }

    pub fn word(&self, sibling: Sibling) -> u64 {
        self.words[usize::from(sibling)]
    }

    /// Images count one byte a pixel, the least that any format has.
    pub fn count(&self, length: Length) -> usize {
        let sizes = |at: Option<Sibling>| match at.map_or(0, |at| self.word(at)) {
            0 => vec![0; 3],
            address => split(self.bytes(address, 3 * POINTER), POINTER).collect(),
        };
        (match length {
            Length::Fixed(count) => count.into(),
            Length::Param(at) => self.word(at),
            Length::Dimensions(at) => self.word(at).min(3),
            Length::Returned { capacity, count } => {
                let size = self.shapes[usize::from(count)];
                let reported =
                    || Some(word(self.block(size, self.word(count), &mut Inner::new())?));
                self.returned.or_else(reported).unwrap_or(u64::MAX).min(self.word(capacity))
            }
            Length::Color(_) => 16,
            Length::Region { origin, region, pitches: [row, slice], .. } => {
                let (origin, region) = (sizes(origin), sizes(Some(region)));
                let pitch = |at: Sibling, tight: u64| match self.shapes[usize::from(at)] {
                    Shape::Value(_) if self.word(at) != 0 => self.word(at),
                    _ => tight,
                };
                let row = pitch(row, region[0]);
                let pitches = [1, row, pitch(slice, row.saturating_mul(region[1]))];
                let last = |axis: usize| origin[axis].saturating_add(region[axis].max(1) - 1);
                let ends = (0..3).map(|axis| last(axis).saturating_mul(pitches[axis]));
                ends.fold(1, u64::saturating_add)
            }
            Length::Image { .. } | Length::Planes { .. } => 0,
        }) as usize
    }

    pub fn bytes<'m>(&self, address: u64, size: usize) -> &'m [u8] {
        // SAFETY: whoever made the frame vouches for its pointers.
        unsafe { slice::from_raw_parts(Word::from_word(address), size) }
    }

    pub fn write(&self, address: u64, bytes: &[u8]) {
        if address != 0 {
            // SAFETY: whoever made the frame vouches for its pointers.
            unsafe { <*mut u8>::from_word(address).copy_from(bytes.as_ptr(), bytes.len()) };
        }
    }

    pub fn text<'m>(&self, address: u64) -> &'m [u8] {
        // SAFETY: whoever made the frame vouches for its pointers.
        unsafe { CStr::from_ptr(Word::from_word(address)) }.to_bytes()
    }

    /// The items of an array of scalars. A null array has none.
    pub fn items(&self, at: usize) -> Vec<u64> {
        let Shape::Array(of, _) = self.shapes[at] else { return Vec::new() };
        let block = self.block(self.shapes[at], self.words[at], &mut Inner::new());
        split(block.unwrap_or_default(), size(of)).collect()
    }

    /// The group and the value of an info name or a tag, or of each in an array of them.
    pub fn selectors(&self, by: Sibling) -> Vec<Constant<'static>> {
        let (id, values) = match self.shapes[usize::from(by)] {
            Shape::Value(Element::Group(id)) => (id, vec![self.word(by)]),
            Shape::Array(Element::Group(id), _) => (id, self.items(by.into())),
            _ => return Vec::new(),
        };
        values.into_iter().map(|value| Constant::new(&SCHEMA.groups[id as usize], value)).collect()
    }

    /// A copy of an argument, with all that it points to.
    pub fn value(&self, at: usize) -> Value<'static> {
        let (shape, mut inner) = (self.shapes[at], Inner::new());
        let Some(block) = self.block(shape, self.words[at], &mut inner) else {
            return Decoder::native().argument(shape, self.words[at]);
        };
        let selector = shape.selector().map(|by| self.value(by));
        Decoder::native()
            .pointee(shape, selector.as_ref(), block, &mut |at| inner.get(&at).copied())
    }

    /// The call as it is entered. With `read`, the inputs are copied.
    pub fn entered(&self, command: &'static Command, read: bool) -> AnyCall<'static> {
        let arg = |(at, param): (usize, &Param)| match param.direction {
            Direction::In | Direction::InOut if read => self.value(at),
            _ => Decoder::native().argument(param.shape, self.words[at]),
        };
        AnyCall::new(command, command.params.iter().enumerate().map(arg).collect(), 0)
    }

    /// Adds the result and the outputs, of which a failed call has only its error code.
    pub fn returned(&self, call: &mut AnyCall<'static>, result: u64, status: Option<i32>) {
        let failed = status.is_some_and(|status| status != 0);
        for (at, param) in call.command.params.iter().enumerate() {
            if param.direction == Direction::Out && (!failed || param.shape == Shape::One(STATUS)) {
                call.args[at] = self.value(at);
            }
        }
        if ![Shape::Void, Shape::Value(STATUS)].contains(&call.command.result) {
            call.result = Some(Decoder::native().argument(call.command.result, result));
        }
        let codes = &SCHEMA.groups[id::cl_status as usize];
        call.status = status.map(|status| Constant::new(codes, status.word()));
        call.end_ns = Some(0);
    }

    fn block<'m>(&self, shape: Shape, address: u64, inner: &mut Inner<'m>) -> Option<&'m [u8]> {
        if address == 0 {
            return None;
        }
        let pointers = |count| self.bytes(address, self.word(count) as usize * POINTER);
        let (content, bytes) = match shape {
            Shape::One(of) => (Content::One(of), self.bytes(address, size(of))),
            Shape::Array(of, length) => {
                (Content::List(of), self.bytes(address, size(of) * self.count(length)))
            }
            Shape::Text => (Content::Text, self.text(address)),
            Shape::Bytes(length) => (Content::Bytes, self.bytes(address, self.count(length))),
            Shape::Properties(keys) => (Content::Bytes, self.properties(keys, address)),
            Shape::Texts { count, lengths } => {
                let lengths = lengths.map(|at| self.items(at.into())).unwrap_or_default();
                self.strings(pointers(count), lengths, inner);
                (Content::Bytes, pointers(count))
            }
            Shape::Blobs { count, lengths } => {
                self.blocks(pointers(count), &self.items(lengths.into()), inner);
                (Content::Bytes, pointers(count))
            }
            Shape::Selected { by, size, part } => {
                let content = selected(self.selectors(by)[0], part);
                let size = size.map_or(fixed_size(content), |size| self.count(size));
                (content, self.bytes(address, size))
            }
            Shape::SelectedArray { by, count } => {
                let items = split(pointers(count), POINTER).zip(self.selectors(by));
                for (item, tag) in items.filter(|(item, _)| *item != 0) {
                    let content = selected(tag, Part::Value);
                    let block = self.bytes(item, fixed_size(content));
                    inner.insert(item, block);
                    self.descend(content, block, inner);
                }
                (Content::Bytes, pointers(count))
            }
            _ => return None,
        };
        self.descend(content, bytes, inner);
        Some(bytes)
    }

    fn descend<'m>(&self, content: Content, bytes: &'m [u8], inner: &mut Inner<'m>) {
        match content {
            Content::Texts => self.strings(bytes, Vec::new(), inner),
            Content::Blobs(_) => self.blocks(bytes, &self.blobs, inner),
            Content::One(of @ Element::Struct(id)) | Content::List(of @ Element::Struct(id)) => {
                let fields = &SCHEMA.structs[id as usize].fields;
                for item in bytes.chunks_exact(size(of)) {
                    let words = fields.iter().map(|field| {
                        word(&item[native(field.offset)..][..field_size(field.shape).min(8)])
                    });
                    let shapes = fields.iter().map(|field| field.shape);
                    // SAFETY: the struct is part of what the maker of this frame vouches for.
                    let frame = unsafe { Self::new(shapes, &words.collect::<Vec<_>>()) };
                    for (shape, address) in frame.shapes.iter().zip(&frame.words) {
                        if let Some(block) = frame.block(*shape, *address, inner) {
                            inner.insert(*address, block);
                        }
                    }
                }
            }
            _ => {}
        }
    }

    fn strings(&self, pointers: &[u8], lengths: Vec<u64>, inner: &mut Inner) {
        let items = split(pointers, POINTER).zip(lengths.into_iter().chain(iter::repeat(0)));
        inner.extend(items.filter(|(at, _)| *at != 0).map(|(at, length)| match length {
            0 => (at, self.text(at)),
            _ => (at, self.bytes(at, length as usize)),
        }));
    }

    fn blocks(&self, pointers: &[u8], sizes: &[u64], inner: &mut Inner) {
        let items = split(pointers, POINTER).zip(sizes).filter(|(at, _)| *at != 0);
        inner.extend(items.map(|(at, size)| (at, self.bytes(at, *size as usize))));
    }

    fn properties<'m>(&self, keys: Id, address: u64) -> &'m [u8] {
        let keys = &SCHEMA.groups[keys as usize];
        let width = keys.primitive.size(POINTER);
        let mut size = 0;
        let mut next = || {
            size += width;
            keys.primitive.extend(word(&self.bytes(address, size)[size - width..]), POINTER)
        };
        while let key @ 1.. = next() {
            match keys.content(key, Part::Value) {
                Some(Content::Terminated(_, end)) => while next() != end {},
                _ => _ = next(),
            }
        }
        self.bytes(address, size)
    }
}

pub fn selected(name: Constant, part: Part) -> Content {
    name.group().content(name.bits(), part).unwrap_or(Content::Opaque)
}

pub fn size(element: Element) -> usize {
    Decoder::native().size_of(element).expect("the built-in schema is whole")
}

fn fixed_size(content: Content) -> usize {
    if let Content::One(of) = content { size(of) } else { 0 }
}

pub fn field_size(shape: Shape) -> usize {
    match shape {
        Shape::Value(element) => size(element),
        Shape::InlineText(capacity) => capacity as usize,
        _ => size(Element::Number(Primitive::Usize)),
    }
}

pub fn native(extent: [u32; 2]) -> usize {
    extent[usize::from(POINTER == 8)] as usize
}

/// The low `size` bytes of `word`, as C stores them.
pub fn encode(word: u64, size: usize) -> Vec<u8> {
    let start = if cfg!(target_endian = "little") { 0 } else { 8 - size };
    word.to_ne_bytes()[start..][..size].to_vec()
}

pub fn word(bytes: &[u8]) -> u64 {
    let start = if cfg!(target_endian = "little") { 0 } else { 8 - bytes.len() };
    let mut word = [0; 8];
    word[start..][..bytes.len()].copy_from_slice(bytes);
    u64::from_ne_bytes(word)
}

pub fn split(bytes: &[u8], size: usize) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(size).map(word)
}
