//! Merges the overlay's files.

use std::cell::Cell;

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use super::{
    Entry, ExtensionFacts, File, GroupFacts, Overlay, Owner, ParamFacts, PayloadFacts, Reason,
    Table, Tables, TypeFacts,
};
use crate::model::Role;
use crate::problem::{Lines, Place, Problems, Result};
use crate::source::{Xml, decode, sha256};

type Entries<T> = IndexMap<Spanned<String>, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Sections {
    former: bool,
    types: Entries<TypeFacts>,
    groups: Entries<GroupFacts>,
    info: IndexMap<String, Entries<PayloadFacts>>,
    properties: IndexMap<String, Entries<PayloadFacts>>,
    tags: IndexMap<String, Entries<PayloadFacts>>,
    conventions: Entries<ParamFacts>,
    params: IndexMap<String, Entries<ParamFacts>>,
    roles: IndexMap<Role, Vec<Spanned<String>>>,
    hazards: Entries<Reason>,
    extensions: Entries<ExtensionFacts>,
    dispatch: Vec<Spanned<String>>,
}

impl Overlay {
    pub fn new(files: &[File]) -> Result<Self> {
        let mut overlay = Self::default();
        let mut problems = Problems::default();
        for file in files {
            let text = decode(&file.bytes).replace("\r\n", "\n").replace('\r', "\n");
            overlay.digest = sha256(format!("{}{text}", overlay.digest).as_bytes());
            if file.is_fragment {
                overlay.fragments.push(Xml { path: file.path.clone(), bytes: file.bytes.clone() });
            } else {
                problems.note(overlay.add(file, &text));
            }
        }
        problems.or(overlay)
    }

    fn add(&mut self, file: &File, text: &str) -> Result<()> {
        let lines = Lines::new(Place::file(&file.path), text);
        if let Some(offset) = text.find(char::REPLACEMENT_CHARACTER) {
            let cause = "this line is neither UTF-8 nor UTF-16";
            return Err(lines.place(offset).problem(cause, "save the file as UTF-8").into());
        }
        let mut parsed: Sections = toml::from_str(text).map_err(|error| {
            let place = lines.place(error.span().map_or(0, |span| span.start));
            place.problem(error.message(), "correct the entry; docs/overlay.md describes each kind")
        })?;

        let owner = match (file.from_vendor, parsed.former) {
            (_, true) => Owner::Former,
            (true, _) => Owner::Vendor,
            _ => Owner::Project,
        };
        let mut merger =
            Merger { lines, owner, from_vendor: file.from_vendor, problems: Problems::default() };
        for (name, facts) in parsed.params.values().flatten() {
            if facts.why.is_none() && facts.opaque.is_none() {
                merger.problems.push(merger.lines.place(name.span().start).problem(
                    format!("the exception for `{name}` gives no reason"),
                    "add `why = \"...\"`",
                ));
            }
        }
        merger.table(&mut self.types, parsed.types);
        for (name, facts) in parsed.groups.iter_mut().filter(|_| file.from_vendor) {
            if let Some(earlier) = self.groups.0.get(name.get_ref()) {
                facts.extend(&earlier.facts);
            }
        }
        merger.table(&mut self.groups, parsed.groups);
        merger.tables(&mut self.info, parsed.info);
        merger.tables(&mut self.properties, parsed.properties);
        merger.tables(&mut self.tags, parsed.tags);
        merger.table(&mut self.conventions, parsed.conventions);
        merger.tables(&mut self.params, parsed.params);
        merger.table(&mut self.hazards, parsed.hazards);
        merger.table(&mut self.extensions, parsed.extensions);
        for (role, commands) in parsed.roles {
            merger.table(&mut self.roles, commands.into_iter().map(|command| (command, role)));
        }
        merger.table(&mut self.dispatch, parsed.dispatch.into_iter().map(|command| (command, ())));
        merger.problems.or(())
    }
}

struct Merger {
    lines: Lines,
    owner: Owner,
    from_vendor: bool,
    problems: Problems,
}

impl Merger {
    /// A vendor's entry replaces one of the project's. Any other repetition is a mistake.
    fn table<T>(
        &mut self,
        table: &mut Table<T>,
        new: impl IntoIterator<Item = (Spanned<String>, T)>,
    ) {
        for (name, facts) in new {
            let place = self.lines.place(name.span().start);
            match table.0.get(name.get_ref()) {
                Some(first) if !self.from_vendor || first.owner == Owner::Vendor => {
                    let cause = format!("`{name}` already has an entry at {}", first.place);
                    self.problems.push(place.problem(cause, "keep one of the two"));
                }
                _ => {
                    let entry = Entry { facts, place, owner: self.owner, used: Cell::new(false) };
                    table.0.insert(name.into_inner(), entry);
                }
            }
        }
    }

    fn tables<T>(&mut self, tables: &mut Tables<T>, new: IndexMap<String, Entries<T>>) {
        for (name, entries) in new {
            self.table(tables.entry(name).or_default(), entries);
        }
    }
}
