//! A promoted or renamed command or type must not lose what the overlay says of its old name.

use crate::model::{Command, Lifetime, Model, Ownership, Param, TypeKind};
use crate::names::untagged_name;
use crate::problem::Problems;
use crate::registry::Registry;

/// The new commands that lack a fact of an old one whose name differs only in the vendor's tag.
pub fn forgetful_commands(old: &Registry, new: &Registry, model: &Model) -> Problems {
    // A command from one of the overlay's fragments is in neither registry.
    let is_added = |name| new.commands.contains_key(name) && !old.commands.contains_key(name);
    let (added, known): (Vec<_>, Vec<_>) =
        model.commands.iter().partition(|(name, _)| is_added(*name));
    let problem = |(name, command): (&String, &Command)| {
        let stem = untagged_name(name, &command.origin);
        let mut twins = known.iter().filter(|(name, it)| untagged_name(name, &it.origin) == stem);
        let (twin, fact) = twins.find_map(|(twin, it)| Some((twin, lost(it, command)?)))?;
        Some(new.commands.get(name)?.place.problem(
            format!("{name} lacks {fact} of {twin}"),
            "give it that too, in a new file in registry/overlay; if it is another kind of \
             command, give it an entry under [hazards], and after the update remove that and run \
             `cargo xtask api --accept-breaking`",
        ))
    };
    Problems(added.into_iter().filter_map(problem).collect())
}

/// The same for types. One that is another name for its twin shares that one's facts.
pub fn forgetful_types(old: &Registry, new: &Registry, model: &Model) -> Problems {
    let is_added = |name| new.types.contains_key(name) && !old.types.contains_key(name);
    let stem = |name: &str| {
        let tag = format!("_{}", model.types[name].origin.vendor());
        name.strip_suffix(&tag).unwrap_or(name).to_owned()
    };
    let (added, known): (Vec<_>, Vec<_>) = model.types.keys().partition(|name| is_added(*name));
    let lost = |twin: &str, name: &str| match model.types[name].kind {
        TypeKind::Handle { exclusive: false, .. } if model.is_exclusive(twin) => Some("exclusive"),
        _ if model.groups.contains_key(name) && !model.groups.contains_key(twin) => Some("number"),
        _ => None,
    };
    let problem = |name: &String| {
        let mut twins = known.iter().filter(|twin| stem(twin) == stem(name));
        let (twin, fact) = twins.find_map(|twin| Some((twin, lost(twin, name)?)))?;
        Some(new.types.get(name)?.place.problem(
            format!("{name} lacks the `{fact}` of {twin}"),
            format!(
                "add this to a new file in registry/overlay, or see docs/updating.md for a handle with two \
                 names:\ntypes.{name} = {{ {fact} = true }}"
            ),
        ))
    };
    Problems(added.into_iter().filter_map(problem).collect())
}

fn lost(old: &Command, new: &Command) -> Option<&'static str> {
    let has_fewer = |has: fn(&Param) -> bool| {
        let count = |command: &Command| command.params.iter().filter(|it| has(it)).count();
        count(new) < count(old)
    };
    Some(match () {
        _ if new.hazard.is_some() => return None,
        _ if old.hazard.is_some() => "the hazard",
        _ if old.role.is_some() && new.role.is_none() => "the role",
        _ if has_fewer(|it| it.lifetime != Lifetime::Call) => "a parameter's `lifetime`",
        _ if has_fewer(|it| it.ownership != Ownership::Borrowed) => "a parameter's `ownership`",
        _ if has_fewer(|it| it.guard.is_some()) => "a parameter's `guard`",
        _ => return None,
    })
}
