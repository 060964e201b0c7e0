//! What tools need to know about values at run time. Each trace stores the schema that it was made
//! with. This module serves clforge's own crates and is outside the promise of compatibility.

mod build;
#[cfg(feature = "records")]
mod callbacks;
#[cfg(feature = "records")]
mod commands;
mod decode;
mod groups;
pub mod id;
mod names;
mod structs;
mod terms;
mod types;

use std::borrow::Cow::Borrowed;

pub use self::decode::{Decoder, Follow};
pub use self::terms::*;
pub use self::types::*;

/// The schema of this release. It knows commands only with the feature `records`.
pub static SCHEMA: Schema = Schema {
    handles: Borrowed(structs::HANDLES),
    groups: Borrowed(groups::GROUPS),
    structs: Borrowed(structs::STRUCTS),
    #[cfg(feature = "records")]
    commands: Borrowed(commands::COMMANDS),
    #[cfg(not(feature = "records"))]
    commands: Borrowed(&[]),
    #[cfg(feature = "records")]
    callbacks: Borrowed(callbacks::CALLBACKS),
    #[cfg(not(feature = "records"))]
    callbacks: Borrowed(&[]),
};

/// [`SCHEMA`] as a trace stores it.
#[cfg(feature = "records")]
pub static JSON: &str = include_str!("../../schema.json");

impl Command {
    pub fn position(&self, param: &str) -> Option<usize> {
        self.params.iter().position(|known| known.name == param)
    }

    /// Whether it adds a command to a queue. The oldest markers and barriers have no wait list.
    pub fn enqueues(&self) -> bool {
        matches!(self.role, Some(Role::Marker | Role::Barrier))
            || self.position("event_wait_list").is_some()
    }
}

impl Shape {
    /// The parameter or field whose value says what this one points to.
    pub fn selector(self) -> Option<usize> {
        match self {
            Self::Selected { by, .. } | Self::SelectedArray { by, .. } => Some(by.into()),
            _ => None,
        }
    }

    /// Whether a record holds what it points to, rather than the value that was passed.
    pub fn is_followed(self) -> bool {
        !matches!(
            self,
            Self::Void
                | Self::Value(_)
                | Self::InlineText(_)
                | Self::Memory(..)
                | Self::Callback(_)
                | Self::UserData
                | Self::Opaque
        )
    }
}

impl Primitive {
    pub fn size(self, pointer_size: usize) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
            Self::Isize | Self::Usize => pointer_size,
        }
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize)
    }

    /// Keeps the bits of `word` that this type has, and extends their sign if it has one.
    pub fn extend(self, word: u64, pointer_size: usize) -> u64 {
        let spare = 64 - 8 * self.size(pointer_size);
        let high = word << spare;
        if self.is_signed() { (high.cast_signed() >> spare).cast_unsigned() } else { high >> spare }
    }
}
