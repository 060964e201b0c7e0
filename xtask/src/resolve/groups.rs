//! Which constants belong to which type. cl.xml says so only in labels and block names.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::Resolver;
use super::unused::stem;
use crate::model::{Group, GroupKind, Member, Origin, Primitive, STATUS, TypeKind};
use crate::names::member_name;
use crate::overlay::GroupFacts;
use crate::problem::Place;

/// The typedefs that groups are declared with, and the kind that each makes by default.
const BASES: [(&str, GroupKind); 6] = [
    ("cl_bitfield", GroupKind::Flags),
    ("cl_properties", GroupKind::Properties),
    ("intptr_t", GroupKind::Properties),
    ("cl_uint", GroupKind::Enum),
    ("cl_int", GroupKind::Enum),
    ("cl_ulong", GroupKind::Enum),
];

type Members<'a> = IndexMap<String, IndexSet<&'a str>>;

impl<'a> Resolver<'a> {
    pub(super) fn groups(&mut self) {
        self.declare_typedef_groups();
        self.declare_overlay_groups();
        let mut members = self.labelled_members();
        self.correct_members(&mut members);
        self.group_leftover_blocks(&mut members);

        for (name, constants) in members {
            let mut constants: Vec<&str> = constants.into_iter().collect();
            constants.sort_by_key(|constant| {
                (
                    self.registry.retired.contains_key(*constant),
                    self.rank(constant),
                    self.registry.constants.get_index_of(*constant),
                )
            });
            let prefix = self.group_facts(&name).and_then(|facts| facts.prefix.as_deref());
            let member = |constant: &&str| Member {
                name: (*constant).to_owned(),
                short: member_name(constant, &name, prefix),
                payload: None,
                input: None,
            };
            let first = constants.first().map(|constant| self.origin(constant));
            let experimental = constants.iter().all(|constant| self.origin(constant).experimental);
            let group = &mut self.model.groups[&name];
            group.members = constants.iter().map(member).collect();
            if let Some(first) = first.filter(|_| group.c_type != name) {
                group.origin = Origin { experimental, deprecated: None, ..first };
            }
        }
        self.check_status();
    }

    /// Every record holds one of these.
    fn check_status(&mut self) {
        let status = self.model.groups.get_mut(STATUS);
        if let Some(group) =
            status.filter(|it| (it.kind, it.primitive) == (GroupKind::Enum, Primitive::I32))
        {
            group.origin.experimental = false;
        } else if let Some(command) = self.registry.commands.values().next() {
            self.problems.push(Place { line: None, ..command.place.clone() }.problem(
                format!("there is no group {STATUS} of error codes that are cl_int"),
                "list CL_SUCCESS under <require comment=\"Error codes\">, and keep the overlay's entry",
            ));
        }
    }

