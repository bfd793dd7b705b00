//! Keeping the memory system busy while the kernels compute.
//!
//! A core has room for only a dozen outstanding reads. Asking for a whole tile at once would stall
//! it, and leave memory idle for the rest of the tile's work. So every kernel asks for a few lines
//! of the rows to come in each turn of its loop.

use std::cell::Cell;

pub const CACHE_LINE: usize = 64;

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// The addresses that have yet to be asked for.
#[derive(Default)]
pub struct Lookahead {
    next: Cell<usize>,
    end: Cell<usize>,
}

/// The addresses that one loop asks for.
pub struct Cursor {
    next: usize,
    step: usize,
}

impl Lookahead {
    /// Reading has got as far as `address`, and will go on for `bytes` more.
    #[inline(always)]
    pub fn aim(&self, address: usize, bytes: usize) {
        let end = address.saturating_add(bytes);
        if !(address..=end).contains(&self.next.get()) {
            self.next.set(address);
        }
        self.end.set(end);
    }

    /// The cache lines that are still to be asked for below `address`.
    #[inline(always)]
    pub fn lines_until(&self, address: usize) -> usize {
        address.min(self.end.get()).saturating_sub(self.next.get()) / CACHE_LINE
    }

    /// The next `lines` cache lines. If that would run too far ahead, the cursor stands still.
    #[inline(always)]
    pub fn take(&self, lines: usize) -> Cursor {
        let next = self.next.get();
        let fits = lines <= self.lines_until(usize::MAX);
        let step = if fits { CACHE_LINE } else { 0 };
        self.next.set(next + lines * step);
        Cursor { next, step }
    }
}

impl Cursor {
    #[inline(always)]
    pub fn advance(&mut self) {
        prefetch(self.next);
        self.next += self.step;
    }
}
