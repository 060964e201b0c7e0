//! Commands, their roles, and the dispatch table.

use std::collections::HashSet;

use super::Resolver;
use super::rules::{RETURN, Signature, Slot};
use crate::model::{Command, Direction, Role, Shape};

impl Resolver<'_> {
    pub(super) fn commands(&mut self) {
        for (name, raw) in &self.registry.commands {
            let role = self.overlay.roles.get(name).map(|entry| entry.facts).or(role_by_name(name));
            let declared = raw.params.iter().map(|(declaration, place)| (declaration, place));
            let mut signature = Signature::new(name, role, declared);
            let result = Slot { name: RETURN.to_owned(), c_type: &raw.returns, place: &raw.place };
            signature.slots.push(result);

            let mut params = self.classify(&signature);
            let Some(result) = params.pop() else { continue };
            let answers = params.iter().any(|param| {
                param.direction == Direction::Out
                    && matches!(&param.shape, Shape::Selected { by, .. } if by == "param_name")
            });
            let role = role.or(answers.then_some(Role::Query));
            let origin = self.origin(name);
            if origin.providers.is_empty() {
                self.problems.push(raw.place.problem(
                    format!("no version or extension provides {name}"),
                    "list it in the <require> of its <extension>",
                ));
            }
            let hazard = self.overlay.hazards.get(name).map(|entry| entry.facts.clone());
            let command = Command { origin, role, hazard, result, params };
            self.model.commands.insert(name.clone(), command);
        }
        self.dispatch();
    }

    fn dispatch(&mut self) {
        let table = &self.overlay.dispatch;
        let known = |name: &&String| self.registry.commands.contains_key(*name);
        let slots = table.iter().map(|(name, _)| name);
        // An older release ends early. A gap would move every later slot.
        self.model.dispatch = slots.take_while(known).cloned().collect();
        let slots: HashSet<&String> = self.model.dispatch.iter().collect();
        slots.iter().for_each(|name| _ = table.get(name));

        for (name, command) in &self.model.commands {
            if self.model.core_since(&command.origin).is_some() && !slots.contains(name) {
                self.problems.push(self.registry.commands[name].place.problem(
                    format!("the core command {name} has no slot in the dispatch table"),
                    format!(
                        "make registry/overlay/dispatch.toml follow cl_icd.h, usually by appending:\n\
                         \"{name}\","
                    ),
                ));
            }
        }
    }
}

fn role_by_name(command: &str) -> Option<Role> {
    let roles = [("clRetain", Role::Retain), ("clRelease", Role::Release)];
    roles.into_iter().find_map(|(verb, role)| command.starts_with(verb).then_some(role))
}
