//! Fields of overlay entries that do not apply to their subject. Whoever wrote one relies on something that is not done.

use super::rules::{Kind, RETURN, Signature};
use super::{Resolver, is_gap};
use crate::model::{CType, Element, Param, Shape, TypeKind};
use crate::overlay::{Entry, ParamFacts};
use crate::registry::Definition;

/// A field, whether an entry has it, whether it applies there, and what it is for.
type Field = (&'static str, bool, bool, &'static str);

impl Resolver<'_> {
    pub(super) fn check_param_entries(&mut self, signature: &Signature, params: &[Param]) {
        let Some(table) = self.overlay.params.get(signature.owner) else { return };
        for param in params {
            if let Some(entry) = table.get(&param.name).filter(|_| !is_gap(param)) {
                let subject = format!("`{}` of {}", param.name, signature.owner);
                self.refuse(entry, &subject, &param_fields(&entry.facts, signature.kind, param));
            }
        }
    }

    pub(super) fn check_type_entries(&mut self) {
        for (name, entry) in self.overlay.types.iter() {
            let Some(raw) = self.registry.types.get(name) else { continue };
            let can_be_stated = matches!(raw.definition, Definition::Foreign)
                || (self.is_handle(name)
                    && matches!(self.element(&CType::named(name), None), Ok(Element::Handle(_))));
            let is_handle = matches!(self.model.types[name].kind, TypeKind::Handle { .. });
            let is_number = self.model.primitive(name).is_some();
            let fields = [
                (
                    "type",
                    entry.facts.c_type.is_some(),
                    can_be_stated,
                    "another API's type, or a handle",
                ),
                ("exclusive", entry.facts.exclusive, is_handle, "a handle"),
                ("number", entry.facts.number, is_number, "a typedef of a number"),
            ];
            self.refuse(entry, name, &fields);
        }
    }

    fn refuse<T>(&mut self, entry: &Entry<T>, subject: &str, fields: &[Field]) {
        for (field, is_given, applies, what) in fields {
            if *is_given && !applies && self.mode.must_use(entry.owner) {
                self.problems.push(entry.place.problem(
                    format!("`{field}` does not apply to {subject}: it is for {what}"),
                    "remove the field, or move it; docs/overlay.md describes each",
                ));
            }
        }
    }
}

fn param_fields(facts: &ParamFacts, kind: Kind, param: &Param) -> [Field; 11] {
    use Shape::*;
    let shape = &param.shape;
    let has_length = !matches!(shape, Properties(_) | UserData | Opaque { .. });
    let is_list = matches!(shape, Texts { .. } | Blobs { .. });
    let is_block = matches!(shape, Selected { .. });
    let is_selected = is_block || matches!(shape, SelectedArray { .. });
    let is_number = matches!(shape, Value(Element::Number(_) | Element::Group(_)));
    let is_passed = kind != Kind::Struct;
    let is_argument = kind == Kind::Command && param.name != RETURN;
    let is_event = matches!(shape, One(Element::Handle(handle)) if handle == "cl_event");
    [
        ("as", facts.holds.is_some(), shape.group().is_some(), "integers"),
        ("length", facts.length.is_some(), has_length, "an array, a block or memory"),
        ("lengths", facts.lengths.is_some(), is_list, "a list of strings or blocks"),
        (
            "selected_by",
            facts.selected_by.is_some(),
            is_selected,
            "what is not `opaque` or `memory`",
        ),
        ("part", facts.part.is_some(), is_block, "a block with `selected_by`"),
        ("memory", facts.memory.is_some(), matches!(shape, Memory { .. }), "what is not `opaque`"),
        ("repeats", facts.repeats.is_some(), matches!(shape, Callback { .. }), "a callback"),
        (
            "nullable",
            facts.nullable.is_some(),
            is_passed && !is_number,
            "a pointer or a handle outside a struct",
        ),
        ("direction", facts.direction.is_some(), is_argument, "a command's parameter"),
        ("ownership", facts.ownership.is_some(), is_passed, "a parameter or a result"),
        (
            "lifetime",
            facts.lifetime.is_some(),
            is_argument && !is_event && *shape != UserData,
            "a command's parameter, other than its event and `user_data`",
        ),
    ]
}
