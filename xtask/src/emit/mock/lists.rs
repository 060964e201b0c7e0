//! Macros that name every item of `clforge-sys` and `clforge-api`, so that tests reach them as
//! compiled. They carry no other fact of the model.

use proc_macro2::TokenStream;
use quote::quote;

use crate::emit::rust::{doc, ident};
use crate::model::{Content, GroupKind, Model, TypeKind};
use crate::names::{group_name, type_name};

pub fn lists(model: &Model) -> TokenStream {
    let names = |names: Vec<&String>| {
        let names = names.into_iter().map(|name| ident(name));
        quote!(#(#names)*)
    };
    let types = |wanted: fn(&TypeKind) -> bool| {
        names(model.types.iter().filter(|(_, it)| wanted(&it.kind)).map(|it| it.0).collect())
    };
    let macros = model.macros.iter().map(|(name, declared)| {
        let (name, params) = (ident(name), names(declared.params.iter().collect()));
        quote!(#name(#params))
    });
    let commands = model.commands.keys().map(|name| ident(&format!("{name}_fn")));
    let structs = model.structs().map(|(c_name, _, fields)| {
        let (c_name, name) = (ident(c_name), ident(&type_name(c_name)));
        let fields = names(fields.iter().map(|field| &field.name).collect());
        quote!(#c_name #name(#fields))
    });
    let opaque = model.types.iter().filter_map(|(name, declared)| match &declared.kind {
        TypeKind::Handle { tag, .. } => Some(tag),
        TypeKind::Incomplete => Some(name),
        _ => None,
    });
    let groups = model.groups.iter().map(|(name, group)| ident(&group_name(name, group.kind)));
    let queries = model.groups.iter().filter(|(_, group)| group.kind == GroupKind::Info);
    let keys = queries.map(|(name, group)| {
        let flat = group.members.iter().filter(|member| {
            member.content().is_some_and(|it| !matches!(it, Content::Texts | Content::Blobs { .. }))
        });
        let keys = names(flat.map(|member| &member.short).collect());
        let name = ident(&group_name(name, group.kind));
        quote!(#name(#keys))
    });

    let lists = [
        ("constant", "each constant", names(model.constants.keys().collect())),
        ("macro", "`NAME(params)` for each macro", quote!(#(#macros)*)),
        ("function_type", "each command's type", quote!(#(#commands)*)),
        ("slot", "each field of the dispatch table", names(model.dispatch.iter().collect())),
        (
            "typedef",
            "each alias and handle",
            types(|kind| matches!(kind, TypeKind::Alias(_) | TypeKind::Handle { .. })),
        ),
        ("vector", "each vector type", types(|kind| matches!(kind, TypeKind::Vector { .. }))),
        ("opaque", "each type that is only pointed to", names(opaque.collect())),
        ("struct", "`c_name RustName(fields)` for each struct", quote!(#(#structs)*)),
        ("group", "each type of named integers", quote!(#(#groups)*)),
        ("key", "`Group(KEYS)` for the info names whose bytes hold all", quote!(#(#keys)*)),
    ];
    let lists = lists.into_iter().map(|(name, about, items)| {
        let name = ident(&format!("with_every_{name}"));
        let about = doc(&format!("Calls a macro once, with {about}."));
        quote! {
            #about
            #[macro_export]
            macro_rules! #name { ($callback:ident) => { $callback! { #items } }; }
        }
    });
    lists.collect()
}
