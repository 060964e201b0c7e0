//! The source of time stamps.

use crate::format::Anchor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The processor's cycle counter. Anchors in the file turn its ticks into time.
    Cycles,
    /// `CLOCK_MONOTONIC`, in nanoseconds.
    Monotonic,
}

impl Clock {
    pub const FASTEST: Self =
        if cfg!(target_arch = "x86_64") { Self::Cycles } else { Self::Monotonic };

    /// Takes the cycle counter only where the kernel does: it has checked that the counter is steady and the
    /// same on every core.
    pub fn best() -> Self {
        let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
        let trusted = std::fs::read(source).is_ok_and(|name| name == b"tsc\n");
        if trusted { Self::FASTEST } else { Self::Monotonic }
    }

    #[inline(always)]
    pub fn ticks(self) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if crate::hint::usually(self == Self::Cycles) {
            // SAFETY: every x86-64 processor has the instruction.
            return unsafe { std::arch::x86_64::_rdtsc() };
        }
        nanoseconds(libc::CLOCK_MONOTONIC)
    }

    pub fn anchor(self) -> Anchor {
        if self == Self::Monotonic {
            let now = self.ticks();
            return Anchor { ticks: now, monotonic_ns: now };
        }
        // The tighter of two tries, since an interrupt may fall into one.
        let [first, second] = [(); 2].map(|()| {
            let before = self.ticks();
            let monotonic_ns = nanoseconds(libc::CLOCK_MONOTONIC);
            let width = self.ticks().saturating_sub(before);
            (width, Anchor { ticks: before + width / 2, monotonic_ns })
        });
        first.min(second).1
    }
}

#[inline(never)]
pub(super) fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
