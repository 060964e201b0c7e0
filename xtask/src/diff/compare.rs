//! Finds the changes, and judges what each breaks.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::iter::zip;

use indexmap::IndexMap;

use super::{Change, Event, Kind, abi};
use crate::c::{CType, Declaration, Scope};
use crate::registry::{Command, Definition, Macro, Provider, Registry, Type, is_renaming};

/// How an item that both sides have differs.
#[derive(Default)]
struct Verdict {
    notes: Vec<String>,
    breaks_abi: bool,
    breaks_rust: bool,
}

struct Comparison<'a> {
    registries: [&'a Registry; 2],
    experimental: [HashSet<&'a str>; 2],
}

pub fn compare(old: &Registry, new: &Registry) -> Vec<Change> {
    let registries = [old, new];
    let both = Comparison { registries, experimental: registries.map(Registry::experimental) };
    let values = registries.map(values);
    let mut changes = Vec::from_iter(
        [
            both.items([&old.providers, &new.providers], provider, |a, b| both.providers(a, b)),
            both.items([&old.commands, &new.commands], command, |a, b| both.commands(a, b)),
            both.items([&old.types, &new.types], definition, |a, b| both.types(a, b)),
            both.items([&old.macros, &new.macros], function_macro, macros),
            both.items(values.each_ref(), |_, value| (Kind::Constant, value.clone()), constants),
        ]
        .into_iter()
        .flatten(),
    );
    name_successors(&mut changes, registries);
    changes.sort_by(|a, b| (a.kind, a.change, &a.name).cmp(&(b.kind, b.change, &b.name)));
    changes
}

impl Comparison<'_> {
    fn items<T>(
        &self,
        [old, new]: [&IndexMap<String, T>; 2],
        describe: impl Fn(&str, &T) -> (Kind, String),
        judge: impl Fn(&T, &T) -> Option<Verdict>,
    ) -> Vec<Change> {
        let names = old.keys().chain(new.keys().filter(|name| !old.contains_key(*name)));
        let change = |name: &String| {
            let sides = [old.get(name), new.get(name)];
            let (change, mut verdict) = match sides {
                [Some(old), Some(new)] => (Event::Changed, judge(old, new)?),
                [Some(_), None] => {
                    (Event::Removed, Verdict { breaks_rust: true, ..Verdict::default() })
                }
                _ => (Event::Added, Verdict::default()),
            };
            let [old, new] = sides.map(|item| item.map(|item| describe(name, item)));
            let kind = new.as_ref().or(old.as_ref())?.0;
            verdict.breaks_abi |= (kind, change) == (Kind::Command, Event::Removed);
            let Verdict { notes, breaks_abi, breaks_rust } = verdict;
            let experimental =
                self.experimental[usize::from(old.is_none())].contains(name.as_str());
            let (name, [old, new]) = (name.clone(), [old, new].map(|side| Some(side?.1)));
            Some(Change {
                kind,
                name,
                change,
                old,
                new,
                notes,
                breaks_abi,
                breaks_rust,
                experimental,
            })
        };
        names.filter_map(change).collect()
    }

    fn providers(&self, old: &Provider, new: &Provider) -> Option<Verdict> {
        let mut verdict = Verdict::default();
        let [before, after] = [old, new].map(|it| it.version.as_ref().or(it.revision.as_ref()));
        if before != after {
            let [before, after] = [before, after].map(|it| it.map_or("none", String::as_str));
            verdict.notes.push(format!("revision {before} to {after}"));
        }
        if old.experimental != new.experimental {
            let now = if new.experimental { "now" } else { "no longer" };
            verdict.notes.push(format!("{now} experimental"));
            verdict.breaks_rust = new.experimental;
        }
        // An item that only one side defines has a change of its own.
        let shared = |name: &&str| self.registries.iter().all(|registry| registry.defines(name));
        let [before, after] = [old, new].map(|it| BTreeSet::from_iter(it.names().filter(shared)));
        for (verb, names) in [("now has", &after - &before), ("no longer has", &before - &after)] {
            if !names.is_empty() {
                verdict.notes.push(format!("{verb} {}", Vec::from_iter(names).join(", ")));
            }
        }
        // Commands are fields of their extension's table.
        let is_command = |name: &&str| self.registries[0].commands.contains_key(*name);
        verdict.breaks_rust |= old.version.is_none() && before.difference(&after).any(is_command);
        (!verdict.notes.is_empty()).then_some(verdict)
    }

    fn commands(&self, old: &Command, new: &Command) -> Option<Verdict> {
        let [before, after] = [old, new].map(|it| Vec::from_iter(it.declarations()));
        let mut verdict = self.declarations("parameter", &before, &after);
        if old.returns != new.returns {
            verdict.notes.push(format!("returns `{}`, not `{}`", new.returns, old.returns));
            verdict.breaks_abi |= !self.is_compatible(&old.returns, &new.returns);
            verdict.breaks_rust = true;
        }
        (!verdict.notes.is_empty()).then_some(verdict)
    }

    fn types(&self, old: &Type, new: &Type) -> Option<Verdict> {
        let breaks_abi = match (&old.definition, &new.definition) {
            (Definition::Struct(old), Definition::Struct(new)) => return self.structs(old, new),
            (old, new) if old == new => return None,
            (Definition::Typedef(old), Definition::Typedef(new)) => !self.is_compatible(old, new),
            (Definition::Foreign, _) | (_, Definition::Foreign) => false,
            _ => true,
        };
        Some(Verdict { notes: Vec::new(), breaks_abi, breaks_rust: true })
    }

    fn structs(&self, old: &[Vec<Declaration>], new: &[Vec<Declaration>]) -> Option<Verdict> {
        // A union goes by its first member, as it does in the generated code.
        let [before, after] = [old, new].map(|it| Vec::from_iter(it.iter().map(|parts| &parts[0])));
        let mut verdict = self.declarations("field", &before, &after);
        if verdict.notes.is_empty() && old != new {
            verdict.notes.push("a union has other members".to_owned());
        }
        let layouts =
            abi::layout(self.registries[0], old).zip(abi::layout(self.registries[1], new));
        if let Some((old, new)) = layouts.filter(|(old, new)| old != new) {
            (verdict.breaks_abi, verdict.breaks_rust) = (true, true);
            verdict.notes.push(format!(
                "with 64-bit pointers: {} bytes to {}, offsets {:?} to {:?}",
                old.size, new.size, old.offsets, new.offsets
            ));
        }
        (!verdict.notes.is_empty()).then_some(verdict)
    }

    /// Parameters or fields. Records have a field for each parameter, so even a new name breaks Rust.
    fn declarations(&self, what: &str, old: &[&Declaration], new: &[&Declaration]) -> Verdict {
        let in_place = is_renaming(old, new)
            || old.iter().map(|it| &it.name).eq(new.iter().map(|it| &it.name));
        let origins: Vec<Option<usize>> = if in_place {
            (0..new.len()).map(Some).collect()
        } else {
            let indices: HashMap<_, _> =
                zip(old, 0..).map(|(it, index)| (&it.name, index)).collect();
            new.iter().map(|declared| indices.get(&declared.name).copied()).collect()
        };

        let mut notes = Vec::new();
        let kept: HashSet<usize> = origins.iter().flatten().copied().collect();
        let removed = zip(0.., old).filter(|(index, _)| !kept.contains(index));
        notes.extend(removed.map(|(_, declared)| format!("removed the {what} `{declared}`")));
        for (number, (declared, origin)) in zip(1.., zip(new, &origins)) {
            match origin.map(|index| old[index]) {
                None => notes.push(format!("added `{declared}` as {what} {number}")),
                Some(was) if was != *declared => notes.push(format!("`{was}` is now `{declared}`")),
                Some(_) => {}
            }
        }
        if !origins.iter().flatten().is_sorted() {
            notes.push(format!("the {what}s are in another order"));
        }
        let same_types =
            zip(old, new).all(|(old, new)| self.is_compatible(&old.c_type, &new.c_type));
        Verdict { breaks_abi: !(in_place && same_types), breaks_rust: !notes.is_empty(), notes }
    }

    fn is_compatible(&self, old: &CType, new: &CType) -> bool {
        abi::is_compatible(self.registries, old, new)
    }
}

