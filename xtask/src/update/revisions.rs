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

/// The extensions that have become final, and whose drafts the wrapper would call unasked from now on.
pub fn unstated(old: &Registry, new: &Registry, model: &Model) -> Problems {
    let unstated = model.extensions().filter_map(|(name, provider)| {
        let (before, now) = (old.providers.get(name)?, new.providers.get(name)?);
        let has_commands = before.names().any(|own| old.commands.contains_key(own));
        let is_open = before.experimental && has_commands && provider.known_revisions().is_none();
        let revision = provider.revision.filter(|_| is_open)?;
        Some(now.place.problem(
            format!("{name} has become final, and drivers may still have a draft with other signatures"),
            format!(
                "add this to registry/overlay/extensions.toml, with an older revision if that has the same \
                 signatures:\n{name} = {{ compatible_since = {revision:?}, why = \"REASON\" }}"
            ),
        ))
    });
    Problems(unstated.collect())
}
