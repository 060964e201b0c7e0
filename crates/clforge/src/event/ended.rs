//! Being sure that a command has let go of its memory, which a failed wait does not prove.

use std::mem::ManuallyDrop;

use super::Event;

/// Whether the command has completed or failed.
pub fn has_ended(event: &Event) -> bool {
    event.status().is_ok_and(|status| status.raw() <= 0)
}

/// A callback that drops `value`. If it is refused or never called, the value leaks.
pub fn dropping<Outcome>(value: impl Send + 'static) -> impl FnOnce(Outcome) + Send {
    let held = ManuallyDrop::new(value);
    move |_| drop(ManuallyDrop::into_inner(held))
}

pub fn block_until(event: &Event) {
    clforge_safe::ended::block_until(event.as_cl());
}
