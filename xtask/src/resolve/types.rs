//! Typedefs, handles, vectors and structs.

use std::collections::HashMap;

use super::Resolver;
use super::rules::Signature;
use crate::c::{CType, Declaration, Primitive, is_identifier};
use crate::model::{Field, Param, Type, TypeKind};
use crate::problem::Place;
use crate::registry::Definition;

const DISPATCH_TABLE: &str = "cl_icd_dispatch";
const MAX_TYPE_DEPTH: usize = 16;

impl<'a> Resolver<'a> {
    /// Structs get their fields later, once groups are known.
    pub(super) fn types(&mut self) {
        let mut depths = HashMap::new();
        for (name, raw) in &self.registry.types {
            let entry = self.overlay.types.get(name);
            let kind = match &raw.definition {
                Definition::Struct(_) => TypeKind::Struct(Vec::new()),
                Definition::Typedef(_) if name == DISPATCH_TABLE => TypeKind::Dispatch,
                Definition::Typedef(target) => {
                    typedef(target, entry.is_some_and(|entry| entry.facts.exclusive))
                }
                Definition::Foreign => match entry.and_then(|entry| entry.facts.c_type.clone()) {
                    Some(target) => TypeKind::Alias(target),
                    None => TypeKind::Incomplete,
                },
            };
            if let TypeKind::Alias(target) = &kind {
                self.check_defined(target, &raw.place);
            }
            if !is_identifier(name) {
                let cause = format!("the type name `{name}` is not a C identifier");
                self.problems.push(raw.place.problem(cause, "use only letters, digits and `_`"));
            }
            let origin = self.origin(name);
            self.model.types.insert(name.clone(), Type { kind, origin: origin.clone() });
            for &lanes in entry.iter().flat_map(|entry| &entry.facts.lanes) {
                let kind = TypeKind::Vector { of: name.clone(), lanes };
                self.model
                    .types
                    .insert(format!("{name}{lanes}"), Type { kind, origin: origin.clone() });
            }
        }
        for (name, raw) in &self.registry.types {
            if self.depth(name, &mut depths, 0) > MAX_TYPE_DEPTH {
                self.problems.push(raw.place.problem(
                    format!("{name} contains itself, or nests over {MAX_TYPE_DEPTH} types deep"),
                    "define it from other, simpler types",
                ));
            }
        }
    }

    fn depth(&self, name: &str, known: &mut HashMap<String, usize>, above: usize) -> usize {
        if let Some(depth) = known.get(name).copied().or((above > MAX_TYPE_DEPTH).then_some(above))
        {
            return depth;
        }
        let parts = match (self.model.types.get(name), self.members(name)) {
            (Some(Type { kind: TypeKind::Alias(target), .. }), _) => target.mentions(),
            (_, members) => members.iter().flatten().flat_map(|m| m.c_type.mentions()).collect(),
        };
        // Meeting the name again on the way down is a cycle.
        known.insert(name.to_owned(), MAX_TYPE_DEPTH);
        let depths = parts.into_iter().map(|part| self.depth(part, known, above + 1) + 1);
        let depth = depths.max().unwrap_or_default();
        known.insert(name.to_owned(), depth);
        depth
    }

    fn members(&self, name: &str) -> &'a [Vec<Declaration>] {
        match self.registry.types.get(name).map(|raw| &raw.definition) {
            Some(Definition::Struct(members)) => members,
            _ => &[],
        }
    }

    pub(super) fn structs(&mut self) {
        for (name, raw) in &self.registry.types {
            let Definition::Struct(members) = &raw.definition else { continue };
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
            let params = self.classify(&Signature::new(name, None, declared));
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

    /// Tells whether every name in `c_type` is a type.
    pub(super) fn check_defined(&mut self, c_type: &CType, place: &Place) -> bool {
        let defined = |name: &&str| {
            *name == "void"
                || Primitive::from_c(name).is_some()
                || self.registry.types.contains_key(*name)
        };
        let Some(unknown) = c_type.mentions().into_iter().find(|name| !defined(name)) else {
            return true;
        };
        self.problems.push(place.problem(
            format!("the registry does not define the type `{unknown}`"),
            "correct the name, or add the type under <types>",
        ));
        false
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
