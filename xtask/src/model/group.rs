//! Constants that belong to one type, and the value that goes with each.

use serde::{Deserialize, Serialize};

use super::{CType, Element, GroupKind, Origin, Primitive, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub kind: GroupKind,
    /// The group's own name if that is a typedef, else the type that its members are passed as.
    pub c_type: String,
    pub primitive: Primitive,
    pub origin: Origin,
    /// In the order of their providers, so the first name of a value is the one to print.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    /// The name without what the group's name already says.
    pub short: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub payload: Option<Payload>,
    /// What a query takes besides the name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub input: Option<Payload>,
}

/// The value that goes with an info name, a property key or a tag.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Payload {
    /// As the specification writes it. An opaque value has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub c_type: Option<CType>,
    pub content: Content,
    /// A handle that may be null.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nullable: bool,
    /// A handle that the queried object does not keep alive, so that it cannot be retained.
    #[serde(default, skip_serializing_if = "is_default")]
    pub weak: bool,
    /// Why asking for it can corrupt memory, so that the wrapper refuses to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hazard: Option<String>,
}

/// How to read a block. In a property list each element fills one slot, however narrow it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    One(Element),
    /// As many as the block holds.
    List(Element),
    Fixed {
        of: Element,
        count: u32,
    },
    /// A run inside a property list, closed by the constant `end`.
    Terminated {
        of: Element,
        end: String,
    },
    Text,
    Bytes,
    /// Pointers to strings that the driver owns.
    Texts,
    /// Pointers to blocks that the caller provides, whose sizes the member `sizes` gives.
    Blobs {
        sizes: String,
    },
    Properties(String),
    Opaque {
        why: String,
    },
}

impl Member {
    pub fn content(&self) -> Option<&Content> {
        self.payload.as_ref().map(|payload| &payload.content)
    }
}

impl Content {
    pub fn element(&self) -> Option<&Element> {
        match self {
            Self::One(of) | Self::List(of) | Self::Fixed { of, .. } => Some(of),
            Self::Terminated { of, .. } => Some(of),
            _ => None,
        }
    }
}
