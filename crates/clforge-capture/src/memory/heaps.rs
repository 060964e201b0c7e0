//! The memory that only shrinks from its end, and says where that is: the executable with the `brk` heap after it,
//! and the heap that glibc has made for this thread's `malloc`.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{PAGE, probe};

unsafe extern "C" {
    /// The end of the `brk` heap. It stays zero if `malloc` has none, as in a namespace that `dlmopen` made. Asking
    /// `sbrk` there would leave an end that goes stale.
    safe static __curbrk: AtomicUsize;
    fn __libc_malloc(size: usize) -> *mut std::ffi::c_void;
}

/// The most that an arena's heap holds. It starts at a multiple of this.
const ARENA_HEAP_BYTES: usize = if cfg!(target_pointer_width = "64") { 64 << 20 } else { 1 << 20 };

/// How such a heap starts. If a later glibc changes that, none is found.
#[repr(C)]
struct ArenaHeap {
    arena: AtomicUsize,
    previous: AtomicUsize,
    size: AtomicUsize,
}

pub struct Heaps {
    executable_start: usize,
    arena: Option<&'static ArenaHeap>,
}

impl Heaps {
    pub fn of_this_thread() -> Self {
        // SAFETY: a query without side effects.
        let executable_start = unsafe { libc::getauxval(libc::AT_PHDR) } as usize;
        let main = Self { executable_start, arena: None };
        Self { arena: main.arena_of_this_thread(), ..main }
    }

    /// There is none on the main heap, nor if another allocator has taken glibc's place. Some of those take the
    /// name `__libc_malloc` too, but their blocks fail the other tests.
    fn arena_of_this_thread(&self) -> Option<&'static ArenaHeap> {
        const WORD: usize = size_of::<usize>();
        if libc::malloc as *const () != __libc_malloc as *const () {
            return None;
        }
        // SAFETY: the block is freed once, and only its size is asked for.
        unsafe {
            // Too large for the thread's cache of freed blocks, which may be from other arenas.
            let block = libc::malloc(PAGE);
            // A block in a heap borrows a word from the next. Valgrind's and those that are mapped alone do not.
            let is_in_heap = libc::malloc_usable_size(block) % (2 * WORD) == WORD;
            let is_in_arena = is_in_heap && !self.hold(block.addr()..block.addr() + 1);
            let heap = if is_in_arena { ArenaHeap::around(block.addr()) } else { None };
            libc::free(block);
            heap
        }
    }

    #[inline(always)]
    pub fn hold(&self, bytes: Range<usize>) -> bool {
        let lies_in = |start, end| start <= bytes.start && bytes.end <= end;
        lies_in(self.executable_start, __curbrk.load(Ordering::Relaxed))
            || self.arena.is_some_and(|heap| {
                let start = std::ptr::from_ref(heap).addr();
                lies_in(start, start + heap.size.load(Ordering::Relaxed))
            })
    }
}

impl ArenaHeap {
    /// Only the heap that holds the arena itself, right after this header, is never unmapped.
    fn around(block: usize) -> Option<&'static Self> {
        let start = block & !(ARENA_HEAP_BYTES - 1);
        // SAFETY: it is readable, and any bytes are valid for it. It is kept only if it is never unmapped.
        let heap: &Self =
            probe(start).then(|| unsafe { &*std::ptr::with_exposed_provenance(start) })?;
        let [arena, previous, size] =
            [&heap.arena, &heap.previous, &heap.size].map(|word| word.load(Ordering::Relaxed));
        let is_first = (start..start + 64).contains(&arena) && previous == 0;
        (is_first && (block - start..=ARENA_HEAP_BYTES).contains(&size)).then_some(heap)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hold_a_new_threads_small_blocks_but_no_mapping() {
        let check = || {
            let heaps = Heaps::of_this_thread();
            let [small, mapped] = [2 * PAGE, 2 * ARENA_HEAP_BYTES].map(Vec::<u8>::with_capacity);
            let [small, mapped] = [&small, &mapped].map(|block| block.as_ptr().addr());
            assert!(heaps.hold(small..small + 2 * PAGE));
            assert!(!heaps.hold(small..small + ARENA_HEAP_BYTES));
            assert!(!heaps.hold(mapped..mapped + 1));
        };
        std::thread::spawn(check).join().unwrap();
    }
}
