//! Joins the registry and the overlay into the model, and reports every fact that is missing.

mod collisions;
mod commands;
mod constants;
mod groups;
mod origins;
mod payloads;
mod rules;
mod shapes;
mod types;

use std::collections::HashMap;

use crate::model::{Model, Origin};
use crate::overlay::Overlay;
use crate::problem::{Problems, Result};
use crate::registry::Registry;

pub fn resolve(registry: &Registry, overlay: &Overlay) -> Result<Model> {
    let mut resolver = Resolver {
        registry,
        overlay,
        origins: HashMap::new(),
        model: Model::default(),
        problems: Problems::default(),
    };
    resolver.providers();
    resolver.types();
    // What follows walks through types and builds on names, so those must be sound first.
    std::mem::take(&mut resolver.problems).or(())?;

    resolver.groups();
    resolver.payloads();
    resolver.constants();
    resolver.structs();
    resolver.commands();
    resolver.spread_origins();
    resolver.check_collisions();
    resolver.problems.or(resolver.model)
}

struct Resolver<'a> {
    registry: &'a Registry,
    overlay: &'a Overlay,
    origins: HashMap<&'a str, Origin>,
    model: Model,
    problems: Problems,
}
