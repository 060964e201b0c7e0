//! Gives each parameter its shape, from its C type and the facts about it.

use super::Resolver;
use super::rules::{RETURN, Signature, Slot};
use crate::c::{CType, Declaration, Parsed};
use crate::model::{Direction, Element, GroupKind, Length, Param, Primitive, Shape, TypeKind};
use crate::overlay::ParamFacts;

/// Khronos' longest signature has 14.
const MAX_PARAMS: usize = 64;

const NO_LENGTH: &str = "nothing says how much it points to";

impl Resolver<'_> {
    /// Gives one parameter for each slot, and a problem for each that is not understood.
    pub(super) fn classify(&mut self, signature: &Signature) -> Vec<Param> {
        if let Some(extra) = signature.slots.get(MAX_PARAMS) {
            let cause = format!("{} has over {MAX_PARAMS} parameters", signature.owner);
            self.problems.push(extra.place.problem(cause, "pass them in a struct"));
            return Vec::new();
        }
        let params: Vec<Param> =
            (0..signature.slots.len()).map(|index| self.param(signature, index)).collect();
        for (index, (param, slot)) in params.iter().zip(&signature.slots).enumerate() {
            let checked = match params[..index].iter().any(|other| other.name == param.name) {
                true => Err("another has the same name".to_owned()),
                false => self.check_references(&param.shape, &params),
            };
            if let Err(cause) = checked {
                self.report(signature, slot, &cause);
            }
        }
        params
    }

    fn param(&mut self, signature: &Signature, index: usize) -> Param {
        let slot = &signature.slots[index];
        let facts = self.facts(signature, index);
        let shape = match self.check_defined(slot.c_type, slot.place) {
            true => self.shape(signature, slot, &facts),
            false => Ok(Shape::Void),
        };
        let shape = shape.unwrap_or_else(|cause| {
            self.report(signature, slot, &cause);
            Shape::Void
        });
        let written = match shape {
            Shape::Opaque { .. } => matches!(facts.length, Some(Length::Returned { .. })),
            Shape::UserData | Shape::Texts { .. } | Shape::Blobs { .. } => false,
            _ => matches!(slot.c_type, CType::Pointer { constant: false, .. }),
        };
        let direction = match facts.direction {
            _ if slot.name == RETURN => Direction::Out,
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
        }
    }

    fn report(&mut self, signature: &Signature, slot: &Slot, cause: &str) {
        let (owner, name) = (signature.owner, &slot.name);
        let exception = self.overlay.params.get(owner).and_then(|table| table.get(name));
        self.problems.push(exception.map_or(slot.place, |entry| &entry.place).problem(
            format!("`{} {name}` of {owner} is not understood: {cause}", slot.c_type),
            format!(
                "describe it in registry/overlay/params.toml, as docs/overlay.md explains:\n\
                 [params.\"{owner}\"]\n{name} = {{ length = \"PARAMETER\", why = \"...\" }}"
            ),
        ));
    }

    fn shape(&mut self, signature: &Signature, slot: &Slot, facts: &ParamFacts) -> Parsed<Shape> {
        match slot.c_type {
            CType::Named(name) if name == "void" && slot.name == RETURN => Ok(Shape::Void),
            CType::Named(_) => Ok(Shape::Value(self.element(slot.c_type, facts.holds.as_deref())?)),
            CType::Array { of, length: Some(length) } if of.is("char") => {
                Ok(Shape::InlineText { capacity: self.array_length(length)? })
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
        let mut params = self.classify(&Signature::new(&owner, None, declared));
        params.iter_mut().for_each(|param| param.direction = Direction::In);
        let handed_back = params.last().filter(|last| last.shape == Shape::UserData);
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
            return Ok(Shape::Opaque { why });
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
                Shape::Blobs { count: count()?, lengths: facts.lengths.clone().ok_or(NO_LENGTH)? }
            }
            _ if slot.name == "user_data" => Shape::UserData,
            _ if name == "void" => Shape::Bytes { length: length.ok_or(NO_LENGTH)? },
            _ if name == "char" && constant => Shape::Text,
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
            CType::Pointer { .. } | CType::FunctionPointer { .. } => return Ok(Element::Address),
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

    /// Generated code reads whatever a shape names, so each must exist and be of the right sort.
    fn check_references(&self, shape: &Shape, params: &[Param]) -> Parsed<()> {
        let find = |name: &String| {
            let found = params.iter().find(|param| param.name == *name);
            found.map(|param| &param.shape).ok_or(format!("there is no `{name}` beside it"))
        };
        shape.mentions().into_iter().try_for_each(|name| find(name).map(drop))?;

        let count = match (shape, shape.length()) {
            (Shape::Texts { count, .. } | Shape::Blobs { count, .. }, _)
            | (Shape::SelectedArray { count, .. }, _)
            | (_, Some(Length::Param(count) | Length::Dimensions { dimensions: count }))
            | (_, Some(Length::Returned { capacity: count, .. })) => Some(count),
            _ => None,
        };
        if let Some(count) = count
            && !matches!(find(count)?, Shape::Value(Element::Number(_)))
        {
            return Err(format!("`{count}` is not a number"));
        }
        if let Shape::Selected { by, .. } | Shape::SelectedArray { by, .. } = shape
            && find(by)?.group().is_none()
        {
            return Err(format!("`{by}` does not hold the constants of a group"));
        }
        Ok(())
    }
}
