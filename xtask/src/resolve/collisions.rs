//! Refuses names that would collide in the generated code.

use std::collections::HashMap;

use super::Resolver;
use crate::c::is_identifier;
use crate::names;
use crate::problem::{Place, Problems};

impl Resolver<'_> {
    pub(super) fn check_collisions(&mut self) {
        let (registry, model) = (self.registry, &self.model);
        let mut space = NameSpace { problems: &mut self.problems, owners: HashMap::new() };

        let types = registry.types.iter().map(|(name, raw)| (name, &raw.place));
        let constants = registry.constants.iter().map(|(name, raw)| (name, &raw.place));
        let macros = registry.macros.iter().map(|(name, raw)| (name, &raw.place));
        for (name, place) in types.chain(constants).chain(macros) {
            space.claim(name.clone(), name, place);
        }

        space.owners.clear();
        for (name, command) in &model.commands {
            let place = &registry.commands[name].place;
            space.claim(names::record_name(name, &command.origin), name, place);
        }

        space.owners.clear();
        for (name, ..) in model.structs() {
            space.claim(names::type_name(name), name, &registry.types[name].place);
        }
        for (name, _) in model.handles() {
            space.claim(names::handle_name(name), name, &registry.types[name].place);
        }
        for (name, group) in &model.groups {
            let typedef = registry.types.get(name).map(|raw| &raw.place);
            let place =
                typedef.unwrap_or_else(|| &registry.constants[&group.members[0].name].place);
            space.claim(names::group_name(name, group.kind), name, place);
        }

        for group in model.groups.values() {
            space.owners.clear();
            for member in &group.members {
                let place = &registry.constants[&member.name].place;
                space.claim(member.short.clone(), &member.name, place);
            }
        }
    }
}

struct NameSpace<'a> {
    problems: &'a mut Problems,
    owners: HashMap<String, &'a str>,
}

impl<'a> NameSpace<'a> {
    fn claim(&mut self, rust_name: String, c_name: &'a str, place: &Place) {
        let remedy = "rename it; for a constant, a `prefix` on its group in \
                      registry/overlay/groups.toml also serves";
        if !is_identifier(&rust_name) {
            let cause = format!("`{c_name}` would be `{rust_name}` in Rust, which is not a name");
            self.problems.push(place.problem(cause, remedy));
        } else if let Some(other) = self.owners.insert(rust_name.clone(), c_name) {
            let cause = format!("{other} and {c_name} would both be `{rust_name}` in Rust");
            self.problems.push(place.problem(cause, remedy));
        }
    }
}
