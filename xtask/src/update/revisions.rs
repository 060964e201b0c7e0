//! The wrapper calls every revision from `compatible_since` on, so a changed signature must move that.

use crate::diff::{Change, Event};
use crate::model::Model;
use crate::overlay::Overlay;
use crate::problem::Problems;
use crate::registry::Registry;

/// The entries that still vouch for the old release's revision, although it has other signatures.
pub fn outdated(old: &Registry, changes: &[Change], model: &Model, overlay: &Overlay) -> Problems {
    let outdated = model.extensions().filter_map(|(name, new)| {
        let (since, revision) =
            new.compatible_since.zip(new.revision).filter(|(since, it)| since < it)?;
        let before = old.providers.get(name)?;
        let old_revision = before.revision.as_ref()?;
        let numbers = old_revision.split('.').filter_map(|number| number.parse::<u32>().ok());
        let breaks = |it: &&Change| {
            it.breaks_abi && it.change == Event::Changed && before.names().any(|own| own == it.name)
        };
        let changed = changes.iter().find(breaks).filter(|_| numbers.ge(since))?;
        Some(overlay.extensions.get(name)?.place.problem(
            format!(
                "{} has changed, so revision {old_revision} of {name} is no longer compatible",
                changed.name
            ),
            format!("set `compatible_since` to the revision that changed it, at most {revision:?}"),
        ))
    });
    Problems(outdated.collect())
}
