//! Which commands count references, and what each role asks of a signature.

use super::{Resolver, is_gap};
use crate::model::{Command, Length, Param, Role, Shape};
use crate::names::untagged_name;

pub const RETAIN: &str = "clRetain";
pub const RELEASE: &str = "clRelease";

impl Resolver<'_> {
    /// Only one pair can count an object's references, under names that differ at most in the vendor's tag.
    pub(super) fn check_counters(&mut self) {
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

    /// The tracer, the analyses and replay take what a role is about from where Khronos' commands have it.
    pub(super) fn check_role(&mut self, name: &str, command: &Command) {
        let Some(entry) = self.overlay.roles.get(name) else { return };
        let names = lacking_names(entry.facts, command).map(|duty| {
            (duty, "rename parameters that mean the same, with sizes and offsets in bytes")
        });
        let shapes = lacking_shapes(entry.facts, command)
            .filter(|_| !command.params.iter().any(is_gap))
            .map(|duty| (duty.to_owned(), "state what is missing, as docs/overlay.md describes"));
        if let Some((duty, remedy)) = names.or(shapes) {
            self.problems.push(entry.place.problem(
                format!("{name} cannot have this role: it would have to {duty}"),
                format!(
                    "{remedy}; or remove it from [roles], and give it an entry under [hazards] if it can corrupt \
                     memory. It is traced and wrapped without a role too"
                ),
            ));
        }
    }

    /// A pair that takes one object counts its references. Other commands may merely have such a name.
    pub(super) fn counting_role(&self, command: &str) -> Option<Role> {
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

fn lacking_names(role: Role, command: &Command) -> Option<String> {
    let takes_object = command.params.iter().any(|param| param.is_object("cl_mem"));
    let choices: &[&[&str]] = match role {
        Role::Read | Role::Write if !takes_object => &[&["size"]],
        Role::Read | Role::Write | Role::Fill => &[&["offset", "size"], &["region"]],
        Role::Map => &[&["map_flags", "offset", "size"], &["map_flags", "region"]],
        Role::Copy => &[&["src_offset", "dst_offset", "size"], &["region"]],
        Role::Unmap => &[&["mapped_ptr"]],
        Role::SharedAlloc | Role::SharedCopy | Role::SharedFill | Role::SharedMap => &[&["size"]],
        Role::KernelArg => &[&["arg_size", "arg_value"]],
        Role::KernelArgPointer => &[&["arg_value"]],
        _ => return None,
    };
    let fits = choices.iter().any(|names| names.iter().all(|name| command.param(name).is_some()));
    let lists = Vec::from_iter(choices.iter().map(|names| names.join(", ")));
    (!fits).then(|| format!("have parameters named {}", lists.join("; or ")))
}

fn lacking_shapes(role: Role, command: &Command) -> Option<&'static str> {
    let is_sized = |param: &Param| match &param.shape {
        Shape::Memory { length: Some(Length::Param(size)), .. } => size == "size",
        Shape::Memory { length, .. } => length.is_some(),
        _ => false,
    };
    let returns = |handle| command.result.is_object(handle);
    let takes = |handle| command.params.iter().any(|param| param.is_object(handle));
    let lists_kernels = command.params.iter().any(|param| {
        param.shape.handle() == Some("cl_kernel")
            && matches!(param.shape.length(), Some(Length::Returned { .. }))
    });
    let (fits, duty) = match role {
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
        Role::Map
            if command.param("map_flags").and_then(|it| it.shape.group())
                != Some("cl_map_flags") =>
        {
            (false, "take a cl_map_flags")
        }
        Role::Read | Role::Write | Role::Map => (
            command.event_param().is_some()
                && command.params.iter().chain([&command.result]).any(is_sized),
            "give an event, and have a `void*` whose `length` is `size` or a region",
        ),
        Role::SharedAlloc => {
            (is_sized(&command.result), "return a `void*` whose `length` is `size`")
        }
        _ => return None,
    };
    (!fits).then_some(duty)
}
