//! Plausible values of any shape, each unlike its neighbours. The seed decides them.

use clforge_api::Constant;
use clforge_api::schema::{
    Content, Direction, Element, GroupKind, Id, Length, Member, Ownership, Param, Part, Primitive,
    SCHEMA, Shape, Sibling, Space,
};
use clforge_sys::words::Word;

use crate::frame::{POINTER, encode, field_size, native, selected, size, split};
use crate::tables::CALLBACKS;

/// The length of every array that has no fixed one.
pub const COUNT: u64 = 2;
/// Enough for any answer of the mock, and for any region of a sample.
const ROOM: usize = 1 << 17;
const STRINGS: [&std::ffi::CStr; COUNT as usize] = [c"first", c"second"];

/// What only a driver can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    Object(Id),
    Memory(Space),
}

pub struct Samples<'a> {
    seed: u64,
    supply: &'a mut dyn FnMut(Resource, Ownership) -> u64,
    /// What the values point to.
    pub blocks: Vec<Box<[u64]>>,
}

impl<'a> Samples<'a> {
    pub fn new(seed: u64, supply: &'a mut dyn FnMut(Resource, Ownership) -> u64) -> Self {
        Self { seed, supply, blocks: Vec::new() }
    }

    /// Arguments that agree with each other in their counts, sizes and tags.
    pub fn arguments(&mut self, params: &[Param]) -> Vec<u64> {
        let mut value = |param: &Param| match param.shape {
            Shape::Value(element) => self.scalar(element, param.ownership),
            _ => 0,
        };
        let mut words: Vec<u64> = params.iter().map(&mut value).collect();
        for (sibling, value) in params.iter().flat_map(|param| fixed_siblings(param.shape)) {
            words[usize::from(sibling)] = value;
        }
        // Arrays come first, since others take their lengths and tags from them.
        let mut arrays = vec![Vec::new(); params.len()];
        for (at, param) in params.iter().enumerate() {
            if let Shape::Array(of, length) = param.shape {
                let count = if let Length::Fixed(count) = length { count.into() } else { COUNT };
                arrays[at] = (0..count).flat_map(|_| self.item(of, param)).collect();
                words[at] = self.keep(&arrays[at]);
            }
        }
        for (at, param) in params.iter().enumerate() {
            let tag = |by: Sibling, value| match params[usize::from(by)].shape {
                Shape::Value(Element::Group(id)) | Shape::Array(Element::Group(id), _) => {
                    Constant::new(&SCHEMA.groups[id as usize], value)
                }
                _ => unreachable!("a selector is of a group"),
            };
            let block = match param.shape {
                Shape::Void | Shape::Value(_) | Shape::InlineText(_) | Shape::Array(..) => continue,
                Shape::One(of) => self.item(of, param),
                Shape::Text => self.content(Content::Text),
                Shape::Texts { .. } | Shape::Blobs { .. } => self.pointers(&[Content::Text; 2]),
                Shape::Properties(keys) => self.content(Content::Properties(keys)),
                Shape::Selected { by, size, part } if param.direction == Direction::In => {
                    let block = self.content(selected(tag(by, words[usize::from(by)]), part));
                    if let Some(Length::Param(size)) = size {
                        words[usize::from(size)] = block.len() as u64;
                    }
                    block
                }
                Shape::SelectedArray { by, .. } => {
                    let tags = &arrays[usize::from(by)];
                    let tags = split(tags, tags.len() / COUNT as usize).map(|it| tag(by, it));
                    self.pointers(&tags.map(|tag| selected(tag, Part::Value)).collect::<Vec<_>>())
                }
                Shape::Memory(space, _) if param.ownership == Ownership::Consumed => {
                    words[at] = (self.supply)(Resource::Memory(space), param.ownership);
                    continue;
                }
                Shape::Callback(id) => {
                    words[at] = (CALLBACKS[id as usize].address)();
                    continue;
                }
                Shape::Bytes(_) | Shape::UserData | Shape::Opaque => self.pattern(256),
                Shape::Selected { .. } | Shape::Memory(..) => vec![0; ROOM],
            };
            words[at] = self.keep(&block);
        }
        words
    }

    pub fn content(&mut self, content: Content) -> Vec<u8> {
        match content {
            Content::One(of) => self.element(of),
            Content::List(of) | Content::Terminated(of, _) => {
                (0..COUNT).flat_map(|_| self.element(of)).collect()
            }
            Content::Fixed(of, count) => (0..count).flat_map(|_| self.element(of)).collect(),
            // A loader picks the driver for a function by the end of its name.
            Content::Text => format!("sample{}MOCK\0", self.next()).into_bytes(),
            Content::Bytes | Content::Opaque => self.pattern(8),
            Content::Texts => {
                STRINGS.iter().flat_map(|text| encode(text.as_ptr().word(), POINTER)).collect()
            }
            Content::Blobs(_) => vec![0; COUNT as usize * POINTER],
            Content::Properties(keys) => self.properties(keys),
        }
    }

