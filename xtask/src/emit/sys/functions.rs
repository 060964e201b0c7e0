//! Function types, the dispatch table and the tables of extensions.

use std::collections::HashMap;
use std::ffi::CString;

use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use crate::emit::docs;
use crate::emit::package::Sources;
use crate::emit::rust::{self, Modules, comment, decimal, doc, gate, ident};
use crate::model::{Model, Provider};

pub fn emit(model: &Model, sources: &mut Sources) {
    let mut modules = Modules::default();
    for (name, command) in &model.commands {
        let params = command.params.iter().map(|param| (Some(&*param.name), &param.c_type));
        let function = rust::function_type(params, &command.result.c_type, &quote!());
        let (about, gate) = (doc(&docs::command(model, name)), gate(&command.origin));
        let (name, deprecation) = (function_type(name), rust::deprecation(&command.origin));
        modules.push(
            command.origin.vendor(),
            quote!(#about #gate #deprecation pub type #name = #function;),
        );
    }
    let prelude = quote!(
        use std::ffi::{c_char, c_void};
        use crate::*;
    );
    modules.write(sources, "functions", "The types of the entry points", prelude);

    sources.add("dispatch", "The table that loaders, layers and drivers share.", dispatch(model));
    sources.add("ext", "The entry points of each extension that has commands.", extensions(model));
}

fn function_type(command: &str) -> Ident {
    ident(&format!("{command}_fn"))
}

fn c_string(text: &str) -> Literal {
    Literal::c_string(&CString::new(text).expect("an identifier has no NUL"))
}

fn field(model: &Model, command: &str) -> TokenStream {
    let (about, name, function) =
        (doc(&docs::command(model, command)), ident(command), function_type(command));
    let deprecation = rust::deprecation(&model.commands[command].origin);
    quote!(#about #deprecation pub #name: Option<crate::#function>,)
}

fn dispatch(model: &Model) -> TokenStream {
    let fields = model.dispatch.iter().map(|command| field(model, command));
    let names = model.dispatch.iter().map(|command| c_string(command));
    quote! {
        /// The ICD dispatch table. It grows with OpenCL, and a driver's may be shorter than this.
        #[derive(Clone, Copy)]
        #[repr(C)]
        #[non_exhaustive]
        pub struct cl_icd_dispatch { #(#fields)* }

        impl cl_icd_dispatch {
            /// The name of each slot, in order.
            pub const NAMES: &[&std::ffi::CStr] = &[#(#names),*];
        }
    }
}

fn extensions(model: &Model) -> TokenStream {
    let mut commands: HashMap<&str, Vec<&str>> = HashMap::new();
    for (name, command) in &model.commands {
        for provider in &command.origin.providers {
            commands.entry(provider).or_default().push(name);
        }
    }
    let tables = model.extensions().filter_map(|(name, provider)| {
        Some(extension(model, name, provider, commands.get(name.as_str())?))
    });
    quote! {
        #![allow(unused_imports, reason = "a registry may have no extension")]
        use std::ffi::{CStr, c_void};
        use crate::Extension;
        use crate::tables::{Sealed, function};
        #(#tables)*
    }
}

fn extension(model: &Model, c_name: &str, provider: &Provider, commands: &[&str]) -> TokenStream {
    let (name, experimental) = (ident(c_name), provider.experimental);
    let gate = rust::provider_gate(provider);
    let about = doc(&format!("[`{c_name}`]({}) on one platform.", docs::provider_url(c_name)));
    let revision = provider.revision.unwrap_or_default().map(decimal);
    let fields = commands.iter().map(|command| field(model, command));
    let loads = commands.iter().map(|command| {
        let (field, name) = (ident(command), c_string(command));
        quote!(#field: function(lookup(#name)))
    });
    let safety = comment("SAFETY: the caller vouches that each address has its name's type.");
    quote! {
        #about
        #gate
        #[derive(Clone, Copy)]
        #[non_exhaustive]
        pub struct #name { #(#fields)* }

        #gate
        impl Sealed for #name {}

        #gate
        impl Extension for #name {
            const NAME: &str = #c_name;
            const REVISION: [u32; 3] = [#(#revision),*];
            const EXPERIMENTAL: bool = #experimental;

            unsafe fn load(mut lookup: impl FnMut(&CStr) -> *mut c_void) -> Self {
                #safety
                unsafe { Self { #(#loads),* } }
            }
        }
    }
}
