//! `clforge-safe`: owned handles, and a method for each command.

mod argument;
mod callback;
mod entries;
mod guards;
mod handles;
mod hazards;
mod input;
mod memory;
mod method;
mod output;
mod properties;
mod tables;

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use self::hazards::hazards;
use super::package::{Package, Sources};
use super::rust::{Modules, gate, ident};
use crate::model::{Command, Model, ParentQuery, Role};
use crate::names;
use crate::output::Files;

const PACKAGE: Package = Package {
    name: "clforge-safe",
    description: "A safe wrapper for every OpenCL command, generated from Khronos' registry",
    extra: &[],
    library: &[],
    features: &[
        "# Extensions that Khronos may still change.",
        r#"experimental = ["clforge-api/experimental"]"#,
        r#"serde = ["clforge-api/serde"]"#,
        "# For clforge's own tools.",
        r#"dynamic = ["experimental", "clforge-api/records"]"#,
    ],
    siblings: &["clforge-api", "clforge-sys"],
    dependencies: &[],
};

const DOC: &str = "\
Every OpenCL command as a method of an owned handle, generated from Khronos' registry.

Start from [`platform_ids`]. To find a method, search for its C name.

- A method has its command's name in snake case, without `get_`. A query also drops its object's
  name: `clGetProgramBuildInfo` is [`Program::build_info`].
- Slices stand for pointers with counts, and outputs are returned. An enqueued command ends with a
  [`WaitList`]. A transfer also has a blocking form without `enqueue_`, which is safe.
- A command that the platform lacks gives [`ErrorKind::Unavailable`], as does an experimental
  extension of another revision. Objects of two platforms in one call are refused.
- A method is `unsafe` where its signature cannot make it sound, and says why.
- A callback is a closure. It runs on one of the driver's threads, where it must not block or
  build a program; a panic in it goes no further.";

/// The model, and what every part of this emitter asks of it.
pub struct Wrapper<'m> {
    model: &'m Model,
    owned: Vec<&'m str>,
    parents: HashMap<&'m str, ParentQuery<'m>>,
}

impl<'m> Wrapper<'m> {
    pub fn new(model: &'m Model) -> Self {
        Self { model, owned: model.owned_handles(), parents: model.parent_queries() }
    }

    /// Whether safe code can make the call. A command that no program calls has no method.
    pub fn is_safe(&self, command: &Command) -> Option<bool> {
        // Dropping a handle is the safe way to release it.
        let by_drop = |handle| {
            self.is_owned(handle)
                && self.model.counter(handle, Role::Release).is_some_and(|(_, it)| it == command)
        };
        let mut handles = command.params.iter().filter_map(|param| param.shape.handle());
        let safe = hazards(self, command).is_empty()
            || method::has_blocking_form(self, command)
            || (command.role == Some(Role::Release) && handles.any(by_drop));
        (command.role != Some(Role::Loader)).then_some(safe)
    }

    fn is_owned(&self, handle: &str) -> bool {
        self.owned.contains(&handle)
    }

    /// Whether the handle is one pointer, so that a slice of them is a C array.
    fn is_core(&self, handle: &str) -> bool {
        self.model.platform() == Some(handle) || self.parents.contains_key(handle)
    }

    /// The owned handle, or else the plain address.
    fn handle(&self, handle: &str) -> TokenStream {
        let name = handle_name(handle);
        if self.is_owned(handle) { quote!(#name) } else { quote!(handle::#name) }
    }
}

fn handle_name(handle: &str) -> Ident {
    ident(&names::handle_name(handle))
}

pub fn emit(model: &Model) -> Files {
    let wrapper = Wrapper::new(model);
    let mut sources = Sources::new(model, PACKAGE.name);
    let root = quote! {
        #![warn(missing_docs)]

        #[macro_use]
        mod object;
        #[macro_use]
        mod answer;
        #[macro_use]
        mod slots;

        mod argument;
        mod building;
        mod call;
        mod callback;
        mod driver;
        #[cfg(feature = "dynamic")]
        #[doc(hidden)]
        pub mod dynamic;
        mod encode;
        #[doc(hidden)]
        pub mod ended;
        #[cfg(feature = "dynamic")]
        mod entries;
        mod error;
        mod events;
        mod extension;
        mod extent;
        mod fatal;
        mod handles;
        mod memory;
        mod methods;
        mod programs;
        mod properties;
        mod query;
        #[doc(hidden)]
        pub mod quirks;
        mod resident;
        mod tables;
        mod values;

        pub use clforge_api::*;

        pub use self::argument::ArgValue;
        #[doc(hidden)]
        pub use self::callback::contain_panic;
        pub use self::encode::{Encode, Tagged};
        pub use self::error::{BuildLog, Error, ErrorKind, Result};
        pub use self::events::{NoEvent, WaitList};
        pub use self::handles::*;
        pub use self::methods::*;
        pub use self::properties::*;
        pub use self::query::{InfoName, Undecoded};
    };
    sources.add("lib", DOC, root);
    handles::emit(&wrapper, &mut sources);
    properties::emit(&wrapper, &mut sources);
    tables::emit(&wrapper, &mut sources);
    entries::emit(model, &mut sources);
    methods(&wrapper, &mut sources);
    sources.files.extend(PACKAGE.files(model));
    sources.files
}

fn methods(wrapper: &Wrapper, sources: &mut Sources) {
    let mut blocks: indexmap::IndexMap<_, TokenStream> = indexmap::IndexMap::new();
    for (name, command) in &wrapper.model.commands {
        if command.role != Some(Role::Loader) {
            let home = wrapper.model.home(command, &wrapper.owned);
            let key = (home.handle(), command.origin.vendor());
            blocks.entry(key).or_default().extend(method::emit(wrapper, name, command, home));
        }
    }
    // The core's methods come first in the documentation.
    blocks.sort_by_cached_key(|(_, vendor), _| (vendor != "core", vendor != "khr", vendor.clone()));

    let mut modules = Modules::default();
    for ((handle, vendor), methods) in blocks {
        let Some(handle) = handle else {
            modules.push("loader".to_owned(), methods);
            continue;
        };
        let (name, gate) = (handle_name(handle), gate(&wrapper.model.types[handle].origin));
        let object = handle.trim_start_matches("cl_").trim_end_matches("_id");
        let module =
            if vendor == "core" { object.to_owned() } else { format!("{object}_extensions") };
        modules.push(module, quote!(#gate impl #name { #methods }));
    }
    let prelude = quote! {
        #![allow(clippy::too_many_arguments, clippy::type_complexity, reason = "they are OpenCL's")]
        #![allow(clippy::not_unsafe_ptr_arg_deref, reason = "a safe method only looks an address up")]

        use std::ffi::{c_char, c_void};
        use std::ptr::{self, NonNull};
        use std::sync::Arc;

        use clforge_sys as sys;

        use crate::building::{self, Building};
        use crate::call::{Call, first, padded, text_pointer};
        use crate::callback::{self, Ticket};
        use crate::encode::Encoded;
        use crate::events::{self, Sealed};
        use crate::*;
    };
    modules.write(sources, "methods", "The commands", prelude);
}