    pub fn element(&mut self, element: Element) -> Vec<u8> {
        let Element::Struct(id) = element else {
            return encode(self.scalar(element, Ownership::Borrowed), size(element));
        };
        let fields = &SCHEMA.structs[id as usize].fields;
        let params = fields.iter().map(|field| Param {
            name: field.name.clone(),
            shape: field.shape,
            direction: Direction::In,
            ownership: Ownership::Borrowed,
        });
        let words = self.arguments(&params.collect::<Vec<_>>());
        let mut bytes = vec![0; size(element)];
        for (field, word) in fields.iter().zip(words) {
            let value = match field.shape {
                Shape::Value(inner @ Element::Struct(_)) => self.element(inner),
                Shape::InlineText(_) => self.content(Content::Text),
                shape => encode(word, field_size(shape)),
            };
            bytes[native(field.offset)..][..value.len()].copy_from_slice(&value);
        }
        bytes
    }

    pub fn pattern(&mut self, size: usize) -> Vec<u8> {
        let first = self.next() as usize;
        (first..first + size).map(|byte| byte as u8).collect()
    }

    /// Sizes in arrays are small, since they are the extents of regions and the lengths of strings.
    fn item(&mut self, of: Element, param: &Param) -> Vec<u8> {
        match of {
            _ if param.direction == Direction::Out => vec![0; size(of)],
            Element::Number(Primitive::Usize) => encode(self.next() % 7 + 1, POINTER),
            Element::Struct(_) => self.element(of),
            _ => encode(self.scalar(of, param.ownership), size(of)),
        }
    }

    fn scalar(&mut self, element: Element, ownership: Ownership) -> u64 {
        let number = self.next() % 200 + 16;
        match element {
            Element::Number(Primitive::F32) => (number as f32 + 0.5).to_bits().into(),
            Element::Number(Primitive::F64) => (number as f64 + 0.5).to_bits(),
            Element::Number(Primitive::I8) => number % 128,
            Element::Number(Primitive::U64) => number << 32 | number,
            Element::Number(_) | Element::Struct(_) => number,
            Element::Handle(kind) => (self.supply)(Resource::Object(kind), ownership),
            Element::Address if ownership == Ownership::Consumed => {
                (self.supply)(Resource::Memory(Space::Shared), ownership)
            }
            Element::Address => number << 12,
            Element::Group(id) => {
                let group = &SCHEMA.groups[id as usize];
                let usable = |member: &&Member| match member.content {
                    None => group.kind != GroupKind::Info && member.value != 0,
                    Some(content) => !matches!(content, Content::Blobs(_) | Content::Opaque),
                };
                let members: Vec<&Member> = group.members.iter().filter(usable).collect();
                let pick = (number as usize).checked_rem(members.len());
                pick.map_or(number, |pick| members[pick].value)
            }
        }
    }

    /// The first keys, since a loader looks for the first of a context's: its platform.
    fn properties(&mut self, keys: Id) -> Vec<u8> {
        let keys = &SCHEMA.groups[keys as usize];
        let mut slots = Vec::new();
        let distinct = keys.members.chunk_by(|a, b| a.value == b.value).map(|aliases| &aliases[0]);
        for key in distinct.filter(|key| key.value != 0).take(COUNT as usize) {
            let mut value = |of| self.scalar(of, Ownership::Borrowed);
            match key.content {
                Some(Content::One(of)) => slots.extend([key.value, value(of)]),
                Some(Content::Terminated(of, end)) => {
                    slots.extend([key.value, value(of), value(of), end]);
                }
                _ => {}
            }
        }
        let slots = slots.into_iter().chain([0]);
        slots.flat_map(|slot| encode(slot, keys.primitive.size(POINTER))).collect()
    }

    fn pointers(&mut self, targets: &[Content]) -> Vec<u8> {
        let pointer = |target: &Content| {
            let block = self.content(*target);
            encode(self.keep(&block), POINTER)
        };
        targets.iter().flat_map(pointer).collect()
    }

    fn keep(&mut self, bytes: &[u8]) -> u64 {
        self.blocks.push(vec![0; bytes.len().div_ceil(8).max(1)].into());
        let start = self.blocks.last_mut().expect("it was pushed").as_mut_ptr().cast::<u8>();
        // SAFETY: the new block has room for the bytes.
        unsafe { start.copy_from(bytes.as_ptr(), bytes.len()) };
        start.word()
    }

    fn next(&mut self) -> u64 {
        self.seed += 1;
        self.seed
    }
}

/// The values that a sample of this shape needs in other parameters.
fn fixed_siblings(shape: Shape) -> Vec<(Sibling, u64)> {
    match shape {
        Shape::Array(_, Length::Param(count) | Length::Dimensions(count))
        | Shape::Array(_, Length::Returned { capacity: count, .. })
        | Shape::Texts { count, .. }
        | Shape::Blobs { count, .. }
        | Shape::SelectedArray { count, .. } => vec![(count, COUNT)],
        Shape::Selected { size: Some(Length::Returned { capacity, .. }), .. } => {
            vec![(capacity, ROOM as u64)]
        }
        Shape::Memory(_, Some(Length::Region { pitches: [row, slice], .. })) => {
            vec![(row, 256), (slice, 4096)]
        }
        Shape::Memory(_, Some(Length::Planes { extent, pitches, .. })) => {
            let values = extent.into_iter().chain(pitches).zip([3, 4, 5, 256, 4096]);
            values.filter_map(|(sibling, value)| Some((sibling?, value))).collect()
        }
        _ => Vec::new(),
    }
}
