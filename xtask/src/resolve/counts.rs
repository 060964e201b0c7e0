//! Counts that no pointer uses. Where the rules have missed one, a safe method would let the driver read past an end.

use heck::ToSnakeCase;

use super::rules::Signature;
use super::{NO_FACT, PASTE, Resolver};
use crate::model::{Element, Param, Shape};

impl Resolver<'_> {
    pub(super) fn check_counts(&mut self, signature: &Signature, params: &mut [Param]) {
        for (index, count) in signature.slots.iter().enumerate() {
            let is_used = params.iter().any(|it| it.shape.mentions().contains(&&count.name));
            let is_integer =
                matches!(params[index].shape, Shape::Value(Element::Number(it)) if !it.is_float());
            if is_used || !is_integer || !is_a_count(&count.name) {
                continue;
            }
            let is_guessed = |other: &usize| {
                let is_guess = match params[*other].shape {
                    Shape::Text | Shape::One(Element::Struct(_)) => true,
                    Shape::Array { .. } | Shape::Bytes { .. } => other + 1 == index,
                    _ => false,
                };
                is_guess && self.stated(signature, &signature.slots[*other]).length.is_none()
            };
            let nearest = (0..params.len()).filter(is_guessed).min_by_key(|it| it.abs_diff(index));
            let Some(pointer) = nearest.map(|index| &mut params[index]) else { continue };
            if self.stated(signature, count).why.is_some() {
                continue;
            }
            let (owner, name) = (signature.owner, &count.name);
            self.gaps.push(count.place.problem(
                format!("nothing says whether `{name}` of {owner} counts `{}`", pointer.name),
                format!(
                    "{PASTE}\n# If it does not: {} = {{ why = \"WHAT IT COUNTS\" }}\n\
                     {} = {{ length = \"{name}\", why = \"REASON\" }}",
                    signature.key(name),
                    signature.key(&pointer.name),
                ),
            ));
            pointer.shape = Shape::Opaque { why: NO_FACT.to_owned() };
        }
    }
}

fn is_a_count(name: &str) -> bool {
    const WORDS: [&str; 7] = ["num", "n", "count", "length", "len", "size", "bytes"];
    name.to_snake_case().split('_').any(|word| WORDS.contains(&word))
}
