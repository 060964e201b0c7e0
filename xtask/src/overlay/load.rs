//! Reads and merges the overlay's files.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::{fs, io};

use indexmap::IndexMap;
use serde::Deserialize;
use toml::Spanned;

use super::{
    Entry, ExtensionFacts, GroupFacts, Overlay, ParamFacts, PayloadFacts, Table, Tables, TypeFacts,
};
use crate::model::Role;
use crate::problem::{Lines, Place, Problems, Result};
use crate::source::sha256;

const MAX_FILE_MIB: u64 = 4;

type Entries<T> = IndexMap<Spanned<String>, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    types: Entries<TypeFacts>,
    groups: Entries<GroupFacts>,
    info: IndexMap<String, Entries<PayloadFacts>>,
    properties: IndexMap<String, Entries<PayloadFacts>>,
    tags: IndexMap<String, Entries<PayloadFacts>>,
    conventions: Entries<ParamFacts>,
    params: IndexMap<String, Entries<ParamFacts>>,
    roles: IndexMap<Role, Vec<Spanned<String>>>,
    hazards: Entries<String>,
    extensions: Entries<ExtensionFacts>,
    dispatch: Vec<Spanned<String>>,
}

impl Overlay {
    /// Reads the `.toml` files of `folder`, in the order of their names.
    pub fn load(folder: &Path) -> Result<Self> {
        let paths = toml_files(folder).map_err(|error| {
            let cause = format!("cannot read the overlay: {error}");
            Place::file(folder).problem(cause, "restore the folder from git")
        })?;
        let mut overlay = Self::default();
        let mut problems = Problems::default();
        for path in paths {
            let file = Place::file(&path);
            let text = read_text(&path).map_err(|error| {
                let remedy = format!("save it as UTF-8 text of at most {MAX_FILE_MIB} MiB");
                file.problem(format!("cannot read this overlay file: {error}"), remedy)
            });
            if let Some(text) = problems.note(text) {
                problems.note(overlay.add(file, &text));
            }
        }
        problems.or(overlay)
    }

    /// Adds the facts of one file.
    pub fn add(&mut self, file: Place, text: &str) -> Result<()> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        self.digest = sha256(format!("{}{text}", self.digest).as_bytes());

        let lines = Lines::new(file.clone(), &text);
        let parsed: File = toml::from_str(&text).map_err(|error| {
            let place = error.span().map_or(file, |span| lines.place(span.start));
            place.problem(error.message(), "correct the entry; docs/overlay.md describes each kind")
        })?;

        let mut merger = Merger { lines, problems: Problems::default() };
        for (name, facts) in parsed.params.values().flatten() {
            if facts.why.is_none() && facts.opaque.is_none() {
                merger.problems.push(merger.lines.place(name.span().start).problem(
                    format!("the exception for `{name}` gives no reason"),
                    "add `why = \"...\"`",
                ));
            }
        }
        merger.table(&mut self.types, parsed.types);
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
    problems: Problems,
}

impl Merger {
    fn table<T>(
        &mut self,
        table: &mut Table<T>,
        new: impl IntoIterator<Item = (Spanned<String>, T)>,
    ) {
        for (name, facts) in new {
            let place = self.lines.place(name.span().start);
            if let Some(first) = table.0.get(name.get_ref()) {
                let cause = format!("`{name}` already has an entry at {}", first.place);
                self.problems.push(place.problem(cause, "keep one of the two"));
            } else {
                table.0.insert(name.into_inner(), Entry { facts, place, used: Cell::new(false) });
            }
        }
    }

    fn tables<T>(&mut self, tables: &mut Tables<T>, new: IndexMap<String, Entries<T>>) {
        for (name, entries) in new {
            self.table(tables.entry(name).or_default(), entries);
        }
    }
}

/// Hidden files are what editors and file managers leave behind.
fn toml_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let spelled = name.to_string_lossy().to_ascii_lowercase();
        if spelled.ends_with(".toml") && !spelled.starts_with('.') {
            paths.push(folder.join(name));
        }
    }
    paths.sort();
    Ok(paths)
}

fn read_text(path: &Path) -> io::Result<String> {
    if fs::metadata(path)?.len() > MAX_FILE_MIB << 20 {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    fs::read_to_string(path)
}
