//! The vectors that the kernels work in, and the functions that fearless_simd lacks.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f64x8, prelude::*};
use serde::{Deserialize, Serialize};

/// The values in a [`Line`].
pub const LANES: usize = 8;

/// One cache line of float64: eight columns of a row, or one value of each of eight rows.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C, align(64))]
pub struct Line(pub [f64; LANES]);

impl Line {
    /// The values in order, padded with zeros to `lines` lines.
    pub fn pack(values: impl IntoIterator<Item = f64>, lines: usize) -> Vec<Self> {
        let mut packed = vec![Self::default(); lines];
        let slots = packed.iter_mut().flat_map(|line| &mut line.0);
        slots.zip(values).for_each(|(slot, value)| *slot = value);
        packed
    }

    pub fn add_all(sums: &mut [Self], others: &[Self]) {
        for (sum, other) in sums.iter_mut().zip(others) {
            sum.0 = std::array::from_fn(|lane| sum.0[lane] + other.0[lane]);
        }
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        f64x8::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, values: f64x8<S>) {
        values.store_array(&mut self.0);
    }

    /// One register's worth of the line.
    #[inline(always)]
    pub fn part<S: Simd>(&self, simd: S, first: usize) -> S::f64s {
        S::f64s::from_slice(simd, &self.0[first..first + S::f64s::LEN])
    }

    #[inline(always)]
    pub fn store_part<S: Simd>(&mut self, first: usize, values: S::f64s) {
        values.store_slice(&mut self.0[first..first + S::f64s::LEN]);
    }
}

/// Adding this leaves a small number's nearest integer in the low bits of the sum.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;

/// `exp(x)` to two units in the last place. Subnormal results, which are slow, become 0.
#[inline(always)]
pub fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    // The first part of ln 2 is short enough to multiply exactly, with or without FMA.
    const LN_2_PARTS: [f64; 2] = [0.693_145_751_953_125, 1.428_606_820_309_417_3e-6];
    const TAYLOR: [f64; 14] = {
        let (mut terms, mut k) = ([1.0; 14], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let (simd, tiny) = (x.token(), x.simd_lt(-708.0));
    let zero = f64x8::splat(simd, 0.0);
    // `min` and `max` would lose a NaN.
    let x = tiny.select(zero, x.simd_gt(710.0).select(f64x8::splat(simd, 710.0), x));
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let n = rounded - ROUNDER;
    let rest = n.mul_add(-LN_2_PARTS[1], n.mul_add(-LN_2_PARTS[0], x));
    // 2^n itself overflows just before the result does.
    let half_power = f64x8::from_bits((rounded.to_bits() + 1022) << 52);
    tiny.select(zero, polynomial(rest, &TAYLOR) * 2.0 * half_power)
}

/// `ln(1 + x)` for a moderate `x` of 0 or more, to four units in the last place.
#[inline(always)]
pub fn ln_1p<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    const TWICE_ATANH: [f64; 11] = {
        let (mut terms, mut k) = ([0.0; 11], 0);
        while k < terms.len() {
            terms[k] = 2.0 / (2 * k + 1) as f64;
            k += 1;
        }
        terms
    };
    // With 2^n nearest to 1 + x, the rest is 2 atanh((1 + x - 2^n) / (1 + x + 2^n)).
    let exponent = x.mul_add(SQRT_2, SQRT_2).to_bits() >> 52;
    let power = f64x8::from_bits(exponent << 52);
    let n = f64x8::from_bits(exponent | ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    let ratio = (x - (power - 1.0)) / (x + (power + 1.0));
    polynomial(ratio * ratio, &TWICE_ATANH).mul_add(ratio, n * LN_2)
}

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(x: f64x8<S>, rising: &[f64; N]) -> f64x8<S> {
    let mut sum = f64x8::splat(x.token(), rising[N - 1]);
    for k in (0..N - 1).rev() {
        sum = sum.mul_add(x, rising[k]);
    }
    sum
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::*;

    fn both(level: Level, x: f64) -> (f64, f64) {
        dispatch!(level, simd => {
            let x = f64x8::splat(simd, x);
            (exp(x)[0], ln_1p(x)[0])
        })
    }

    #[test]
    fn exp_and_ln_1p_match_the_standard_library() {
        let ulps = |got: f64, wanted: f64| ((got - wanted) / wanted).abs() / f64::EPSILON;
        for level in [Level::new(), Level::baseline()] {
            for step in -70_700..70_970 {
                let x = f64::from(step) * 0.010_000_7;
                assert!(ulps(both(level, x).0, x.exp()) <= 2.0, "exp({x})");
                for x in [x.min(12.0).exp(), 1e-9 + x.abs() / 200.0] {
                    assert!(ulps(both(level, x).1, x.ln_1p()) <= 4.0, "ln_1p({x})");
                }
            }
            assert_eq!(both(level, 0.0), (1.0, 0.0));
            for x in [709.8, 1e300, f64::INFINITY] {
                assert_eq!(both(level, x).0, f64::INFINITY);
                assert_eq!(both(level, -x).0, 0.0);
            }
            let (exp, ln) = both(level, f64::NAN);
            assert!(exp.is_nan() && ln.is_nan());
        }
    }
}
