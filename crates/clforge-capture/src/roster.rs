//! Finds the calling thread's state without a call into the C library, which a filtered call has no time for.

use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{
    AtomicPtr, AtomicUsize,
    Ordering::{Acquire, Relaxed, Release},
};

const PLACE_BITS: u32 = 7;

/// Each thread has one place, which it shares with others. The first to come takes it, and the rest do without.
pub struct Roster<T>([Place<T>; 1 << PLACE_BITS]);

struct Place<T> {
    /// Zero while the place is free.
    owner: AtomicUsize,
    /// Only the owner uses it.
    state: AtomicPtr<T>,
}

impl<T> Roster<T> {
    pub const fn new() -> Self {
        Self(
            [const { Place { owner: AtomicUsize::new(0), state: AtomicPtr::new(null_mut()) } };
                1 << PLACE_BITS],
        )
    }

    #[inline(always)]
    fn place(&self, thread: usize) -> &Place<T> {
        &self.0[((thread as u32).wrapping_mul(0x9e37_79b9) >> (u32::BITS - PLACE_BITS)) as usize]
    }

    #[inline(always)]
    pub fn find(&self) -> Option<NonNull<T>> {
        let thread = this_thread();
        let place = self.place(thread);
        (place.owner.load(Acquire) == thread).then(|| NonNull::new(place.state.load(Relaxed)))?
    }

    pub fn enter(&self, state: NonNull<T>) {
        let thread = this_thread();
        let place = self.place(thread);
        if place
            .owner
            .compare_exchange(0, thread, Acquire, Relaxed)
            .err()
            .is_none_or(|owner| owner == thread)
        {
            place.state.store(state.as_ptr(), Relaxed);
        }
    }

    /// It is due before the thread ends, since a new one may be given the same identity.
    pub fn leave(&self) {
        let thread = this_thread();
        let place = self.place(thread);
        if place.owner.load(Relaxed) == thread {
            place.vacate();
        }
    }

    /// For a forked child, which has no other thread.
    pub fn clear(&self) {
        self.0.iter().for_each(Place::vacate);
    }
}

impl<T> Place<T> {
    fn vacate(&self) {
        self.state.store(null_mut(), Relaxed);
        self.owner.store(0, Release);
    }
}

#[inline(always)]
fn this_thread() -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the ABI keeps the thread's control block's own address at its start.
    unsafe {
        let block;
        std::arch::asm!("mov {}, fs:0", out(reg) block, options(nostack, readonly, preserves_flags));
        block
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: a query without side effects.
    unsafe {
        libc::pthread_self() as usize
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn a_thread_finds_its_own_state_or_none() {
        const THREADS: usize = 2 << PLACE_BITS;
        let (roster, all_in) = (Roster::new(), Barrier::new(THREADS));
        let visit = || {
            let state = NonNull::from(Box::leak(Box::new(0_u8)));
            assert_eq!(roster.find(), None);
            roster.enter(state);
            all_in.wait();
            let found = roster.find();
            assert!(found.is_none_or(|found| found == state));
            roster.leave();
            assert_eq!(roster.find(), None);
            found.is_some()
        };
        let placed = std::thread::scope(|scope| {
            let threads = Vec::from_iter((0..THREADS).map(|_| scope.spawn(visit)));
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .filter(|&placed| placed)
                .count()
        });
        assert!(placed > THREADS / 4, "only {placed} threads had a place");
    }
}
