//! The schema as data. The generator compiles this file too, and writes `schema.json` with it.
//!
//! Stored traces hold these types by their serde names. Add to them, with defaults; rename nothing.

use std::borrow::Cow;

#[cfg(feature = "serde")]
use serde::{Deserialize, Serialize};

use super::{Direction, GroupKind, Ownership, Part, Primitive, Role, Space};

/// Borrowed in the built-in schema, and owned in one that was read from a trace.
pub type Name = Cow<'static, str>;
pub type List<T> = Cow<'static, [T]>;

/// A position in one of the lists of a [`Schema`].
pub type Id = u32;
/// The position of another parameter of the command, or field of the struct.
pub type Sibling = u8;

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Schema {
    pub handles: List<Name>,
    pub groups: List<Group>,
    pub structs: List<Struct>,
    pub commands: List<Command>,
    /// Each is named after its command and parameter, as in `clBuildProgram.pfn_notify`.
    pub callbacks: List<Command>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Group {
    pub name: Name,
    pub kind: GroupKind,
    pub primitive: Primitive,
    /// Sorted by value. Among aliases, the name to print comes first.
    pub members: List<Member>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Member {
    pub name: Name,
    /// Sign-extended if the group's type is signed.
    pub value: u64,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub content: Option<Content>,
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub input: Option<Content>,
    /// The versions and extensions that have it, between spaces. Only the built-in schema knows
    /// them, and only for members with content.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub providers: &'static str,
}

/// A number of bytes with 32-bit pointers, and with 64-bit pointers.
pub type Extent = [u32; 2];

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Struct {
    pub name: Name,
    pub size: Extent,
    pub fields: List<Field>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Field {
    pub name: Name,
    pub offset: Extent,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Command {
    pub name: Name,
    /// The version or extension that has it.
    pub provider: Name,
    pub deprecated: bool,
    pub role: Option<Role>,
    pub result: Shape,
    pub params: List<Param>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize))]
pub struct Param {
    pub name: Name,
    pub shape: Shape,
    pub direction: Direction,
    pub ownership: Ownership,
}

/// Something with a fixed size in C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Element {
    Number(Primitive),
    Group(Id),
    Handle(Id),
    Struct(Id),
    Address,
}

/// How to read the block that goes with an info name, a property key or a tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Content {
    One(Element),
    List(Element),
    Fixed(Element, u32),
    /// A run inside a property list, and the value that closes it.
    Terminated(Element, u64),
    Text,
    Bytes,
    Texts,
    /// Pointers to the caller's blocks, and the info name that gives their sizes.
    Blobs(u64),
    Properties(Id),
    Opaque,
}

/// The shapes of the generator's model, which explains them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Shape {
    Void,
    Value(Element),
    InlineText(u32),
    One(Element),
    Array(Element, Length),
    Text,
    Texts { count: Sibling, lengths: Option<Sibling> },
    Bytes(Length),
    Blobs { count: Sibling, lengths: Sibling },
    Properties(Id),
    Selected { by: Sibling, size: Option<Length>, part: Part },
    SelectedArray { by: Sibling, count: Sibling },
    Memory(Space, Option<Length>),
    Callback(Id),
    UserData,
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Length {
    Fixed(u32),
    Param(Sibling),
    Dimensions(Sibling),
    Returned {
        capacity: Sibling,
        count: Sibling,
    },
    Color(Sibling),
    /// The pitches are those of a row and of a slice.
    Region {
        origin: Option<Sibling>,
        region: Sibling,
        pitches: [Sibling; 2],
        image: Option<Sibling>,
    },
    Image {
        format: Sibling,
        description: Sibling,
    },
    Planes {
        format: Sibling,
        extent: [Option<Sibling>; 3],
        pitches: [Option<Sibling>; 2],
    },
}
