//! Sums of outer products `u uᵀ`: one triangle, multiplied in float32 or float64, added in float64.

use std::array;

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};

use super::lookahead::Lookahead;
use super::tile::Panel;
use crate::math::line::{LANES, Line};

/// The rows of a slab. Their float32 sums stay accurate, and a band's share of them stays in the
/// first-level cache.
pub const DEPTH: usize = 128;
/// The strips of a band. Times eight rows, they fill the registers of AVX-512.
const STRIPS: usize = 3;

/// A cache line of one row of `u`, in the type of the products.
pub trait Strip: Copy + Default + Send + Sync {
    /// The [`Line`]s that it stands for.
    const LINES: usize;
    /// Smaller factors add nothing but subnormal products, which are very slow.
    const SMALLEST_FACTOR: f64;
    type Vector<S: Simd>: SimdFloat<S>;

    fn set<S: Simd>(&mut self, line: usize, values: f64x8<S>);
    fn load<S: Simd>(&self, simd: S) -> Self::Vector<S>;
    fn splat<S: Simd>(&self, simd: S, line: usize, lane: usize) -> Self::Vector<S>;
    fn zero<S: Simd>(simd: S) -> Self::Vector<S>;
    fn widen<S: Simd>(sums: Self::Vector<S>, line: usize) -> f64x8<S>;
}

/// A cache line of float32.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct SingleLine([[f32; LANES]; 2]);

impl Strip for SingleLine {
    const LINES: usize = 2;
    const SMALLEST_FACTOR: f64 = 1e-15;
    type Vector<S: Simd> = f32x16<S>;

    #[inline(always)]
    fn set<S: Simd>(&mut self, line: usize, values: f64x8<S>) {
        let narrow = values.narrow(values).split().0;
        narrow.store_array(&mut self.0[line]);
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::from_slice(simd, self.0.as_flattened())
    }

    #[inline(always)]
    fn splat<S: Simd>(&self, simd: S, line: usize, lane: usize) -> f32x16<S> {
        f32x16::splat(simd, self.0[line % 2][lane])
    }

    #[inline(always)]
    fn zero<S: Simd>(simd: S) -> f32x16<S> {
        f32x16::splat(simd, 0.0)
    }

    #[inline(always)]
    fn widen<S: Simd>(sums: f32x16<S>, line: usize) -> f64x8<S> {
        let (low, high) = sums.widen();
        if line == 0 { low } else { high }
    }
}

impl Strip for Line {
    const LINES: usize = 1;
    const SMALLEST_FACTOR: f64 = 1e-150;
    type Vector<S: Simd> = f64x8<S>;

    #[inline(always)]
    fn set<S: Simd>(&mut self, _: usize, values: f64x8<S>) {
        self.store(values);
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> f64x8<S> {
        Line::load(self, simd)
    }

    #[inline(always)]
    fn splat<S: Simd>(&self, simd: S, _: usize, lane: usize) -> f64x8<S> {
        f64x8::splat(simd, self.0[lane])
    }

    #[inline(always)]
    fn zero<S: Simd>(simd: S) -> f64x8<S> {
        f64x8::splat(simd, 0.0)
    }

    #[inline(always)]
    fn widen<S: Simd>(sums: f64x8<S>, _: usize) -> f64x8<S> {
        sums
    }
}

/// Up to [`DEPTH`] rows of `u`, strip by strip.
pub struct Slab<T> {
    strips: Vec<[T; DEPTH]>,
    pub rows: usize,
    /// What the products are multiplied by.
    pub scale: f64,
}

impl<T: Strip> Slab<T> {
    pub fn new(scale: f64) -> Self {
        Self {
            strips: Vec::new(),
            rows: 0,
            scale,
        }
    }

