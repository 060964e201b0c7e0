//! The closed set of things that a parameter or a field can be.

use serde::{Deserialize, Serialize};

use super::{Param, Part, Primitive, Space, is_default};

/// Something with a fixed size in C: a whole value, or one item of an array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Element {
    Number(Primitive),
    /// An enum, flags, an error code or a version. The group gives the width.
    Group(String),
    Handle(String),
    Struct(String),
    /// A pointer that is never followed.
    Address,
}

/// A name in a shape is that of another parameter of the command, or field of the struct.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// The result of a command that returns nothing.
    Void,
    Value(Element),
    /// A struct's `char` array, which a NUL may end early.
    InlineText {
        capacity: u32,
    },
    /// A pointer to one element.
    One(Element),
    Array {
        of: Element,
        length: Length,
    },
    /// A NUL-terminated string.
    Text,
    /// Pointers to strings. Each ends at its NUL unless `lengths` gives it a length other than 0.
    Texts {
        count: String,
        #[serde(default, skip_serializing_if = "is_default")]
        lengths: Option<String>,
    },
    /// A block without structure, which the command copies before it returns.
    Bytes {
        length: Length,
    },
    /// Pointers to blocks.
    Blobs {
        count: String,
        lengths: String,
    },
    /// A property list of this group, which ends at a zero key.
    Properties(String),
    /// A block whose type goes with the group member in `by`. Without a size, the type has one.
    Selected {
        by: String,
        #[serde(default, skip_serializing_if = "is_default")]
        size: Option<Length>,
        #[serde(default, skip_serializing_if = "is_default")]
        part: Part,
    },
    /// Pointers to values, each of the type that goes with its item of the array `by`.
    SelectedArray {
        by: String,
        count: String,
    },
    /// The data that a command works on. It may be huge, or out of the host's reach.
    Memory {
        space: Space,
        #[serde(default, skip_serializing_if = "is_default")]
        length: Option<Length>,
    },
    Callback {
        params: Vec<Param>,
        /// The command's parameter that is handed back as the callback's last.
        #[serde(default, skip_serializing_if = "is_default")]
        user_data: Option<String>,
        /// It can be called more than once.
        #[serde(default, skip_serializing_if = "is_default")]
        repeats: bool,
    },
    UserData,
    /// A pointer to something that the model cannot describe.
    Opaque {
        why: String,
    },
}

/// Counts elements for an array, and bytes for a block.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a number, a name, or a table of a known length"
)]
pub enum Length {
    Fixed(u32),
    /// The value of a parameter.
    Param(String),
    /// The value of a parameter, but never trusted beyond 3: drivers refuse more without reading.
    Dimensions {
        dimensions: String,
    },
    /// The smaller of the room that was offered and the count that the command reports.
    Returned {
        capacity: String,
        count: String,
    },
    /// A fill colour: one float for a depth image, else four 32-bit components.
    Color {
        color_of: String,
    },
    /// A box in memory with these pitches, where 0 means tight. Its width counts the pixels of
    /// `image`, or else bytes.
    Region {
        #[serde(default, skip_serializing_if = "is_default")]
        origin: Option<String>,
        region: String,
        row_pitch: String,
        slice_pitch: String,
        #[serde(default, skip_serializing_if = "is_default")]
        image: Option<String>,
    },
    /// A whole image, as an image descriptor gives it.
    Image {
        format: String,
        description: String,
    },
    /// A whole image of two or three dimensions.
    Planes {
        format: String,
        width: String,
        height: String,
        row_pitch: String,
        #[serde(default, skip_serializing_if = "is_default")]
        depth: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        slice_pitch: Option<String>,
    },
}

impl Shape {
    /// The element that it holds or points to.
    pub fn element(&self) -> Option<&Element> {
        match self {
            Self::Value(element) | Self::One(element) | Self::Array { of: element, .. } => {
                Some(element)
            }
            _ => None,
        }
    }

    /// The type name of the handles that it holds or points to.
    pub fn handle(&self) -> Option<&str> {
        if let Element::Handle(name) = self.element()? { Some(name) } else { None }
    }

    /// The group of the constants that it holds or points to.
    pub fn group(&self) -> Option<&str> {
        if let Element::Group(name) = self.element()? { Some(name) } else { None }
    }

    pub fn length(&self) -> Option<&Length> {
        match self {
            Self::Array { length, .. } | Self::Bytes { length } => Some(length),
            Self::Selected { size: length, .. } | Self::Memory { length, .. } => length.as_ref(),
            _ => None,
        }
    }

    /// The other parameters that it needs.
    pub fn mentions(&self) -> Vec<&String> {
        let mut names = match self {
            Self::Texts { count, lengths } => [count].into_iter().chain(lengths).collect(),
            Self::Blobs { count, lengths } => vec![count, lengths],
            Self::Selected { by, .. } => vec![by],
            Self::SelectedArray { by, count } => vec![by, count],
            Self::Callback { user_data, .. } => user_data.iter().collect(),
            _ => Vec::new(),
        };
        names.extend(self.length().map(Length::mentions).unwrap_or_default());
        names
    }
}

impl Length {
    pub fn mentions(&self) -> Vec<&String> {
        match self {
            Self::Fixed(_) => Vec::new(),
            Self::Param(name) | Self::Dimensions { dimensions: name } => vec![name],
            Self::Color { color_of } => vec![color_of],
            Self::Returned { capacity, count } => vec![capacity, count],
            Self::Region { origin, region, row_pitch, slice_pitch, image } => {
                [region, row_pitch, slice_pitch].into_iter().chain(origin).chain(image).collect()
            }
            Self::Image { format, description } => vec![format, description],
            Self::Planes { format, width, height, row_pitch, depth, slice_pitch } => {
                let always = [format, width, height, row_pitch].into_iter();
                always.chain(depth).chain(slice_pitch).collect()
            }
        }
    }
}
