//! cl.xml as Khronos wrote it, with its C text parsed. Nothing is added or judged here.

mod evaluate;
mod grammar;
mod merge;
mod read;
mod write;
mod xml;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

pub use self::evaluate::MAX_TYPE_DEPTH;
pub use self::merge::is_renaming;
use crate::c::{CType, Declaration, Expression};
use crate::problem::{Place, Result};
use crate::source::Xml;

#[derive(Debug, Default)]
pub struct Registry {
    pub types: IndexMap<String, Type>,
    /// Both `<enum>` elements and object-like macros.
    pub constants: IndexMap<String, Constant>,
    pub macros: IndexMap<String, Macro>,
    pub blocks: Vec<Block>,
    pub commands: IndexMap<String, Command>,
    /// Versions of OpenCL, and extensions.
    pub providers: IndexMap<String, Provider>,
    /// In a fragment of what Khronos has taken away, the release that did so.
    pub retired_by: Option<String>,
    /// The items that such fragments have brought back, each with that release.
    pub retired: HashMap<String, String>,
}

impl Registry {
    pub fn read(xml: &Xml) -> Result<Self> {
        let root = xml::parse(&Place::file(&xml.path), &xml.bytes)?;
        grammar::check(&root)?;
        read::registry(&root)
    }

    pub fn is_handle(&self, name: &str) -> bool {
        let definition = self.types.get(name).map(|found| &found.definition);
        let Some(Definition::Typedef(target)) = definition else { return false };
        target.pointee().and_then(CType::name).is_some_and(|tag| tag.starts_with("struct _cl_"))
    }

    /// The experimental extensions, and the items that nothing else provides.
    pub fn experimental(&self) -> HashSet<&str> {
        let provided = |experimental: bool| -> HashSet<&str> {
            let providers = self.providers.iter().filter(|(_, it)| it.experimental == experimental);
            providers.flat_map(|(name, it)| it.names().chain([name.as_str()])).collect()
        };
        &provided(true) - &provided(false)
    }
}

#[derive(Debug)]
pub struct Type {
    pub place: Place,
    pub definition: Definition,
}

#[derive(Debug, PartialEq)]
pub enum Definition {
    /// It comes from another API's header.
    Foreign,
    Typedef(CType),
    /// A member with several declarations is an anonymous union.
    Struct(Vec<Vec<Declaration>>),
}

#[derive(Debug)]
pub struct Constant {
    pub place: Place,
    pub value: Expression,
}

#[derive(Debug)]
pub struct Macro {
    pub place: Place,
    pub params: Vec<String>,
    pub body: Expression,
}

/// An `<enums>` element.
#[derive(Debug)]
pub struct Block {
    pub place: Place,
    pub name: String,
    pub bitmask: bool,
    /// A range hands out numbers to a vendor, and says nothing of what they mean.
    pub range: bool,
    pub constants: Vec<String>,
}

#[derive(Debug)]
pub struct Command {
    pub place: Place,
    pub returns: CType,
    pub params: Vec<(Declaration, Place)>,
}

impl Command {
    pub fn declarations(&self) -> impl Iterator<Item = &Declaration> {
        self.params.iter().map(|(declaration, _)| declaration)
    }
}

#[derive(Debug)]
pub struct Provider {
    pub place: Place,
    /// The number of a version of OpenCL. An extension has none.
    pub version: Option<String>,
    pub revision: Option<String>,
    pub experimental: bool,
    pub requires: Vec<Require>,
}

impl Provider {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.requires.iter().flat_map(|require| &require.names).map(|(name, _)| name.as_str())
    }
}

#[derive(Debug)]
pub struct Require {
    /// Free text, which often names the type that the constants belong to.
    pub label: String,
    /// Types, constants, macros and commands. C has one name space for them all.
    pub names: Vec<(String, Place)>,
}
