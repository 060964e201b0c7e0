//! Counts that the rules may have missed. A safe method would then let the driver pass the end of what it is given.

use heck::ToSnakeCase;

use super::rules::{RETURN, Signature, is_error_code};
use super::{NO_FACT, PASTE, Resolver, is_gap};
use crate::model::{Direction, Element, GroupKind, Length, Param, Shape, Space};

/// An integer is above suspicion only if its name ends in one of these.
const NO_COUNTS: [&str; 6] = ["offset", "pitch", "index", "level", "miplevel", "plane"];

impl Resolver<'_> {
    pub(super) fn check_counts(&mut self, signature: &Signature, params: &mut [Param]) {
        // A count may well be that of a pointer which is yet to be explained.
        if params.iter().any(|it| it.name != RETURN && is_gap(it)) {
            return;
        }
        for index in 0..params.len() {
            let doubt = self.idle_integer(signature, params, index);
            let doubt = doubt.or_else(|| self.second_array(signature, params, index));
            let doubt = doubt.or_else(|| idle_sizes(signature, params, index));
            let Some(Doubt { count, pointer, field, denial }) = doubt else { continue };
            let (owner, slot) = (signature.owner, &signature.slots[pointer]);
            let key = signature.key(&slot.name);
            self.gaps.push(slot.place.problem(
                format!("nothing says whether `{count}` of {owner} counts `{}`", slot.name),
                format!(
                    "{PASTE}\n# If it does not: {denial}\n\
                     # If it counts the bytes of a struct: {key} = {{ opaque = \"WHAT IT IS\" }}\n\
                     {key} = {{ {field} = \"{count}\", why = \"REASON\" }}"
                ),
            ));
            params[pointer].shape = Shape::Opaque { why: NO_FACT.to_owned() };
        }
    }

    /// An integer that no pointer uses, beside one whose length could be that integer.
    fn idle_integer(&self, signature: &Signature, params: &[Param], index: usize) -> Option<Doubt> {
        let (slot, count) = (&signature.slots[index], params[index].name.clone());
        let words = count.to_snake_case();
        let is_plainly_no_count = !words.starts_with("num")
            && words.rsplit('_').next().is_some_and(|last| NO_COUNTS.contains(&last));
        let is_beside_opaque = params[index.saturating_sub(1)..params.len().min(index + 2)]
            .iter()
            .any(|it| it.name != RETURN && matches!(it.shape, Shape::Opaque { .. }));
        let is_integer = match &params[index].shape {
            Shape::Value(Element::Number(number)) => !number.is_float(),
            // Each typedef of an integer makes a group.
            Shape::Value(Element::Group(name)) => {
                let group = &self.model.groups[name];
                group.kind == GroupKind::Enum && group.members.is_empty()
            }
            _ => false,
        };
        let is_idle = is_integer
            && count != RETURN
            && !is_used(&params[index], params)
            && !is_plainly_no_count
            && !is_beside_opaque;
        let could_be_counted = |other: &usize| {
            let (param, stated) =
                (&params[*other], self.stated(signature, &signature.slots[*other]));
            let follows_a_number = *other == index + 1 && words.starts_with("num_");
            let is_optional_output = stated.nullable == Some(true)
                && param.direction == Direction::Out
                && !follows_a_number;
            match &param.shape {
                _ if is_error_code(&stated) => false,
                Shape::One(_) if is_optional_output || is_used(param, params) => false,
                Shape::Text | Shape::One(_) | Shape::Array { length: Length::Fixed(_), .. } => true,
                Shape::Array { .. } | Shape::Bytes { .. } => {
                    other + 1 == index && stated.length.is_none()
                }
                Shape::Memory { space: Space::Host, length: Some(_) } => stated.length.is_none(),
                _ => false,
            }
        };
        let distance =
            |other: &usize| (!count.contains(&params[*other].name), other.abs_diff(index));
        let pointer =
            (0..params.len()).filter(|_| is_idle).filter(could_be_counted).min_by_key(distance)?;
        let denial = format!("{} = {{ why = \"WHAT IT MEANS\" }}", signature.key(&count));
        let doubt = Doubt { count, pointer, field: "length", denial };
        self.stated(signature, slot).why.is_none().then_some(doubt)
    }

    /// A pointer that the rules take for one element, right after an array whose count it may share.
    fn second_array(&self, signature: &Signature, params: &[Param], index: usize) -> Option<Doubt> {
        let (slot, param) = (&signature.slots[index], &params[index]);
        let (Shape::Array { length: Length::Param(count), .. }
        | Shape::Texts { count, .. }
        | Shape::Blobs { count, .. }) = &params[index.checked_sub(1)?].shape
        else {
            return None;
        };
        let is_guess = matches!(param.shape, Shape::One(_))
            && !is_used(param, params)
            && self.stated(signature, slot).length.is_none();
        let denial = format!("{} = {{ length = 1, why = \"REASON\" }}", signature.key(&slot.name));
        is_guess.then(|| Doubt { count: count.clone(), pointer: index, field: "length", denial })
    }
}

/// Integers that no list uses, as many as the strings of a list that is taken to have NULs.
fn idle_sizes(signature: &Signature, params: &[Param], index: usize) -> Option<Doubt> {
    let sizes = &params[index];
    let Shape::Array { of: Element::Number(number), length: Length::Param(own) } = &sizes.shape
    else {
        return None;
    };
    let is_idle = !number.is_float() && sizes.direction == Direction::In && !is_used(sizes, params);
    let is_list =
        |it: &Param| matches!(&it.shape, Shape::Texts { count, lengths: None } if count == own);
    let pointer = params.iter().position(is_list).filter(|_| is_idle)?;
    let denial = format!("{} = {{ opaque = \"WHAT THEY ARE\" }}", signature.key(&sizes.name));
    Some(Doubt { count: sizes.name.clone(), pointer, field: "lengths", denial })
}

struct Doubt {
    count: String,
    pointer: usize,
    /// The field of the pointer's entry that would name the count.
    field: &'static str,
    /// The entry that says that the count is not the pointer's.
    denial: String,
}

fn is_used(param: &Param, params: &[Param]) -> bool {
    params.iter().any(|other| other.shape.mentions().contains(&&param.name))
}
