//! A builder for each kind of property list that a method takes.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Wrapper;
use crate::emit::api::types;
use crate::emit::docs;
use crate::emit::package::Sources;
use crate::emit::rust::{self, doc, gate, ident, marks, number};
use crate::model::{Content, Element, Group, Member, Role, Shape};
use crate::names;

pub fn builder_name(keys: &str) -> Ident {
    ident(&names::builder_name(keys))
}

pub fn emit(wrapper: &Wrapper, sources: &mut Sources) {
    let methods = wrapper.model.commands.values().filter(|it| it.role != Some(Role::Loader));
    let taken: HashSet<&String> = methods
        .flat_map(|command| &command.params)
        .filter_map(
            |param| if let Shape::Properties(keys) = &param.shape { Some(keys) } else { None },
        )
        .collect();
    let lists = wrapper.model.groups.iter().filter(|(name, _)| taken.contains(name));
    let builders = lists.map(|(name, group)| builder(wrapper, name, group));
    let code = quote! {
        #![allow(clippy::unnecessary_cast, reason = "every value becomes a slot in the same way")]

        use crate::slots::Slots;
        use crate::*;

        #(#builders)*
    };
    sources.add("properties", "A builder for each kind of property list.", code);
}

fn builder(wrapper: &Wrapper, c_name: &str, group: &Group) -> TokenStream {
    let model = wrapper.model;
    let about =
        doc(&format!("Builds a list of `{c_name}`. {}", docs::availability(model, &group.origin)));
    let (name, keys, gate) =
        (builder_name(c_name), types::group(model, c_name), gate(&group.origin));
    let slot = rust::primitive(group.primitive);
    let setters: Vec<_> =
        group.members.iter().filter_map(|member| setter(wrapper, &keys, member)).collect();
    let setters = (!setters.is_empty()).then(|| quote!(#gate impl #name { #(#setters)* }));
    quote! {
        #about
        #gate
        #[derive(Clone, Default)]
        pub struct #name(pub(crate) Slots<#slot>);

        #gate
        property_builder!(#name, #keys);

        #setters
    }
}

/// A key whose value is not known has no setter, so that learning it breaks nobody.
fn setter(wrapper: &Wrapper, keys: &Ident, member: &Member) -> Option<TokenStream> {
    let model = wrapper.model;
    let payload = member.payload.as_ref()?;
    let of = payload.content.element()?;
    let is_object =
        matches!(of, Element::Handle(it) if wrapper.is_owned(it) && !model.is_exclusive(it));
    let is_pointer =
        !is_object && matches!(of, Element::Handle(_) | Element::Address | Element::Struct(_));
    let (declared, slot) = match of {
        Element::Handle(handle) if is_object => {
            (wrapper.handle(handle), quote!(self.0.hold(value)))
        }
        Element::Handle(_) | Element::Address | Element::Struct(_) => {
            (quote!(*mut std::ffi::c_void), quote!(value.expose_provenance() as u64))
        }
        Element::Group(_) if types::is_bool(model, of) => (quote!(bool), quote!(value as u64)),
        Element::Group(_) => (types::element(model, of), quote!(value.bits())),
        Element::Number(float) if float.is_float() => {
            (types::element(model, of), quote!(value.to_bits() as u64))
        }
        Element::Number(_) => (types::element(model, of), quote!(value as u64)),
    };
    let (c_name, short) = (&member.name, ident(&member.short));
    let key = quote!(#keys::#short.bits());
    let (input, body) = match &payload.content {
        Content::Terminated { end, .. } => {
            let end = number(model.constants[end].value.bits()?);
            let item = if is_object { quote!(value) } else { quote!(&value) };
            let body = quote! {
                let values: Vec<u64> = values.iter().map(|#item| #slot).collect();
                self.0.set_run(#key, values.into_iter(), #end);
            };
            (quote!(values: &[#declared]), body)
        }
        _ => {
            let borrow = is_object.then(|| quote!(&));
            (
                quote!(value: #borrow #declared),
                quote!(let value = #slot; self.0.set(#key, vec![value]);),
            )
        }
    };

    let origin = &model.constants[c_name].origin;
    let mut about = format!("Sets `{c_name}`. {}", docs::availability(model, origin));
    // C's plain `int` is how the specification writes a file descriptor.
    let foreign = is_pointer || payload.c_type.as_ref().is_some_and(|it| it.is("int"));
    if foreign {
        about += "\n\n# Safety\nThe value must be what the specification asks for, and be valid for as \
                  long as it says. The driver may take it over.";
    }
    let (about, gate, unsafety) = (doc(&about), marks(origin), foreign.then(|| quote!(unsafe)));
    let name = ident(&format!("with_{}", member.short.to_lowercase()));
    Some(quote! {
        #about
        #gate
        #[doc(alias = #c_name)]
        #[inline]
        #[must_use]
        pub #unsafety fn #name(mut self, #input) -> Self { #body self }
    })
}
