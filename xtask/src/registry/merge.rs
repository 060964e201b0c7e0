//! Adds a fragment to a registry: a vendor's extensions, or what Khronos has taken away.

use std::collections::HashSet;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::{Command, Definition, Registry};
use crate::c::{CType, Declaration, Number, Scope};
use crate::problem::{Place, Problems, Result};

impl Registry {
    pub fn merge(&mut self, fragment: Self) -> Result<()> {
        match fragment.retired_by.clone() {
            Some(release) => {
                self.restore(fragment, &release);
                Ok(())
            }
            None => self.extend(fragment),
        }
    }

    pub fn defines(&self, name: &str) -> bool {
        self.types.contains_key(name)
            || self.constants.contains_key(name)
            || self.macros.contains_key(name)
            || self.commands.contains_key(name)
    }

    /// A vendor may repeat what the registry says, so a fragment outlives its adoption by Khronos.
    fn extend(&mut self, mut fragment: Self) -> Result<()> {
        let mut problems = Problems::default();
        let mut values = self.evaluator(64);
        fragment.constants.retain(|name, constant| {
            let both = (values.constant(name), constant.value.evaluate(&mut values));
            !matches!(both, (Ok(Number::Integer(own, _)), Ok(Number::Integer(other, _))) if own == other)
        });
        let mut differs = |name: &str, own: &Place, other: &Place| {
            let cause = format!("{name} is already defined in another way at {own}");
            problems.push(other.problem(cause, "rename it, or remove it from the fragment"));
        };
        add(&mut self.constants, &mut fragment.constants, |name, own, other| {
            if own.value != other.value {
                differs(name, &own.place, &other.place);
            }
        });
        add(&mut self.types, &mut fragment.types, |name, own, other| {
            if own.definition != other.definition {
                differs(name, &own.place, &other.place);
            }
        });
        add(&mut self.macros, &mut fragment.macros, |name, own, other| {
            if (&own.params, &own.body) != (&other.params, &other.body) {
                differs(name, &own.place, &other.place);
            }
        });
        add(&mut self.commands, &mut fragment.commands, |name, own, other| {
            if own.returns != other.returns || !own.declarations().eq(other.declarations()) {
                differs(name, &own.place, &other.place);
            }
        });

        let requires = fragment.providers.values().flat_map(|provider| &provider.requires);
        for (name, place) in requires.flat_map(|require| &require.names) {
            if !self.defines(name) && !name.ends_with(".h") {
                let remedy = "correct its spelling, or define it in the fragment";
                problems.push(place.problem(format!("nothing defines `{name}`"), remedy));
            }
        }
        self.add_lists(fragment);
        problems.or(())
    }

    /// What the registry still has keeps its definition, and gets its old parameter names back.
    fn restore(&mut self, mut fragment: Self, release: &str) {
        let gone: HashSet<String> =
            fragment.names().filter(|it| !self.defines(it)).cloned().collect();
        for require in fragment.providers.values_mut().flat_map(|provider| &mut provider.requires) {
            require.names.retain(|(name, _)| gone.contains(name));
        }
        fragment.blocks.iter_mut().for_each(|it| it.constants.retain(|name| gone.contains(name)));
        self.retired.extend(gone.into_iter().map(|name| (name, release.to_owned())));

        add(&mut self.constants, &mut fragment.constants, |_, _, _| {});
        add(&mut self.macros, &mut fragment.macros, |_, _, _| {});
        add(&mut self.commands, &mut fragment.commands, |_, own: &mut Command, old| {
            let params = own.params.iter_mut().map(|(param, _)| param);
            rename(params.collect(), old.declarations().collect());
        });
        add(&mut self.types, &mut fragment.types, |_, own, old| {
            if let (Definition::Struct(own), Definition::Struct(old)) =
                (&mut own.definition, &old.definition)
            {
                rename(own.iter_mut().flatten().collect(), old.iter().flatten().collect());
            }
        });
        self.add_lists(fragment);
    }

    /// Every type, constant, macro and command.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let values = self.constants.keys().chain(self.macros.keys());
        self.types.keys().chain(values).chain(self.commands.keys())
    }

    fn add_lists(&mut self, mut fragment: Self) {
        self.blocks.append(&mut fragment.blocks);
        add(&mut self.providers, &mut fragment.providers, |_, own, mut other| {
            own.requires.append(&mut other.requires);
        });
    }
}

/// Moves the new items over, and hands those that both have to `both`.
fn add<T>(
    own: &mut IndexMap<String, T>,
    other: &mut IndexMap<String, T>,
    mut both: impl FnMut(&str, &mut T, T),
) {
    for (name, item) in other.drain(..) {
        match own.entry(name) {
            Entry::Occupied(mut known) => both(&known.key().clone(), known.get_mut(), item),
            Entry::Vacant(free) => _ = free.insert(item),
        }
    }
}

fn rename(own: Vec<&mut Declaration>, old: Vec<&Declaration>) {
    let has_new_names = is_renaming(&old, &own.iter().map(|it| &**it).collect::<Vec<_>>());
    for (own, old) in own.into_iter().zip(old) {
        if has_new_names {
            own.name.clone_from(&old.name);
        }
        if let CType::FunctionPointer { params, .. } = &mut own.c_type
            && own.name == old.name
        {
            rename(params.iter_mut().collect(), old.params());
        }
    }
}

/// Whether some parameters or fields have new names, while none was added, dropped or moved.
pub fn is_renaming(old: &[&Declaration], new: &[&Declaration]) -> bool {
    let changed: Vec<_> = old.iter().zip(new).filter(|(old, new)| old.name != new.name).collect();
    let moved = |name: &Option<String>| new.iter().any(|other| other.name == *name);
    old.len() == new.len()
        && !changed.is_empty()
        && !changed.iter().any(|(old, _)| moved(&old.name))
}
