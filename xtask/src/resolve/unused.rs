//! Overlay entries that say nothing about this registry, which are usually misspelled.

use std::collections::HashSet;

use super::Resolver;

impl Resolver<'_> {
    pub(super) fn check_unused(&mut self) {
        let (registry, overlay) = (self.registry, self.overlay);
        let mut report = |name: &str, place: &crate::problem::Place, owner| {
            if self.mode.must_use(owner) {
                self.problems.push(place.problem(
                    format!("`{name}` matches nothing in the registry"),
                    "correct its spelling and that of its table; if only older releases have it, \
                     move it to a file that starts with `former = true`",
                ));
            }
        };
        overlay.unused().into_iter().for_each(|(name, place, owner)| report(name, place, owner));

        let requires = registry.providers.values().flat_map(|provider| &provider.requires);
        let blocks = registry.blocks.iter().map(|block| block.name.as_str());
        let labels = requires.map(|require| require.label.as_str()).chain(blocks);
        let labels: HashSet<&str> = labels.flat_map(|label| [label, stem(label)]).collect();
        for (name, entry) in overlay.groups.iter() {
            let facts = &entry.facts;
            let members = || self.model.groups.get(name).into_iter().flat_map(|it| &it.members);
            let is_idle = |prefix: &&String| {
                !members().any(|it| it.name.strip_prefix(*prefix) == Some(&it.short))
            };
            let constants = facts.members.iter().chain(&facts.except);
            let unknown = (constants.filter(|name| !registry.constants.contains_key(*name)))
                .chain(facts.includes.iter().filter(|name| !self.model.groups.contains_key(*name)))
                .chain(facts.labels.iter().filter(|label| !labels.contains(label.as_str())))
                .chain(facts.prefix.iter().filter(is_idle));
            unknown.for_each(|name| report(name, &entry.place, entry.owner));
        }
    }
}

/// `ErrorCodes.0` gives `ErrorCodes`.
pub(super) fn stem(label: &str) -> &str {
    label.split_once('.').map_or(label, |(stem, _)| stem)
}
