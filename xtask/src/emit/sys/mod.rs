//! `clforge-sys`: the C API as Rust declarations.

mod constants;
mod functions;
mod types;

use quote::quote;

use super::package::{Package, Sources};
use crate::model::Model;
use crate::output::Files;

const PACKAGE: Package = Package {
    name: "clforge-sys",
    description: "OpenCL's C types, constants and dispatch tables, loaded at run time",
    extra: &[],
    library: &[],
    features: &["# Extensions that Khronos may still change.", "experimental = []"],
    siblings: &[],
    dependencies: &[r#"libloading = "0.9""#],
};

const DOC: &str = "\
OpenCL's C API, generated from Khronos' registry. Building needs no SDK.

[`library()`] loads the system's OpenCL loader and gives its entry points. Each struct in [`ext`]
holds those of one extension on one platform. The feature `experimental` adds the extensions that
Khronos may still change; they are outside the promise of compatibility.

```no_run
let cl = clforge_sys::library()?;
let get_platforms = cl.clGetPlatformIDs.ok_or(\"the loader is incomplete\")?;
let mut count = 0;
// SAFETY: no list is asked for, and `count` outlives the call.
let status = unsafe { get_platforms(0, std::ptr::null_mut(), &mut count) };
assert_eq!(status, clforge_sys::CL_SUCCESS);
# Ok::<(), Box<dyn std::error::Error>>(())
```";

pub fn emit(model: &Model) -> Files {
    let mut sources = Sources::new(model, PACKAGE.name);
    let root = quote! {
        #![allow(nonstandard_style, reason = "the names are C's")]
        #![warn(missing_docs)]

        mod constants;
        mod dispatch;
        pub mod ext;
        mod functions;
        mod library;
        mod macros;
        mod tables;
        mod types;
        #[allow(missing_docs)]
        #[doc(hidden)]
        pub mod words;

        pub use self::constants::*;
        pub use self::dispatch::cl_icd_dispatch;
        pub use self::functions::*;
        pub use self::library::{LoadError, library, load_library};
        pub use self::macros::*;
        pub use self::tables::Extension;
        pub use self::types::*;
    };
    sources.add("lib", DOC, root);
    types::emit(model, &mut sources);
    constants::emit(model, &mut sources);
    functions::emit(model, &mut sources);
    sources.files.extend(PACKAGE.files(model));
    sources.files
}
