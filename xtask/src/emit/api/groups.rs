//! A newtype for each group, with a constant or a typed key for each member.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::quote;

use super::types;
use crate::emit::docs;
use crate::emit::package::Sources;
use crate::emit::rust::{self, Modules, doc, gate, ident};
use crate::model::{Content, Element, Group, GroupKind, Member, Model, Payload, Shape};

pub fn emit(model: &Model, sources: &mut Sources) {
    let (mut modules, used) = (Modules::default(), used_groups(model));
    for (name, group) in &model.groups {
        let module = match group.kind {
            GroupKind::Info => format!("{}_info", group.origin.vendor()),
            _ => group.origin.vendor(),
        };
        // Its name is only a label in cl.xml, which nobody should come to rely on.
        let is_stray = matches!(group.kind, GroupKind::Enum | GroupKind::Flags)
            && group.c_type != *name
            && !used.contains(name.as_str());
        let hidden = is_stray.then(|| quote!(#[doc(hidden)]));
        let newtype = newtype(model, name, group);
        modules.push(module, quote!(#hidden #newtype));
    }
    let prelude = quote!(
        use clforge_sys as sys;
        use crate::*;
    );
    modules.write(
        sources,
        "groups",
        "Enums, flags and the names of queries and properties",
        prelude,
    );
}

/// The groups that some parameter, result, field or member's value is of.
fn used_groups(model: &Model) -> HashSet<&str> {
    let mut shapes: Vec<&Shape> = Vec::new();
    for command in model.commands.values() {
        shapes.push(&command.result.shape);
        for param in &command.params {
            shapes.push(&param.shape);
            if let Shape::Callback { params, .. } = &param.shape {
                shapes.extend(params.iter().map(|param| &param.shape));
            }
        }
    }
    shapes.extend(model.structs().flat_map(|(_, _, fields)| fields).map(|field| &field.shape));
    let members = model.groups.values().flat_map(|group| &group.members);
    let payloads = members.flat_map(|member| member.payload.iter().chain(&member.input));
    let of_payloads = payloads.filter_map(|payload| match payload.content.element()? {
        Element::Group(name) => Some(name.as_str()),
        _ => None,
    });
    shapes.into_iter().filter_map(Shape::group).chain(of_payloads).collect()
}

fn newtype(model: &Model, c_name: &str, group: &Group) -> TokenStream {
    let (what, behaviour) = match group.kind {
        GroupKind::Enum => ("A value", "enumeration"),
        GroupKind::Bool => ("A truth value", "boolean"),
        GroupKind::Flags => ("Flags", "flags"),
        GroupKind::Version => ("A version", "version"),
        GroupKind::Info => ("A name", "info_names"),
        GroupKind::Properties => ("A key", "property_keys"),
    };
    let declared = if group.c_type == c_name { "" } else { ", which C passes as a plain integer" };
    let available = docs::availability(model, &group.origin);
    let about = doc(&format!("{what} of `{c_name}`{declared}. {available}"));
    let (name, id, behaviour) = (types::group(model, c_name), ident(c_name), ident(behaviour));
    let (raw, gate) = (rust::primitive(group.primitive), gate(&group.origin));
    let ordered = (group.kind == GroupKind::Version).then(|| quote!(, PartialOrd, Ord));

    let members = group.members.iter().map(|member| constant(model, group, member));
    let members = (!group.members.is_empty()).then(|| {
        let spelled_as_in_c = |member: &Member| member.short.contains(char::is_lowercase);
        let style = group.members.iter().any(spelled_as_in_c);
        let style = style.then(|| quote!(#[allow(non_upper_case_globals)]));
        quote!(#gate #style impl #name { #(#members)* })
    });
    let (alias, deprecation) = (rust::alias(c_name, &name), rust::deprecation(&group.origin));
    quote! {
        #about
        #gate
        #alias
        #deprecation
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash #ordered)]
        #[repr(transparent)]
        pub struct #name(#raw);

        #members

        #gate
        #behaviour!(#name, #raw, #id);
    }
}

fn constant(model: &Model, group: &Group, member: &Member) -> TokenStream {
    let (c_name, declared) = (&member.name, &model.constants[&member.name]);
    let mut about = format!("`{c_name}`. {}", docs::availability(model, &declared.origin));
    match (group.kind, &member.payload) {
        (GroupKind::Info, Some(payload)) if payload.weak => {
            about += " It is only an address, since the object may be gone."
        }
        (GroupKind::Info, Some(Payload { hazard: Some(why), .. })) => {
            about += &format!(" The wrapper refuses to ask for it. {why}")
        }
        (GroupKind::Info, Some(_)) | (_, None) => {}
        (_, Some(payload)) => {
            about.extend(payload.c_type.iter().map(|c_type| format!(" Takes `{c_type}`.")))
        }
    }
    let (about, short, source) = (doc(&about), ident(&member.short), ident(c_name));
    let gate = gate(&declared.origin).filter(|_| !group.origin.experimental);
    let cast = (model.primitive(&declared.c_type) != Some(group.primitive)).then(|| quote!(as _));
    let value = quote!(Self(sys::#source #cast));

    let definition = match member.content().filter(|_| group.kind == GroupKind::Info) {
        Some(content) => {
            let plain = types::content(model, content);
            let value_type = match &member.payload {
                Some(payload) if payload.weak => types::element(model, &Element::Address),
                Some(payload) if payload.nullable => quote!(Option<#plain>),
                _ => plain,
            };
            let input = member.input.iter().map(|input| match &input.content {
                Content::List(of) => {
                    let of = types::element(model, of);
                    quote!([#of])
                }
                other => types::content(model, other),
            });
            quote!(Key<Self, #value_type #(, #input)*> = Key::new(#value))
        }
        None => quote!(Self = #value),
    };
    let (alias, deprecation) = (rust::alias(c_name, &short), rust::deprecation(&declared.origin));
    quote!(#about #gate #alias #deprecation pub const #short: #definition;)
}
