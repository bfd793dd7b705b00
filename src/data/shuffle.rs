//! Seeded orders of rows, any part of which can be made alone.

use std::ops::Range;

use rayon::prelude::*;

/// A permutation of `0..len`, as a Feistel network: it needs no table, and its output is fixed by
/// this file and not by the version of a dependency.
pub struct Shuffle {
    len: u64,
    half_bits: u32,
    keys: [u64; 6],
}

/// The finaliser of SplitMix64.
fn mix(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

impl Shuffle {
    /// Each `stream` of a seed is an unrelated order.
    pub fn new(len: usize, seed: u64, stream: u64) -> Self {
        let base = mix(mix(seed.wrapping_add(0x9e37_79b9_7f4a_7c15)) ^ stream);
        Self {
            len: len as u64,
            half_bits: len.next_power_of_two().ilog2().div_ceil(2).max(2),
            keys: std::array::from_fn(|round| mix(base.wrapping_add(round as u64))),
        }
    }

    /// The whole order, made on this thread.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.len).map(|place| self.row(place) as usize)
    }

    /// The rows at these places in the order.
    pub fn slice(&self, places: Range<usize>) -> Vec<usize> {
        let places = places.into_par_iter().with_min_len(4096);
        places
            .map(|place| self.row(place as u64) as usize)
            .collect()
    }

    fn row(&self, mut x: u64) -> u64 {
        let mask = (1 << self.half_bits) - 1;
        // The network permutes a power of four; walking on until in range permutes `0..len`.
        loop {
            let (mut left, mut right) = (x >> self.half_bits, x & mask);
            for key in self.keys {
                (left, right) = (right, left ^ (mix(right ^ key) & mask));
            }
            x = (left << self.half_bits) | right;
            if x < self.len {
                return x;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Shuffle;

    #[test]
    fn every_row_comes_once_and_streams_differ() {
        for len in [1, 2, 3, 16, 17, 1000] {
            let mut order = Shuffle::new(len, 7, 0).slice(0..len);
            assert!(len < 16 || order != Shuffle::new(len, 7, 1).slice(0..len));
            order.sort_unstable();
            assert!(order.into_iter().eq(0..len));
        }
    }

    #[test]
    fn a_batch_mixes_a_sorted_file() {
        let batch = Shuffle::new(1_000_000, 0, 0).slice(0..1000);
        let from_first_half = batch.iter().filter(|&&row| row < 500_000).count();
        assert!((430..570).contains(&from_first_half));
    }
}
