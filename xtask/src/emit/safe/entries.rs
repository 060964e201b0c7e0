//! How each command's entry point is found, and a table of that for tools that choose at run time.

use proc_macro2::TokenStream;
use quote::quote;

use super::tables::version;
use crate::emit::package::Sources;
use crate::emit::rust::{ident, provider_gate};
use crate::model::{Command, Model, Role};

/// The method of a `Call` that gives the command's function, with its arguments.
pub fn lookup(model: &Model, c_name: &str, command: &Command) -> TokenStream {
    let field = ident(c_name);
    let within = |extension: &str| {
        let extension = ident(extension);
        quote!(extension(|all| &all.#extension, |table| table.#field))
    };
    match model.extensions_of(&command.origin) {
        [] => quote!(core(|table| table.#field)),
        [only] => within(only),
        several => {
            let gates = several.iter().map(|name| provider_gate(&model.providers[name]));
            let lookups = several.iter().map(|name| within(name));
            quote!(first_of(&[#(#gates |call| call.#lookups),*]))
        }
    }
}

pub fn emit(model: &Model, sources: &mut Sources) {
    let entries = model.commands.iter().map(|(name, command)| {
        if command.role == Some(Role::Loader) {
            return quote!(Entry::absent(#name));
        }
        let nullable = command.params.iter().filter(|param| param.nullable).map(|it| &it.name);
        // Without a parameter nothing leads to a driver, so the loader answers.
        let is_loaders = command.params.is_empty() && model.core_since(&command.origin).is_some();
        let call = is_loaders.then(|| quote!(crate::call::Call::on_loader(call.name)));
        let (call, lookup) = (call.unwrap_or(quote!(call)), lookup(model, name, command));
        quote!(Entry::new(#name, &[#(#nullable),*], |call| #call.#lookup.map(Function::of)))
    });
    let experimental = model.extensions().filter(|(_, facts)| facts.experimental);
    let revisions = experimental.map(|(name, facts)| {
        let revision = version(facts.revision.unwrap_or_default());
        quote!((#name, #revision))
    });
    let code = quote! {
        use crate::Version;
        use crate::dynamic::{Entry, Function};

        /// In the order of the schema's commands.
        pub static ENTRIES: &[Entry] = &[#(#entries),*];

        /// The extensions that Khronos may still change, and their revisions in the registry.
        pub static EXPERIMENTAL: &[(&str, Version)] = &[#(#revisions),*];
    };
    sources.add("entries", "Every command, for a choice at run time.", code);
}
