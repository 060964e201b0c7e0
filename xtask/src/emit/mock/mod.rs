//! `clforge-mock`, a driver for tests, and `clforge-mock-icd`, the library that a loader opens.
//!
//! Only the signatures are generated. The behaviour, written by hand, follows the schema.

mod lists;

use proc_macro2::TokenStream;
use quote::quote;

use super::package::{Package, Sources};
use super::rust::{self, decimal, ident};
use crate::model::{Command, Lifetime, Model, Shape};
use crate::output::Files;

const MOCK: Package = Package {
    name: "clforge-mock",
    description: "An OpenCL driver for tests, and a caller of every command",
    extra: &["publish = false"],
    library: &["doctest = false"],
    features: &[
        r#"default = ["clforge-api/experimental", "clforge-api/serde", "clforge-sys/experimental"]"#,
    ],
    siblings: &["clforge-api", "clforge-sys"],
    dependencies: &[
        r#"libloading = "0.9""#,
        r#"serde = { version = "1", features = ["derive"] }"#,
        r#"serde_json = "1""#,
    ],
};

/// A crate of its own, since cargo keeps one build of a `cdylib`, whatever the features.
const ICD: Package = Package {
    name: "clforge-mock-icd",
    description: "The mock driver as a library for an OpenCL loader",
    extra: &["publish = false"],
    library: &[r#"crate-type = ["cdylib"]"#],
    features: &[],
    siblings: &["clforge-mock"],
    dependencies: &[],
};

const DOC: &str = "\
An OpenCL driver for tests, which has every command that a program can call.

This crate serves clforge's own tests and is outside the promise of compatibility.

It has two platforms of two devices each. It checks handles, counts references, reads each input and
writes each output by its shape, answers each info name by its type, and runs callbacks. All work is
complete at once. [`Mock`] steers it and tells what it received; [`call_everything`] calls it.";

pub fn emit(model: &Model) -> Files {
    let mut sources = Sources::new(model, MOCK.name);
    let root = quote! {
        mod answers;
        mod caller;
        mod control;
        mod driver;
        mod frame;
        mod lists;
        mod objects;
        mod outputs;
        mod refusal;
        mod samples;
        mod signature;
        mod tables;

        pub use self::caller::{Calls, call_everything};
        pub use self::control::{LOG_VARIABLE, Live, Mock, Received, STEER_VARIABLE, Steer, serve};
        pub use self::driver::{UNKNOWN_FUNCTION, lookup};
    };
    sources.add("lib", DOC, root);
    sources.add("tables", "What the mock needs beyond the schema, in its order.", tables(model));
    sources.add("lists", "Lists of all that the bindings have.", lists::lists(model));
    sources.files.extend([MOCK, ICD].iter().flat_map(|package| package.files(model)));
    sources.files
}

fn tables(model: &Model) -> TokenStream {
    let commands = model.commands.iter().zip(0_u32..).map(|((name, command), id)| {
        let (function, id) = (ident(&format!("{name}_fn")), decimal(id));
        let nullable = command.params.iter().filter(|param| param.nullable);
        let nullable = nullable.map(|param| &param.name);
        quote!(Entry::of::<sys::#function, #id>(&[#(#nullable),*]))
    });
    let callbacks = model.commands.values().flat_map(callbacks).zip(0_u32..);
    let callbacks = callbacks.map(|((function, moment), id)| {
        let id = decimal(id);
        quote!(Callback::of::<#function, #id>(Moment::#moment))
    });
    let extensions = model.extensions().map(|(name, provider)| {
        let revision = provider.revision.unwrap_or([1, 0, 0]).map(decimal);
        quote!((#name, [#(#revision),*]))
    });
    let version = model.version().map(decimal);
    quote! {
        #![allow(unused_imports, reason = "what is used depends on the registry")]
        use std::ffi::{c_char, c_void};
        use clforge_sys as sys;
        use crate::signature::{Callback, Entry, Moment};

        pub const VERSION: [u32; 2] = [#(#version),*];
        pub static COMMANDS: &[Entry] = &[#(#commands),*];
        pub static CALLBACKS: &[Callback] = &[#(#callbacks),*];
        pub static EXTENSIONS: &[(&str, [u32; 3])] = &[#(#extensions),*];
    }
}

fn callbacks(command: &Command) -> impl Iterator<Item = (TokenStream, TokenStream)> {
    command.params.iter().filter_map(|param| {
        let Shape::Callback { params, repeats, .. } = &param.shape else { return None };
        let params = params.iter().map(|param| (None, &param.c_type));
        let void = crate::model::CType::named("void");
        let destructor = param.lifetime == Lifetime::Object && !repeats;
        let moment = if destructor { quote!(Destruction) } else { quote!(Call) };
        Some((rust::function_type(params, &void, &quote!(sys::)), moment))
    })
}
