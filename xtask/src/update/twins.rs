//! Commands that differ only in their vendor's tag, as when Khronos promotes one. The new name must not lose the facts.

use std::collections::HashMap;

use super::Resolver;
use crate::names;

impl Resolver<'_> {
    pub(super) fn check_twins(&mut self) {
        let mut twins: HashMap<_, Vec<String>> = HashMap::new();
        for (name, command) in &self.model.commands {
            let stem = names::untagged_name(name, &command.origin);
            // The names of types and parameters may change too.
            let pointers = command.params.iter().map(|param| param.c_type.pointee().is_some());
            twins.entry((stem, Vec::from_iter(pointers))).or_default().push(name.clone());
        }
        for names in twins.values() {
            names.iter().for_each(|name| self.check_twin(name, names));
        }
    }

    fn check_twin(&mut self, name: &str, twins: &[String]) {
        let overlay = self.overlay;
        let entries = |name: &str| {
            let params = overlay.params.get(name).and_then(|table| table.iter().next());
            [
                ("roles", overlay.roles.get(name).map(|entry| &entry.place)),
                ("hazards", overlay.hazards.get(name).map(|entry| &entry.place)),
                ("params", params.map(|(_, entry)| &entry.place)),
            ]
        };
        for (index, (section, own)) in entries(name).into_iter().enumerate() {
            let others = twins.iter().find_map(|twin| Some((twin, entries(twin)[index].1?)));
            let Some((twin, place)) = others.filter(|_| own.is_none()) else { continue };
            self.gaps.push(self.registry.commands[name].place.problem(
                format!("{name} has no entry under [{section}], unlike {twin} at {place}"),
                "give it the same facts, in a new file in registry/overlay or your --overlay",
            ));
            let hazard = format!("Whatever {twin} asks of its caller may hold here too.");
            self.model.commands[name].hazard.get_or_insert(hazard);
        }
    }
}
