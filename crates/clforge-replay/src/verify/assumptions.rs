//! The types that the user gives for memory whose kernel does not declare what it holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::kernel::pointee;
use super::{Param, Scalar};

#[derive(Clone, Debug)]
pub struct Assumption {
    /// A kernel or a declared type. Without one, it is for every type that is not known.
    name: Option<String>,
    scalar: Scalar,
    has_applied: Arc<AtomicBool>,
}

impl Assumption {
    pub fn new(name: Option<&str>, scalar: Scalar) -> Self {
        Self { name: name.map(pointee), scalar, has_applied: Arc::default() }
    }

    /// Its name, unless it or a clone has applied to some result.
    pub fn idle_name(&self) -> Option<&str> {
        self.name.as_deref().filter(|_| !self.has_applied.load(Ordering::Relaxed))
    }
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
    if all.is_empty() || declared.is_some_and(|scalar| !is_byte(scalar)) {
        return declared;
    }
    let named = |name: &str| all.iter().rfind(|it| it.name == Some(pointee(name)));
    let chosen = named(kernel)
        .or_else(|| named(&clforge_analysis::demangled(kernel)))
        .or_else(|| named(&param?.type_name))
        .or_else(|| all.iter().rfind(|it| it.name.is_none() && declared.is_none()));
    let Some(chosen) = chosen else { return declared };
    chosen.has_applied.store(true, Ordering::Relaxed);
    Some(chosen.scalar)
}
