//! `clforge-tracer`: an entry point for each command, made of calls into `clforge-capture`.

mod callback;
mod contents;
mod encode;
mod entry;
mod hooks;
mod shortcut;

use std::ffi::CString;

use askama::Template;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::quote;

use super::package::{Package, Sources};
use super::rust::{self, Modules, decimal, ident};
use crate::model::{Command, Model, Param, Role};
use crate::output::Files;

const PACKAGE: Package = Package {
    name: "clforge-tracer",
    description: "Records every OpenCL call, as a loader's layer or as a stand-in for the loader",
    extra: &["publish = false", r#"build = "src/link.rs""#],
    library: &[r#"crate-type = ["cdylib"]"#, "doctest = false"],
    features: &[],
    siblings: &[],
    dependencies: &[
        r#"clforge-capture = { path = "../../crates/clforge-capture" }"#,
        r#"clforge-sys = { path = "../clforge-sys", features = ["experimental"] }"#,
    ],
};

const DOC: &str = "\
The tracer that `clforge record` loads into a program. `docs/tracing.md` says how to use it alone.

Its Rust items serve the `clforge` program and are outside the promise of compatibility.

Each function is unsafe on the terms of the OpenCL command that it stands for: it passes its arguments on, and
follows a pointer only through an `Encoder`, which checks it first.";

#[derive(Template)]
#[template(path = "versions.map.askama", escape = "none")]
struct VersionScript {
    header: String,
    versions: Vec<[u32; 2]>,
}

pub fn emit(model: &Model) -> Files {
    let mut sources = Sources::new(model, PACKAGE.name);
    let root = quote! {
        #![allow(non_camel_case_types, non_snake_case, clippy::too_many_arguments, reason = "the signatures are C's")]
        #![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc, reason = "see above")]
        #![allow(clippy::unnecessary_cast, reason = "widths differ between systems")]
        #![allow(clippy::redundant_field_names, reason = "the registry names the parameters")]

        #[macro_use]
        #[allow(unused_macros, reason = "a registry may have no callback")]
        mod entries;

        mod commands;
        mod hooks;
        mod table;

        use self::table::API;
    };
    sources.add("lib", DOC, root);

    let mut modules = Modules::default();
    for entry in entries(model).filter(|entry| is_traced(entry.command)) {
        modules.push(module(entry.command), entry.functions());
    }
    let prelude = quote! {
        use std::ffi::{c_char, c_void};
        use std::ptr::null_mut;
        use clforge_capture::{Busy, Call, Callback, Extent, FIRST, Pace, Query, Routes, STAND_IN, Sharing, Work, rarely};
        use clforge_sys::*;
        use crate::API;
    };
    modules.write(&mut sources, "commands", "Entry points", prelude);
    sources.add("table", "Every command, in the order of the schema.", table(model));

    let versions = model.providers.values().filter_map(|provider| provider.version).collect();
    let script = VersionScript { header: super::header(model), versions };
    sources.files.insert(format!("{}/versions.map", PACKAGE.name), script.to_string());
    sources.files.extend(PACKAGE.files(model));
    sources.files
}

fn is_traced(command: &Command) -> bool {
    command.role != Some(Role::Loader)
}

/// An extension's commands go with its vendor, and the core's with the object that they act on.
fn module(command: &Command) -> String {
    let object =
        command.params.first().and_then(|param| param.shape.handle()).unwrap_or("cl_platform_id");
    match command.origin.vendor() {
        vendor if vendor == "core" => {
            format!("core_{}", object.trim_start_matches("cl_").trim_end_matches("_id"))
        }
        vendor => vendor,
    }
}

fn entries(model: &Model) -> impl Iterator<Item = entry::Entry<'_>> {
    let commands = model.commands.iter().zip(0_u64..);
    commands.map(move |((name, command), index)| entry::Entry {
        model,
        name,
        command,
        index: decimal(index),
    })
}

fn table(model: &Model) -> TokenStream {
    let commands = entries(model).map(|entry| {
        let entry::Entry { name, command, .. } = entry;
        let function = ident(&entry.function_name());
        let marking = entry.marking_name().map_or(quote!(&[]), |marking| quote!(command_entries!(#marking)));
        let entries =
            if is_traced(command) { quote!(command_entries!(#function)) } else { quote!(&[]) };
        let name =
            Literal::c_string(&CString::new(name).expect("an identifier has no NUL"));
        let revisions = revisions(model, command);
        let is_plain = is_plain(command);
        quote!(Command { name: #name, entries: #entries, is_plain: #is_plain, marking_entries: #marking, revisions: &[#(#revisions),*] })
    });
    let slots = model.dispatch.iter().filter_map(|name| model.commands.get_index_of(name));
    let slots = slots.map(|index| decimal(index as u64));
    let count = decimal(model.commands.len() as u64);
    quote! {
        use clforge_capture::{Api, Command, Routes};
        use crate::commands::*;

        pub static API: Api = Api {
            commands: &COMMANDS,
            routes: &ROUTES,
            shortcuts: &SHORTCUTS,
            dispatch: &[#(#slots),*],
            schema: include_bytes!("../../clforge-api/schema.json"),
        };

        static ROUTES: [Routes<8>; #count] = [const { Routes::unset() }; #count];

        static SHORTCUTS: [Routes<1>; #count] = [const { Routes::unset() }; #count];

        static COMMANDS: [Command; #count] = [#(#commands),*];
    }
}

/// Whether a filter can drop the command's entry point altogether: it makes nothing that the tracer must
/// know of, and is no place for a loader or a driver to call OpenCL itself. These are the frequent ones.
fn is_plain(command: &Command) -> bool {
    use Role::*;
    let Some(role) = command.role else { return false };
    matches!(role, Retain | Release | Query | KernelArg | KernelArgPointer | Launch)
        || matches!(role, Wait | Flush | Marker | Barrier)
        || matches!(role, Read | Write | Copy | Fill | Map | Unmap)
        || matches!(role, SharedCopy | SharedFill | SharedMap | SharedUnmap)
}

/// None if one of the command's extensions has always had its signature.
fn revisions(model: &Model, command: &Command) -> Vec<TokenStream> {
    let each = model.extensions_of(&command.origin).iter().map(|name| revision(model, name));
    each.collect::<Option<_>>().unwrap_or_default()
}

fn revision(model: &Model, extension: &str) -> Option<TokenStream> {
    let provider = &model.providers[extension];
    let (oldest, newest) = provider.known_revisions()?;
    let extension = provider.reported_as.as_deref().unwrap_or(extension);
    let array = |revision: [u32; 3]| {
        let numbers = revision.map(decimal);
        quote!([#(#numbers),*])
    };
    let (oldest, newest) = (array(oldest), rust::option(newest.map(array)));
    Some(
        quote!(clforge_capture::Revision { extension: #extension, oldest: #oldest, newest: #newest }),
    )
}

/// A parameter's name in an entry point, apart from that function's own variables.
fn variable(name: &str) -> Ident {
    const TAKEN: [&str; 11] = [
        "busy", "call", "code", "extent", "index", "item", "next", "record", "returned", "route",
        "work",
    ];
    if TAKEN.contains(&name) { ident(&format!("{name}_")) } else { ident(name) }
}

/// The variable and the type of each parameter.
fn signature(params: &[Param]) -> (Vec<Ident>, Vec<TokenStream>) {
    params
        .iter()
        .map(|param| (variable(&param.name), rust::c_type(&param.c_type, &quote!())))
        .unzip()
}
