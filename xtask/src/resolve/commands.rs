//! Commands, their roles, and the dispatch table.

use std::collections::HashSet;

use super::rules::{Kind, RETURN, Signature, Slot};
use super::{PASTE, Resolver};
use crate::model::{Command, Direction, Role, Shape};

impl Resolver<'_> {
    pub(super) fn commands(&mut self) {
        for (name, raw) in &self.registry.commands {
            let role = self.overlay.roles.get(name).map(|entry| entry.facts).or(role_by_name(name));
            let declared = raw.params.iter().map(|(declaration, place)| (declaration, place));
            let mut signature = Signature::new(Kind::Command, name, role, declared);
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
            let hazard = self.overlay.hazards.get(name).map(|entry| entry.facts.0.clone());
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
        // Loaders and drivers share the table, so no feature can hide a slot.
        self.model.dispatch.iter().for_each(|name| {
            self.model
                .commands
                .get_mut(name)
                .into_iter()
                .for_each(|it| it.origin.experimental = false);
        });
        let slots: HashSet<&String> = self.model.dispatch.iter().collect();
        slots.iter().for_each(|name| _ = table.get(name));

        let core = self
            .model
            .commands
            .iter()
            .filter(|(_, it)| self.model.core_since(&it.origin).is_some());
        let missing: Vec<&str> =
            core.filter(|(name, _)| !slots.contains(name)).map(|(name, _)| name.as_str()).collect();
        let Some(first) = missing.first() else { return };
        let gap =
            table.iter().nth(slots.len()).filter(|_| table.iter().any(|(name, _)| name == first));
        self.problems.push(match gap {
            Some((name, entry)) => entry.place.problem(
                format!(
                    "the registry lacks {name}, so the later slots of the dispatch table would move"
                ),
                "correct its spelling, or add the command",
            ),
            None => self.registry.commands[*first].place.problem(
                format!(
                    "the dispatch table has no slot for the core command {}",
                    missing.join(", ")
                ),
                format!("keeping the order of cl_icd.h, {PASTE}\ndispatch = {missing:?}"),
            ),
        });
    }
}

fn role_by_name(command: &str) -> Option<Role> {
    let roles = [("clRetain", Role::Retain), ("clRelease", Role::Release)];
    roles.into_iter().find_map(|(verb, role)| command.starts_with(verb).then_some(role))
}
