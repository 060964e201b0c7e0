//! The type of the value that goes with each info name, property key and tag.

use super::{NO_FACT, PASTE, Resolver};
use crate::c::{CType, Parsed};
use crate::model::{Content, Element, GroupKind, Payload};
use crate::overlay::{Entry, PayloadFacts, Table, section};

impl<'a> Resolver<'a> {
    pub(super) fn payload_table(&self, group: &str) -> Option<&'a Table<PayloadFacts>> {
        self.overlay.payloads(self.model.groups.get(group)?.kind).get(group)
    }

    pub(super) fn payloads(&mut self) {
        for index in 0..self.model.groups.len() {
            let (group, declared) = self.model.groups.get_index(index).expect("it is in range");
            let (group, kind, mut members) =
                (group.clone(), declared.kind, declared.members.clone());
            for member in &mut members {
                let opaque = Payload {
                    c_type: None,
                    content: Content::Opaque { why: NO_FACT.to_owned() },
                    nullable: false,
                    weak: false,
                    hazard: None,
                };
                let Some(Entry { facts, place, .. }) =
                    self.overlay.payload(kind, &group, &member.name)
                else {
                    member.payload =
                        self.report_untyped(&group, kind, &member.name).map(|()| opaque);
                    continue;
                };
                // An older release may have the name without its type.
                if let Some(problem) =
                    facts.c_type.iter().chain(&facts.input).find_map(|it| self.undefined(it, place))
                {
                    self.gaps.push(problem);
                    member.payload = Some(opaque);
                    continue;
                }
                let input = facts.input.as_ref().map(|input| {
                    let facts = PayloadFacts { c_type: Some(input.clone()), ..Default::default() };
                    self.payload(&facts, kind)
                });
                let both =
                    self.payload(facts, kind).and_then(|value| Ok((value, input.transpose()?)));
                match both {
                    Ok((value, input)) => (member.payload, member.input) = (Some(value), input),
                    Err(cause) => self.problems.push(place.problem(
                        format!("the entry for {} cannot be used: {cause}", member.name),
                        "correct it; docs/overlay.md describes its fields",
                    )),
                }
            }
            self.model.groups[index].members = members;
        }
    }

    /// The wrapper decodes an answer from its bytes alone.
    pub(super) fn check_answers(&mut self) {
        let model = &self.model;
        for (name, group) in model.groups.iter().filter(|(_, it)| it.kind == GroupKind::Info) {
            for member in &group.members {
                if let Some(Element::Struct(of)) = member.content().and_then(Content::element)
                    && !model.is_flat(model.fields(of), true)
                    && let Some(entry) = self.overlay.payload(group.kind, name, &member.name)
                {
                    self.problems.push(entry.place.problem(
                        format!("the answer to {} cannot be copied: {of} holds pointers", member.name),
                        "make them `opaque` under [params], or this entry `opaque` in place of its type",
                    ));
                }
            }
        }
    }

    /// Gives nothing for the kinds of group whose members need no value.
    fn report_untyped(&mut self, group: &str, kind: GroupKind, name: &str) -> Option<()> {
        let section =
            matches!(kind, GroupKind::Info | GroupKind::Properties).then(|| section(kind))?;
        // The included group's entry will serve both.
        let has_name = |other: &String| {
            self.model
                .groups
                .get(other)
                .is_some_and(|it| it.members.iter().any(|it| it.name == name))
        };
        if self.overlay.groups.get(group).is_some_and(|it| it.facts.includes.iter().any(has_name)) {
            return Some(());
        }
        self.gaps.push(self.registry.constants[name].place.problem(
            format!("the value of {name} in {group} has no type"),
            format!("{PASTE}\n{section}.{group}.{name} = \"TYPE\""),
        ));
        Some(())
    }

    fn payload(&self, facts: &PayloadFacts, kind: GroupKind) -> Parsed<Payload> {
        let content = match (&facts.c_type, &facts.opaque) {
            (Some(c_type), None) => self.content(c_type, facts)?,
            (None, Some(why)) => Content::Opaque { why: why.0.clone() },
            _ => return Err("it needs exactly one of `type` and `opaque`".to_owned()),
        };
        let fits_slots = match &content {
            Content::One(of) | Content::Terminated { of, .. } => !matches!(of, Element::Struct(_)),
            other => matches!(other, Content::Opaque { .. }),
        };
        match (kind, &content) {
            _ if facts.nullable && !matches!(content, Content::One(Element::Handle(_))) => {
                Err("only a handle is `nullable`".to_owned())
            }
            _ if facts.weak && !matches!(content, Content::One(Element::Handle(_))) => {
                Err("only a handle is `weak`".to_owned())
            }
            _ if facts.hazard.is_some() && kind != GroupKind::Info => {
                Err("only an info name has a `hazard`".to_owned())
            }
            (GroupKind::Properties, _) if !fits_slots => {
                Err("a property's value is one slot, or a run of slots with an `end`".to_owned())
            }
            (GroupKind::Info | GroupKind::Enum, Content::Terminated { .. }) => {
                Err("only a property's value has an `end`".to_owned())
            }
            _ => Ok(Payload {
                c_type: facts.c_type.clone(),
                content,
                nullable: facts.nullable,
                weak: facts.weak,
                hazard: facts.hazard.as_ref().map(|why| why.0.clone()),
            }),
        }
    }

    fn content(&self, c_type: &CType, facts: &PayloadFacts) -> Parsed<Content> {
        let CType::Array { of: item, length } = c_type else {
            let group = facts.holds.as_ref().and_then(CType::name);
            if facts.list
                || facts.end.is_some()
                || facts.sizes.is_some()
                || (facts.holds.is_some() && group.is_none())
            {
                return Err(
                    "only an array has `list`, `end`, `sizes`, or an array for `as`".to_owned()
                );
            }
            return Ok(Content::One(self.element(c_type, group)?));
        };
        if facts.list && length.is_some() {
            return Err("a property list has no fixed length".to_owned());
        }
        let exact = match &facts.holds {
            Some(CType::Array { of, .. }) => of,
            Some(_) => return Err("`as` must be an array too".to_owned()),
            None => item,
        };
        let constant = |name: &String| match self.registry.constants.contains_key(name) {
            true => Ok(name.clone()),
            false => Err(format!("`{name}` is not a constant")),
        };
        if let Some(sizes) = &facts.sizes {
            return Ok(Content::Blobs { sizes: constant(sizes)? });
        }
        let group = exact.name().filter(|name| self.model.groups.contains_key(*name));
        let of =
            if group.is_some() { self.element(item, group) } else { self.element(exact, None) }?;
        Ok(match (length, &facts.end) {
            (Some(length), _) => Content::Fixed { of, count: self.registry.array_length(length)? },
            (None, Some(end)) => Content::Terminated { of, end: constant(end)? },
            _ if facts.list => match group {
                Some(keys) if self.model.groups[keys].kind == GroupKind::Properties => {
                    Content::Properties(keys.to_owned())
                }
                _ => return Err(format!("`{item}` is not the type of a property list")),
            },
            _ if exact.is("char") => Content::Text,
            _ if exact.is("cl_uchar") => Content::Bytes,
            _ if exact.pointee().is_some_and(|target| target.is("char")) => Content::Texts,
            _ => Content::List(of),
        })
    }
}
