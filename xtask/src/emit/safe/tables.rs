//! What the run time looks up: when each slot appeared, each extension, and each type of answer.

use std::collections::HashSet;

use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::quote;

use super::hazards::holds_address;
use super::{Wrapper, handle_name};
use crate::emit::api::types;
use crate::emit::package::Sources;
use crate::emit::rust::{decimal, gate, ident, option, provider_gate};
use crate::model::{Content, Element, GroupKind, Model, Primitive, Role, Shape, vendor};

pub fn emit(wrapper: &Wrapper, sources: &mut Sources) {
    let (slots, extensions) = (slot_versions(wrapper.model), extensions(wrapper.model));
    let code = quote! {
        use clforge_sys::ext;

        use crate::Version;
        use crate::extension::Lazy;

        #slots
        #extensions
    };
    sources.add("tables", "Which platforms have which commands.", code);

    let (items, tags) = (items(wrapper), tags(wrapper));
    let code = quote! {
        use crate::call::Call;
        use crate::events::Sealed;
        use crate::answer::Item;
        use crate::*;

        #items
        #tags
    };
    sources.add("values", "The types that queries give, and those that tags select.", code);
}

pub fn version([major, minor, patch]: [u32; 3]) -> TokenStream {
    let [major, minor, patch] = [major, minor, patch].map(decimal);
    quote!(Version::new(#major, #minor, #patch))
}

fn slot_versions(model: &Model) -> TokenStream {
    let slots =
        model.dispatch.iter().map(|name| match model.core_since(&model.commands[name].origin) {
            Some([major, minor]) => {
                let since = version([major, minor, 0]);
                quote!(Some(#since))
            }
            None => quote!(None),
        });
    quote! {
        /// The version of OpenCL from which each slot of the dispatch table is in the core.
        pub const SLOT_VERSIONS: &[Option<Version>] = &[#(#slots),*];
    }
}

fn extensions(model: &Model) -> TokenStream {
    let callable = model.commands.values().filter(|command| command.role != Some(Role::Loader));
    let used: HashSet<&String> =
        callable.flat_map(|command| model.extensions_of(&command.origin)).collect();
    let extensions = model.extensions().filter(|(name, _)| used.contains(name));
    let (fields, values): (Vec<_>, Vec<_>) = extensions
        .map(|(c_name, facts)| {
            let gate = provider_gate(facts);
            let reported = facts.reported_as.as_ref().unwrap_or(c_name);
            let reported =
                if vendor(c_name) == "loader" { quote!(None) } else { quote!(Some(#reported)) };
            let known = option(facts.known_revisions().map(|(oldest, newest)| {
                let (oldest, newest) = (version(oldest), option(newest.map(version)));
                quote!((#oldest, #newest))
            }));
            let name = ident(c_name);
            (
                quote!(#gate pub #name: Lazy<ext::#name>),
                quote!(#gate #name: Lazy::new(#reported, #known)),
            )
        })
        .unzip();
    quote! {
        /// The extensions of one platform.
        #[allow(non_snake_case)]
        pub struct Extensions { #(#fields),* }

        impl Extensions {
            pub fn new() -> Self { Self { #(#values),* } }
        }
    }
}

/// An exclusive or uncounted object in an answer stays an address, so that no second owner appears.
fn items(wrapper: &Wrapper) -> TokenStream {
    let model = wrapper.model;
    let mut items = IndexMap::new();
    let queries = model.groups.values().filter(|group| group.kind == GroupKind::Info);
    for element in
        queries.flat_map(|group| &group.members).filter_map(|member| member.content()?.element())
    {
        let plain = types::element(model, element);
        let (origin, item) = match element {
            Element::Number(_) | Element::Address => continue,
            Element::Group(name) => (&model.groups[name].origin, quote!(plain_items!(#plain);)),
            Element::Struct(name) => (&model.types[name].origin, quote!(plain_items!(#plain);)),
            Element::Handle(name) if wrapper.is_owned(name) && !model.is_exclusive(name) => {
                let owned = handle_name(name);
                (&model.types[name].origin, quote!(handle_items!(#owned);))
            }
            Element::Handle(name) => {
                (&model.types[name].origin, quote!(plain_items!(#plain, Option<#plain>);))
            }
        };
        let gate = gate(origin);
        items.insert(plain.to_string(), quote!(#gate #item));
    }
    items.into_values().collect()
}

fn tags(wrapper: &Wrapper) -> TokenStream {
    let model = wrapper.model;
    let mut tags = IndexMap::new();
    for (c_name, group) in model.groups.iter().filter(|(_, group)| group.kind == GroupKind::Enum) {
        for member in &group.members {
            let Some(Content::One(of @ Element::Struct(raw))) = member.content() else { continue };
            if holds_address(wrapper, of, false) {
                continue;
            }
            let size = Shape::Value(Element::Number(Primitive::Usize));
            let sizes = model.fields(raw).iter().filter(|field| field.shape == size);
            let sizes = sizes.map(|field| ident(&field.name)).map(|name| quote!(self.#name));
            let reach = sizes.reduce(|a, b| quote!(#a.saturating_add(#b))).unwrap_or(quote!(0));
            let (keys, value, tag) =
                (types::group(model, c_name), types::element(model, of), ident(&member.short));
            let (gate, id) = (gate(&model.constants[&member.name].origin), ident(raw));
            tags.entry((c_name, raw)).or_insert(quote! {
                #gate
                impl Tagged<#keys> for #value {
                    type Raw = clforge_sys::#id;

                    #[inline]
                    fn tagged(self, _: Sealed) -> (#keys, Self::Raw, usize) {
                        (#keys::#tag, self.raw(), #reach)
                    }
                }
            });
        }
    }
    tags.into_values().collect()
}
