//! Holds the specification's tables against the overlay.

use std::collections::{HashMap, HashSet};
use std::fmt;

use indexmap::IndexMap;

use super::{Row, Spec};
use crate::c::{CType, Primitive};
use crate::model::{Group, GroupKind};
use crate::overlay::{Entry, Overlay, PayloadFacts, section};
use crate::problem::{Problem, Problems, Result};
use crate::registry::Registry;
use crate::resolve::{self, PASTE};

pub struct Review<'a> {
    spec: &'a Spec,
    registry: &'a Registry,
    overlay: &'a Overlay,
    groups: IndexMap<String, Group>,
    /// The indices of the groups that each constant is in.
    memberships: HashMap<String, Vec<usize>>,
}

/// What came of the rows whose names the registry has.
#[derive(Debug, Default)]
pub struct Findings {
    pub agreeing: usize,
    /// The overlay differs, and says that it knows.
    pub overruled: usize,
    /// The cell holds no C type.
    pub prose: usize,
    pub disagreements: Problems,
}

impl<'a> Review<'a> {
    pub fn new(spec: &'a Spec, registry: &'a Registry, overlay: &'a Overlay) -> Result<Self> {
        let groups = resolve::groups(registry, overlay)?;
        let mut memberships: HashMap<_, Vec<_>> = HashMap::new();
        for (index, group) in groups.values().enumerate() {
            for member in &group.members {
                memberships.entry(member.name.clone()).or_default().push(index);
            }
        }
        Ok(Self { spec, registry, overlay, groups, memberships })
    }

    /// An overlay line for each name that has a type in a table and none in the overlay.
    pub fn new_entries(&self) -> Vec<String> {
        let mut filled = HashSet::new();
        let mut lines = Vec::new();
        for row in &self.spec.rows {
            for (group, _) in self.entries(row).filter(|(_, entry)| entry.is_none()) {
                let included = self.overlay.groups.get(group).map(|entry| &entry.facts.includes);
                let inherits = |other: &String| self.entries(row).any(|(group, _)| group == other);
                if let Some(facts) = self.facts(row)
                    && !included.is_some_and(|groups| groups.iter().any(inherits))
                    && filled.insert((group, &row.name))
                {
                    lines.push(format!("{}.{group}.{} = {facts}", section(row.kind), row.name));
                }
            }
        }
        lines.sort();
        lines
    }

    pub fn findings(&self) -> Findings {
        let mut findings = Findings::default();
        for row in
            self.spec.rows.iter().filter(|row| self.registry.constants.contains_key(&row.name))
        {
            // A few names serve two queries, of which a table describes one.
            let entries = Vec::from_iter(self.entries(row).filter_map(|(_, entry)| entry));
            if row.c_type.is_none() {
                findings.prose += 1;
            } else if entries.iter().any(|entry| self.agrees(row, &entry.facts)) {
                findings.agreeing += 1;
            } else if self.is_overruled(row) {
                findings.overruled += 1;
            } else if let Some(entry) = entries.first() {
                findings.disagreements.push(self.disagreement(row, entry));
            } else if self.entries(row).next().is_none() {
                findings.disagreements.push(self.without_group(row));
            }
        }
        findings
    }

    /// The groups of the table's kind that have the name, each with its entry for it.
    fn entries(
        &self,
        row: &Row,
    ) -> impl Iterator<Item = (&String, Option<&'a Entry<PayloadFacts>>)> {
        let indices = self.memberships.get(&row.name).into_iter().flatten();
        let groups = indices.filter_map(|index| self.groups.get_index(*index));
        let groups = groups.filter(|(_, group)| group.kind == row.kind);
        groups.map(|(group, _)| (group, self.overlay.payload(row.kind, group, &row.name)))
    }

    /// Any entry for the name will do, since a table may have the heading of the other kind.
    fn is_overruled(&self, row: &Row) -> bool {
        let tables = self.overlay.info.values().chain(self.overlay.properties.values());
        let mut entries = tables.filter_map(|table| table.get(&row.name));
        entries.any(|entry| entry.facts.spec.as_ref() == Some(&quoted(row)))
    }

    fn agrees(&self, row: &Row, facts: &PayloadFacts) -> bool {
        let same = |theirs: Option<&CType>, ours: Option<&CType>| match theirs.zip(ours) {
            Some((theirs, ours)) => self.is_same(&self.in_registry(theirs), ours),
            None => theirs == ours,
        };
        // For a run of values in a property list, a table gives the type of one.
        let ours = match &facts.c_type {
            Some(CType::Array { of, .. }) if facts.end.is_some() => Some(&**of),
            _ => None,
        };
        let theirs = row.c_type.as_ref();
        (same(theirs, facts.c_type.as_ref()) || same(theirs, ours))
            && same(row.input.as_ref(), facts.input.as_ref())
    }

