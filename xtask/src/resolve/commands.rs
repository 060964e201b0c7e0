//! Commands and their roles.

use super::Resolver;
use super::rules::{Kind, RETURN, Signature, Slot};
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
    }
}

fn role_by_name(command: &str) -> Option<Role> {
    let roles = [("clRetain", Role::Retain), ("clRelease", Role::Release)];
    roles.into_iter().find_map(|(verb, role)| command.starts_with(verb).then_some(role))
}
