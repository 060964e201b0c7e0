//! What C types come down to with 64-bit pointers, in registries that nothing has checked.

use std::iter;

use crate::c::{CType, Declaration, Primitive};
use crate::registry::{Definition, MAX_TYPE_DEPTH, Registry};

/// How many types one question may visit, since a type could contain itself.
const STEPS: u32 = 256;

#[derive(Debug, PartialEq)]
pub struct Layout {
    pub size: u64,
    align: u64,
    pub offsets: Vec<u64>,
}

/// Nothing if a member's type is another API's, or is not defined.
pub fn layout(registry: &Registry, members: &[Vec<Declaration>]) -> Option<Layout> {
    let mut steps = STEPS + 4 * members.len() as u32;
    place(registry, members, &mut steps)
}

fn place(registry: &Registry, members: &[Vec<Declaration>], steps: &mut u32) -> Option<Layout> {
    let mut layout = Layout { size: 0, align: 1, offsets: Vec::new() };
    for member in members {
        let (mut size, mut align) = (0, 1);
        for part in member {
            let measured = measure(registry, &part.c_type, steps)?;
            (size, align) = (size.max(measured.0), align.max(measured.1));
        }
        let offset = layout.size.checked_next_multiple_of(align)?;
        layout.offsets.push(offset);
        layout.size = offset.checked_add(size)?;
        layout.align = layout.align.max(align);
    }
    Some(Layout { size: layout.size.checked_next_multiple_of(layout.align)?, ..layout })
}

/// Size and alignment.
fn measure(registry: &Registry, c_type: &CType, steps: &mut u32) -> Option<(u64, u64)> {
    *steps = steps.checked_sub(1)?;
    match underlying(registry, c_type) {
        CType::Pointer { .. } | CType::FunctionPointer { .. } => Some((8, 8)),
        CType::Array { of, length } => {
            let (size, align) = measure(registry, of, steps)?;
            let length = registry.array_length(length.as_ref()?).ok()?;
            Some((size.checked_mul(length.into())?, align))
        }
        CType::Named(name) => match registry.types.get(name).map(|found| &found.definition) {
            Some(Definition::Struct(members)) => {
                // Half the steps for each level keeps the recursion shallow.
                let mut half = (*steps / 2).min(STEPS);
                *steps -= half;
                let inner = place(registry, members, &mut half)?;
                *steps += half;
                Some((inner.size, inner.align))
            }
            _ => Primitive::from_c(name).map(|it| u64::from(it.bits(64) / 8)).map(|it| (it, it)),
        },
    }
}

fn underlying<'a>(registry: &'a Registry, c_type: &'a CType) -> &'a CType {
    let target = |c_type: &&CType| match &registry.types.get(c_type.name()?)?.definition {
        Definition::Typedef(target) => Some(target),
        _ => None,
    };
    iter::successors(Some(c_type), target).take(MAX_TYPE_DEPTH).last().unwrap_or(c_type)
}

/// Whether a value of the old type can be passed as the new. Names, signs and `const` do not matter.
pub fn is_compatible(registries: [&Registry; 2], old: &CType, new: &CType) -> bool {
    compatible(registries, old, new, &mut { STEPS })
}

fn compatible(registries: [&Registry; 2], old: &CType, new: &CType, steps: &mut u32) -> bool {
    // A change to the type behind a name is reported for that type.
    if old == new || *steps == 0 {
        return old == new;
    }
    *steps -= 1;
    match (underlying(registries[0], old), underlying(registries[1], new)) {
        (CType::Named(old), CType::Named(new)) => {
            let class =
                |name| Primitive::from_c(name).map(|it| (it.bits(32), it.bits(64), it.is_float()));
            old == new || (class(old).is_some() && class(old) == class(new))
        }
        (CType::Pointer { to: old, .. }, CType::Pointer { to: new, .. }) => {
            old.is("void") || new.is("void") || compatible(registries, old, new, steps)
        }
        // The lengths show in the layout.
        (CType::Array { of: old, .. }, CType::Array { of: new, .. }) => {
            compatible(registries, old, new, steps)
        }
        (
            CType::FunctionPointer { returns: old_result, params: old },
            CType::FunctionPointer { returns: new_result, params: new },
        ) => {
            let params = iter::zip(old, new).map(|(old, new)| (&old.c_type, &new.c_type));
            let mut pairs = params.chain([(&**old_result, &**new_result)]);
            old.len() == new.len()
                && pairs.all(|(old, new)| compatible(registries, old, new, steps))
        }
        _ => false,
    }
}
