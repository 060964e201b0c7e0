//! Which version or extension provides each item.

use std::collections::HashSet;

use super::Resolver;
use crate::model::{
    CType, Content, Element, Model, Origin, Param, Provider, Role, Shape, TypeKind, vendor,
};

impl Resolver<'_> {
    pub(super) fn providers(&mut self) {
        for (name, raw) in &self.registry.providers {
            let version = raw.version.as_deref().map(numbers::<2>).transpose();
            let revision = raw.revision.as_deref().map(numbers::<3>).transpose();
            match (version, revision) {
                (Ok(version), Ok(revision)) => {
                    let entry = self.overlay.extensions.get(name);
                    let facts = entry.map(|entry| &entry.facts);
                    let since = facts.and_then(|facts| facts.compatible_since);
                    // Only an older release can be before it.
                    if let Some(entry) =
                        entry.filter(|it| since > revision && self.mode.must_use(it.owner))
                    {
                        self.problems.push(entry.place.problem(
                            format!("`compatible_since` is after the revision of {name}"),
                            "correct it, or the `revision` of the <extension>",
                        ));
                    }
                    let provider = Provider {
                        version,
                        revision,
                        compatible_since: since.filter(|since| Some(*since) <= revision),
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
        let release = self.registry.retired.get(name);
        let retired = release.map(|release| format!("Khronos removed it in {release}"));
        Origin { retired, ..self.origins.get(name).cloned().unwrap_or_default() }
    }

    /// Puts what the core has first, and what nothing provides last.
    pub(super) fn rank(&self, name: &str) -> usize {
        let first = self.origins.get(name).and_then(|origin| origin.providers.first());
        first.and_then(|provider| self.model.providers.get_index_of(provider)).unwrap_or(usize::MAX)
    }

    /// A type that nothing requires comes with its first user, and whatever a stable item uses
    /// is stable.
    pub(super) fn spread_origins(&mut self) {
        let model = &self.model;
        let mut uses: Vec<(Vec<&str>, Origin)> = Vec::new();
        for command in model.commands.values() {
            let params = command.params.iter().chain([&command.result]);
            uses.push((params.flat_map(param_uses).collect(), command.origin.clone()));
        }
        for (name, declared) in &model.macros {
            uses.push((self.registry.macros[name].body.names(), declared.origin.clone()));
        }
        let named = model.groups.iter().map(|(name, it)| (name, &it.origin));
        let named = named.chain(model.constants.iter().map(|(name, it)| (name, &it.origin)));
        let named = named.chain(model.types.iter().map(|(name, it)| (name, &it.origin)));
        uses.extend(named.map(|(name, origin)| (vec![name.as_str()], origin.clone())));
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect::<Vec<_>>();
        let uses: Vec<_> = uses.into_iter().map(|(names, user)| (owned(names), user)).collect();

        let mut visited = HashSet::new();
        for (names, user) in uses {
            let mut pending: Vec<_> = names.into_iter().map(|name| (name, user.clone())).collect();
            while let Some((name, user)) = pending.pop() {
                if visited.insert((name.clone(), user.experimental, user.providers.is_empty())) {
                    adopt(&mut self.model, &name, &user);
                    pending.extend(parts(&self.model, &name, &user));
                }
            }
        }
    }

    /// Without the feature `experimental`, the wrapper could not drop such an object.
    pub(super) fn check_stable_handles(&mut self) {
        let model = &self.model;
        for handle in model.owned_handles() {
            let Some((release, counter)) = model.counter(handle, Role::Release) else { continue };
            if model.types[handle].origin.experimental || !counter.origin.experimental {
                continue;
            }
            let user = model.commands.iter().find(|(_, command)| {
                let mut params = command.params.iter().chain([&command.result]);
                !command.origin.experimental && params.any(|it| param_uses(it).contains(&handle))
            });
            let place = user.map_or(&self.registry.types[handle].place, |(name, _)| {
                &self.registry.commands[name].place
            });
            self.problems.push(place.problem(
                format!("something stable uses {handle}, but {release} is experimental"),
                "give the <extension> that uses it the attribute experimental=\"true\" too",
            ));
        }
    }
}

fn adopt(model: &mut Model, name: &str, user: &Origin) {
    if let Some(used) = model.types.get_mut(name) {
        if used.origin.providers.is_empty() {
            used.origin.providers.clone_from(&user.providers);
            used.origin.experimental = user.experimental;
        }
        used.origin.experimental &= user.experimental;
        if let Some(group) = model.groups.get_mut(name) {
            group.origin = used.origin.clone();
        }
    } else if let Some(group) = model.groups.get_mut(name) {
        group.origin.experimental &= user.experimental;
    } else if let Some(constant) = model.constants.get_mut(name) {
        constant.origin.experimental &= user.experimental;
    }
}

/// What the item `name` is made of, each with the origin of what uses it.
fn parts(model: &Model, name: &str, user: &Origin) -> Vec<(String, Origin)> {
    let mut names: Vec<&str> = match model.types.get(name).map(|used| &used.kind) {
        Some(TypeKind::Alias(target)) => target.mentions(),
        Some(TypeKind::Vector { of, .. }) => vec![of],
        Some(TypeKind::Struct(fields)) => {
            fields.iter().flat_map(|it| uses(&it.c_type, &it.shape)).collect()
        }
        _ => Vec::new(),
    };
    names.extend(model.constants.get(name).map(|constant| constant.c_type.as_str()));
    let mut parts: Vec<_> = names.into_iter().map(|name| (name.to_owned(), user.clone())).collect();

    for member in model.groups.get(name).iter().flat_map(|group| &group.members) {
        let Some(constant) = model.constants.get(&member.name) else { continue };
        let experimental = constant.origin.experimental || user.experimental;
        for payload in member.payload.iter().chain(&member.input) {
            let group = match (&payload.content, payload.content.element()) {
                (Content::Properties(group), _) | (_, Some(Element::Group(group))) => {
                    Some(&**group)
                }
                _ => None,
            };
            let names = payload.c_type.iter().flat_map(CType::mentions).chain(group);
            let origin = Origin { experimental, ..constant.origin.clone() };
            parts.extend(names.map(|name| (name.to_owned(), origin.clone())));
        }
    }
    parts
}

fn param_uses(param: &Param) -> Vec<&str> {
    uses(&param.c_type, &param.shape)
}

fn uses<'a>(c_type: &'a CType, shape: &'a Shape) -> Vec<&'a str> {
    let mut names = c_type.mentions();
    names.extend(shape.group());
    if let Shape::Callback { params, .. } = shape {
        names.extend(params.iter().flat_map(param_uses));
    }
    names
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
