//! The types that the user gives for memory whose kernel does not declare what it holds.

use super::{Param, Scalar};

#[derive(Clone, Debug)]
pub struct Assumption {
    /// A kernel or a declared type. Without one, it is for every type that is not known.
    pub name: Option<String>,
    pub scalar: Scalar,
}

/// Kernels also declare bytes to cast them, as OpenCV's do.
pub fn is_byte(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::Signed(1) | Scalar::Unsigned(1))
}

/// How to read what `kernel` has written through `param`. Of like assumptions the last counts.
pub fn settle(
    all: &[Assumption],
    declared: Option<Scalar>,
    kernel: &str,
    param: Option<&Param>,
) -> Option<Scalar> {
    let given = |name| all.iter().rfind(|it| it.name.as_deref() == name).map(|it| it.scalar);
    let named = || given(Some(kernel)).or_else(|| given(Some(param?.pointee())));
    match declared {
        None => named().or_else(|| given(None)),
        Some(byte) if is_byte(byte) => named().or(declared),
        Some(_) => declared,
    }
}
