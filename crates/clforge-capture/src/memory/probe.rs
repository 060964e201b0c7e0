//! Finds out whether a page can be read, without a fault.

pub fn probe(page: usize) -> bool {
    is_read_in_transaction(page) || is_read_by_kernel(page)
}

/// With Intel's TSX a fault only aborts the transaction, which costs a fraction of a system call. An abort proves
/// nothing: an interrupt causes one too, and so does a page that is not in memory yet.
#[cfg(target_arch = "x86_64")]
fn is_read_in_transaction(page: usize) -> bool {
    /// An abort replaces it with its cause.
    const NOT_ABORTED: u32 = u32::MAX;
    if !is_x86_feature_detected!("rtm") {
        return false;
    }
    let mut status = NOT_ABORTED;
    // SAFETY: the processor has these instructions, and an abort undoes the read and goes on at the label.
    unsafe {
        std::arch::asm!(
            "xbegin 2f",
            "cmp byte ptr [{page}], 0",
            "xend",
            "2:",
            page = in(reg) page,
            inout("eax") status,
            options(nostack, readonly),
        );
    }
    status == NOT_ABORTED
}

#[cfg(not(target_arch = "x86_64"))]
fn is_read_in_transaction(_: usize) -> bool {
    false
}

/// The cheapest system call that reads user memory: it fetches the new signal mask first, and only then finds
/// that the operation is unknown, so the error tells the two cases apart and nothing changes.
fn is_read_by_kernel(page: usize) -> bool {
    const NO_SUCH_OPERATION: libc::c_long = -1;
    const MASK_BYTES: usize = 8;
    // SAFETY: the call changes nothing, and `errno` is this thread's.
    unsafe {
        let errno = libc::__errno_location();
        let before = *errno;
        let result =
            libc::syscall(libc::SYS_rt_sigprocmask, NO_SUCH_OPERATION, page, 0_usize, MASK_BYTES);
        errno.replace(before) == libc::EINVAL && result == -1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_untouched_page_is_readable_and_a_closed_one_is_not() {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the test touches only the page that it maps.
        unsafe {
            let page = libc::mmap(std::ptr::null_mut(), 1, libc::PROT_READ, flags, -1, 0);
            assert!(!is_read_in_transaction(page.addr()));
            assert!(probe(page.addr()));
            libc::mprotect(page, 1, libc::PROT_NONE);
            assert!(!probe(page.addr()));
        }
    }
}
