//! The types of `clforge-api` that hold the model's elements, contents and shapes.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use crate::emit::rust::{self, decimal, ident};
use crate::model::{Content, Element, Field, GroupKind, Model, Shape};
use crate::names;

pub fn group(model: &Model, name: &str) -> Ident {
    ident(&names::group_name(name, model.groups[name].kind))
}

/// Keeps every bit, so a `cl_bool` stays a `Bool`.
pub fn element(model: &Model, element: &Element) -> TokenStream {
    match element {
        Element::Number(number) => rust::primitive(*number).into_token_stream(),
        Element::Group(name) => group(model, name).into_token_stream(),
        Element::Handle(name) => {
            let name = ident(&names::handle_name(name));
            quote!(handle::#name)
        }
        Element::Struct(name) => ident(&names::type_name(name)).into_token_stream(),
        Element::Address => quote!(Address),
    }
}

pub fn is_bool(model: &Model, element: &Element) -> bool {
    matches!(element, Element::Group(name) if model.groups[name].kind == GroupKind::Bool)
}

/// What a query gives.
pub fn content(model: &Model, content: &Content) -> TokenStream {
    let item = |of| if is_bool(model, of) { quote!(bool) } else { element(model, of) };
    match content {
        Content::One(of) => item(of),
        Content::List(of) | Content::Terminated { of, .. } => {
            let of = item(of);
            quote!(Vec<#of>)
        }
        Content::Fixed { of, count } => {
            let (of, count) = (item(of), decimal(*count));
            quote!([#of; #count])
        }
        Content::Text => quote!(String),
        Content::Bytes | Content::Opaque { .. } => quote!(Vec<u8>),
        Content::Texts => quote!(Vec<String>),
        Content::Blobs { .. } => quote!(Vec<Vec<u8>>),
        Content::Properties(keys) => {
            let keys = group(model, keys);
            quote!(PropertyList<#keys>)
        }
    }
}

/// The deep copy of a parameter or a field.
pub fn owned(model: &Model, shape: &Shape) -> TokenStream {
    let target = match shape {
        Shape::Value(of) => return element(model, of),
        Shape::InlineText { .. } => return quote!(String),
        Shape::Selected { .. } | Shape::SelectedArray { .. } => return quote!(Value<'static>),
        Shape::Void => return quote!(()),
        Shape::Memory { .. } | Shape::Callback { .. } | Shape::UserData | Shape::Opaque { .. } => {
            return quote!(Address);
        }
        Shape::One(of) => element(model, of),
        Shape::Array { of, .. } => {
            let of = element(model, of);
            quote!(Vec<#of>)
        }
        Shape::Text => quote!(Text),
        Shape::Texts { .. } => quote!(Vec<Pointer<Text>>),
        Shape::Bytes { .. } => quote!(Bytes),
        Shape::Blobs { .. } => quote!(Vec<Pointer<Bytes>>),
        Shape::Properties(keys) => content(model, &Content::Properties(keys.clone())),
    };
    quote!(Pointer<#target>)
}

pub fn has_float(model: &Model, fields: &[Field]) -> bool {
    fields.iter().any(|field| match &field.shape {
        Shape::Value(Element::Struct(inner)) => has_float(model, model.fields(inner)),
        shape => matches!(shape, Shape::Value(Element::Number(number)) if number.is_float()),
    })
}

/// Whether `clforge-api` can turn the struct back into C's.
pub fn is_plain(model: &Model, name: &str) -> bool {
    model.is_flat(model.fields(name), false)
}
