//! The schema twice over: as Rust tables, and as the JSON that traces store.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use serde::Serialize;

use crate::emit::header;
use crate::emit::package::Sources;
use crate::emit::rust::{decimal, ident, number, option, variant};
use crate::model::Model;
use crate::schema::{
    Command, Content, Direction, Element, Group, Id, Ownership, Schema, Shape, Struct,
};

/// One line an entry, so that a change shows in a diff.
pub fn json(model: &Model, schema: &Schema) -> String {
    fn list(name: &str, items: &[impl Serialize]) -> String {
        let line = |item| serde_json::to_string(item).expect("the schema is plain data");
        format!("\"{name}\":[\n{}\n]", items.iter().map(line).collect::<Vec<_>>().join(",\n"))
    }
    let Schema { handles, groups, structs, commands, callbacks } = schema;
    let lists = [
        list("handles", handles),
        list("groups", groups),
        list("structs", structs),
        list("commands", commands),
        list("callbacks", callbacks),
    ];
    format!("{{\"comment\":\"{}\",\n{}}}\n", header(model), lists.join(",\n"))
}

struct Tables<'a> {
    model: &'a Model,
    schema: &'a Schema,
}

pub fn emit(model: &Model, schema: &Schema, sources: &mut Sources) {
    let tables = Tables { model, schema };
    let prelude = quote! {
        #![allow(unused_imports, reason = "what is used depends on the registry")]
        use super::build::*;
        use super::Element::{Address, Group, Handle, Number, Struct};
        use super::Length::*;
        use super::Primitive::*;
        use super::{Direction, GroupKind, Ownership, Part, Role, Space, id};
    };
    sources.add("schema/id", "The position of each item in its list of the schema.", tables.ids());

    let groups = schema.groups.iter().map(|group| tables.group(group));
    let code =
        quote!(#prelude use super::Content; pub const GROUPS: &[super::Group] = &[#(#groups),*];);
    sources.add(
        "schema/groups",
        "The members of each group, and the type that goes with each.",
        code,
    );

    let handles = schema.handles.iter();
    let structs = schema.structs.iter().map(|structure| tables.structure(structure));
    let code = quote! {
        #prelude
        use super::Shape::*;
        pub const HANDLES: &[super::Name] = &[#(name(#handles)),*];
        pub const STRUCTS: &[super::Struct] = &[#(#structs),*];
    };
    sources.add("schema/structs", "The handles, and the layout of each struct.", code);

    for (module, list) in [("commands", &schema.commands), ("callbacks", &schema.callbacks)] {
        let (name, entries) =
            (ident(&module.to_uppercase()), list.iter().map(|entry| tables.command(entry)));
        let code = quote!(#prelude use super::Shape::*; pub const #name: &[super::Command] = &[#(#entries),*];);
        sources.add(&format!("schema/{module}"), &format!("The parameters of all {module}."), code);
    }
}

impl Tables<'_> {
    fn ids(&self) -> TokenStream {
        let schema = self.schema;
        let lists: [Vec<&str>; 4] = [
            schema.handles.iter().map(|name| &**name).collect(),
            schema.groups.iter().map(|group| &*group.name).collect(),
            schema.structs.iter().map(|structure| &*structure.name).collect(),
            schema.commands.iter().map(|command| &*command.name).collect(),
        ];
        let ids = lists.iter().flat_map(|list| list.iter().zip(0u32..)).map(|(name, id)| {
            let (name, id) = (ident(name), decimal(id));
            quote!(pub const #name: Id = #id;)
        });
        quote! {
            #![allow(non_upper_case_globals, reason = "the names are C's")]
            use super::Id;
            #(#ids)*
        }
    }

    fn group(&self, group: &Group) -> TokenStream {
        let members = group.members.iter().map(|member| {
            let (name, signed) = (&*member.name, member.value.cast_signed());
            let value = match group.primitive.is_signed() && signed < 0 {
                true => format!("{signed}_i64 as u64").parse().expect("it is an expression"),
                false => number(member.value).into_token_stream(),
            };
            let Some(content) = member.content.map(|content| self.content(content)) else {
                return quote!(member(#name, #value));
            };
            let providers = self.model.constants[name].origin.providers.join(" ");
            let input = option(member.input.map(|input| self.content(input)));
            quote!(key(#name, #value, #providers, #content, #input))
        });
        let (name, kind, primitive) = (&group.name, variant(group.kind), variant(group.primitive));
        quote!(group(#name, GroupKind::#kind, #primitive, const { &[#(#members),*] }))
    }

    fn structure(&self, structure: &Struct) -> TokenStream {
        let fields = structure.fields.iter().map(|field| {
            let (name, offset, shape) =
                (&field.name, field.offset.map(decimal), self.shape(field.shape));
            quote!(field(#name, [#(#offset),*], #shape))
        });
        let (name, size) = (&structure.name, structure.size.map(decimal));
        quote!(structure(#name, [#(#size),*], const { &[#(#fields),*] }))
    }

    fn command(&self, command: &Command) -> TokenStream {
        let params = command.params.iter().map(|param| {
            let (name, shape) = (&param.name, self.shape(param.shape));
            if (param.direction, param.ownership) == (Direction::In, Ownership::Borrowed) {
                return quote!(input(#name, #shape));
            }
            let (direction, ownership) = (variant(param.direction), variant(param.ownership));
            quote!(param(#name, #shape, Direction::#direction, Ownership::#ownership))
        });
        let Command { name, provider, deprecated, .. } = command;
        let role = option(command.role.map(variant).map(|role| quote!(Role::#role)));
        let result = self.shape(command.result);
        quote!(command(#name, #provider, #deprecated, #role, #result, const { &[#(#params),*] }))
    }

    fn group_id(&self, id: Id) -> Ident {
        ident(&self.schema.groups[id as usize].name)
    }

    fn element(&self, element: Element) -> TokenStream {
        let (kind, name) = match element {
            Element::Number(number) => return nested("Number", variant(number)),
            Element::Address => return quote!(Address),
            Element::Group(id) => ("Group", self.group_id(id)),
            Element::Handle(id) => ("Handle", ident(&self.schema.handles[id as usize])),
            Element::Struct(id) => ("Struct", ident(&self.schema.structs[id as usize].name)),
        };
        nested(kind, quote!(id::#name))
    }

    fn content(&self, content: Content) -> TokenStream {
        let with = |of, count: u64| [self.element(of), number(count).into_token_stream()];
        let inner = match content {
            Content::One(of) => nested("One", self.element(of)),
            Content::List(of) => nested("List", self.element(of)),
            Content::Fixed(of, count) => several("Fixed", &with(of, count.into())),
            Content::Terminated(of, end) => several("Terminated", &with(of, end)),
            Content::Properties(id) => self.properties(id),
            plain => as_debug(plain),
        };
        quote!(Content::#inner)
    }

    fn properties(&self, keys: Id) -> TokenStream {
        let keys = self.group_id(keys);
        quote!(Properties(id::#keys))
    }

    fn shape(&self, shape: Shape) -> TokenStream {
        match shape {
            Shape::Value(of) => nested("Value", self.element(of)),
            Shape::One(of) => nested("One", self.element(of)),
            Shape::Array(of, length) => several("Array", &[self.element(of), as_debug(length)]),
            Shape::Properties(id) => self.properties(id),
            Shape::Selected { by, size, part } => {
                let (by, size, part) = (decimal(by), as_debug(size), variant(part));
                quote!(Selected { by: #by, size: #size, part: Part::#part })
            }
            Shape::Memory(space, length) => {
                let space = variant(space);
                several("Memory", &[quote!(Space::#space), as_debug(length)])
            }
            plain => as_debug(plain),
        }
    }
}

/// For enums of numbers and options, whose `Debug` form is their Rust form.
fn as_debug(value: impl std::fmt::Debug) -> TokenStream {
    format!("{value:?}").parse().expect("it is an expression")
}

fn nested(variant: &str, inner: impl ToTokens) -> TokenStream {
    several(variant, &[inner.into_token_stream()])
}

fn several(variant: &str, fields: &[TokenStream]) -> TokenStream {
    let variant = ident(variant);
    quote!(#variant(#(#fields),*))
}
