//! `coverage.md`: what the model knows about each command and info name, and what it does not.

use askama::Template;

use super::safe::Wrapper;
use super::{docs, header};
use crate::model::{
    Command, Content, Direction, GroupKind, Length, Member, Model, Origin, Param, Shape, Space,
};
use crate::output::Files;
use crate::text::markdown;

const METHODS: [&str; 3] = ["safe", "unsafe", "none"];

#[derive(Template)]
#[template(path = "coverage.md.askama", escape = "none")]
struct Page<'m> {
    header: String,
    totals: Vec<Total>,
    /// Each with its method in the wrapper: safe, unsafe or none.
    commands: Vec<(Row<'m>, &'static str)>,
    methods: [usize; 3],
    sections: [Section<'m>; 2],
}

struct Total {
    subject: &'static str,
    known: usize,
    opaque: usize,
}

struct Section<'m> {
    title: &'static str,
    groups: Vec<(&'m str, Vec<Row<'m>>)>,
}

/// All but the name is Markdown.
struct Row<'m> {
    name: &'m str,
    from: String,
    known: String,
    opaque: String,
}

pub fn emit(model: &Model) -> Files {
    let mut commands: Vec<_> = model.commands.iter().collect();
    commands.sort_by_key(|(_, it)| model.providers.get_index_of(&it.origin.providers[0]));
    let wrapper = Wrapper::new(model);
    let method = |command| METHODS[wrapper.is_safe(command).map_or(2, |safe| usize::from(!safe))];
    let commands: Vec<_> =
        commands.iter().map(|(name, it)| (command(model, name, it), method(it))).collect();
    let methods = METHODS.map(|kind| commands.iter().filter(|(_, it)| *it == kind).count());
    let sections = [("Info names", GroupKind::Info), ("Property keys", GroupKind::Properties)];
    let sections = sections.map(|(title, kind)| Section { title, groups: groups(model, kind) });

    let params = model.commands.values().flat_map(|command| &command.params);
    let mut totals = vec![
        total("Commands", commands.iter().map(|(row, _)| !row.opaque.is_empty())),
        total("Parameters", params.map(|param| matches!(param.shape, Shape::Opaque { .. }))),
    ];
    for Section { title, groups } in &sections {
        let rows = groups.iter().flat_map(|(_, rows)| rows);
        totals.push(total(title, rows.map(|row| !row.opaque.is_empty())));
    }
    let page = Page { header: header(model), totals, commands, methods, sections };
    Files::from([("coverage.md".to_owned(), page.to_string())])
}

fn total(subject: &'static str, is_opaque: impl Iterator<Item = bool>) -> Total {
    let (opaque, known): (Vec<bool>, Vec<bool>) = is_opaque.partition(|opaque| *opaque);
    Total { subject, known: known.len(), opaque: opaque.len() }
}

fn from(model: &Model, origin: &Origin) -> String {
    let first = origin.providers.first().map(|name| docs::provider(model, name));
    first.unwrap_or_default() + if origin.experimental { " (experimental)" } else { "" }
}

fn command<'m>(model: &Model, name: &'m str, command: &Command) -> Row<'m> {
    let (mut known, mut opaque) = (Vec::new(), Vec::new());
    for param in command.params.iter().chain([&command.result]) {
        let inner =
            if let Shape::Callback { params, .. } = &param.shape { &params[..] } else { &[] };
        for Param { name, shape, .. } in inner.iter().chain([param]) {
            if let Shape::Opaque { why } = shape {
                opaque.push(format!("`{name}`: {}", markdown(why)));
            }
        }
        let direction = match param.direction {
            Direction::In => "",
            Direction::Out => "out, ",
            Direction::InOut => "in and out, ",
        };
        known.extend(pointee(&param.shape).map(|it| format!("`{}`: {direction}{it}", param.name)));
    }
    let from = from(model, &command.origin);
    Row { name, from, known: known.join("<br>"), opaque: opaque.join("<br>") }
}

fn pointee(shape: &Shape) -> Option<String> {
    let what = match shape {
        Shape::Void | Shape::Value(_) | Shape::InlineText { .. } | Shape::Opaque { .. } => {
            return None;
        }
        Shape::One(_) => "one value",
        Shape::Array { .. } => "array",
        Shape::Text => "string",
        Shape::Texts { .. } => "strings",
        Shape::Bytes { .. } => "bytes",
        Shape::Blobs { .. } => "blocks of bytes",
        Shape::Properties(_) => "property list",
        Shape::Selected { .. } => "selected value",
        Shape::SelectedArray { .. } => "selected values",
        Shape::Memory { space: Space::Host, .. } => "host memory",
        Shape::Memory { space: Space::Shared, .. } => "shared memory",
        Shape::Memory { space: Space::Any, .. } => "host or shared memory",
        Shape::Memory { space: Space::Mapped, .. } => "mapped memory",
        Shape::Callback { .. } => return Some("callback".to_owned()),
        Shape::UserData => "handed to the callback",
    };
    let names: Vec<String> = shape.mentions().iter().map(|name| format!("`{name}`")).collect();
    Some(match shape.length() {
        Some(Length::Fixed(count)) => format!("{what} of {count}"),
        _ if names.is_empty() => what.to_owned(),
        _ => format!("{what} by {}", names.join(", ")),
    })
}

fn groups(model: &Model, kind: GroupKind) -> Vec<(&str, Vec<Row<'_>>)> {
    let groups = model.groups.iter().filter(|(_, it)| it.kind == kind && !it.members.is_empty());
    let rows = groups.map(|(name, group)| {
        (name.as_str(), group.members.iter().map(|it| member(model, it)).collect())
    });
    rows.collect()
}

fn member<'m>(model: &Model, member: &'m Member) -> Row<'m> {
    let types = member.payload.iter().chain(&member.input).filter_map(|it| it.c_type.as_ref());
    let types: Vec<String> = types.map(|c_type| format!("`{c_type}`")).collect();
    let opaque = match member.content() {
        Some(Content::Opaque { why }) => markdown(why),
        _ => String::new(),
    };
    let from = from(model, &model.constants[&member.name].origin);
    Row { name: &member.name, from, known: types.join(", given "), opaque }
}
