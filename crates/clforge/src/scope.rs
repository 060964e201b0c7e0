//! Non-blocking transfers of borrowed memory.

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::event::ended;
use crate::{Buffer, Event, Pod, Result};

/// Runs `body`, whose transfers do not block and may borrow. They have all ended when it returns,
/// also after an error or a panic.
///
/// ```no_run
/// # fn run(left: &clforge::Buffer<f32>, right: &clforge::Buffer<f32>) -> clforge::Result<()> {
/// let mut both = vec![0.0; left.len() + right.len()];
/// let (first, second) = both.split_at_mut(left.len());
/// clforge::scope(|scope| {
///     scope.read(left, 0, first)?;
///     scope.read(right, 0, second)
/// })?;
/// # Ok(()) }
/// ```
///
/// # Errors
/// That of `body`, else that of the first transfer that failed. An error of another type can leave
/// `body` as its value, within `Ok`.
pub fn scope<'env, R>(body: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
    let scope = Scope { transfers: RefCell::default(), borrowed: PhantomData };
    let result = body(&scope)?;
    scope.transfers.borrow().iter().try_for_each(Event::wait)?;
    Ok(result)
}

/// Starts transfers that end before [`scope`] returns.
#[derive(Debug)]
pub struct Scope<'env> {
    transfers: RefCell<Vec<Event>>,
    /// Invariant, so that nothing shorter-lived can be lent.
    borrowed: PhantomData<&'env mut &'env ()>,
}

impl<'env> Scope<'env> {
    /// Like [`Buffer::read`], but does not block.
    pub fn read<T: Pod>(
        &self,
        from: &Buffer<T>,
        offset: usize,
        to: &'env mut [T],
    ) -> Result<Event> {
        // SAFETY: the slice stays borrowed until the scope is dropped, which waits for the event.
        self.track(unsafe { from.start_read(offset, to) }?)
    }

    /// Like [`Buffer::write`], but does not block.
    pub fn write<T: Pod>(&self, to: &Buffer<T>, offset: usize, from: &'env [T]) -> Result<Event> {
        // SAFETY: as in `read`.
        self.track(unsafe { to.start_write(offset, from) }?)
    }

    fn track(&self, event: Event) -> Result<Event> {
        // Kept before anything that can fail, since `clone` may panic.
        let mut transfers = self.transfers.borrow_mut();
        transfers.push(event);
        let event = &transfers[transfers.len() - 1];
        event.flush()?;
        Ok(event.clone())
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.transfers.get_mut().iter().for_each(ended::block_until);
    }
}
