//! `clforge-api`: names and formatters, type maps, call records and the trace schema.

mod groups;
mod lower;
mod records;
mod structs;
mod tables;
pub mod types;

use quote::quote;

use super::package::{Package, Sources};
use crate::model::Model;
use crate::output::Files;

const PACKAGE: Package = Package {
    name: "clforge-api",
    description: "Names, formatters, info types and call records for all of OpenCL",
    extra: &[],
    library: &[],
    features: &[
        "# Extensions that Khronos may still change.",
        r#"experimental = ["clforge-sys/experimental"]"#,
        "# A struct for the calls of each command.",
        "records = []",
        r#"serde = ["records", "dep:serde"]"#,
    ],
    siblings: &["clforge-sys"],
    dependencies: &[r#"serde = { version = "1", features = ["derive"], optional = true }"#],
};

const DOC: &str = "\
OpenCL's constants and structs as Rust types that print and parse, generated from Khronos' registry.

Every type takes values that the registry has no name for. Each info name is a [`Key`] that fixes
the type of its value; the name alone decodes to a dynamic [`Value`].

| Feature | Adds |
|---|---|
| `records` | The module `records`: a struct for the calls of each command |
| `serde` | `Serialize` and `Deserialize` in the form of clforge's JSON, and `records`. A null handle as a query's answer comes back as no answer |
| `experimental` | Extensions that Khronos may still change, outside the promise of compatibility |";

pub fn emit(model: &Model) -> Files {
    let mut sources = Sources::new(model, PACKAGE.name);
    let root = quote! {
        #![warn(missing_docs)]

        #[macro_use]
        #[allow(unused_macros, reason = "a registry may lack a kind of type")]
        mod macros;

        mod convert;
        mod data;
        mod error;
        mod group;
        mod groups;
        pub mod handle;
        mod key;
        mod property_list;
        #[cfg(feature = "records")]
        pub mod records;
        #[cfg(feature = "records")]
        mod retype;
        #[allow(missing_docs)]
        #[doc(hidden)]
        pub mod schema;
        #[cfg(feature = "serde")]
        mod serialize;
        mod structs;
        mod value;
        mod version;

        #[doc(hidden)]
        pub use self::data::steers_terminal;
        pub use self::data::{Address, Bytes, Pointer, Text};
        pub use self::error::{DecodeError, ParseError};
        pub use self::group::Group;
        pub use self::groups::*;
        pub use self::key::{Fixed, FromBytes, Key};
        pub use self::property_list::PropertyList;
        pub use self::structs::*;
        pub use self::value::{Constant, Value};
    };
    sources.add("lib", DOC, root);
    groups::emit(model, &mut sources);
    structs::emit(model, &mut sources);
    sources.files.extend(PACKAGE.files(model));
    sources.files
}

pub fn emit_records(model: &Model) -> Files {
    let mut sources = Sources::new(model, PACKAGE.name);
    records::emit(model, &mut sources);
    sources.files
}

pub fn emit_schema(model: &Model) -> Files {
    let mut sources = Sources::new(model, PACKAGE.name);
    let schema = lower::schema(model);
    tables::emit(model, &schema, &mut sources);
    sources.files.insert(format!("{}/schema.json", PACKAGE.name), tables::json(model, &schema));
    sources.files
}
