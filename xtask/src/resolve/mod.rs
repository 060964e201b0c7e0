//! Joins the registry and the overlay into the model, and reports every fact that is missing.

mod checks;
mod collisions;
mod commands;
mod constants;
mod counts;
mod dispatch;
mod groups;
mod misplaced;
mod origins;
mod payloads;
mod roles;
mod rules;
mod shapes;
mod types;
mod unused;

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::model::{Group, Model, Origin, Param, Shape};
use crate::overlay::{Overlay, Owner};
use crate::problem::{Problem, Problems, Result};
use crate::registry::Registry;

#[derive(Clone, Copy, Debug, Default)]
pub struct Mode {
    /// An entry of the project's overlay that nothing uses is a mistake.
    pub uses_all: bool,
    /// A missing fact makes its subject opaque, and stops nothing.
    pub allow_opaque: bool,
}

impl Mode {
    /// Whether it is a mistake that an entry says nothing about this registry.
    fn must_use(self, owner: Owner) -> bool {
        owner == Owner::Vendor || (owner == Owner::Project && self.uses_all)
    }
}

#[derive(Debug)]
pub struct Resolved {
    pub model: Model,
    /// The missing facts that [`Mode::allow_opaque`] let pass.
    pub opaque: Vec<Problem>,
}

/// Why something is opaque that nobody has declared so.
const NO_FACT: &str = "The overlay does not describe it.";

/// How every remedy starts whose further lines can be pasted as they are.
pub const PASTE: &str = "fill this in, and add it to a new file in registry/overlay or your --overlay (see docs/overlay.md):";

/// Only the groups and their members' names, which need no fact about values or parameters.
pub fn groups(registry: &Registry, overlay: &Overlay) -> Result<IndexMap<String, Group>> {
    Ok(Resolver::up_to_groups(registry, overlay, Mode::default())?.model.groups)
}

pub fn resolve(registry: &Registry, overlay: &Overlay, mode: Mode) -> Result<Resolved> {
    let mut resolver = Resolver::up_to_groups(registry, overlay, mode)?;
    resolver.payloads();
    resolver.constants();
    resolver.name_successors();
    resolver.structs();
    resolver.check_answers();
    resolver.commands();
    resolver.dispatch();
    resolver.spread_origins();
    resolver.check_stable_handles();
    resolver.check_collisions();
    resolver.check_shared_values();
    resolver.check_methods();
    resolver.check_type_entries();
    resolver.check_unused();

    let Resolver { model, mut problems, gaps: Problems(mut opaque), .. } = resolver;
    if !mode.allow_opaque {
        problems.0.append(&mut opaque);
    }
    opaque.sort();
    problems.or(Resolved { model, opaque })
}

/// Whether a parameter was given up for want of a fact.
fn is_gap(param: &Param) -> bool {
    matches!(&param.shape, Shape::Opaque { why } if why == NO_FACT)
}

struct Resolver<'a> {
    registry: &'a Registry,
    overlay: &'a Overlay,
    mode: Mode,
    /// Facts that are missing, as against wrong.
    gaps: Problems,
    origins: HashMap<&'a str, Origin>,
    model: Model,
    problems: Problems,
}

impl<'a> Resolver<'a> {
    fn up_to_groups(registry: &'a Registry, overlay: &'a Overlay, mode: Mode) -> Result<Self> {
        let mut resolver = Self {
            registry,
            overlay,
            mode,
            gaps: Problems::default(),
            origins: HashMap::new(),
            model: Model::default(),
            problems: Problems::default(),
        };
        resolver.check_styles();
        resolver.providers();
        resolver.types();
        // What follows walks through types and builds on names, so those must be sound first.
        std::mem::take(&mut resolver.problems).or(())?;
        resolver.groups();
        Ok(resolver)
    }
}
