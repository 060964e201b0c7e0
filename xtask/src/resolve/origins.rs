//! Which version or extension provides each item.

use std::collections::HashSet;

use super::Resolver;
use crate::c::is_identifier;
use crate::model::{Origin, Provider, TypeKind, vendor};

impl Resolver<'_> {
    pub(super) fn providers(&mut self) {
        for (name, raw) in &self.registry.providers {
            let version = raw.version.as_deref().map(numbers::<2>).transpose();
            let revision = raw.revision.as_deref().map(numbers::<3>).transpose();
            match (version, revision) {
                _ if !is_identifier(name) => self.problems.push(raw.place.problem(
                    format!("`{name}` is not a C identifier"),
                    "use only letters, digits and `_` in the name",
                )),
                (Ok(version), Ok(revision)) => {
                    let facts = self.overlay.extensions.get(name).map(|entry| &entry.facts);
                    let since = facts.and_then(|facts| facts.compatible_since);
                    let provider = Provider {
                        version,
                        revision,
                        compatible_since: since.filter(|since| Some(*since) < revision),
                        reported_as: facts.and_then(|facts| facts.reported_as.clone()),
                        experimental: raw.experimental,
                    };
                    self.model.providers.insert(name.clone(), provider);
                }
                (Err(cause), _) | (_, Err(cause)) => self.problems.push(
                    raw.place.problem(cause, "write a version as 3.1 and a revision as 1.0.2"),
                ),
            }
        }
        self.model.providers.sort_by_cached_key(|name, provider| {
            let rank =
                ["core", "khr", "ext"].iter().take_while(|tag| **tag != vendor(name)).count();
            (provider.version.is_none(), provider.version, rank, name.to_ascii_lowercase())
        });

        for (provider, facts) in &self.model.providers {
            for require in &self.registry.providers[provider].requires {
                for (name, _) in &require.names {
                    let origin = self.origins.entry(name).or_default();
                    if origin.providers.last() != Some(provider) {
                        origin.experimental &= facts.experimental;
                        origin.experimental |= origin.providers.is_empty() && facts.experimental;
                        origin.providers.push(provider.clone());
                    }
                    origin.deprecated = origin.deprecated.take().or(deprecation(&require.label));
                }
            }
        }
    }

    pub(super) fn origin(&self, name: &str) -> Origin {
        self.origins.get(name).cloned().unwrap_or_default()
    }

    /// Puts what the core has first, and what nothing provides last.
    pub(super) fn rank(&self, name: &str) -> usize {
        let first = self.origins.get(name).and_then(|origin| origin.providers.first());
        first.and_then(|provider| self.model.providers.get_index_of(provider)).unwrap_or(usize::MAX)
    }

    /// A type that nothing requires comes with its first user, and a type that anything stable
    /// uses is stable.
    pub(super) fn spread_origins(&mut self) {
        let model = &self.model;
        let mut uses: Vec<(String, Origin)> = Vec::new();
        for command in model.commands.values() {
            for param in command.params.iter().chain([&command.result]) {
                let names = param.c_type.mentions().into_iter().chain(param.shape.group());
                uses.extend(names.map(|name| (name.to_owned(), command.origin.clone())));
            }
        }
        for group in model.groups.values() {
            for member in &group.members {
                let mut origin = self.origin(&member.name);
                origin.experimental |= group.origin.experimental;
                let types = member.payload.iter().filter_map(|payload| payload.c_type.as_ref());
                let names = types.flat_map(|c_type| c_type.mentions());
                uses.extend(names.map(|name| (name.to_owned(), origin.clone())));
            }
        }
        uses.extend(
            model.constants.values().map(|used| (used.c_type.clone(), used.origin.clone())),
        );
        uses.extend(model.types.iter().map(|(name, used)| (name.clone(), used.origin.clone())));

        let mut visited = HashSet::new();
        for (name, user) in uses {
            self.adopt(&name, &user, &mut visited);
        }
    }

    fn adopt(&mut self, name: &str, user: &Origin, visited: &mut HashSet<(String, bool)>) {
        let Some(used) = self.model.types.get_mut(name) else { return };
        if user.providers.is_empty() || !visited.insert((name.to_owned(), user.experimental)) {
            return;
        }
        if used.origin.providers.is_empty() {
            used.origin = Origin { deprecated: None, ..user.clone() };
        }
        used.origin.experimental &= user.experimental;
        if let Some(group) = self.model.groups.get_mut(name) {
            group.origin = used.origin.clone();
        }
        let parts = match &used.kind {
            TypeKind::Alias(target) => target.mentions(),
            TypeKind::Struct(fields) => fields.iter().flat_map(|f| f.c_type.mentions()).collect(),
            _ => Vec::new(),
        };
        for part in parts.into_iter().map(str::to_owned).collect::<Vec<_>>() {
            self.adopt(&part, user, visited);
        }
    }
}

fn numbers<const N: usize>(text: &str) -> Result<[u32; N], String> {
    let number = |part: &str| part.parse().ok().filter(|number| *number < 1024);
    let parts: Option<Vec<u32>> = text.split('.').map(number).collect();
    let parts = parts.and_then(|parts| parts.try_into().ok());
    parts.ok_or_else(|| format!("`{text}` is not {N} numbers below 1024 joined by dots"))
}

/// Only a label says it: "OpenCL 1.0 APIs that were deprecated in OpenCL 2.0".
fn deprecation(label: &str) -> Option<String> {
    let words: Vec<&str> = label.split_whitespace().collect();
    let found = words.windows(4).find(|words| words[..3] == ["deprecated", "in", "OpenCL"])?;
    numbers::<2>(found[3]).ok().map(|[major, minor]| format!("{major}.{minor}"))
}
