//! The value and the type of each constant, and the function-like macros.

use std::collections::HashMap;

use super::Resolver;
use crate::c::{CType, Expression, Number, Parsed, Primitive, Scope};
use crate::model::{Constant, Content, GroupKind, Macro, Member, Model, Value};
use crate::registry::Definition;

/// What constants without a group are typed as, where the registry has these.
const SCALARS: [&str; 6] = ["cl_int", "cl_uint", "cl_long", "cl_ulong", "cl_float", "cl_double"];

impl Resolver<'_> {
    pub(super) fn constants(&mut self) {
        let types = self.types_by_use();
        let (mut narrow, mut wide) = (self.registry.evaluator(32), self.registry.evaluator(64));
        let mut resolve = |name: &String, expression: &Expression| {
            let (narrow, wide) = (narrow.constant(name)?, wide.constant(name)?);
            let borrowed = expression.names().into_iter().find_map(|other| types.get(other));
            let c_type = types.get(name.as_str()).or(borrowed).cloned();
            let c_type = c_type.unwrap_or_else(|| self.natural_type(wide.primitive()));
            let primitive = self.model.primitive(&c_type).unwrap_or(wide.primitive());
            Ok::<_, String>(Constant {
                value: value(narrow, wide, primitive)?,
                c_type,
                origin: self.origin(name),
            })
        };
        let constants = self.registry.constants.iter();
        let resolved: Vec<_> = constants.map(|(name, raw)| resolve(name, &raw.value)).collect();
        for ((name, raw), constant) in self.registry.constants.iter().zip(resolved) {
            match constant {
                Ok(constant) => _ = self.model.constants.insert(name.clone(), constant),
                Err(cause) => self.problems.push(raw.place.problem(
                    format!("the constant `{name}` cannot be used: {cause}"),
                    "correct its value",
                )),
            }
        }
        self.macros();
    }

    /// Tells the users of a constant that Khronos renamed what to write instead.
    pub(super) fn name_successors(&mut self) {
        let Model { groups, constants, .. } = &mut self.model;
        for group in groups.values() {
            let bits = |member: &Member| constants.get(&member.name)?.value.bits();
            let (retired, current): (Vec<_>, Vec<_>) =
                group.members.iter().partition(|it| self.registry.retired.contains_key(&it.name));
            let current: HashMap<_, _> =
                current.into_iter().rev().map(|it| (bits(it), &it.name)).collect();
            let pairs =
                retired.into_iter().filter_map(|it| Some((&it.name, *current.get(&bits(it))?)));
            for (old, new) in pairs.collect::<Vec<_>>() {
                if let Some(constant) = constants.get_mut(old) {
                    let release = &self.registry.retired[old];
                    constant.origin.retired =
                        Some(format!("Khronos replaced it with {new} in {release}"));
                }
            }
        }
    }

    /// C leaves constants untyped. Here each gets the type that saves most users a cast.
    fn types_by_use(&self) -> HashMap<String, String> {
        let mut types = HashMap::new();
        let mut set = |name: &str, c_type: &str| {
            types.entry(name.to_owned()).or_insert_with(|| c_type.to_owned());
        };
        // A name that is both a query and a property key is more often the query.
        let mut groups: Vec<_> = self.model.groups.values().collect();
        groups.sort_by_key(|group| (group.kind == GroupKind::Properties, self.rank(&group.c_type)));
        for group in groups {
            for member in &group.members {
                set(&member.name, &group.c_type);
                if let Some(Content::Terminated { end, .. }) = member.content() {
                    set(end, &group.c_type);
                }
                let c_type = member.payload.as_ref().and_then(|payload| payload.c_type.as_ref());
                c_type.and_then(length_name).into_iter().for_each(|name| set(name, "size_t"));
            }
        }
        for raw in self.registry.types.values() {
            if let Definition::Struct(members) = &raw.definition {
                let lengths = members.iter().filter_map(|member| length_name(&member[0].c_type));
                lengths.for_each(|name| set(name, "size_t"));
            }
        }
        for raw in self.registry.macros.values() {
            raw.body.names().into_iter().for_each(|name| set(name, "cl_uint"));
        }
        for (name, raw) in &self.registry.constants {
            if let Expression::Cast(c_type, _) = &raw.value {
                set(name, c_type);
            }
        }
        types
    }

    fn natural_type(&self, primitive: Primitive) -> String {
        let scalar = SCALARS.into_iter().find(|name| self.model.primitive(name) == Some(primitive));
        scalar.unwrap_or(primitive.c_name()).to_owned()
    }

    fn macros(&mut self) {
        for (name, raw) in &self.registry.macros {
            let is_uint = |used: &str| {
                let constant = self.model.constants.get(used);
                constant.and_then(|used| self.model.primitive(&used.c_type)) == Some(Primitive::U32)
            };
            let known = |used: &str| raw.params.iter().any(|param| param == used) || is_uint(used);
            let body = raw.body.to_string();
            // Printing adds parentheses, which may pass the parser's limits.
            let plain = is_plain(&raw.body) && Expression::parse(&body).is_ok();
            if plain && raw.body.names().into_iter().all(known) {
                let resolved =
                    Macro { params: raw.params.clone(), body, origin: self.origin(name) };
                self.model.macros.insert(name.clone(), resolved);
            } else {
                self.problems.push(raw.place.problem(
                    format!("the macro {name} is more than short arithmetic on cl_uint values"),
                    "use only its parameters, 32-bit constants and binary operators",
                ));
            }
        }
    }
}

fn is_plain(expression: &Expression) -> bool {
    match expression {
        Expression::Name(_) | Expression::Literal(Number::Integer(0..=0xffff_ffff, _)) => true,
        Expression::Binary(left, _, right) => is_plain(left) && is_plain(right),
        _ => false,
    }
}

fn length_name(c_type: &CType) -> Option<&str> {
    if let CType::Array { length, .. } = c_type { length.as_deref() } else { None }
}

fn value(narrow: Number, wide: Number, primitive: Primitive) -> Parsed<Value> {
    let (narrow, wide) = match (narrow, wide) {
        (Number::Integer(narrow, _), Number::Integer(wide, _)) => (narrow, wide),
        (_, Number::Float(value, _)) if primitive == Primitive::F32 => {
            return Ok(Value::Float(format!("{:?}", value as f32)));
        }
        (_, Number::Float(value, _)) if primitive == Primitive::F64 => {
            return Ok(Value::Float(format!("{value:?}")));
        }
        _ => return Err(format!("a fraction is no {}", primitive.c_name())),
    };
    // As in C, a value may have the other sign, so long as no bits are lost.
    let bits = primitive.bits(64);
    if primitive.is_float() || !(-1 << (bits - 1)..1 << bits).contains(&wide) {
        return Err(format!("{wide} does not fit its type, {}", primitive.c_name()));
    }
    Ok(match (primitive.wrap(narrow, 32), primitive.wrap(wide, 64)) {
        (narrow, wide) if narrow != wide => {
            Value::ByPointerWidth { bits32: u64::from(narrow as u32), bits64: wide as u64 }
        }
        (_, wide) => u64::try_from(wide).map_or(Value::Negative(wide as i64), Value::Unsigned),
    })
}