    /// Appends eight rows `factors ⊗ z`, given a line of factors for each output.
    pub fn push(&mut self, level: Level, factors: &[Line], z: &[Panel]) {
        if self.strips.is_empty() {
            self.strips = vec![[T::default(); DEPTH]; (factors.len() * z.len()).div_ceil(T::LINES)];
        }
        dispatch!(level, simd => {
            for (output, factors) in factors.iter().enumerate() {
                for (line, panel) in (output * z.len()..).zip(z) {
                    let out = &mut self.strips[line / T::LINES][self.rows..self.rows + LANES];
                    for row in 0..LANES {
                        out[row].set(line % T::LINES, panel[row].load(simd) * factors.0[row]);
                    }
                }
            }
        });
        self.rows += LANES;
    }
}

/// Some columns of the lower triangle, from the diagonal down. Bands can be filled in parallel.
pub struct Band {
    first_strip: usize,
    /// Row by row, `STRIPS` strips wide.
    pub sums: Vec<Line>,
}

impl Band {
    /// The bands of a zero matrix, for rows of this many lines.
    pub fn zeros<T: Strip>(lines: usize) -> Vec<Self> {
        let width = STRIPS * T::LINES;
        let band = |first: usize| Self {
            first_strip: first / T::LINES,
            sums: vec![Line::default(); (lines - first) * LANES * width],
        };
        (0..lines).step_by(width).map(band).collect()
    }

    /// An entry of the whole symmetric matrix.
    pub fn entry<T: Strip>(bands: &[Self], a: usize, b: usize) -> f64 {
        let (row, column, width) = (a.max(b), a.min(b), STRIPS * T::LINES);
        let band = column / (width * LANES);
        let row = row - band * width * LANES;
        bands[band].sums[row * width + column / LANES % width].0[column % LANES]
    }

    /// Adds the outer products of the slab's rows.
    pub fn add<T: Strip>(&mut self, level: Level, slab: &Slab<T>, ahead: &Lookahead) {
        dispatch!(level, simd => self.add_with(simd, slab, ahead));
    }

    #[inline(always)]
    fn add_with<S: Simd, T: Strip>(&mut self, simd: S, slab: &Slab<T>, ahead: &Lookahead) {
        let strips = &slab.strips[self.first_strip..];
        let rows = self.sums.chunks_exact_mut(LANES * STRIPS * T::LINES);
        for (line, sums) in rows.enumerate() {
            let block = Block {
                slab,
                ahead,
                left: &strips[line / T::LINES],
                line: line % T::LINES,
            };
            let needed = (line / T::LINES + 1).min(STRIPS);
            if S::f64s::LEN < LANES {
                for first in 0..needed {
                    block.add::<S, 0, 4, 1>(simd, strips, first, sums);
                    block.add::<S, 4, 4, 1>(simd, strips, first, sums);
                }
                continue;
            }
            match needed {
                1 => block.add::<S, 0, LANES, 1>(simd, strips, 0, sums),
                2 => block.add::<S, 0, LANES, 2>(simd, strips, 0, sums),
                _ => block.add::<S, 0, LANES, STRIPS>(simd, strips, 0, sums),
            }
        }
    }
}

/// The eight rows of the matrix that one line of `u` stands for.
struct Block<'b, T> {
    slab: &'b Slab<T>,
    ahead: &'b Lookahead,
    left: &'b [T; DEPTH],
    line: usize,
}

impl<T: Strip> Block<'_, T> {
    /// Sums `ROWS` rows from `TOP`, by `N` strips from `first`, in registers.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "the indices name registers")]
    fn add<S: Simd, const TOP: usize, const ROWS: usize, const N: usize>(
        &self,
        simd: S,
        strips: &[[T; DEPTH]],
        first: usize,
        out: &mut [Line],
    ) {
        let right: [&[T; DEPTH]; N] = array::from_fn(|n| &strips[first + n]);
        let mut sums = [[T::zero(simd); N]; ROWS];
        let mut cursor = self.ahead.take(self.slab.rows);
        for k in 0..self.slab.rows.min(DEPTH) {
            cursor.advance();
            for row in 0..ROWS {
                let left = self.left[k].splat(simd, self.line, TOP + row);
                for n in 0..N {
                    sums[row][n] = left.mul_add(right[n][k].load(simd), sums[row][n]);
                }
            }
        }
        for row in 0..ROWS {
            let out = &mut out[((TOP + row) * STRIPS + first) * T::LINES..][..N * T::LINES];
            for n in 0..N {
                for line in 0..T::LINES {
                    let out = &mut out[n * T::LINES + line];
                    let sum = T::widen(sums[row][n], line);
                    out.store(sum.mul_add(self.slab.scale, Line::load(out, simd)));
                }
            }
        }
    }
}
