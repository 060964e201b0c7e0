//! What a release takes away, as a fragment that keeps it for the programs that use it.

use std::collections::HashSet;

use crate::c::{Declaration, Expression};
use crate::registry::{Definition, Registry, is_renaming};

#[derive(Debug)]
pub struct Retired<'a> {
    old: &'a Registry,
    /// Types, constants, macros and commands that the release lacks.
    pub gone: Vec<&'a str>,
    /// Commands and structs whose parameters or fields have new names.
    pub renamed: Vec<&'a str>,
}

impl<'a> Retired<'a> {
    /// Nothing experimental is kept, unless something that is kept needs it.
    pub fn between(old: &'a Registry, new: &Registry) -> Self {
        let experimental = old.experimental();
        let stable = old.names().map(String::as_str).filter(|name| !experimental.contains(name));
        let (mut pending, remaining): (Vec<_>, Vec<_>) =
            stable.partition(|name| !new.defines(name));
        let is_renamed = |name: &&str| has_new_names(&parts(old, name), &parts(new, name));
        let renamed = remaining.into_iter().filter(is_renamed).collect();

        let mut gone = HashSet::new();
        while let Some(name) = pending.pop() {
            if old.defines(name) && !new.defines(name) && gone.insert(name) {
                pending.extend(mentions(old, name));
            }
        }
        let gone = old.names().map(String::as_str).filter(|name| gone.contains(name)).collect();
        Self { old, gone, renamed }
    }

    /// Nothing if the release takes nothing away.
    pub fn fragment(&self, tag: &str) -> Option<String> {
        let names: HashSet<&str> = self.gone.iter().chain(&self.renamed).copied().collect();
        let lines = self.old.fragment(&names).into_iter().map(|line| format!("    {line}\n"));
        (!names.is_empty()).then(|| {
            format!(
                "<!-- Written by `cargo xtask update`. Khronos removed or renamed these, and the crates keep them. -->\n\
                 <registry retired_by=\"{tag}\">\n{}</registry>\n",
                String::from_iter(lines)
            )
        })
    }
}

/// Among them, or among the parameters of a callback.
fn has_new_names(old: &[&Declaration], new: &[&Declaration]) -> bool {
    is_renaming(old, new)
        || old.iter().zip(new).any(|(old, new)| has_new_names(&old.params(), &new.params()))
}

/// The parameters of a command, or the fields of a struct.
fn parts<'a>(registry: &'a Registry, name: &str) -> Vec<&'a Declaration> {
    match (registry.commands.get(name), registry.types.get(name).map(|it| &it.definition)) {
        (Some(command), _) => command.declarations().collect(),
        (_, Some(Definition::Struct(members))) => members.iter().flatten().collect(),
        _ => Vec::new(),
    }
}

/// The names that an item's definition uses.
fn mentions<'a>(registry: &'a Registry, name: &str) -> Vec<&'a str> {
    let mut types = Vec::from_iter(parts(registry, name).into_iter().map(|part| &part.c_type));
    types.extend(registry.commands.get(name).map(|command| &command.returns));
    if let Some(Definition::Typedef(target)) = registry.types.get(name).map(|it| &it.definition) {
        types.push(target);
    }
    let value = registry.constants.get(name).map(|constant| &constant.value);
    let body = registry.macros.get(name).map(|declared| &declared.body);
    let constants = value.into_iter().chain(body).flat_map(Expression::names);
    types.into_iter().flat_map(|c_type| c_type.mentions()).chain(constants).collect()
}
