//! Keeping the memory system busy while the kernels compute.
//!
//! A core has room for only a dozen outstanding reads. Asking for a whole tile at once would stall
//! it, and leave memory idle for the rest of the tile's work. So every kernel asks for a few lines
//! of the rows to come in each turn of its loop.

use std::cell::Cell;

use crate::math::simd::{CACHE_LINE, prefetch};

/// How far past the next two tiles prefetching may run.
const EXTRA_BYTES: usize = 64 << 10;
/// The processor's own prefetcher takes over in a longer row.
const ROW_START_BYTES: usize = 1024;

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
    /// Reading has got as far as `address`, and goes on in tiles of `bytes`. Returns the cache
    /// lines of the next tile that have not been asked for.
    #[inline(always)]
    pub fn follow(&self, address: usize, bytes: usize) -> usize {
        let end = address.saturating_add(2 * bytes + EXTRA_BYTES);
        if !(address..=end).contains(&self.next.get()) {
            self.next.set(address);
        }
        self.end.set(end);
        (address + bytes).saturating_sub(self.next.get()) / CACHE_LINE
    }

    /// Reading goes on with rows of `bytes` at these scattered addresses.
    #[inline(always)]
    pub fn jump(&self, rows: impl Iterator<Item = usize>, bytes: usize) {
        self.end.set(self.next.get());
        for start in rows {
            let end = start + bytes.min(ROW_START_BYTES);
            let lines = (start / CACHE_LINE)..end.div_ceil(CACHE_LINE);
            lines.for_each(|line| prefetch(line * CACHE_LINE));
        }
    }

    /// The next `lines` cache lines. If that would run too far ahead, the cursor stands still.
    #[inline(always)]
    pub fn take(&self, lines: usize) -> Cursor {
        let next = self.next.get();
        let fits = lines * CACHE_LINE <= self.end.get() - next;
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
