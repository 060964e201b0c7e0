//! Tells whether a slice is of an [`Svm`](super::Svm) that is mapped.
//!
//! A driver takes such a slice for the allocation itself. NVIDIA's then copies to or from the device's stale side
//! of it, and for another context's the specification leaves the copy undefined.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The size of each, by its address.
fn sizes() -> MutexGuard<'static, BTreeMap<usize, usize>> {
    static SIZES: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
    SIZES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn add(address: usize, size: usize) {
    sizes().insert(address, size);
}

/// This must come before the memory is freed, after which its address may be another's.
pub fn remove(address: usize) {
    sizes().remove(&address);
}

pub fn hold<T>(slice: &[T]) -> bool {
    let address = slice.as_ptr().addr();
    sizes().range(..=address).next_back().is_some_and(|(start, size)| address - start < *size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allocation_holds_just_its_own_bytes_until_it_is_removed() {
        let bytes = [0_u8; 4];
        let held = || [0, 1, 2, 3].map(|start| hold(&bytes[start..]));
        add(bytes[1..].as_ptr().addr(), 2);
        assert_eq!(held(), [false, true, true, false]);
        remove(bytes[1..].as_ptr().addr());
        assert_eq!(held(), [false; 4]);
    }
}
