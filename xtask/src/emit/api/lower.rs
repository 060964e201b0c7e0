//! From the model to the schema: positions in place of names, and struct layouts worked out.

use std::collections::HashMap;

use crate::model::{self, Model};
use crate::schema::{
    Command, Content, Element, Extent, Field, Group, Id, Length, Member, Param, Schema, Shape,
    Sibling, Struct,
};

struct Lowering<'m> {
    model: &'m Model,
    /// Of groups, handles and structs, each in its own list.
    ids: HashMap<&'m str, Id>,
    callbacks: Vec<Command>,
}

/// Commands keep the model's order.
pub fn schema(model: &Model) -> Schema {
    let handles: Vec<&String> = model.handles().map(|(name, _)| name).collect();
    let structs: Vec<&String> = model.structs().map(|(name, ..)| name).collect();
    let lists = [&handles, &structs, &model.groups.keys().collect()];
    let ids = lists.into_iter().flat_map(|list| list.iter().map(|name| name.as_str()).zip(0..));

    let mut lowering = Lowering { model, ids: ids.collect(), callbacks: Vec::new() };
    Schema {
        handles: handles.into_iter().map(|name| name.clone().into()).collect(),
        groups: model.groups.iter().map(|(name, group)| lowering.group(name, group)).collect(),
        structs: structs.into_iter().map(|name| lowering.structure(name)).collect(),
        commands: model
            .commands
            .iter()
            .map(|(name, command)| lowering.command(name, command))
            .collect(),
        callbacks: lowering.callbacks.into(),
    }
}

