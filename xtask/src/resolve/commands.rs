//! Commands and their roles.

use super::rules::{Kind, RETURN, Signature, Slot};
use super::{PASTE, Resolver};
use crate::model::{Command, Direction, Length, Param, Role, STATUS, Shape};
use crate::names::untagged_name;

const RETAIN: &str = "clRetain";
const RELEASE: &str = "clRelease";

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
            self.check_error_codes(name, &command);
            self.model.commands.insert(name.clone(), command);
        }
        self.check_counters();
    }

    /// An output that is taken for the call's error code must not be one that its command fills in later.
    fn check_error_codes(&mut self, name: &str, command: &Command) {
        let is_status =
            |it: &&Param| matches!(it.shape, Shape::One(_)) && it.shape.group() == Some(STATUS);
        let outputs = command.params.iter().filter(is_status).count();
        let returns_one = command.result.c_type.is("cl_int") && command.event_param().is_some();
        if outputs + usize::from(returns_one) > 1 {
            self.problems.push(self.registry.commands[name].place.problem(
                format!("{name} would have two error codes"),
                "remove `as = \"cl_status\"` from the output that is not the call's own",
            ));
        }
    }

    /// Only one pair can count an object's references, under names that differ at most in the vendor's tag.
    fn check_counters(&mut self) {
        let stem = |name: &str| untagged_name(name, &self.model.commands[name].origin);
        for (name, command) in &self.model.commands {
            let is_inferred =
                command.role == Some(Role::Release) && self.overlay.roles.get(name).is_none();
            let handle = command.params.first().and_then(|param| param.c_type.name());
            let counter = handle.and_then(|handle| self.model.counter(handle, Role::Release));
            if let Some((other, _)) =
                counter.filter(|(other, _)| is_inferred && stem(other) != stem(name))
            {
                self.problems.push(self.registry.commands[name].place.problem(
                    format!("both {other} and {name} seem to drop a reference to the same object"),
                    "give the one that does something else an entry under [hazards]",
                ));
            }
        }
    }

    /// The tracer's hooks for these roles take objects from where Khronos' commands have them.
    fn check_role(&mut self, name: &str, command: &Command) {
        let Some(entry) = self.overlay.roles.get(name) else { return };
        let returns = |handle| command.result.is_object(handle);
        let takes = |handle| command.params.iter().any(|param| param.is_object(handle));
        let lists_kernels = command.params.iter().any(|param| {
            param.shape.handle() == Some("cl_kernel")
                && matches!(param.shape.length(), Some(Length::Returned { .. }))
        });
        let (fits, duty) = match entry.facts {
            Role::CreateQueue => (returns("cl_command_queue"), "return a queue"),
            Role::CreateUserEvent => (returns("cl_event"), "return an event"),
            Role::CreateKernel => {
                (returns("cl_kernel") || lists_kernels, "return a kernel, or fill a list of them")
            }
            Role::CloneKernel => (returns("cl_kernel"), "return a kernel"),
            Role::Build
                if command
                    .params
                    .iter()
                    .any(|it| matches!(it.shape, Shape::Callback { repeats: true, .. })) =>
            {
                (false, "call back only once")
            }
            Role::Build => (
                returns("cl_program") || (takes("cl_program") && command.returns_status()),
                "return a program, or take one and return a status",
            ),
            Role::SetUserEventStatus => (
                matches!(&command.params[..], [event, status]
                    if event.is_object("cl_event") && status.c_type.is("cl_int")),
                "take an event and a cl_int",
            ),
            _ => return,
        };
        if !fits {
            self.problems.push(entry.place.problem(
                format!("{name} cannot have this role: it would have to {duty}"),
                "remove it from [roles]; it is traced and wrapped without one too",
            ));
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
        let has_hazard = self.overlay.hazards.get(&format!("{RELEASE}{noun}")).is_some();
        (retained? == released? && !has_hazard).then_some(role)
    }
}
