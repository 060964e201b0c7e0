//! Handles as plain addresses, and structs with typed fields.

use proc_macro2::TokenStream;
use quote::quote;

use super::types::{self, has_float, is_plain};
use crate::emit::docs;
use crate::emit::package::Sources;
use crate::emit::rust::{alias, decimal, deprecation, doc, gate, ident};
use crate::model::{Element, Field, Model, Origin, Shape};
use crate::names;

pub fn emit(model: &Model, sources: &mut Sources) {
    let handles = model.handles().map(|(c_name, handle)| {
        let about =
            format!("The address of a `{c_name}`. {}", docs::availability(model, &handle.origin));
        let (about, gate) = (doc(&about), gate(&handle.origin));
        let (name, id) = (ident(&names::handle_name(c_name)), ident(c_name));
        quote! {
            #about
            #gate
            #[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
            pub struct #name(pub u64);

            #gate
            handle!(#name, #id);
        }
    });
    sources.add(
        "handle",
        "OpenCL's objects as plain addresses, which own nothing.",
        quote!(#(#handles)*),
    );

    let structs =
        model.structs().map(|(name, origin, fields)| structure(model, name, origin, fields));
    let code = quote! {
        #![allow(unused_imports, reason = "what is used depends on the registry")]
        use std::mem::offset_of;
        use clforge_sys as sys;
        use crate::*;
        #(#structs)*
    };
    sources.add(
        "structs",
        "OpenCL's structs, with typed fields and copies of what they point to.",
        code,
    );
}

fn structure(model: &Model, c_name: &str, origin: &Origin, fields: &[Field]) -> TokenStream {
    let about = doc(&format!("`{c_name}`. {}", docs::availability(model, origin)));
    let (name, id, gate) = (ident(&names::type_name(c_name)), ident(c_name), gate(origin));
    let field_names: Vec<_> = fields.iter().map(|field| ident(&field.name)).collect();
    let declared = fields.iter().zip(&field_names).map(|(field, name)| {
        let (about, aliases) = (doc(&format!("`{} {}`", field.c_type, field.name)), &field.aliases);
        let owned = types::owned(model, &field.shape);
        quote!(#about #(#[doc(alias = #aliases)])* pub #name: #owned,)
    });
    let (flat, plain) = (model.is_flat(fields, true), is_plain(model, c_name));
    let derives = [
        (flat && !has_float(model, fields)).then(|| quote!(, Eq, Hash)),
        plain.then(|| quote!(, Copy)),
    ];

    let reader = flat.then(|| {
        let reads = fields.iter().zip(&field_names).map(|(field, name)| {
            let bytes = quote!(bytes[offset_of!(sys::#id, #name)..]);
            match field.shape {
                Shape::InlineText { capacity } => {
                    let capacity = decimal(capacity);
                    quote!(#name: Text::until_nul(&#bytes[..#capacity]).into_string_lossy())
                }
                _ => quote!(#name: Fixed::read(&#bytes)),
            }
        });
        quote! {
            #gate
            impl crate::key::Sealed for #name {}

            #gate
            impl Fixed for #name {
                const SIZE: usize = size_of::<sys::#id>();
                #[inline]
                fn read(bytes: &[u8]) -> Self { Self { #(#reads),* } }
            }
        }
    });
    let writer = plain.then(|| {
        let writes = fields.iter().zip(&field_names).map(|(field, name)| match field.shape {
            Shape::Value(Element::Number(_)) => quote!(#name: self.#name),
            Shape::Value(Element::Address) | Shape::Memory { .. } | Shape::Opaque { .. } => {
                quote!(#name: std::ptr::with_exposed_provenance_mut(self.#name.0 as usize))
            }
            _ => quote!(#name: self.#name.raw()),
        });
        let reads = fields.iter().zip(&field_names).map(|(field, name)| match &field.shape {
            Shape::Value(Element::Number(_)) => quote!(#name: raw.#name),
            Shape::Value(of) if *of != Element::Address => {
                let of = types::element(model, of);
                quote!(#name: #of::from_raw(raw.#name))
            }
            _ => quote!(#name: Address(raw.#name.expose_provenance() as u64)),
        });
        quote! {
            #gate
            impl #name {
                /// The struct as C has it.
                #[inline]
                pub fn raw(self) -> sys::#id { sys::#id { #(#writes),* } }

                /// Copies the struct as C has it.
                #[inline]
                pub fn from_raw(raw: sys::#id) -> Self { Self { #(#reads),* } }
            }
        }
    });
    let (alias, deprecation) = (alias(c_name, &name), deprecation(origin));
    quote! {
        #about
        #gate
        #alias
        #deprecation
        #[derive(Clone, Debug, Default, PartialEq #(#derives)*)]
        pub struct #name { #(#declared)* }

        #writer
        #reader

        #gate
        structure!(#name, #id, [#(#field_names),*]);
    }
}
