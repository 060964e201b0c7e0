//! Keeps commands away from a buffer while it gets a new part, where a driver needs that.

use std::ptr;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use crate::{Queue, Result, quirks};

/// A whole and its parts share one. On most drivers it does nothing.
#[derive(Clone, Debug)]
pub struct PartLock(Option<Arc<RwLock<()>>>);

impl PartLock {
    pub fn new(queue: &Queue) -> Self {
        Self(quirks::races_with_new_parts(queue.device()).then(Arc::default))
    }

    /// To be held until a command on the buffer is in the order of its queue.
    pub fn for_command(&self) -> Option<RwLockReadGuard<'_, ()>> {
        self.0.as_deref().map(read)
    }

    /// Runs `enqueue` with the same for several buffers.
    pub fn for_command_on<'a, T>(
        all: impl IntoIterator<Item = &'a Self, IntoIter: Clone>,
        enqueue: impl FnOnce() -> T,
    ) -> T {
        read_in_order(all.into_iter().filter_map(|it| it.0.as_deref()), 0, enqueue)
    }

    /// Adds it to a list that has each lock once, in the order in which they must be taken.
    #[cfg(feature = "experimental")]
    pub fn add_to(&self, all: &mut Vec<Self>) {
        let address = |lock: &Self| lock.0.as_ref().map(Arc::as_ptr);
        if let Err(place) = all.binary_search_by_key(&address(self), address) {
            all.insert(place, self.clone());
        }
    }

    /// Runs `make` when `queue`, which is the buffer's, has no command on the buffer and can get none.
    pub fn for_new_part<T>(&self, queue: &Queue, make: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(lock) = &self.0 else { return make() };
        // First without the lock: the queue may be waiting for a thread that has a command to give.
        queue.finish()?;
        let _alone = lock.write().unwrap_or_else(PoisonError::into_inner);
        queue.finish()?;
        make()
    }
}

fn read(lock: &RwLock<()>) -> RwLockReadGuard<'_, ()> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

/// Takes the locks whose addresses are `above` that one. A waiting writer stops readers, so taking a lock twice, or
/// two in either order, could deadlock.
fn read_in_order<'a, T>(
    locks: impl Iterator<Item = &'a RwLock<()>> + Clone,
    above: usize,
    then: impl FnOnce() -> T,
) -> T {
    let addressed = locks.clone().map(|lock| (ptr::from_ref(lock).addr(), lock));
    let next = addressed.filter(|it| it.0 > above).min_by_key(|it| it.0);
    let Some((address, lock)) = next else { return then() };
    let _held = read(lock);
    read_in_order(locks, address, then)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn locks_are_taken_by_address_and_held_for_the_call() {
        let locks = [RwLock::new(()), RwLock::new(())];
        let [low, high] = &locks;
        let is_read = |lock: &RwLock<()>| lock.try_write().is_err();
        thread::scope(|threads| {
            let _writer = high.write().unwrap();
            let check = move || assert!(is_read(low) && is_read(high));
            threads.spawn(move || read_in_order([high, low, high].into_iter(), 0, check));
            let pause = || thread::sleep(std::time::Duration::from_millis(1));
            assert!((0..60_000).inspect(|_| pause()).any(|_| is_read(low)));
        });
    }
}