fn constants(old: &String, new: &String) -> Option<Verdict> {
    (old != new).then(|| Verdict { breaks_abi: true, ..Verdict::default() })
}

fn macros(old: &Macro, new: &Macro) -> Option<Verdict> {
    let breaks_rust = old.params.len() != new.params.len();
    (breaks_rust || old.body != new.body).then(|| Verdict { breaks_rust, ..Verdict::default() })
}

/// A value that cannot be worked out is compared as it is written.
fn values(registry: &Registry) -> IndexMap<String, String> {
    let mut evaluator = registry.evaluator(64);
    let values = registry.constants.iter().map(|(name, constant)| {
        let value = evaluator.constant(name).map(|number| number.to_string());
        (name.clone(), value.unwrap_or_else(|_| constant.value.to_string()))
    });
    values.collect()
}

/// A constant that takes another's value in its block is most likely its new name.
fn name_successors(changes: &mut [Change], registries: [&Registry; 2]) {
    let [old_blocks, new_blocks] = registries.map(|registry| {
        let blocks = registry.blocks.iter();
        let members = blocks.flat_map(|block| block.constants.iter().map(|it| (it, &block.name)));
        members.collect::<HashMap<_, _>>()
    });
    let added = changes.iter().filter(|change| change.change == Event::Added);
    let added: HashMap<_, _> = added
        .filter_map(|it| Some(((*new_blocks.get(&it.name)?, it.new.clone()), it.name.clone())))
        .collect();
    for change in changes.iter_mut().filter(|change| change.change == Event::Removed) {
        let block = old_blocks.get(&change.name);
        let successor = block.and_then(|block| added.get(&(*block, change.old.clone())));
        change.notes.extend(successor.map(|name| format!("{name} now has its value")));
    }
}

fn provider(_: &str, provider: &Provider) -> (Kind, String) {
    match (&provider.version, &provider.revision) {
        (Some(version), _) => (Kind::Version, version.clone()),
        (None, revision) => (Kind::Extension, revision.clone().unwrap_or_default()),
    }
}

fn command(name: &str, command: &Command) -> (Kind, String) {
    let params: Vec<String> = command.declarations().map(Declaration::to_string).collect();
    (Kind::Command, format!("{} {name}({})", command.returns, params.join(", ")))
}

fn definition(_: &str, declared: &Type) -> (Kind, String) {
    match &declared.definition {
        Definition::Foreign => (Kind::Type, "another API's type".to_owned()),
        Definition::Typedef(target) => (Kind::Type, target.to_string()),
        Definition::Struct(members) => {
            let members = members.iter().map(|parts| Declaration::member(parts) + "; ");
            (Kind::Struct, format!("struct {{ {}}}", String::from_iter(members)))
        }
    }
}

fn function_macro(name: &str, declared: &Macro) -> (Kind, String) {
    (Kind::Macro, format!("{name}({}) {}", declared.params.join(", "), declared.body))
}
