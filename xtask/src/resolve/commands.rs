//! Commands.

use super::roles::{RELEASE, RETAIN};
use super::rules::{Kind, RETURN, Signature, Slot};
use super::{PASTE, Resolver};
use crate::model::{Command, Direction, Role, Shape};

impl Resolver<'_> {
    pub(super) fn commands(&mut self) {
        for (name, raw) in &self.registry.commands {
            let role = self.overlay.roles.get(name).map(|entry| entry.facts);
            let role = role.or_else(|| self.counting_role(name));
            let declared = raw.params.iter().map(|(declaration, place)| (declaration, place));
            let mut signature = Signature::new(Kind::Command, name, role, declared);
            let (c_type, place) = (&raw.returns, &raw.place);
            signature.slots.push(Slot { name: RETURN.to_owned(), c_type, extent: None, place });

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
            self.check_role(name, &command);
            self.check_error_codes(name, &command, signature.runs_later());
            self.model.commands.insert(name.clone(), command);
        }
        self.check_counters();
    }

    /// An output that is taken for the call's error code must not be one that its command fills in later.
    fn check_error_codes(&mut self, name: &str, command: &Command, runs_later: bool) {
        let outputs = command.params.iter().filter(|param| param.is_status()).count();
        let returns_one = command.result.c_type.is("cl_int") && runs_later;
        if outputs + usize::from(returns_one) > 1 {
            self.problems.push(self.registry.commands[name].place.problem(
                format!("{name} would have two error codes"),
                "only the call's own may be `as = \"cl_status\"`, as `errcode_ret` is; make the other `opaque`",
            ));
        }
    }
}
