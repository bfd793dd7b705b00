//! The allocator of the command and of the Python package.

use std::alloc::{GlobalAlloc, Layout, System};

/// Smaller blocks hold too few whole huge pages to gain.
const LARGE_BYTES: usize = 4 << 20;

/// The system's allocator, which asks Linux for huge pages under large blocks. Faults on small
/// pages were a third of the time of a formula's fit on 500,000 x 64.
pub struct HugePages;

// SAFETY: the trait is unsafe to implement. Every call goes to `System` unchanged.
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { advised(System.alloc(layout), layout.size()) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { advised(System.alloc_zeroed(layout), layout.size()) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe { advised(System.realloc(block, layout, size), size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// `block` must be null, or live and from `System`.
#[inline]
unsafe fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE_BYTES && !block.is_null() {
        // SAFETY: the advice changes no contents, and a refusal leaves small pages.
        #[cfg(target_os = "linux")]
        unsafe {
            // Advice on only a part of a mapping would split it, and `realloc` would then copy.
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let length = before + libc::malloc_usable_size(block.cast());
            libc::madvise(
                block.wrapping_sub(before).cast(),
                length,
                libc::MADV_HUGEPAGE,
            );
        }
    }
    block
}
