//! Chooses how the tracer gets into the program.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use clforge_capture::attach::search::{Needs, supports_layers};
use clforge_capture::settings::{FIRST_LAYERS, LAYERS, variable};

use super::library::Library;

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
    pub fn apply(&self, library: &Library, command: &mut Command) {
        let preloads = self.attach == Attach::Preload
            || (self.attach == Attach::Auto && self.deaf_loader.is_some());
        if let Some(layers) = self.layers(library, preloads) {
            let first_two: Vec<_> = env::split_paths(&layers).take(2).collect();
            if let (2, Ok(both)) = (first_two.len(), env::join_paths(first_two)) {
                command.env(FIRST_LAYERS, both);
            }
            command.env(LAYERS, layers);
        }
        let mut extend = |name, entry: &dyn AsRef<OsStr>, first| {
            command.env(name, extended(variable(name), entry.as_ref(), first));
        };
        let stand_in = &library.stand_in;
        if preloads {
            // Sanitizers' run times insist on being first, though the tracer has none of their functions.
            extend("LD_PRELOAD", stand_in, false);
            extend("ASAN_OPTIONS", &"verify_asan_link_order=0", true);
            // This catches `dlopen("libOpenCL.so")`.
            extend("LD_LIBRARY_PATH", &stand_in.parent().unwrap_or(stand_in), true);
        }
        if self.attach == Attach::Audit {
            extend("LD_AUDIT", stand_in, false);
            // With an auditor, glibc sizes the threads' storage before it has seen the program's libraries.
            let room = self.needs.thread_local_bytes().saturating_add(spare_thread_local_bytes());
            extend("GLIBC_TUNABLES", &format!("{SPARE_THREAD_LOCAL}{room}"), false);
        }
    }

    /// Where the program gets the stand-in, perhaps from a `clforge record` further out, that is the layer too.
    fn layers(&self, library: &Library, preloads: bool) -> Option<OsString> {
        let Library { layer, stand_in } = library;
        let folder = stand_in.parent().unwrap_or(stand_in).as_os_str().as_bytes();
        let mut lists =
            ["LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH"].into_iter().filter_map(variable);
        let inherits =
            lists.any(|list| list.as_bytes().windows(folder.len()).any(|it| it == folder));
        let stands_in = preloads || self.attach == Attach::Audit || inherits;
        let (used, unused) = if stands_in { (stand_in, layer) } else { (layer, stand_in) };
        let inherited = variable(LAYERS).and_then(|list| {
            let replaced = |entry| if entry == *unused { used.clone() } else { entry };
            env::join_paths(env::split_paths(&list).map(replaced)).ok()
        });
        match self.attach {
            // An old ocl-icd cuts the variable after its first entry, and child processes inherit that.
            Attach::Auto | Attach::Layer => Some(extended(inherited, used.as_ref(), true)),
            Attach::Preload | Attach::Audit => inherited,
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
                "its loader ignores layers or found no driver; try --attach audit, or --attach preload if the loader is linked in"
            }
            (Attach::Auto | Attach::Preload, _) => {
                "it opens its loader by a full path; try --attach audit"
            }
            (Attach::Audit, _) => {
                "it has a loader linked in or opens a driver itself; try --attach preload, then --attach layer"
            }
        };
        format!(
            "unless the tracer has given a cause above, either the program made none, or {cause}. No mode reaches a \
             set-user-ID program, one that changes its user first, or one that is started with a cleared environment"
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

/// The list with `entry` in it once.
fn extended(list: Option<OsString>, entry: &OsStr, first: bool) -> OsString {
    match list {
        None => entry.to_owned(),
        Some(list) if env::split_paths(&list).any(|other| other == entry) => list,
        Some(list) => if first { [entry, &list] } else { [&list, entry] }.join(OsStr::new(":")),
    }
}