impl Lowering<'_> {
    fn group(&self, name: &str, group: &model::Group) -> Group {
        let member = |member: &model::Member| Member {
            name: member.name.clone().into(),
            value: self.model.bits(group, member),
            content: member.content().map(|content| self.content(content)),
            input: member.input.as_ref().map(|input| self.content(&input.content)),
            providers: "",
        };
        let mut members: Vec<Member> = group.members.iter().map(member).collect();
        members.sort_by_key(|member| member.value);
        let (kind, primitive) = (group.kind, group.primitive);
        Group { name: name.to_owned().into(), kind, primitive, members: members.into() }
    }

    fn content(&self, content: &model::Content) -> Content {
        let bits = |name: &String| self.model.constants[name].value.bits().unwrap_or_default();
        match content {
            model::Content::One(of) => Content::One(self.element(of)),
            model::Content::List(of) => Content::List(self.element(of)),
            model::Content::Fixed { of, count } => Content::Fixed(self.element(of), *count),
            model::Content::Terminated { of, end } => {
                Content::Terminated(self.element(of), bits(end))
            }
            model::Content::Text => Content::Text,
            model::Content::Bytes => Content::Bytes,
            model::Content::Texts => Content::Texts,
            model::Content::Blobs { sizes } => Content::Blobs(bits(sizes)),
            model::Content::Properties(keys) => Content::Properties(self.ids[keys.as_str()]),
            model::Content::Opaque { .. } => Content::Opaque,
        }
    }

    fn element(&self, element: &model::Element) -> Element {
        match element {
            model::Element::Number(number) => Element::Number(*number),
            model::Element::Group(name) => Element::Group(self.ids[name.as_str()]),
            model::Element::Handle(name) => Element::Handle(self.ids[name.as_str()]),
            model::Element::Struct(name) => Element::Struct(self.ids[name.as_str()]),
            model::Element::Address => Element::Address,
        }
    }

    fn structure(&mut self, name: &str) -> Struct {
        let fields = self.model.fields(name);
        let [narrow, wide] = [32, 64].map(|bits| self.model.layout(name, bits));
        let siblings: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
        let field = |(index, field): (usize, &model::Field)| Field {
            name: field.name.clone().into(),
            offset: [narrow.offsets[index], wide.offsets[index]],
            shape: self.shape(&field.shape, &siblings, || Shape::Opaque),
        };
        let size: Extent = [narrow.size, wide.size];
        Struct {
            name: name.to_owned().into(),
            size,
            fields: fields.iter().enumerate().map(field).collect(),
        }
    }

    fn command(&mut self, name: &str, command: &model::Command) -> Command {
        let first_callback = self.callbacks.len() as Id;
        let signature = |lowering: &Self, name: String, params: &[model::Param]| Command {
            name: name.into(),
            provider: command.origin.providers[0].clone().into(),
            deprecated: command.origin.deprecated.is_some(),
            role: None,
            result: Shape::Void,
            params: lowering.params(params, first_callback).into(),
        };
        for param in &command.params {
            if let model::Shape::Callback { params, .. } = &param.shape {
                let callback = signature(self, format!("{name}.{}", param.name), params);
                self.callbacks.push(callback);
            }
        }
        let siblings: Vec<&str> = command.params.iter().map(|param| param.name.as_str()).collect();
        let result = self.shape(&command.result.shape, &siblings, || Shape::Opaque);
        Command { role: command.role, result, ..signature(self, name.to_owned(), &command.params) }
    }

    fn params(&self, params: &[model::Param], mut next_callback: Id) -> Vec<Param> {
        let siblings: Vec<&str> = params.iter().map(|param| param.name.as_str()).collect();
        let mut callback = || {
            next_callback += 1;
            Shape::Callback(next_callback - 1)
        };
        let param = |param: &model::Param| Param {
            name: param.name.clone().into(),
            shape: self.shape(&param.shape, &siblings, &mut callback),
            direction: param.direction,
            ownership: param.ownership,
        };
        params.iter().map(param).collect()
    }

    fn shape(
        &self,
        shape: &model::Shape,
        siblings: &[&str],
        callback: impl FnOnce() -> Shape,
    ) -> Shape {
        let at = |name: &String| position(siblings, name);
        let lower = |known: &model::Length| length(known, siblings);
        match shape {
            model::Shape::Void => Shape::Void,
            model::Shape::Value(of) => Shape::Value(self.element(of)),
            model::Shape::InlineText { capacity } => Shape::InlineText(*capacity),
            model::Shape::One(of) => Shape::One(self.element(of)),
            model::Shape::Array { of, length } => Shape::Array(self.element(of), lower(length)),
            model::Shape::Text => Shape::Text,
            model::Shape::Texts { count, lengths } => {
                Shape::Texts { count: at(count), lengths: lengths.as_ref().map(at) }
            }
            model::Shape::Bytes { length } => Shape::Bytes(lower(length)),
            model::Shape::Blobs { count, lengths } => {
                Shape::Blobs { count: at(count), lengths: at(lengths) }
            }
            model::Shape::Properties(keys) => Shape::Properties(self.ids[keys.as_str()]),
            model::Shape::Selected { by, size, part } => {
                Shape::Selected { by: at(by), size: size.as_ref().map(lower), part: *part }
            }
            model::Shape::SelectedArray { by, count } => {
                Shape::SelectedArray { by: at(by), count: at(count) }
            }
            model::Shape::Memory { space, length } => {
                Shape::Memory(*space, length.as_ref().map(lower))
            }
            model::Shape::Callback { .. } => callback(),
            model::Shape::UserData => Shape::UserData,
            model::Shape::Opaque { .. } => Shape::Opaque,
        }
    }
}

fn position(siblings: &[&str], name: &str) -> Sibling {
    siblings.iter().position(|known| *known == name).expect("resolving has found it") as Sibling
}

fn length(length: &model::Length, siblings: &[&str]) -> Length {
    let at = |name: &String| position(siblings, name);
    let maybe = |name: &Option<String>| name.as_ref().map(at);
    match length {
        model::Length::Fixed(count) => Length::Fixed(*count),
        model::Length::Param(name) => Length::Param(at(name)),
        model::Length::Dimensions { dimensions } => Length::Dimensions(at(dimensions)),
        model::Length::Returned { capacity, count } => {
            Length::Returned { capacity: at(capacity), count: at(count) }
        }
        model::Length::Color { color_of } => Length::Color(at(color_of)),
        model::Length::Region { origin, region, row_pitch, slice_pitch, image } => Length::Region {
            origin: maybe(origin),
            region: at(region),
            pitches: [at(row_pitch), at(slice_pitch)],
            image: maybe(image),
        },
        model::Length::Image { format, description } => {
            Length::Image { format: at(format), description: at(description) }
        }
        model::Length::Planes { format, width, height, row_pitch, depth, slice_pitch } => {
            Length::Planes {
                format: at(format),
                extent: [Some(at(width)), Some(at(height)), maybe(depth)],
                pitches: [Some(at(row_pitch)), maybe(slice_pitch)],
            }
        }
    }
}
