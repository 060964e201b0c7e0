//! The order of the ICD dispatch table, which cl.xml does not give.

use std::collections::HashSet;

use super::{PASTE, Resolver};
use crate::problem::Problem;

/// A core command, after the version of OpenCL that brought it.
type Core<'a> = ([u32; 2], &'a String);

impl Resolver<'_> {
    pub(super) fn dispatch(&mut self) {
        let table = &self.overlay.dispatch;
        let known = |name: &&String| self.registry.commands.contains_key(*name);
        // An older release ends early. A gap would move every later slot.
        let mut slots: Vec<&String> =
            table.iter().map(|(name, _)| name).take_while(known).collect();
        let listed: HashSet<&String> = slots.iter().copied().collect();
        listed.iter().for_each(|name| _ = table.get(name));

        let core =
            |name| Some((self.model.core_since(&self.model.commands.get(name)?.origin)?, name));
        let placed: Vec<Core> = slots.iter().copied().filter_map(core).collect();
        let unlisted = self.registry.commands.keys().filter(|name| !listed.contains(name));
        let mut missing: Vec<Core> = unlisted.filter_map(core).collect();
        missing.sort_by_key(|(version, _)| *version);

        // Khronos only appends, so a new version with one new command leaves no doubt.
        let versions = placed.last().into_iter().chain(&missing).map(|(version, _)| version);
        let is_evident = slots.len() == table.iter().count() && versions.is_sorted_by(|a, b| a < b);
        let mut problems = Vec::from_iter(self.out_of_order(&placed));
        let last = slots.last().filter(|name| missing.is_empty() && core(name).is_none());
        problems.extend(last.and_then(|name| {
            let cause = format!("{name} is not in the core, so no loader has a new slot for it");
            Some(table.get(name)?.place.problem(cause, "remove it; it is found by its name"))
        }));
        if is_evident {
            slots.extend(missing.iter().map(|(_, name)| name));
        } else {
            problems.extend(self.unplaced(&missing, slots.len()));
        }

        self.problems.0.extend(problems);
        self.model.dispatch = slots.into_iter().cloned().collect();
        // Loaders and drivers share the table, so no feature can hide a slot.
        for name in &self.model.dispatch {
            self.model
                .commands
                .get_mut(name)
                .into_iter()
                .for_each(|it| it.origin.experimental = false);
        }
    }

    /// Lists are joined in the order of their files' names, which a new file can upset.
    fn out_of_order(&self, placed: &[Core]) -> Option<Problem> {
        let pair = placed.windows(2).find(|pair| pair[0].0 > pair[1].0)?;
        let (newer, older) = (pair[0].1, pair[1].1);
        Some(self.overlay.dispatch.get(newer)?.place.problem(
            format!("{newer} has a slot in the dispatch table before {older}, which is older"),
            "move it to the end of the list in dispatch.toml",
        ))
    }

    fn unplaced(&self, missing: &[Core], slots: usize) -> Option<Problem> {
        let missing: Vec<&str> = missing.iter().map(|(_, name)| name.as_str()).collect();
        let (table, first) = (&self.overlay.dispatch, *missing.first()?);
        let gap = table.iter().nth(slots).filter(|_| table.iter().any(|(name, _)| name == first));
        Some(match gap {
            Some((name, entry)) => entry.place.problem(
                format!(
                    "the registry lacks {name}, so the later slots of the dispatch table would move"
                ),
                "correct its spelling, or add the command",
            ),
            None => self.registry.commands[first].place.problem(
                format!(
                    "the dispatch table has no slot for the core command {}",
                    missing.join(", ")
                ),
                format!("keeping the order of cl_icd.h, {PASTE}\ndispatch = {missing:?}"),
            ),
        })
    }
}
