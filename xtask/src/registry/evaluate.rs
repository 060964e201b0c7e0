//! The values of constants, and what typedefs come down to.

use std::collections::HashMap;

use super::{Definition, Registry};
use crate::c::{Expression, Number, Parsed, Primitive, Scope};

pub const MAX_TYPE_DEPTH: usize = 16;
const MAX_REFERENCE_DEPTH: usize = 8;
const MAX_ARRAY_LENGTH: i128 = 1 << 16;

/// Works out each constant once, for one width of pointers.
pub struct Evaluator<'a> {
    registry: &'a Registry,
    pointer_bits: u32,
    known: HashMap<String, Parsed<Number>>,
    depth: usize,
}

impl Registry {
    pub fn evaluator(&self, pointer_bits: u32) -> Evaluator<'_> {
        Evaluator { registry: self, pointer_bits, known: HashMap::new(), depth: 0 }
    }

    /// The number between an array's brackets.
    pub fn array_length(&self, text: &str) -> Parsed<u32> {
        match Expression::parse(text)?.evaluate(&mut self.evaluator(64))? {
            Number::Integer(length @ 1..=MAX_ARRAY_LENGTH, _) => Ok(length as u32),
            _ => Err(format!("the array length `{text}` is not from 1 to {MAX_ARRAY_LENGTH}")),
        }
    }
}

impl Scope for Evaluator<'_> {
    fn pointer_bits(&self) -> u32 {
        self.pointer_bits
    }

    fn primitive(&self, type_name: &str) -> Option<Primitive> {
        let target = |name: &&str| match &self.registry.types.get(*name)?.definition {
            Definition::Typedef(target) => target.name(),
            _ => None,
        };
        let chain = std::iter::successors(Some(type_name), target);
        chain.take(MAX_TYPE_DEPTH + 1).find_map(Primitive::from_c)
    }

    fn constant(&mut self, name: &str) -> Parsed<Number> {
        if let Some(known) = self.known.get(name) {
            return known.clone();
        }
        let raw = self.registry.constants.get(name);
        let raw = raw.ok_or_else(|| format!("`{name}` is not defined"))?;
        if self.depth == MAX_REFERENCE_DEPTH {
            return Err(format!(
                "it uses itself, or a chain of over {MAX_REFERENCE_DEPTH} constants"
            ));
        }
        self.depth += 1;
        let number = raw.value.evaluate(self);
        self.depth -= 1;
        self.known.insert(name.to_owned(), number.clone());
        number
    }
}
