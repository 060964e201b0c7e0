//! The resolved model: cl.xml and the overlay as one set of facts. Emitters read nothing else.
//!
//! It is also the schema of `generated/model/opencl.yaml`, from which it can be read back.

mod command;
pub mod file;
mod group;
mod guard;
mod layout;
mod methods;
mod shape;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use self::command::{Command, Lifetime, Param};
pub use self::group::{Content, Group, Member, Payload};
pub use self::guard::Guard;
pub use self::methods::{Home, ParentQuery};
pub use self::shape::{Element, Length, Shape};
pub use crate::c::CType;
pub use crate::schema::{Direction, GroupKind, Ownership, Part, Primitive, Role, Space};

/// The group of error codes, which has no type of its own in C.
pub const STATUS: &str = "cl_status";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// Versions of OpenCL in order, then extensions: Khronos' own, multi-vendor, single-vendor.
    pub providers: IndexMap<String, Provider>,
    pub types: IndexMap<String, Type>,
    pub constants: IndexMap<String, Constant>,
    pub macros: IndexMap<String, Macro>,
    pub groups: IndexMap<String, Group>,
    pub commands: IndexMap<String, Command>,
    /// The commands in the slots of the ICD dispatch table, in order.
    pub dispatch: Vec<String>,
}

/// A version of OpenCL or an extension.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    /// Major and minor. An extension has none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<[u32; 2]>,
    /// Major, minor and patch of an extension.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: Option<[u32; 3]>,
    /// The oldest revision whose commands have today's signatures, if the overlay says.
    #[serde(default, skip_serializing_if = "is_default")]
    pub compatible_since: Option<[u32; 3]>,
    /// The name that devices report, if it is not the extension's own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reported_as: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub experimental: bool,
}

impl Provider {
    /// The oldest and the newest revision with today's signatures, unless all have them. A final extension keeps its
    /// signatures from here on, but drivers may still have one of its drafts.
    pub fn known_revisions(&self) -> Option<([u32; 3], Option<[u32; 3]>)> {
        let newest = self.experimental.then(|| self.revision.unwrap_or_default());
        Some((self.compatible_since.or(newest)?, newest))
    }
}

/// Who provides an item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// In the order of [`Model::providers`]. A few constants have none.
    pub providers: Vec<String>,
    /// The version of OpenCL that deprecated it, such as "2.0".
    #[serde(default, skip_serializing_if = "is_default")]
    pub deprecated: Option<String>,
    /// Only experimental extensions have it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub experimental: bool,
    /// For an item that is only kept for the programs that use it, what became of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retired: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Type {
    pub kind: TypeKind,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TypeKind {
    Alias(CType),
    /// A pointer to the incomplete struct `tag`, which stands for an OpenCL object.
    Handle {
        tag: String,
        /// Two threads may not change the object at once.
        #[serde(default, skip_serializing_if = "is_default")]
        exclusive: bool,
    },
    /// Another API's type, of which only pointers are passed.
    Incomplete,
    Struct(Vec<Field>),
    /// Aligned to its size. Three lanes take the room of four.
    Vector {
        of: String,
        lanes: u32,
    },
    /// The ICD dispatch table.
    Dispatch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    /// The other members of its anonymous union, which all have its type.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aliases: Vec<String>,
    pub c_type: CType,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constant {
    /// The type that it is usually passed as. In C it is an untyped macro.
    pub c_type: String,
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Unsigned(u64),
    Negative(i64),
    /// As Rust prints it, since YAML readers disagree on exponents.
    Float(String),
    ByPointerWidth {
        bits32: u64,
        bits64: u64,
    },
}

/// A function-like macro over `cl_uint`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Macro {
    pub params: Vec<String>,
    /// A C expression.
    pub body: String,
    pub origin: Origin,
}

impl Model {
    /// The newest version of OpenCL that the registry describes.
    pub fn version(&self) -> [u32; 2] {
        self.providers.values().filter_map(|provider| provider.version).max().unwrap_or_default()
    }

    /// The version of OpenCL in which the item entered the core.
    pub fn core_since(&self, origin: &Origin) -> Option<[u32; 2]> {
        self.providers[origin.providers.first()?].version
    }

    /// The extensions of which a driver needs one for the item: none if it is in the core.
    pub fn extensions_of<'a>(&self, origin: &'a Origin) -> &'a [String] {
        if self.core_since(origin).is_some() { &[] } else { &origin.providers }
    }

    /// The value of a group's member, sign-extended if the group's type is signed.
    pub fn bits(&self, group: &Group, member: &Member) -> u64 {
        let bits = self.constants[&member.name].value.bits().unwrap_or_default();
        group.primitive.wrap(bits.into(), 64) as u64
    }

    pub fn extensions(&self) -> impl Iterator<Item = (&String, &Provider)> {
        self.providers.iter().filter(|(_, provider)| provider.version.is_none())
    }

    pub fn handles(&self) -> impl Iterator<Item = (&String, &Type)> {
        self.types.iter().filter(|(_, found)| matches!(found.kind, TypeKind::Handle { .. }))
    }

    pub fn structs(&self) -> impl Iterator<Item = (&String, &Origin, &[Field])> {
        self.types.iter().filter_map(|(name, found)| match &found.kind {
            TypeKind::Struct(fields) => Some((name, &found.origin, fields.as_slice())),
            _ => None,
        })
    }

    /// The fields of a struct. Any other type has none.
    pub fn fields(&self, name: &str) -> &[Field] {
        match self.types.get(name) {
            Some(Type { kind: TypeKind::Struct(fields), .. }) => fields,
            _ => &[],
        }
    }

    /// Whether the struct's bytes are all of it, with no pointer to follow.
    pub fn is_flat(&self, fields: &[Field], texts: bool) -> bool {
        fields.iter().all(|field| match &field.shape {
            Shape::Value(Element::Struct(inner)) => self.is_flat(self.fields(inner), texts),
            Shape::InlineText { .. } => texts,
            shape => matches!(shape, Shape::Value(_) | Shape::Memory { .. } | Shape::Opaque { .. }),
        })
    }

    /// The arithmetic type behind any number of typedefs.
    pub fn primitive(&self, name: &str) -> Option<Primitive> {
        match self.types.get(name) {
            Some(Type { kind: TypeKind::Alias(target), .. }) => self.primitive(target.name()?),
            _ => Primitive::from_c(name),
        }
    }
}

impl Origin {
    /// The [`vendor`] of its first provider.
    pub fn vendor(&self) -> String {
        vendor(self.providers.first().map_or("", String::as_str))
    }
}

/// "core" for a version, else the tag in an extension's name, such as "khr" or "intel".
pub fn vendor(provider: &str) -> String {
    /// It names modules, and these words already mean something in one.
    const TAKEN: [&str; 9] =
        ["crate", "handle", "mod", "self", "std", "super", "sys", "vectors", "core"];
    let tag = provider.split('_').nth(1).unwrap_or_default().to_ascii_lowercase();
    match tag.starts_with(char::is_alphabetic) && !TAKEN.contains(&tag.as_str()) {
        _ if provider.starts_with("CL_") => "core".to_owned(),
        true => tag,
        false => "other".to_owned(),
    }
}

impl Value {
    /// The two's complement of an integer, with 64-bit pointers.
    pub fn bits(&self) -> Option<u64> {
        match *self {
            Self::Unsigned(bits) | Self::ByPointerWidth { bits64: bits, .. } => Some(bits),
            Self::Negative(value) => Some(value.cast_unsigned()),
            Self::Float(_) => None,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
