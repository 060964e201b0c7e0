//! The facts that cl.xml lacks, read from `registry/overlay/*.toml`.

mod facts;
mod load;

use std::cell::Cell;

use indexmap::IndexMap;

pub use self::facts::{ExtensionFacts, GroupFacts, ParamFacts, PayloadFacts, TypeFacts};
use crate::model::Role;
use crate::problem::{Place, Problems};

/// The names under `[section.NAME]`, by NAME.
pub type Tables<T> = IndexMap<String, Table<T>>;

/// Any file may hold any section. Files are only a way to keep like with like.
#[derive(Debug, Default)]
pub struct Overlay {
    /// Changes when any file does.
    pub digest: String,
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
    pub hazards: Table<String>,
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
    used: Cell<bool>,
}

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

    fn report_unused(&self, problems: &mut Problems) {
        for (name, entry) in self.iter().filter(|(_, entry)| !entry.used.get()) {
            problems.push(entry.place.problem(
                format!("`{name}` matches nothing in the registry"),
                "correct its spelling and that of its table, or remove the entry",
            ));
        }
    }
}

impl Overlay {
    /// Whether resolving got as far as the commands, so that an unused entry is a mistake.
    pub fn was_consulted(&self) -> bool {
        self.dispatch.iter().any(|(_, entry)| entry.used.get())
    }

    /// Entries that resolving never asked for.
    pub fn unused(&self) -> Problems {
        let mut problems = Problems::default();
        self.types.report_unused(&mut problems);
        self.groups.report_unused(&mut problems);
        self.conventions.report_unused(&mut problems);
        self.roles.report_unused(&mut problems);
        self.hazards.report_unused(&mut problems);
        self.extensions.report_unused(&mut problems);
        self.dispatch.report_unused(&mut problems);
        self.params.values().for_each(|table| table.report_unused(&mut problems));
        for table in [&self.info, &self.properties, &self.tags].into_iter().flat_map(Tables::values)
        {
            table.report_unused(&mut problems);
        }
        problems
    }
}
