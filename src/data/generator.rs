//! The feature generator. A row is a function of its index alone.
//!
//! Everything is wrapping 32-bit integer arithmetic, up to one exact conversion and a scaling by a
//! power of two, so a shader gives the same bits. The tests hold the plain form of the recipe.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*, u32x16};

use crate::math::random::{MIX, Stream, mix};
use crate::math::simd::{MOST_LANES as LANES, transpose};

/// The mean and the standard deviation of the raw noise: four bytes summed, over a fifth.
const NOISE_MEAN: i32 = 510 * 256 + 128;
const NOISE_SD: f64 = 37_836.94;
/// The chain of a row has a standard deviation of `2^CHAIN_BITS`.
const CHAIN_BITS: i32 = 27;
/// The fractional bits of [`Generator::carry`].
const CARRY_BITS: u32 = 14;
/// A column sees the chain at a standard deviation of `2^VALUE_BITS`, and below `2^23` in size.
const VALUE_BITS: i32 = 19;

/// Rows of correlated columns: an AR(1) chain runs along each row.
#[derive(Clone, Debug)]
pub struct Generator {
    pub rows: usize,
    /// Keys the hashes of the row index.
    pub seed: [u32; 2],
    /// The correlation of neighbouring columns, times `2^14`.
    pub carry: i32,
    pub columns: Vec<Column>,
}

/// How one column is made. The layout suits a storage buffer.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Column {
    /// Keys the column's noise.
    pub key: u32,
    /// What the noise is multiplied by before it joins the chain.
    pub gain: i32,
    /// [`Self::NORMAL`], [`Self::INDICATOR`] or [`Self::HEAVY`].
    pub kind: u32,
    /// Added to the chain's value. Below `2^23` in size, so the sum converts exactly.
    pub shift: i32,
    /// A power of two.
    pub scale: f32,
}

impl Column {
    /// Nearly normal.
    pub const NORMAL: u32 = 0;
    /// 1 where the shifted value is positive, else 0.
    pub const INDICATOR: u32 = 1;
    /// Nearly log-normal: a piecewise linear `4^value`.
    pub const HEAVY: u32 = 2;

    fn new(index: usize, gain: i32, messy: bool, stream: &mut Stream) -> Self {
        let key = stream.bits();
        let sds = |count: f64| (count * 2f64.powi(VALUE_BITS)) as i32;
        let (position, exponent) = (stream.uniform(), (stream.bits() % 21) as i32 - 10);
        let (kind, shift, exponent) = match index % 4 {
            _ if !messy => (Self::NORMAL, 0, -VALUE_BITS),
            1 => (Self::INDICATOR, -sds(2.0 + 0.6 * position), 0),
            3 => (Self::HEAVY, 0, exponent - 20),
            _ => (Self::NORMAL, sds(15.0 * position), exponent - VALUE_BITS),
        };
        Self {
            key,
            gain,
            kind,
            shift,
            scale: libm::scalbnf(1.0, exponent),
        }
    }

    /// A typical value, and a typical distance from it.
    pub(super) fn center_and_unit(&self) -> (f64, f64) {
        let scale = f64::from(self.scale);
        let (center, unit) = match self.kind {
            Self::INDICATOR => (0.0, 0.25),
            Self::HEAVY => (2.7 * 2f64.powi(20), 8.0 * 2f64.powi(20)),
            _ => (f64::from(self.shift), 2f64.powi(VALUE_BITS)),
        };
        (center * scale, unit * scale)
    }

    /// Advances the chains of sixteen rows by this column, and returns its values.
    #[inline(always)]
    fn next<S: Simd>(&self, keys: [u32x16<S>; 2], carry: i32, chain: &mut i32x16<S>) -> f32x16<S> {
        let simd = chain.token();
        let first = (keys[0] ^ self.key) * MIX[0];
        let middle = (first ^ (first >> 15)) + keys[1];
        let second = middle * MIX[1];
        let bits = second ^ (second >> 16);
        let pairs = (bits & 0x00ff_00ff) + ((bits >> 8) & 0x00ff_00ff);
        let bytes = (pairs & 0xffff) + (pairs >> 16);
        let noise = ((bytes << 8) + (middle & 0xff)).cast_signed() - NOISE_MEAN;
        *chain = ((*chain + (1 << (CARRY_BITS - 1))) >> CARRY_BITS) * carry + noise * self.gain;

        let value = (*chain >> (CHAIN_BITS - VALUE_BITS) as u32) + self.shift;
        let (zero, one) = (i32x16::splat(simd, 0), i32x16::splat(simd, 1));
        let whole = match self.kind {
            Self::INDICATOR => value.simd_gt(zero).select(one, zero),
            Self::HEAVY => {
                let log = ((value >> 6) + 0x8000).max(zero).min(0xffff);
                ((log & 0xfff) + 0x1000) << (log >> 12)
            }
            _ => value,
        };
        whole.to_float::<f32x16<S>>() * self.scale
    }
}

