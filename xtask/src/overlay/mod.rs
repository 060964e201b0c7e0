//! The facts that cl.xml lacks, read from `registry/overlay/*.toml`.

mod facts;
mod files;
mod load;

use std::cell::Cell;

use indexmap::IndexMap;

pub use self::facts::{ExtensionFacts, GroupFacts, ParamFacts, PayloadFacts, Reason, TypeFacts};
pub use self::files::{Additions, FOLDER, File, read};
use crate::model::{GroupKind, Role};
use crate::problem::Place;
use crate::source::Xml;

/// The names under `[section.NAME]`, by NAME.
pub type Tables<T> = IndexMap<String, Table<T>>;

/// Any file may hold any section. Files are only a way to keep like with like.
#[derive(Debug, Default)]
pub struct Overlay {
    /// Changes when any file does.
    pub digest: String,
    /// Registries to merge into cl.xml.
    pub fragments: Vec<Xml>,
    pub types: Table<TypeFacts>,
    pub groups: Table<GroupFacts>,
    pub info: Tables<PayloadFacts>,
    pub properties: Tables<PayloadFacts>,
    /// The types that the members of an ordinary enum select.
    pub tags: Tables<PayloadFacts>,
    /// What a parameter's name means in every command.
    pub conventions: Table<ParamFacts>,
    /// Exceptions, by command or struct.
    pub params: Tables<ParamFacts>,
    pub roles: Table<Role>,
    /// What a caller must see to, where a command's signature does not show it.
    pub hazards: Table<Reason>,
    pub extensions: Table<ExtensionFacts>,
    pub dispatch: Table<()>,
}

/// Entries by name, which remember whether anything asked for them.
#[derive(Debug)]
pub struct Table<T>(IndexMap<String, Entry<T>>);

#[derive(Debug)]
pub struct Entry<T> {
    pub facts: T,
    pub place: Place,
    pub owner: Owner,
    used: Cell<bool>,
}

/// Who wrote an entry, which tells when it is a mistake that nothing uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The default release must use it.
    Project,
    /// It must always be used.
    Vendor,
    /// It is kept for older releases.
    Former,
}

pub type Unused<'a> = (&'a str, &'a Place, Owner);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(IndexMap::new())
    }
}

impl<T> Table<T> {
    /// Counts as a use.
    pub fn get(&self, name: &str) -> Option<&Entry<T>> {
        self.0.get(name).inspect(|entry| entry.used.set(true))
    }

    /// Does not count as a use.
    pub fn iter(&self) -> impl Iterator<Item = (&String, &Entry<T>)> {
        self.0.iter()
    }

    fn unused(&self) -> impl Iterator<Item = Unused<'_>> {
        let unused = self.iter().filter(|(_, entry)| !entry.used.get());
        unused.map(|(name, entry)| (name.as_str(), &entry.place, entry.owner))
    }
}

/// The section that types the members of this kind of group.
pub fn section(kind: GroupKind) -> &'static str {
    match kind {
        GroupKind::Info => "info",
        GroupKind::Properties => "properties",
        _ => "tags",
    }
}

impl Overlay {
    pub fn payloads(&self, kind: GroupKind) -> &Tables<PayloadFacts> {
        match kind {
            GroupKind::Info => &self.info,
            GroupKind::Properties => &self.properties,
            _ => &self.tags,
        }
    }

    /// A group's own entry for `name`, or that of a group whose members it includes.
    pub fn payload(
        &self,
        kind: GroupKind,
        group: &str,
        name: &str,
    ) -> Option<&Entry<PayloadFacts>> {
        let included = self.groups.get(group).into_iter().flat_map(|entry| &entry.facts.includes);
        let mut groups = [group].into_iter().chain(included.map(String::as_str));
        groups.find_map(|group| self.payloads(kind).get(group)?.get(name))
    }

    /// The entries that resolving never asked for.
    pub fn unused(&self) -> Vec<Unused<'_>> {
        let payloads =
            [&self.info, &self.properties, &self.tags].into_iter().flat_map(Tables::values);
        (self.types.unused().chain(self.groups.unused()))
            .chain(self.conventions.unused())
            .chain(self.roles.unused())
            .chain(self.hazards.unused())
            .chain(self.extensions.unused())
            .chain(self.dispatch.unused())
            .chain(self.params.values().flat_map(Table::unused))
            .chain(payloads.flat_map(Table::unused))
            .collect()
    }
}
