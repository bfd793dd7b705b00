//! How often a bootstrap replicate draws each row: a hash, so nothing is stored, and every backend
//! and partition agrees. shaders/shared/draws.wgsl is the twin.

use crate::Response;
use crate::math::random::{mix, scramble};

/// The cumulative probabilities of Poisson(1), in units of 2⁻³². A million draws hold one more.
const POISSON: [u32; 8] = [
    0x5e2d_58d8,
    0xbc5a_b1b1,
    0xeb71_5e1d,
    0xfb23_9797,
    0xff10_25f5,
    0xffd9_0f3b,
    0xfffa_8b71,
    0xffff_540c,
];
/// Up to this many repeats of a row are drawn one by one.
const SINGLY: f64 = 4.0;
const GOLDEN: u32 = 0x9e37_79b9;

/// The units that replicates draw: the response's clusters, or else its observations.
#[derive(Clone, Copy)]
pub struct Draws<'a> {
    response: &'a Response<'a>,
    /// The place of the response's first row among all the partitions' rows.
    first_row: usize,
    /// Whether some row stands for several units.
    pub has_counts: bool,
}

impl<'a> Draws<'a> {
    pub fn new(response: &'a Response<'a>, first_row: usize) -> Self {
        let may_count = response.clusters.is_empty() && response.weights.is_some();
        Self {
            response,
            first_row,
            has_counts: may_count && response.used_rows().any(|row| response.count(row) > 1.0),
        }
    }

    /// What names a replicate. Those of one seed all differ.
    pub fn salt(seed: u64, replicate: usize) -> u32 {
        mix((scramble(seed ^ u64::from(GOLDEN)) as u32).wrapping_add(replicate as u32))
    }

    /// What names a row's unit. As bits of a float32 it is a normal number, which no driver alters.
    /// Units that share a key are drawn together, which does no harm, since they are independent.
    #[inline]
    pub fn key(&self, row: usize) -> u32 {
        let unit = match self.response.clusters.first() {
            Some(clusters) => clusters.ids[row],
            None => (self.first_row + row) as u64,
        };
        (1 << 29) + (scramble(unit.wrapping_add(1)) >> 34) as u32
    }

    /// The units that a row stands for.
    pub fn count(&self, row: usize) -> f64 {
        match self.has_counts {
            true => self.response.count(row),
            false => 1.0,
        }
    }

    /// How often a single unit is drawn.
    #[inline(always)]
    pub fn times(key: u32, salt: u32) -> u32 {
        let bits = mix(key ^ salt);
        POISSON.iter().map(|&end| u32::from(bits > end)).sum()
    }

    /// What a replicate multiplies a row's weight by: a Poisson number over its mean, the count.
    /// A large count mixes in a symmetric part, which gives that mean, variance and skewness.
    pub fn share(&self, row: usize, salt: u32) -> f64 {
        let (key, count) = (self.key(row), self.count(row));
        if count <= 1.0 {
            return Self::times(key, salt).into();
        }
        let salt_of = |turn: u32| mix(salt.wrapping_add(GOLDEN.wrapping_mul(turn + 1)));
        let singly = count.floor().min(SINGLY);
        let turns = (0..singly as u32).map(|turn| Self::times(key, salt_of(turn)));
        let drawn = f64::from(turns.sum::<u32>());
        if count == singly {
            return drawn / singly;
        }
        let skewed = libm::cbrt(singly / count);
        let heads = f64::from(mix(key ^ salt).count_ones());
        let excess = (drawn - singly) * (skewed / singly).sqrt()
            + (heads - 16.0) * ((1.0 - skewed) / 8.0).sqrt();
        (1.0 + excess / count.sqrt()).max(0.0)
    }
}