    fn is_same(&self, theirs: &CType, ours: &CType) -> bool {
        match (theirs, ours) {
            (
                CType::Array { of: theirs, length },
                CType::Array { of: ours, length: own_length },
            ) => {
                let count =
                    |it: &Option<String>| it.as_ref().map(|it| self.registry.array_length(it));
                count(length) == count(own_length) && self.is_same(theirs, ours)
            }
            (CType::Pointer { to: theirs, .. }, CType::Pointer { to: ours, .. }) => {
                ours.is("void") || self.is_same(theirs, ours)
            }
            _ => theirs == ours,
        }
    }

    /// The registry has OpenGL's scalars under `cl_`, and lacks most of what other APIs point to.
    fn in_registry(&self, c_type: &CType) -> CType {
        match c_type {
            CType::Named(name)
                if !self.is_defined(name) && self.is_defined(&format!("cl_{name}")) =>
            {
                CType::Named(format!("cl_{name}"))
            }
            CType::Pointer { to, .. } if to.name().is_some_and(|name| !self.is_defined(name)) => {
                CType::Pointer { to: Box::new(CType::named("void")), constant: false }
            }
            other => other.clone(),
        }
    }

    fn is_defined(&self, name: &str) -> bool {
        name == "void"
            || Primitive::from_c(name).is_some()
            || self.registry.types.contains_key(name)
    }

    /// The right side of an overlay line. Nothing if it takes more than the row says.
    fn facts(&self, row: &Row) -> Option<String> {
        let c_type = self.in_registry(row.c_type.as_ref()?);
        let types = [&c_type].into_iter().chain(&row.input);
        if !types.flat_map(CType::mentions).all(|name| self.is_defined(name)) {
            return None;
        }
        let mut more = Vec::from_iter(row.input.iter().map(|input| format!("input = \"{input}\"")));
        match &c_type {
            // Only prose names the constant that ends a run.
            CType::Array { .. } if row.kind == GroupKind::Properties => return None,
            CType::Array { of, length: None } => {
                let group = of.name().and_then(|name| self.groups.get(name));
                let of_keys = group.is_some_and(|group| group.kind == GroupKind::Properties);
                // Platforms and devices list the keys that they support, without values.
                let supported =
                    ["CL_PLATFORM_", "CL_DEVICE_"].iter().any(|it| row.name.starts_with(it));
                more.extend((of_keys && !supported).then(|| "list = true".to_owned()));
            }
            CType::Named(name) if row.kind == GroupKind::Info && row.mentions_null => {
                more.extend(self.registry.is_handle(name).then(|| "nullable = true".to_owned()));
            }
            _ => {}
        }
        Some(match more.is_empty() {
            true => format!("\"{c_type}\""),
            false => format!("{{ type = \"{c_type}\", {} }}", more.join(", ")),
        })
    }

    fn disagreement(&self, row: &Row, entry: &Entry<PayloadFacts>) -> Problem {
        let ours = match &entry.facts.c_type {
            Some(c_type) => format!("`{}`", with_input(c_type, entry.facts.input.as_ref())),
            None => "opaque".to_owned(),
        };
        let theirs = quoted(row);
        let follow = self.facts(row).map_or(String::new(), |facts| {
            format!("follow the specification:\n{} = {facts}\nor ", row.name)
        });
        entry.place.problem(
            format!("{} is {ours} here, but `{theirs}` at {}", row.name, row.place),
            format!("{follow}keep the entry and add these fields to it:\nspec = {theirs:?}, why = \"REASON\""),
        )
    }

    fn without_group(&self, row: &Row) -> Problem {
        let (section, name) = (section(row.kind), &row.name);
        let facts = self.facts(row).unwrap_or_else(|| "\"TYPE\"".to_owned());
        row.place.problem(
            format!("{name} is in a table here, but cl.xml gives it to no group under [{section}]"),
            format!("{PASTE}\n{section}.GROUP.{name} = {facts}"),
        )
    }
}

/// What an entry's `spec` must say to overrule the row.
fn quoted(row: &Row) -> String {
    row.c_type.as_ref().map_or(row.text.clone(), |c_type| with_input(c_type, row.input.as_ref()))
}

fn with_input(c_type: &CType, input: Option<&CType>) -> String {
    input.map_or(c_type.to_string(), |input| format!("{c_type} from {input}"))
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { agreeing, overruled, prose, disagreements } = self;
        let disagreeing = disagreements.0.len();
        write!(
            f,
            "{agreeing} agree, {overruled} are overruled, {prose} are prose, {disagreeing} disagree"
        )
    }
}
