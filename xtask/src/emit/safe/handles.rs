//! An owned type for each kind of object.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::{Wrapper, handle_name};
use crate::emit::docs;
use crate::emit::package::Sources;
use crate::emit::rust::{comment, doc, gate, ident};
use crate::model::Role;
use crate::names;

pub fn emit(wrapper: &Wrapper, sources: &mut Sources) {
    let handles = wrapper.owned.iter().map(|name| handle(wrapper, name));
    let code = quote! {
        use std::ffi::c_void;
        use std::ptr::NonNull;

        use clforge_sys as sys;

        use crate::call::Retain;
        use crate::driver::{Driver, loader, runtime};
        use crate::object::{Adopt, Object, Objects};
        use crate::{ErrorKind, Result, query};

        #(#handles)*
    };
    sources.add("handles", "An owned handle for each kind of object.", code);
}

fn handle(wrapper: &Wrapper, c_name: &str) -> TokenStream {
    let model = wrapper.model;
    let origin = &model.types[c_name].origin;
    let (name, raw, gate) = (handle_name(c_name), ident(c_name), gate(origin));
    let method = |role| {
        let (command, declared) = model.counter(c_name, role)?;
        Some(ident(&names::method_name(model, command, model.home(declared, &wrapper.owned))))
    };

    let (counting, derives, behaviour) = match (method(Role::Retain), method(Role::Release)) {
        (Some(_), Some(release)) if model.is_exclusive(c_name) => (
            "Dropping it releases it. It has no `Clone`, since two threads must not change it at once.",
            None,
            quote!(#gate counted!(#name, #raw, #release);),
        ),
        (Some(retain), Some(release)) => (
            "Cloning retains it, and dropping releases it.",
            None,
            quote!(#gate counted!(#name, #raw, #release); #gate shared!(#name, #retain);),
        ),
        _ => (
            "It lives as long as the process.",
            Some(quote!(#[derive(Clone, Copy)])),
            quote!(impl Retain for #name { fn retained(&self) -> Result<Self> { Ok(*self) } }),
        ),
    };
    let about = doc(&format!("A `{c_name}`. {}\n\n{counting}", docs::availability(model, origin)));

    if !wrapper.is_core(c_name) {
        return quote! {
            #about
            #gate
            #[doc(alias = #c_name)]
            pub struct #name(NonNull<c_void>, &'static Driver);

            #gate
            extension_handle!(#name, #raw);
            #behaviour
        };
    }
    let finder = |handle: &str| format_ident!("driver_of_{}", handle.trim_start_matches("cl_"));
    let find = finder(c_name);
    let body = match wrapper.parents.get(c_name) {
        Some(query) => {
            let (command, key, next) = (query.command, ident(query.name), finder(query.parent));
            let (field, safety) = (
                ident(command),
                comment("SAFETY: an object keeps the one that it belongs to alive."),
            );
            quote!(#safety unsafe { #next(query::parent(loader()?.#field, #command, raw, sys::#key)?) })
        }
        None => quote!(runtime()?.driver(raw)),
    };
    quote! {
        #about
        #[doc(alias = #c_name)]
        #derives
        #[repr(transparent)]
        pub struct #name(NonNull<c_void>);

        core_handle!(#name, #raw, #find);
        #behaviour

        unsafe fn #find(raw: sys::#raw) -> Result<&'static Driver> { #body }
    }
}
