//! Typedefs, handles, structs and vectors.

use proc_macro2::TokenStream;
use quote::quote;

use crate::emit::docs;
use crate::emit::package::Sources;
use crate::emit::rust::{self, Modules, decimal, doc, ident, marks};
use crate::model::{Field, Model, Shape, Type, TypeKind};

pub fn emit(model: &Model, sources: &mut Sources) {
    let mut modules = Modules::default();
    for (name, declared) in &model.types {
        let module = match declared.kind {
            TypeKind::Dispatch => continue,
            TypeKind::Vector { .. } => "vectors".to_owned(),
            _ => declared.origin.vendor(),
        };
        modules.push(module, declaration(model, name, declared));
    }
    let prelude = quote!(
        use std::ffi::{c_char, c_void};
        use crate::*;
    );
    modules.write(sources, "types", "C types", prelude);
}

fn declaration(model: &Model, c_name: &str, Type { kind, origin }: &Type) -> TokenStream {
    let (name, gate) = (ident(c_name), marks(origin));
    let available = docs::availability(model, origin);
    let opaque = |name, about: &str| {
        let about = doc(about);
        quote!(#about #gate #[repr(C)] pub struct #name { _private: [u8; 0] })
    };
    let about = doc(&available);
    match kind {
        TypeKind::Alias(target) => {
            let target = rust::c_type(target, &quote!());
            quote!(#about #gate pub type #name = #target;)
        }
        TypeKind::Handle { tag, .. } => {
            let object = opaque(ident(tag), &format!("The object behind a [`{c_name}`]."));
            let tag = ident(tag);
            quote!(#about #gate pub type #name = *mut #tag; #object)
        }
        TypeKind::Incomplete => {
            opaque(name, &format!("Another API's type, for pointers only. {available}"))
        }
        TypeKind::Struct(fields) => {
            let fields = fields.iter().map(field);
            quote!(#about #gate #[derive(Clone, Copy, Debug)] #[repr(C)] pub struct #name { #(#fields)* })
        }
        TypeKind::Vector { of, lanes } => {
            let stored = lanes.next_power_of_two();
            let lane_bytes = model.primitive(of).map_or(1, |lane| lane.bits(64) / 8);
            let about = doc(&format!("{lanes} lanes of [`{of}`], in the room of {stored}."));
            let (of, align, stored) = (ident(of), decimal(stored * lane_bytes), decimal(stored));
            quote! {
                #about
                #gate
                #[derive(Clone, Copy, Debug, Default, PartialEq)]
                #[repr(C, align(#align))]
                pub struct #name(pub [#of; #stored]);
            }
        }
        TypeKind::Dispatch => TokenStream::new(),
    }
}

/// A union of one type is that type.
fn field(field: &Field) -> TokenStream {
    let mut about = format!("`{} {}`", field.c_type, field.name);
    field.aliases.iter().for_each(|alias| about += &format!(", also named `{alias}`"));
    let (about, aliases) = (doc(&about), &field.aliases);
    let name = ident(&field.name);
    let c_type = match field.shape {
        Shape::InlineText { capacity } => {
            let capacity = decimal(capacity);
            quote!([c_char; #capacity])
        }
        _ => rust::c_type(&field.c_type, &quote!()),
    };
    quote!(#about #(#[doc(alias = #aliases)])* pub #name: #c_type,)
}