    fn group_facts(&self, name: &str) -> Option<&'a GroupFacts> {
        self.overlay.groups.get(name).map(|entry| &entry.facts)
    }

    /// A typedef is a group even while it has no members, so that gaining some changes no type.
    fn declare_typedef_groups(&mut self) {
        let params = self.registry.commands.values().flat_map(|command| &command.params);
        let selectors = params.filter(|(param, _)| param.name.as_deref() == Some("param_name"));
        let queried: HashSet<&str> =
            selectors.filter_map(|(param, _)| param.c_type.name()).collect();

        for (name, raw) in &self.registry.types {
            let TypeKind::Alias(target) = &self.model.types[name].kind else { continue };
            let Some(&(_, mut kind)) = BASES.iter().find(|(base, _)| target.is(base)) else {
                continue;
            };
            let number = self.overlay.types.get(name).is_some_and(|entry| entry.facts.number);
            if number || BASES.iter().any(|(base, _)| base == name) {
                continue;
            }
            if queried.contains(name.as_str()) {
                kind = GroupKind::Info;
            }
            self.declare(name, name, kind, &raw.place);
        }
    }

    fn declare_overlay_groups(&mut self) {
        for (name, entry) in self.overlay.groups.iter() {
            if let Some(c_type) = &entry.facts.c_type
                && !self.model.groups.contains_key(name)
                && self.registry.types.contains_key(c_type)
            {
                self.declare(name, c_type, GroupKind::Enum, &entry.place);
            }
        }
    }

    fn declare(&mut self, name: &str, c_type: &str, usual: GroupKind, place: &Place) {
        let Some(primitive) = self.model.primitive(c_type).filter(|base| !base.is_float()) else {
            let cause = format!("the group {name} is not of an integer type");
            return self.problems.push(place.problem(cause, "base it on one, such as cl_uint"));
        };
        let kind = self.group_facts(name).and_then(|facts| facts.kind).unwrap_or(usual);
        if matches!(kind, GroupKind::Bool | GroupKind::Version) && primitive != Primitive::U32 {
            let place = self.overlay.groups.get(name).map_or(place, |entry| &entry.place);
            let cause = format!("{name} is not a cl_uint, as truth values and versions are");
            self.problems.push(place.problem(cause, "give it another `kind`"));
        }
        let (c_type, origin) = (c_type.to_owned(), self.origin(name));
        let group = Group { kind, c_type, primitive, origin, members: Vec::new() };
        self.model.groups.insert(name.to_owned(), group);
    }

    /// A label gives its constants to each group that it names, and to each group that claims it.
    fn labelled_members(&self) -> Members<'a> {
        let mut claims: HashMap<&str, Vec<&str>> = HashMap::new();
        for (group, entry) in self.overlay.groups.iter() {
            entry
                .facts
                .labels
                .iter()
                .for_each(|label| claims.entry(label).or_default().push(group));
        }
        let names = self.model.groups.keys();
        let mut members: Members = names.map(|name| (name.clone(), IndexSet::new())).collect();
        let mut give = |label: &str, constants: Vec<&'a str>| {
            let words = label.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let claimed = claims.get(label).or(claims.get(stem(label)));
            for group in words.chain(claimed.into_iter().flatten().copied()) {
                members.get_mut(group).into_iter().for_each(|known| known.extend(&constants));
            }
        };
        for require in self.registry.providers.values().flat_map(|provider| &provider.requires) {
            give(&require.label, require.names.iter().map(|(name, _)| name.as_str()).collect());
        }
        for block in &self.registry.blocks {
            // A range's name is only a hint of what it holds, unless the overlay vouches for it.
            if !block.range || block.name.contains('.') {
                give(&block.name, block.constants.iter().map(String::as_str).collect());
            }
        }
        members
    }

    fn correct_members(&mut self, members: &mut Members<'a>) {
        let overlay = self.overlay;
        let is_constant = |name: &str| self.registry.constants.contains_key(name);
        let mut left_out = HashSet::new();
        for (name, known) in members.iter_mut() {
            let facts = self.group_facts(name);
            known.extend(facts.iter().flat_map(|facts| &facts.members).map(String::as_str));
            let mut wrong: HashSet<&str> =
                facts.iter().flat_map(|facts| &facts.except).map(String::as_str).collect();

            let table = self.payload_table(name);
            for (constant, entry) in table.into_iter().flat_map(|table| table.iter()) {
                if entry.facts.misfiled.is_none() {
                    known.insert(constant);
                } else if known.contains(constant.as_str()) {
                    table.and_then(|table| table.get(constant));
                    wrong.insert(constant);
                }
            }
            left_out.extend(
                wrong.iter().filter(|it| known.contains(*it)).map(|it| (name.clone(), *it)),
            );
            known.retain(|name| is_constant(name) && !wrong.contains(name) && !is_terminator(name));
        }
        for (name, entry) in overlay.groups.iter() {
            let includes_others = |it: &&String| {
                overlay.groups.get(it).is_some_and(|it| !it.facts.includes.is_empty())
            };
            if let Some(other) = entry.facts.includes.iter().find(includes_others) {
                let cause = format!("{other} includes groups itself, which {name} would not get");
                self.problems.push(
                    entry.place.problem(cause, "list its `members` here, and include those groups"),
                );
                continue;
            }
            let included = entry.facts.includes.iter().filter_map(|other| members.get(other));
            let (refused, taken): (Vec<&str>, Vec<&str>) = included
                .flatten()
                .partition(|it| entry.facts.except.iter().any(|wrong| wrong == *it));
            members.get_mut(name).into_iter().for_each(|known| known.extend(&taken));
            for constant in
                entry.facts.except.iter().map(String::as_str).filter(|it| is_constant(it))
            {
                let is_used =
                    refused.contains(&constant) || left_out.contains(&(name.clone(), constant));
                if !is_used && self.mode.must_use(entry.owner) {
                    let cause = format!("`{constant}` is no member of {name}");
                    self.problems.push(entry.place.problem(cause, "take it out of `except`"));
                }
            }
        }
        // The overlay's groups may come from a newer release than this one.
        members.retain(|name, known| !known.is_empty() || self.registry.types.contains_key(name));
        self.model.groups.retain(|name, _| members.contains_key(name));
    }

    /// A named block that no type took, such as one of values that only kernels use.
    fn group_leftover_blocks(&mut self, members: &mut Members<'a>) {
        let taken: HashSet<&str> = members.values().flatten().copied().collect();
        for block in self.registry.blocks.iter().filter(|block| !block.range) {
            let name = block.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let defined =
                block.constants.iter().filter(|it| self.registry.constants.contains_key(*it));
            let constants: IndexSet<&str> = defined.map(String::as_str).collect();
            let free = !constants.is_empty() && !constants.iter().any(|name| taken.contains(name));
            if name.starts_with("cl_")
                && free
                && !self.model.types.contains_key(&name)
                && !members.contains_key(&name)
            {
                let kind = if block.bitmask { GroupKind::Flags } else { GroupKind::Enum };
                self.declare(&name, "cl_uint", kind, &block.place);
                if self.model.groups.contains_key(&name) {
                    members.insert(name, constants);
                }
            }
        }
    }
}

fn is_terminator(constant: &str) -> bool {
    constant.contains("_LIST_END")
}
