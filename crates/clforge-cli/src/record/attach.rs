//! Chooses how the tracer gets into the program.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use clforge_capture::attach::search::{Needs, supports_layers};
use clforge_capture::settings::variable;

const SPARE_THREAD_LOCAL: &str = "glibc.rtld.optional_static_tls=";

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Attach {
    /// As a layer, and preloaded too if the program's loader has no layers
    #[default]
    Auto,
    /// As a layer of the OpenCL loader, which CUDA's loader ignores
    Layer,
    /// Preloaded, as a stand-in for libOpenCL.so.1
    Preload,
    /// As a stand-in that the dynamic linker loads for any loader, even one opened by its full path
    Audit,
}

pub struct Plan {
    attach: Attach,
    /// The program's loader, if it is known to ignore layers.
    deaf_loader: Option<PathBuf>,
    needs: Needs,
}

impl Plan {
    pub fn new(attach: Attach, program: &Path) -> Self {
        let needs = Needs::of(program);
        let loader = matches!(attach, Attach::Auto | Attach::Layer).then(|| needs.loader());
        let deaf_loader = loader.flatten().filter(|loader| !supports_layers(loader));
        Self { attach, deaf_loader, needs }
    }

    /// A layer disturbs least, so `auto` adds the stand-in only where it is needed. If both see a call, the
    /// outer one records it.
    pub fn apply(&self, library: &Path, command: &mut Command) {
        let mut extend = |name, entry: &dyn AsRef<OsStr>, first| {
            command.env(name, extended(name, entry.as_ref(), first));
        };
        if matches!(self.attach, Attach::Auto | Attach::Layer) {
            // ocl-icd 2.3.1 cuts this variable after its first entry, and child processes inherit that.
            extend("OPENCL_LAYERS", &library, true);
        }
        if self.attach == Attach::Preload
            || (self.attach == Attach::Auto && self.deaf_loader.is_some())
        {
            // Sanitizers' run times insist on being first, though the tracer has none of their functions.
            extend("LD_PRELOAD", &library, false);
            extend("ASAN_OPTIONS", &"verify_asan_link_order=0", true);
            // This catches `dlopen("libOpenCL.so")`.
            extend("LD_LIBRARY_PATH", &library.parent().unwrap_or(library), true);
        }
        if self.attach == Attach::Audit {
            extend("LD_AUDIT", &library, false);
            // With an auditor, glibc sizes the threads' storage before it has seen the program's libraries.
            let room = self.needs.thread_local_bytes().saturating_add(spare_thread_local_bytes());
            extend("GLIBC_TUNABLES", &format!("{SPARE_THREAD_LOCAL}{room}"), false);
        }
    }

    /// The likely causes of an empty trace, with their remedies.
    pub fn why_nothing(&self) -> String {
        let cause = match (self.attach, &self.deaf_loader) {
            (Attach::Layer, Some(loader)) => {
                return format!(
                    "the loader {} ignores layers; use --attach auto",
                    loader.display()
                );
            }
            (Attach::Auto | Attach::Layer, None) => {
                "its loader ignores layers or found no driver; try --attach audit"
            }
            (Attach::Auto | Attach::Preload, _) => {
                "it opens its loader by a full path; try --attach audit"
            }
            (Attach::Audit, _) => {
                "it has a loader linked in or opens a driver itself; try --attach layer"
            }
        };
        format!(
            "either the program made none, or {cause}. No mode reaches a set-user-ID program, \
             one that changes its user first, or one that is started with a cleared environment"
        )
    }
}

/// What the program would have untraced. The last setting counts.
fn spare_thread_local_bytes() -> u64 {
    const GLIBCS_DEFAULT: u64 = 512;
    let tunables = variable("GLIBC_TUNABLES").unwrap_or_default();
    // Octal is read as decimal, which only gives more room.
    let number = |text: &str| match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    };
    let mut settings = tunables.to_str().unwrap_or_default().rsplit(':');
    settings.find_map(|it| number(it.strip_prefix(SPARE_THREAD_LOCAL)?)).unwrap_or(GLIBCS_DEFAULT)
}

/// The list in the variable `name`, with `entry` in it once.
fn extended(name: &str, entry: &OsStr, first: bool) -> OsString {
    let Some(list) = variable(name) else { return entry.to_owned() };
    if std::env::split_paths(&list).any(|other| other == entry) {
        return list;
    }
    if first { [entry, &list] } else { [&list, entry] }.join(OsStr::new(":"))
}
