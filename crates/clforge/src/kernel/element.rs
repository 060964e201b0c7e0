//! The built-in types of OpenCL C, and the Rust types that are the same.

use std::any::{TypeId, type_name};

/// A Rust type, as far as a kernel cares.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    id: TypeId,
    size: usize,
    name: fn() -> &'static str,
}

/// A scalar of OpenCL C, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIn {
    scalar: &'static Scalar,
    /// A vector of three is stored as one of four.
    lanes: usize,
}

#[derive(Debug)]
struct Scalar {
    name: &'static str,
    size: usize,
    /// The Rust type, and its arrays of each length in `LANES`.
    types: fn() -> [TypeId; LANES.len()],
}

const LANES: [usize; 7] = [1, 1, 2, 3, 4, 8, 16];

const fn scalar<T: 'static>(name: &'static str) -> Scalar {
    let types = || {
        [
            TypeId::of::<T>(),
            TypeId::of::<[T; 1]>(),
            TypeId::of::<[T; 2]>(),
            TypeId::of::<[T; 3]>(),
            TypeId::of::<[T; 4]>(),
            TypeId::of::<[T; 8]>(),
            TypeId::of::<[T; 16]>(),
        ]
    };
    Scalar { name, size: size_of::<T>(), types }
}

static SCALARS: [Scalar; 13] = [
    scalar::<i8>("char"),
    scalar::<u8>("uchar"),
    scalar::<i16>("short"),
    scalar::<u16>("ushort"),
    scalar::<i32>("int"),
    scalar::<u32>("uint"),
    scalar::<i64>("long"),
    scalar::<u64>("ulong"),
    scalar::<f32>("float"),
    scalar::<f64>("double"),
    scalar::<u16>("half"),
    scalar::<isize>(if isize::BITS == 64 { "long" } else { "int" }),
    scalar::<usize>(if usize::BITS == 64 { "ulong" } else { "uint" }),
];

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        // Rust has no `f16` yet, so `u16` holds the bits of a `half`.
        let plain = |name| if name == "half" { "ushort" } else { name };
        plain(self.name) == plain(other.name)
    }
}

impl Eq for Scalar {}

impl Element {
    #[inline]
    pub fn of<T: 'static>() -> Self {
        Self { id: TypeId::of::<T>(), size: size_of::<T>(), name: type_name::<T> }
    }

    pub fn name(self) -> &'static str {
        (self.name)()
    }

    fn built_in(self) -> Option<BuiltIn> {
        SCALARS.iter().find_map(|scalar| {
            let at = (scalar.types)().iter().position(|id| *id == self.id)?;
            Some(BuiltIn { scalar, lanes: LANES[at] })
        })
    }

    /// Whether it can be passed for `declared`. A type of the user's own need only be its size.
    pub fn is(self, declared: BuiltIn) -> bool {
        let fits = self.size == declared.scalar.size * declared.lanes;
        fits && self.built_in().is_none_or(|own| own == declared)
    }

    /// Whether an array of it can be passed for a pointer to `declared`. Kernels often read scalars
    /// as vectors, and anything as bytes. But a `float3` has room for four, so it steps over a `[f32; 3]`.
    pub fn is_item_for(self, declared: BuiltIn) -> bool {
        self.built_in().is_none_or(|own| match own.scalar == declared.scalar {
            true => (own.lanes, declared.lanes) != (3, 4),
            false => own.scalar.size == 1 || declared.scalar.size == 1,
        })
    }
}

impl PartialEq for Element {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl BuiltIn {
    /// Gives nothing for a struct or a typedef, whatever its name starts or ends with.
    pub fn parse(name: &str) -> Option<Self> {
        let name = name.replace("unsigned ", "u");
        let (base, digits) = name.split_at(name.trim_end_matches(char::is_numeric).len());
        let lanes = match digits {
            "" => 1,
            "3" => 4,
            "2" | "4" | "8" | "16" => digits.parse().ok()?,
            _ => return None,
        };
        Some(Self { scalar: SCALARS.iter().find(|scalar| scalar.name == base)?, lanes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_are_built_in() {
        for name in ["Point", "int_pair", "uint32", "float4x4", "struct int4", "print", "4", ""] {
            assert_eq!(BuiltIn::parse(name), None, "{name}");
        }
        assert_eq!(BuiltIn::parse("unsigned int"), BuiltIn::parse("uint"));
    }

    #[test]
    fn values_match_exactly_and_arrays_by_their_scalar() {
        let c = |name| BuiltIn::parse(name).unwrap();
        assert!(Element::of::<[f32; 4]>().is(c("float3")));
        assert!(!Element::of::<[f32; 3]>().is(c("float3")));
        assert!(!Element::of::<[f32; 3]>().is_item_for(c("float3")));
        assert!(Element::of::<[f32; 3]>().is_item_for(c("float")));
        assert!(Element::of::<u16>().is(c("half")));
        assert!(!Element::of::<i32>().is(c("uint")));
        assert!(Element::of::<std::num::Wrapping<u32>>().is(c("uint")));
        assert!(!Element::of::<std::num::Wrapping<u64>>().is(c("uint")));

        assert!(Element::of::<f32>().is_item_for(c("float4")));
        assert!(Element::of::<u8>().is_item_for(c("float")));
        assert!(!Element::of::<f64>().is_item_for(c("float")));
    }
}
