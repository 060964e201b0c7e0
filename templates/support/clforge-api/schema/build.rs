//! Constructors that keep the generated tables to one line an entry.

use std::borrow::Cow::Borrowed;

use super::{Content, Extent, Field, Group, GroupKind, Member, Name, Primitive, Shape, Struct};

pub const fn name(name: &'static str) -> Name {
    Borrowed(name)
}

pub const fn group(
    name: &'static str,
    kind: GroupKind,
    primitive: Primitive,
    members: &'static [Member],
) -> Group {
    Group { name: Borrowed(name), kind, primitive, members: Borrowed(members) }
}

pub const fn member(name: &'static str, value: u64) -> Member {
    Member { name: Borrowed(name), value, content: None, input: None, providers: "" }
}

pub const fn key(
    name: &'static str,
    value: u64,
    providers: &'static str,
    content: Content,
    input: Option<Content>,
) -> Member {
    Member { name: Borrowed(name), value, content: Some(content), input, providers }
}

pub const fn structure(name: &'static str, size: Extent, fields: &'static [Field]) -> Struct {
    Struct { name: Borrowed(name), size, fields: Borrowed(fields) }
}

pub const fn field(name: &'static str, offset: Extent, shape: Shape) -> Field {
    Field { name: Borrowed(name), offset, shape }
}

#[cfg(feature = "records")]
pub use self::commands::{command, input, param};

#[cfg(feature = "records")]
mod commands {
    use super::super::{Command, Direction, Ownership, Param, Role, Shape};
    use super::Borrowed;

    pub const fn command(
        name: &'static str,
        provider: &'static str,
        deprecated: bool,
        role: Option<Role>,
        result: Shape,
        params: &'static [Param],
    ) -> Command {
        let (name, provider) = (Borrowed(name), Borrowed(provider));
        Command { name, provider, deprecated, role, result, params: Borrowed(params) }
    }

    pub const fn input(name: &'static str, shape: Shape) -> Param {
        param(name, shape, Direction::In, Ownership::Borrowed)
    }

    pub const fn param(
        name: &'static str,
        shape: Shape,
        direction: Direction,
        ownership: Ownership,
    ) -> Param {
        Param { name: Borrowed(name), shape, direction, ownership }
    }
}
