//! A record struct for each command, and the enum over them.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::types;
use crate::emit::docs;
use crate::emit::package::Sources;
use crate::emit::rust::{Modules, deprecation, doc, gate, ident};
use crate::model::{Command, Direction, Model, Param, Shape};
use crate::names;

/// What every record has besides its arguments.
const OWN_FIELDS: [&str; 4] = ["result", "status", "start_ns", "end_ns"];

const DOC: &str = "\
A struct for the calls of each command, with owned copies of its inputs and outputs.

Fields have the names of the C parameters. The data of transfers, callbacks and other APIs' objects
are kept as addresses. [`Call`] is any of these structs, and [`AnyCall`] is the same with dynamic
values.";

pub fn emit(model: &Model, sources: &mut Sources) {
    let mut modules = Modules::default();
    for (name, command) in &model.commands {
        let vendor = command.origin.vendor();
        let module = match command.event_param() {
            Some(_) if vendor == "core" => "core_enqueue".to_owned(),
            _ => vendor,
        };
        modules.push(module, record(model, name, command));
    }
    modules.write(
        sources,
        "records/commands",
        "The records",
        quote!(
            use crate::*;
        ),
    );
    sources.add("records/call", "The enum over all records.", call(model));
    let root = quote! {
        #[macro_use]
        mod macros;

        mod any;
        mod call;
        mod commands;
        mod fields;
        #[cfg(feature = "serde")]
        mod serialize;
        mod typed;

        pub use self::any::{AnyCall, NoRecord};
        pub use self::call::Call;
        pub use self::commands::*;
    };
    sources.add("records/mod", DOC, root);
}

fn field_name(param: &Param) -> Ident {
    let clash = if OWN_FIELDS.contains(&param.name.as_str()) { "_" } else { "" };
    ident(&format!("{}{clash}", param.name))
}

fn record(model: &Model, c_name: &str, command: &Command) -> TokenStream {
    let about = doc(&format!("A call of {}", docs::command(model, c_name)));
    let name = ident(&names::record_name(c_name, &command.origin));
    let (id, gate) = (ident(c_name), gate(&command.origin));
    let args: Vec<Ident> = command.params.iter().map(field_name).collect();
    let fields = command.params.iter().zip(&args).map(|(param, name)| {
        let about = match param.direction {
            Direction::Out => format!("The output `{}`.", param.c_type),
            _ => format!("`{}`", param.c_type),
        };
        let (about, owned) = (doc(&about), types::owned(model, &param.shape));
        quote!(#about pub #name: #owned,)
    });
    let style = command.params.iter().any(|param| param.name.contains(char::is_uppercase));
    let style = style.then(|| quote!(#[allow(non_snake_case)]));

    let has_result = !command.returns_status() && command.result.shape != Shape::Void;
    let result = has_result.then(|| types::owned(model, &command.result.shape)).into_iter();
    let result_name = has_result.then(|| quote!(, result));
    let deprecation = deprecation(&command.origin);
    quote! {
        #about
        #gate
        #style
        #deprecation
        #[doc(alias = #c_name)]
        #[derive(Clone, Debug, Default, PartialEq)]
        #[non_exhaustive]
        pub struct #name {
            #(#fields)*
            #(
                /// What it returned, if it did. A failure usually gives null.
                pub result: Option<#result>,
            )*
            /// Its error code, if it returned and has one.
            pub status: Option<Status>,
            /// When it was entered, in nanoseconds.
            pub start_ns: u64,
            /// When it returned, if it did.
            pub end_ns: Option<u64>,
        }

        #gate
        record!(#name, #id, [#(#args),*] #result_name);
    }
}

fn call(model: &Model) -> TokenStream {
    let commands = model.commands.iter();
    let ids: Vec<_> = commands.clone().map(|(name, _)| ident(name)).collect();
    let gates: Vec<_> = commands.clone().map(|(_, command)| gate(&command.origin)).collect();
    let about = commands.clone().map(|(name, _)| doc(&format!("`{name}`")));
    let names = commands.map(|(name, command)| ident(&names::record_name(name, &command.origin)));
    let names: Vec<_> = names.collect();
    quote! {
        use super::*;
        use crate::schema::{Id, id};

        /// A call of any command of this release.
        #[allow(clippy::large_enum_variant)]
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Call { #(#about #gates #names(#names),)* }

        impl Call {
            /// The same call with dynamic values.
            pub fn to_any(&self) -> AnyCall<'static> {
                match self { #(#gates Self::#names(record) => record.to_any(),)* }
            }

            pub(crate) fn from_any(command: Id, call: &mut AnyCall<'static>) -> Option<Self> {
                match command {
                    #(#gates id::#ids => #names::from_any(call).map(Self::#names),)*
                    _ => None,
                }
            }
        }
    }
}
