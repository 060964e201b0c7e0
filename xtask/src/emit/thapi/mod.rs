//! The two YAML files that the scripts of THAPI's users read.

mod events;
mod infos;

use std::collections::HashSet;

use askama::Template;
use indexmap::IndexSet;

use self::events::{ERROR_TYPE, Event};
use super::header;
use crate::model::{CType, Group, GroupKind, Model, Primitive, STATUS, TypeKind};
use crate::output::Files;
use crate::text::Yaml;

/// Declared as an integer, since C has no such float.
const HALF: &str = "cl_half";

#[derive(Template)]
#[template(path = "opencl_model.yaml.askama", escape = "none")]
struct ModelFile {
    header: String,
    constants: [(&'static str, Vec<Constants>); 2],
    type_lists: [(&'static str, Vec<Yaml>); 4],
    type_map: Vec<(Yaml, Yaml)>,
    events: Vec<Event>,
}

struct Constants {
    name: Yaml,
    /// `trace_name` and `type_name`, for constants that have no typedef.
    labels: Vec<(&'static str, Yaml)>,
    values: Vec<(Yaml, Yaml)>,
}

pub fn emit(model: &Model) -> Files {
    Files::from([
        ("model/opencl_model.yaml".to_owned(), model_file(model).to_string()),
        ("model/opencl_infos.yaml".to_owned(), infos::render(model)),
    ])
}

fn model_file(model: &Model) -> ModelFile {
    let groups = |flags: bool| {
        let groups = model.groups.iter();
        let wanted = groups.filter(|(_, group)| (group.kind == GroupKind::Flags) == flags);
        wanted.map(|(name, group)| constants(model, name, group)).collect()
    };
    let scalars = scalars(model);
    let is_float =
        |name: &str| name == HALF || model.primitive(name).is_some_and(Primitive::is_float);
    let scalars_that = |float: bool| {
        scalars.iter().filter(|name| is_float(name) == float).map(|name| (*name).into()).collect()
    };
    let objects = model.types.keys().filter(|name| is_pointer(model, name));
    let typedefs = model.types.keys().filter(|name| !scalars.contains(name.as_str()));
    let mapped =
        typedefs.filter_map(|name| Some((name.into(), base(model, &scalars, name)?.into())));
    ModelFile {
        header: header(model),
        constants: [("enums", groups(false)), ("bitfields", groups(true))],
        type_lists: [
            ("objects", objects.map(Yaml::from).collect()),
            ("int_scalars", scalars_that(false)),
            ("float_scalars", scalars_that(true)),
            ("structures", model.structs().map(|(name, ..)| name.into()).collect()),
        ],
        type_map: mapped.collect(),
        events: events::events(model),
    }
}

fn constants(model: &Model, name: &str, group: &Group) -> Constants {
    let value = |bits: u64| match group.kind {
        _ if group.primitive.is_signed() && bits.cast_signed() < 0 => {
            bits.cast_signed().to_string()
        }
        GroupKind::Flags if bits.is_power_of_two() => format!("(1 << {})", bits.ilog2()),
        _ if bits < 0x100 => bits.to_string(),
        _ => format!("{bits:#X}"),
    };
    let members = group.members.iter();
    let values = members.map(|it| (it.name.as_str().into(), value(model.bits(group, it)).into()));
    let (name, labels) = match name {
        STATUS => ("Error codes", vec![("trace_name", "errcode_ret"), ("type_name", ERROR_TYPE)]),
        _ if group.c_type == name => (name, Vec::new()),
        _ => {
            let mut params = model.commands.values().flat_map(|command| &command.params);
            let holder = params.find(|param| param.shape.group() == Some(name));
            (name, Vec::from_iter(holder.map(|param| ("trace_name", param.name.as_str()))))
        }
    };
    let labels = labels.into_iter().map(|(key, label)| (key, label.into())).collect();
    Constants { name: name.into(), labels, values: values.collect() }
}

/// OpenCL's own scalars, which are those that make vectors, and the scalars of C that are used.
fn scalars(model: &Model) -> IndexSet<&str> {
    let mut own = IndexSet::new();
    for declared in model.types.values() {
        if let TypeKind::Vector { of, .. } = &declared.kind {
            own.insert(of.as_str());
        }
    }
    let typedefs = model.types.keys().filter(|name| !own.contains(name.as_str()));
    let params = model.commands.values().flat_map(|it| it.params.iter().chain([&it.result]));
    let members = model.groups.values().flat_map(|group| &group.members);
    let payloads = members.flat_map(|member| member.payload.iter().chain(&member.input));
    let used = (typedefs.filter_map(|name| target(model, name)))
        .chain(params.map(|param| &param.c_type))
        .chain(payloads.filter_map(|payload| payload.c_type.as_ref()));
    let used: HashSet<&str> = used.flat_map(CType::mentions).chain(["int"]).collect();
    let mut native: Vec<_> =
        used.into_iter().filter(|it| Primitive::from_c(it).is_some()).collect();
    native.sort_unstable();
    native.into_iter().chain(own).collect()
}

fn target<'m>(model: &'m Model, name: &str) -> Option<&'m CType> {
    if let TypeKind::Alias(target) = &model.types.get(name)?.kind { Some(target) } else { None }
}

fn base<'m>(model: &'m Model, scalars: &IndexSet<&str>, name: &'m str) -> Option<&'m str> {
    if scalars.contains(name) {
        Some(name)
    } else {
        base(model, scalars, target(model, name)?.name()?)
    }
}

fn is_pointer(model: &Model, name: &str) -> bool {
    match model.types.get(name).map(|declared| &declared.kind) {
        Some(TypeKind::Alias(CType::Named(other))) => is_pointer(model, other),
        Some(TypeKind::Alias(target)) => !matches!(target, CType::Array { .. }),
        kind => matches!(kind, Some(TypeKind::Handle { .. })),
    }
}
