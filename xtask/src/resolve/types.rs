//! Typedefs, handles, vectors and structs.

use std::collections::HashMap;

use super::Resolver;
use super::rules::{Kind, Signature};
use crate::c::{CType, Declaration, Primitive};
use crate::model::{Field, Param, Type, TypeKind};
use crate::problem::{Place, Problem};
use crate::registry::{Definition, MAX_TYPE_DEPTH};

const DISPATCH_TABLE: &str = "cl_icd_dispatch";
/// Layouts and encoders spell out nested structs, which could otherwise grow exponentially.
const MAX_EXPANDED_FIELDS: usize = 4096;

impl<'a> Resolver<'a> {
    /// Structs get their fields later, once groups are known.
    pub(super) fn types(&mut self) {
        let mut measures = HashMap::new();
        for (name, raw) in &self.registry.types {
            let entry = self.overlay.types.get(name);
            let stated = entry.and_then(|entry| entry.facts.c_type.as_ref());
            let kind = match &raw.definition {
                _ if name == DISPATCH_TABLE => TypeKind::Dispatch,
                Definition::Struct(_) => TypeKind::Struct(Vec::new()),
                Definition::Typedef(target) => {
                    let exclusive = entry.is_some_and(|entry| entry.facts.exclusive);
                    typedef(stated.filter(|_| self.is_handle(name)).unwrap_or(target), exclusive)
                }
                Definition::Foreign => {
                    stated.cloned().map_or(TypeKind::Incomplete, TypeKind::Alias)
                }
            };
            if let TypeKind::Alias(target) = &kind {
                let place =
                    entry.filter(|it| it.facts.c_type.is_some()).map_or(&raw.place, |it| &it.place);
                self.problems.0.extend(self.undefined(target, place));
                if matches!(target, CType::Array { .. }) {
                    let cause = format!("{name} is a typedef of an array");
                    self.problems
                        .push(place.problem(cause, "make it a struct that holds the array"));
                }
            }
            self.model.types.insert(name.clone(), Type { kind, origin: self.origin(name) });
            self.vectors(name);
        }
        for (name, raw) in &self.registry.types {
            let cause = match self.measure(name, &mut measures, 0) {
                (depth, _) if depth > MAX_TYPE_DEPTH => {
                    format!("{name} contains itself, or nests over {MAX_TYPE_DEPTH} types deep")
                }
                (_, fields) if fields > MAX_EXPANDED_FIELDS => {
                    format!("{name} has over {MAX_EXPANDED_FIELDS} fields, with those of its parts")
                }
                _ => continue,
            };
            self.problems.push(raw.place.problem(cause, "define it from other, simpler types"));
        }
    }

    /// By the registry alone, under this name or through typedefs.
    pub(super) fn is_handle(&self, name: &str) -> bool {
        let target = |name: &str| match &self.registry.types.get(name)?.definition {
            Definition::Typedef(target) => Some(target),
            _ => None,
        };
        let chain = std::iter::successors(target(name), |it| target(it.name()?));
        chain.take(MAX_TYPE_DEPTH).any(|it| matches!(typedef(it, false), TypeKind::Handle { .. }))
    }

    fn vectors(&mut self, of: &str) {
        let Some(entry) = self.overlay.types.get(of) else { return };
        let Type { kind, origin } = self.model.types[of].clone();
        let is_scalar =
            matches!(kind, TypeKind::Alias(CType::Named(it)) if Primitive::from_c(&it).is_some());
        for &lanes in &entry.facts.lanes {
            let name = format!("{of}{lanes}");
            if !is_scalar || !(2..=16).contains(&lanes) || self.registry.defines(&name) {
                let remedy =
                    "give `lanes` from 2 to 16, to a scalar whose vectors the registry lacks";
                self.problems
                    .push(entry.place.problem(format!("{name} cannot be a vector"), remedy));
                continue;
            }
            let kind = TypeKind::Vector { of: of.to_owned(), lanes };
            self.model.types.insert(name, Type { kind, origin: origin.clone() });
        }
    }

    /// How deep a type nests, and how many scalars it comes down to.
    fn measure(
        &self,
        name: &str,
        known: &mut HashMap<String, (usize, usize)>,
        above: usize,
    ) -> (usize, usize) {
        if let Some(found) =
            known.get(name).copied().or((above > MAX_TYPE_DEPTH).then_some((above, 1)))
        {
            return found;
        }
        let parts = match (self.model.types.get(name), self.members(name)) {
            (Some(Type { kind: TypeKind::Alias(target), .. }), _) => target.mentions(),
            (_, members) => members.iter().flatten().flat_map(|m| m.c_type.mentions()).collect(),
        };
        // Meeting the name again on the way down is a cycle.
        known.insert(name.to_owned(), (MAX_TYPE_DEPTH, 1));
        let (mut depth, mut fields) = (0, usize::from(parts.is_empty()));
        for part in parts {
            let inner = self.measure(part, known, above + 1);
            (depth, fields) = (depth.max(inner.0 + 1), fields.saturating_add(inner.1));
        }
        known.insert(name.to_owned(), (depth, fields));
        (depth, fields)
    }

    fn members(&self, name: &str) -> &'a [Vec<Declaration>] {
        match self.registry.types.get(name).map(|raw| &raw.definition) {
            Some(Definition::Struct(members)) => members,
            _ => &[],
        }
    }

    pub(super) fn structs(&mut self) {
        for (name, raw) in &self.registry.types {
            let (TypeKind::Struct(_), members) = (&self.model.types[name].kind, self.members(name))
            else {
                continue;
            };
            let one_type = |member: &Vec<Declaration>| {
                member.iter().all(|part| part.name.is_some() && part.c_type == member[0].c_type)
            };
            if members.is_empty() || !members.iter().all(one_type) {
                self.problems.push(raw.place.problem(
                    format!(
                        "{name} is empty, or has a nameless member or a union of several types"
                    ),
                    "give it named members, and each union one type",
                ));
                continue;
            }
            let declared = members.iter().map(|member| (&member[0], &raw.place));
            let params = self.classify(&Signature::new(Kind::Struct, name, None, declared));
            let field = |(param, member): (Param, &Vec<Declaration>)| Field {
                name: param.name,
                aliases: member[1..].iter().filter_map(|alias| alias.name.clone()).collect(),
                c_type: param.c_type,
                shape: param.shape,
            };
            let fields = params.into_iter().zip(members).map(field).collect();
            self.model.types[name].kind = TypeKind::Struct(fields);
        }
    }

    /// The problem, if a name in `c_type` is no type.
    pub(super) fn undefined(&self, c_type: &CType, place: &Place) -> Option<Problem> {
        let defined = |name: &&str| {
            *name == "void"
                || Primitive::from_c(name).is_some()
                || self.registry.types.contains_key(*name)
        };
        let unknown = c_type.mentions().into_iter().find(|name| !defined(name))?;
        Some(place.problem(
            format!("the registry does not define the type `{unknown}`"),
            "correct the name, or add the type under <types>",
        ))
    }
}

fn typedef(target: &CType, exclusive: bool) -> TypeKind {
    fn tag(c_type: &CType) -> Option<&str> {
        c_type.name()?.strip_prefix("struct ")
    }
    match target.pointee().and_then(tag) {
        Some(tag) if tag.starts_with("_cl_") => TypeKind::Handle { tag: tag.to_owned(), exclusive },
        Some(_) => {
            TypeKind::Alias(CType::Pointer { to: Box::new(CType::named("void")), constant: false })
        }
        None if tag(target).is_some() => TypeKind::Incomplete,
        None => TypeKind::Alias(target.clone()),
    }
}
