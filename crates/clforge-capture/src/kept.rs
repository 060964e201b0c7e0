//! Keeps the tracer's memory reachable, also in a forked child, or LeakSanitizer would fail the program for it.

use std::iter::successors;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Holds one block's address. It is never freed, but is used again.
#[derive(Default)]
struct Hook {
    block: AtomicPtr<()>,
    older: AtomicPtr<Hook>,
}

static NEWEST: AtomicPtr<Hook> = AtomicPtr::new(null_mut());

fn hooks() -> impl Iterator<Item = &'static Hook> {
    // SAFETY: a link is null, or leads to a hook.
    let follow = |link: &AtomicPtr<Hook>| unsafe { link.load(Acquire).as_ref() };
    successors(follow(&NEWEST), move |hook| follow(&hook.older))
}

/// Moves a value to the heap.
pub fn keep<T>(value: T) -> *mut T {
    let block = Box::into_raw(Box::new(value));
    let take =
        |hook: &Hook| hook.block.compare_exchange(null_mut(), block.cast(), Relaxed, Relaxed);
    if !hooks().any(|hook| take(hook).is_ok()) {
        let hook: &Hook =
            Box::leak(Box::new(Hook { block: AtomicPtr::new(block.cast()), ..Hook::default() }));
        let _always_set = NEWEST.fetch_update(Release, Acquire, |older| {
            hook.older.store(older, Relaxed);
            Some(std::ptr::from_ref(hook).cast_mut())
        });
    }
    block
}

/// # Safety
/// The block must be from [`keep`], and nothing else may use it again.
pub unsafe fn take_back<T>(block: *mut T) -> Box<T> {
    if let Some(hook) = hooks().find(|hook| hook.block.load(Relaxed) == block.cast()) {
        hook.block.store(null_mut(), Relaxed);
    }
    // SAFETY: the caller vouches for it.
    unsafe { Box::from_raw(block) }
}
