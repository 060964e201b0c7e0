//! What makes a method `unsafe`. A command is safe only if nothing here applies to it.

use super::Wrapper;
use super::argument::Arguments;
use super::callback::closure_data;
use crate::model::{
    Command, Direction, Element, GroupKind, Lifetime, Ownership, Param, Role, Shape, Space,
};

/// What a caller must see to, one sentence each.
pub fn hazards(wrapper: &Wrapper, command: &Command) -> Vec<String> {
    let by_role = command.role.and_then(of_role).map(str::to_owned);
    let method = Arguments { wrapper, command, home: wrapper.model.home(command, &wrapper.owned) };
    let by_params = command.params.iter().filter_map(|param| of_param(&method, param));
    by_role.into_iter().chain(command.hazard.clone()).chain(by_params).collect()
}

fn of_role(role: Role) -> Option<&'static str> {
    Some(match role {
        Role::Release => {
            "The reference must be one that no handle owns, such as one from the matching retain."
        }
        Role::LoadCode => {
            "The code must be well-formed and meant for this driver, which trusts it."
        }
        Role::KernelArg | Role::KernelArgPointer | Role::KernelExecInfo => {
            "The value must be of the type that the kernel expects. A kernel does not retain the \
             objects and the memory in it, which must live while the kernel is launched or cloned."
        }
        Role::Launch => {
            "Each time it runs, the kernel must stay within the memory of its arguments, and those \
             must be live and out of the host's use."
        }
        Role::Map => {
            "Until it is unmapped, no command may write the memory, nor read it if it is mapped for writing."
        }
        _ => return None,
    })
}

fn of_param(method: &Arguments, param: &Param) -> Option<String> {
    let Arguments { wrapper, command, .. } = method;
    let until = match param.lifetime {
        Lifetime::Call => "during the call",
        Lifetime::Event => "until the command has ended",
        Lifetime::Object => "for as long as OpenCL keeps it",
    };
    let is_for_closure = |other| closure_data(wrapper.model, other) == Some(&param.name);
    let duty = match &param.shape {
        Shape::Memory { space: Space::Mapped, .. } => {
            "must come from a map of this object, and must not be used again".to_owned()
        }
        Shape::Memory { .. } | Shape::Array { of: Element::Address, .. }
            if param.ownership == Ownership::Consumed =>
        {
            "must be allocated in this context, and must not be used again or by pending work"
                .to_owned()
        }
        // A query only looks up the address.
        Shape::Memory { space: Space::Any, length: None }
            if param.is_copied() && command.role == Some(Role::Query) =>
        {
            return None;
        }
        Shape::Memory { .. } => {
            let null = if param.nullable { "null or " } else { "" };
            let others =
                if param.direction == Direction::In { "unchanged" } else { "otherwise unused" };
            format!("must be {null}valid for the whole size, and stay so and {others} {until}")
        }
        Shape::Opaque { why } => format!("must be what the specification asks for. {why}"),
        _ if closure_data(wrapper.model, param).is_some() => return None,
        Shape::UserData if command.params.iter().any(is_for_closure) => return None,
        Shape::Callback { .. } => {
            "must be sound to call from one of the driver's threads".to_owned()
        }
        Shape::UserData | Shape::SelectedArray { .. } => {
            "must be what the command takes it for".to_owned()
        }
        Shape::Selected { .. } if is_raw_block(wrapper, command, param) => {
            "must be of the type that goes with the name".to_owned()
        }
        _ if param.direction != Direction::In && method.is_raw(param) => {
            format!("must be valid for all that the command writes, {until}")
        }
        _ if param.direction != Direction::In => return None,
        _ if param.lifetime != Lifetime::Call => format!("must stay valid {until}"),
        Shape::Value(Element::Number(_)) if param.ownership == Ownership::Consumed => {
            "must be the caller's to give away".to_owned()
        }
        _ if param.ownership == Ownership::Consumed && command.role != Some(Role::Release) => {
            "loses a reference, which must be one that no handle owns".to_owned()
        }
        shape if shape.element().is_some_and(|of| holds_address(wrapper, of, false)) => {
            let is_pointer = method.is_raw(param) && !matches!(shape, Shape::Value(_));
            let pointer =
                if is_pointer { "be valid for all that the command reads, and " } else { "" };
            format!("must {pointer}hold only addresses and handles that are valid for this command")
        }
        Shape::Value(_) => return None,
        _ if method.is_raw(param) => "must be valid for all that the command reads".to_owned(),
        _ => return None,
    };
    Some(format!("`{}` {duty}{}", param.name, if duty.ends_with('.') { "" } else { "." }))
}

/// A block that a setter takes, or one whose tag selects anything but a harmless struct.
pub fn is_raw_block(wrapper: &Wrapper, command: &Command, param: &Param) -> bool {
    let Shape::Selected { by, .. } = &param.shape else { return false };
    let group = command.param(by).and_then(|selector| selector.shape.group());
    let is_tag = |group: &str| wrapper.model.groups[group].kind == GroupKind::Enum;
    let answers =
        |other: &Param| other.direction == Direction::Out && other.shape.mentions().contains(&by);
    !command.params.iter().any(answers) && !group.is_some_and(is_tag)
}

/// Whether safe code could put a wild pointer in it. Inside a struct even a handle is a number.
pub fn holds_address(wrapper: &Wrapper, element: &Element, in_struct: bool) -> bool {
    match element {
        Element::Number(_) | Element::Group(_) => false,
        Element::Address => true,
        Element::Handle(name) => in_struct || !wrapper.is_owned(name),
        Element::Struct(name) => {
            wrapper.model.fields(name).iter().any(|field| match &field.shape {
                Shape::Value(inner) => holds_address(wrapper, inner, true),
                _ => true,
            })
        }
    }
}
