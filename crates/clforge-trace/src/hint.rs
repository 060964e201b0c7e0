//! Tells the compiler which way a branch goes, so that the usual call runs in a straight line.

#[cold]
#[inline(always)]
fn rare() {}

#[inline(always)]
pub fn usually(condition: bool) -> bool {
    if !condition {
        rare();
    }
    condition
}

#[inline(always)]
pub fn rarely(condition: bool) -> bool {
    if condition {
        rare();
    }
    condition
}