impl Generator {
    pub(super) fn new(shape: (usize, usize), correlation: f64, messy: bool, seed: u64) -> Self {
        let mut stream = Stream::new(seed, Stream::COLUMNS, 0);
        let one = f64::from(1 << CARRY_BITS);
        let carry = (correlation * one).round().clamp(1.0 - one, one - 1.0);
        let gain = |share: f64| (share * 2f64.powi(CHAIN_BITS) / NOISE_SD).round() as i32;
        let fresh = (1.0 - (carry / one).powi(2)).sqrt();
        Self {
            rows: shape.0,
            seed: [stream.bits(), stream.bits()],
            carry: carry as i32,
            columns: (0..shape.1)
                .map(|j| {
                    let share = if j == 0 { 1.0 } else { fresh };
                    Column::new(j, gain(share), messy, &mut stream)
                })
                .collect(),
        }
    }

    /// Two keys for a row, so that no two rows share their noise.
    #[inline(always)]
    fn row_keys(&self, row: u64) -> [u32; 2] {
        let first = mix((row as u32).wrapping_add(self.seed[0]));
        let second = mix((first ^ self.seed[1]).wrapping_add((row >> 32) as u32));
        [first, second]
    }

    /// Writes the rows from `start` on, row-major, until `out` is full.
    pub(super) fn fill(&self, start: usize, out: &mut [f32]) {
        dispatch!(Level::new(), simd => self.fill_with(simd, start as u64, out));
    }

    /// The chain runs along a row, so each lane takes a row, and square tiles are transposed.
    #[inline(always)]
    fn fill_with<S: Simd>(&self, simd: S, start: u64, out: &mut [f32]) {
        let width = self.columns.len();
        for (group, rows) in out.chunks_mut(LANES * width).enumerate() {
            let [mut first, mut second] = [u32x16::splat(simd, 0); 2];
            for lane in 0..LANES {
                let row = start.wrapping_add((group * LANES + lane) as u64);
                [first[lane], second[lane]] = self.row_keys(row);
            }
            let mut chain = i32x16::splat(simd, 0);
            let mut tile = [f32x16::splat(simd, 0.0); LANES];
            for (index, columns) in self.columns.chunks(LANES).enumerate() {
                for (values, column) in tile.iter_mut().zip(columns) {
                    *values = column.next([first, second], self.carry, &mut chain);
                }
                let transposed = transpose(tile);
                for (row, values) in rows.chunks_exact_mut(width).zip(&transposed) {
                    let out = &mut row[index * LANES..];
                    match out.first_chunk_mut() {
                        Some(whole) => values.store_array(whole),
                        None => out.copy_from_slice(&values.as_slice()[..columns.len()]),
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The recipe, one value at a time, as a shader follows it.
    fn plain_row(generator: &Generator, row: u64) -> Vec<f32> {
        let keys = generator.row_keys(row);
        let mut chain = 0i32;
        let value = |column: &Column| {
            let first = (keys[0] ^ column.key).wrapping_mul(MIX[0]);
            let middle = (first ^ (first >> 15)).wrapping_add(keys[1]);
            let second = middle.wrapping_mul(MIX[1]);
            let bytes = (second ^ (second >> 16)).to_le_bytes().map(i32::from);
            let noise = 256 * bytes.iter().sum::<i32>() + (middle & 0xff) as i32 - NOISE_MEAN;
            chain = ((chain + 0x2000) >> 14) * generator.carry + noise * column.gain;
            let value = (chain >> 8) + column.shift;
            let log = ((value >> 6) + 0x8000).clamp(0, 0xffff);
            let whole = match column.kind {
                Column::INDICATOR => i32::from(value > 0),
                Column::HEAVY => ((log & 0xfff) + 0x1000) << (log >> 12),
                _ => value,
            };
            assert_eq!(whole as f32 as i32, whole, "the conversion must be exact");
            whole as f32 * column.scale
        };
        generator.columns.iter().map(value).collect()
    }

    #[test]
    fn blocks_follow_the_plain_recipe_past_four_billion() {
        for (width, correlation, messy) in [(1, 0.0, false), (37, 0.9, true), (128, -0.5, true)] {
            let generator = Generator::new((usize::MAX, width), correlation, messy, 7);
            for start in [0, 5, (1 << 32) / width - 9, (1 << 32) - 9, 1 << 40] {
                let mut block = vec![0.0; 21 * width];
                generator.fill(start, &mut block);
                for (i, row) in block.chunks(width).enumerate() {
                    assert_eq!(row, plain_row(&generator, (start + i) as u64));
                }
            }
        }
    }

    #[test]
    fn rows_do_not_repeat_when_an_index_wraps() {
        let generator = Generator::new((usize::MAX, 128), 0.0, false, 0);
        let first = plain_row(&generator, 3);
        for row in [3 + (1 << 32) / 128, 3 + (1 << 32)] {
            let other = plain_row(&generator, row);
            let same = first.iter().zip(&other).filter(|(a, b)| a == b).count();
            assert!(same <= 1, "row {row} shares {same} values with row 3");
        }
    }
}
