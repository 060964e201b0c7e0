//! The tracer copies a struct's padding and asks about wild pointers. Under Valgrind that must not count as the
//! program's error.

const RUNNING_ON_VALGRIND: usize = 0x1001;
const CHANGE_ERR_DISABLEMENT: usize = 0x1801;

pub fn is_running() -> bool {
    request(RUNNING_ON_VALGRIND, 0) != 0
}

/// While it lives, Valgrind reports no error of this thread.
pub struct Muted(());

impl Muted {
    #[allow(clippy::new_without_default, reason = "it has an effect")]
    pub fn new() -> Self {
        request(CHANGE_ERR_DISABLEMENT, 1);
        Self(())
    }
}

impl Drop for Muted {
    fn drop(&mut self) {
        request(CHANGE_ERR_DISABLEMENT, usize::MAX);
    }
}

/// Valgrind knows these instructions as a request. A processor leaves the answer at zero.
#[cfg(target_arch = "x86_64")]
fn request(code: usize, argument: usize) -> usize {
    let (words, mut answer) = ([code, argument, 0, 0, 0, 0], 0);
    // SAFETY: the rotations add up to two whole turns, so no register but the flags changes.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") &words, inout("rdx") answer, options(nostack),
        );
    }
    answer
}

#[cfg(not(target_arch = "x86_64"))]
fn request(_: usize, _: usize) -> usize {
    0
}
