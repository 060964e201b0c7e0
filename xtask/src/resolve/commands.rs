//! Commands and their roles.

use super::rules::{Kind, RETURN, Signature, Slot};
use super::{PASTE, Resolver};
use crate::model::{Command, Direction, Role, Shape};

const RETAIN: &str = "clRetain";
const RELEASE: &str = "clRelease";

impl Resolver<'_> {
    pub(super) fn commands(&mut self) {
        for (name, raw) in &self.registry.commands {
            let role = self.overlay.roles.get(name).map(|entry| entry.facts);
            let role = role.or_else(|| self.counting_role(name));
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
            let mut hazard = self.overlay.hazards.get(name).map(|entry| entry.facts.0.clone());
            if name.starts_with(RELEASE) && role.is_none() && hazard.is_none() {
                self.gaps.push(raw.place.problem(
                    format!("nothing says what {name} frees: no {RETAIN} command matches it"),
                    format!(
                        "{PASTE}\n# If it drops a reference to its object: roles.release = [\"{name}\"]\n\
                         hazards.{name} = \"WHAT MUST NOT BE USED AFTERWARDS\""
                    ),
                ));
                hazard = Some("Nothing may still use what it frees.".to_owned());
            }
            let command = Command { origin, role, hazard, result, params };
            self.model.commands.insert(name.clone(), command);
        }
    }

    /// A pair that takes one object counts its references. Other commands may merely have such a name.
    fn counting_role(&self, command: &str) -> Option<Role> {
        let verbs = [(RETAIN, Role::Retain), (RELEASE, Role::Release)];
        let (noun, role) =
            verbs.iter().find_map(|(verb, role)| Some((command.strip_prefix(verb)?, *role)))?;
        let [retained, released] = verbs.map(|(verb, _)| {
            match &self.registry.commands.get(&format!("{verb}{noun}"))?.params[..] {
                [(only, _)] => Some(&only.c_type),
                _ => None,
            }
        });
        (retained? == released?).then_some(role)
    }
}
