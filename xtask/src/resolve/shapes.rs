//! Gives each parameter its shape, from its C type and the facts about it.

use super::rules::{Kind, RETURN, Signature, Slot};
use super::{NO_FACT, PASTE, Resolver, checks};
use crate::c::{CType, Declaration, Parsed};
use crate::model::{Direction, Element, GroupKind, Length, Param, Primitive, Shape, TypeKind};
use crate::overlay::ParamFacts;

/// The most that `clforge_sys::words` and the mock can call. Khronos' longest signature has 14.
const MAX_PARAMS: usize = 16;
const MAX_FIELDS: usize = 64;

const NO_LENGTH: &str = "nothing says how much it points to";
const NO_LENGTHS: &str = "no `lengths` names the parameter that has the sizes of its blocks";

impl Resolver<'_> {
    /// Gives one parameter for each slot, and a problem for each that is not understood.
    pub(super) fn classify(&mut self, signature: &Signature) -> Vec<Param> {
        let limit = if signature.kind == Kind::Struct { MAX_FIELDS } else { MAX_PARAMS };
        if let Some(extra) = signature.slots.iter().filter(|it| it.name != RETURN).nth(limit) {
            let cause = format!("{} has over {limit} parameters or fields", signature.owner);
            self.problems.push(extra.place.problem(cause, "pass them in a struct"));
            return Vec::new();
        }
        let mut params: Vec<Param> =
            (0..signature.slots.len()).map(|index| self.param(signature, index)).collect();
        // One that is given up may take along those that need it.
        let mut given_up = vec![false; params.len()];
        while let Some((index, cause)) =
            (0..params.len()).filter(|index| !given_up[*index]).find_map(|index| {
                Some((index, checks::check(signature.kind, &params[index], &params).err()?))
            })
        {
            let slot = &signature.slots[index];
            params[index].shape = self.give_up(signature, slot, &cause);
            params[index].direction =
                if slot.name == RETURN { Direction::Out } else { Direction::In };
            given_up[index] = true;
        }
        self.check_counts(signature, &mut params);
        self.check_param_entries(signature, &params);
        params
    }

    fn param(&mut self, signature: &Signature, index: usize) -> Param {
        let slot = &signature.slots[index];
        let facts = self.facts(signature, index);
        let shape = match self.undefined(slot.c_type, slot.place) {
            None => self.shape(signature, slot, &facts),
            Some(problem) => {
                self.problems.push(problem);
                Ok(Shape::Void)
            }
        };
        let shape = shape.unwrap_or_else(|cause| self.give_up(signature, slot, &cause));
        let written = match shape {
            Shape::Opaque { .. } => matches!(facts.length, Some(Length::Returned { .. })),
            Shape::UserData | Shape::Texts { .. } | Shape::Blobs { .. } => false,
            _ => matches!(slot.c_type, CType::Pointer { constant: false, .. }),
        };
        let direction = match facts.direction {
            _ if slot.name == RETURN => Direction::Out,
            _ if signature.kind == Kind::Callback => Direction::In,
            Some(direction) => direction,
            None if written => Direction::Out,
            None => Direction::In,
        };
        Param {
            name: slot.name.clone(),
            c_type: slot.c_type.clone(),
            shape,
            direction,
            ownership: facts.ownership.unwrap_or_default(),
            lifetime: facts.lifetime.unwrap_or_default(),
            nullable: facts.nullable.unwrap_or_default(),
            guard: facts.guard,
        }
    }

    /// Reports a parameter that is not understood, and gives the shape to go on with.
    fn give_up(&mut self, signature: &Signature, slot: &Slot, cause: &str) -> Shape {
        let (owner, name) = (signature.owner, &slot.name);
        let cause = format!("`{} {name}` of {owner} is not understood: {cause}", slot.c_type);
        match (self.overlay.params.get(owner).and_then(|table| table.get(name)), slot.c_type) {
            (Some(exception), _) => {
                let remedy = "correct the entry; docs/overlay.md describes its fields";
                self.problems.push(exception.place.problem(cause, remedy));
            }
            (None, CType::Pointer { to, constant }) => {
                let has_status = self.has_status_output(signature)
                    || signature.find(RETURN).is_none_or(|it| it.c_type.is("cl_int"));
                let facts = match constant {
                    _ if to.is("void") || name == RETURN => r#"opaque = "WHAT IT POINTS TO""#,
                    _ if to.pointee().is_some_and(|it| it.is("unsigned char")) => {
                        r#"length = "PARAMETER", lengths = "PARAMETER", why = "REASON""#
                    }
                    true => r#"length = "PARAMETER", why = "REASON""#,
                    false if to.is("cl_int") && !has_status => {
                        r#"as = "cl_status", length = 1, why = "WHAT SHOWS THAT IT IS THE ERROR CODE""#
                    }
                    false => r#"length = 1, why = "REASON""#,
                };
                let remedy = format!("{PASTE}\n{} = {{ {facts} }}", signature.key(name));
                self.gaps.push(slot.place.problem(cause, remedy));
            }
            (None, _) => {
                let remedy = "correct the declaration; another API's type needs an entry under \
                              [types], as docs/overlay.md explains, and docs/generator.md lists \
                              what the generator cannot take";
                self.problems.push(slot.place.problem(cause, remedy));
            }
        }
        Shape::Opaque { why: NO_FACT.to_owned() }
    }

    fn shape(&mut self, signature: &Signature, slot: &Slot, facts: &ParamFacts) -> Parsed<Shape> {
        let exception = self.overlay.params.get(signature.owner).and_then(|it| it.get(&slot.name));
        if slot.c_type.pointee().is_none() && exception.is_some_and(|it| it.facts.needs_pointer()) {
            return Err(
                "its entry describes a pointer; a value that needs care goes under [hazards]"
                    .to_owned(),
            );
        }
        match slot.c_type {
            CType::Named(name) if name == "void" && slot.name == RETURN => Ok(Shape::Void),
            CType::Named(_) => Ok(Shape::Value(self.element(slot.c_type, facts.holds.as_deref())?)),
            CType::Array { of, length: Some(length) } if of.is("char") => {
                Ok(Shape::InlineText { capacity: self.registry.array_length(length)? })
            }
            CType::Array { .. } => {
                Err("a struct's array must be of char, with a length".to_owned())
            }
            CType::FunctionPointer { returns, params } if returns.is("void") => {
                Ok(self.callback(signature, slot, params, facts))
            }
            CType::FunctionPointer { .. } => Err("a callback must return void".to_owned()),
            CType::Pointer { to, constant } => self.pointer(slot, to, *constant, facts),
        }
    }

    fn callback(
        &mut self,
        outer: &Signature,
        slot: &Slot,
        declared: &[Declaration],
        facts: &ParamFacts,
    ) -> Shape {
        let owner = format!("{}.{}", outer.owner, slot.name);
        let declared = declared.iter().map(|declaration| (declaration, slot.place));
        let params = self.classify(&Signature::new(Kind::Callback, &owner, None, declared));
        // One pointer cannot stand for two closures.
        let is_callback = |slot: &&Slot| matches!(slot.c_type, CType::FunctionPointer { .. });
        let is_alone = outer.slots.iter().filter(is_callback).count() == 1;
        let handed_back = params.last().filter(|last| is_alone && last.shape == Shape::UserData);
        let user_data = handed_back.map(|last| last.name.clone());
        Shape::Callback { params, user_data, repeats: facts.repeats.unwrap_or_default() }
    }

    fn pointer(
        &self,
        slot: &Slot,
        to: &CType,
        constant: bool,
        facts: &ParamFacts,
    ) -> Parsed<Shape> {
        let length = facts.length.clone();
        let count = || match &facts.length {
            Some(Length::Param(count)) => Ok(count.clone()),
            _ => Err("no parameter counts its pointers".to_owned()),
        };
        let name = to.name().unwrap_or_default();
        let kind = self.model.types.get(name).map(|found| &found.kind);
        let keys = self.model.groups.get(name).filter(|group| group.kind == GroupKind::Properties);

        if let Some(why) = facts.opaque.clone() {
            return Ok(Shape::Opaque { why: why.0 });
        }
        if let Some(space) = facts.memory {
            return Ok(Shape::Memory { space, length });
        }
        Ok(match (to.pointee().and_then(CType::name), facts.selected_by.clone()) {
            (Some(_), Some(by)) => Shape::SelectedArray { by, count: count()? },
            (None, Some(by)) => {
                Shape::Selected { by, size: length, part: facts.part.unwrap_or_default() }
            }
            (Some("char"), _) => Shape::Texts { count: count()?, lengths: facts.lengths.clone() },
            (Some("unsigned char"), _) => {
                Shape::Blobs { count: count()?, lengths: facts.lengths.clone().ok_or(NO_LENGTHS)? }
            }
            _ if slot.name == "user_data" => Shape::UserData,
            _ if name == "void" => Shape::Bytes { length: length.ok_or(NO_LENGTH)? },
            _ if name == "char" && constant => {
                length.map_or(Shape::Text, |length| Shape::Bytes { length })
            }
            _ if keys.is_some() => Shape::Properties(name.to_owned()),
            _ if kind == Some(&TypeKind::Incomplete) => {
                Shape::Opaque { why: format!("{name} belongs to another API.") }
            }
            _ if kind == Some(&TypeKind::Dispatch) => {
                Shape::Opaque { why: "A dispatch table does not say how long it is.".to_owned() }
            }
            _ => {
                let of = self.element(to, facts.holds.as_deref())?;
                match length.ok_or(NO_LENGTH)? {
                    Length::Fixed(1) => Shape::One(of),
                    length => Shape::Array { of, length },
                }
            }
        })
    }

    /// `holds` names the group whose constants a plain integer carries.
    pub(super) fn element(&self, c_type: &CType, holds: Option<&str>) -> Parsed<Element> {
        let name = match c_type {
            CType::Named(name) => name,
            CType::Array { .. } => return Err(format!("`{c_type}` is an array")),
            CType::FunctionPointer { .. } => {
                return Err("a callback must be spelled out in its parameter".to_owned());
            }
            CType::Pointer { .. } => return Ok(Element::Address),
        };
        if let Some(group) = holds {
            let base = self.model.groups.get(group).ok_or(format!("`{group}` is not a group"))?;
            let widths = |primitive: Primitive| [primitive.bits(32), primitive.bits(64)];
            return match self.model.primitive(name).map(widths) == Some(widths(base.primitive)) {
                true => Ok(Element::Group(group.to_owned())),
                false => Err(format!("{group} and {name} differ in width")),
            };
        }
        if self.model.groups.contains_key(name) {
            return Ok(Element::Group(name.clone()));
        }
        match self.model.types.get(name).map(|found| &found.kind) {
            Some(TypeKind::Alias(target)) => self.element(target, None),
            Some(TypeKind::Handle { .. }) => Ok(Element::Handle(name.clone())),
            Some(TypeKind::Struct(_)) => Ok(Element::Struct(name.clone())),
            _ => match Primitive::from_c(name) {
                Some(primitive) => Ok(Element::Number(primitive)),
                None => Err(format!("the layout of {name} is not known")),
            },
        }
    }
}
