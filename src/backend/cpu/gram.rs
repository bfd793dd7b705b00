//! Design matrices, Hessians and score products, each as a sum of `u uᵀ` with `u = factors ⊗ z`.

use std::mem;

use fearless_simd::{dispatch, f64x8, prelude::*};
use ndarray::{Array2, s};
use rayon::prelude::*;

use super::lookahead::Lookahead;
use super::reader::Reader;
use super::responses::Responses;
use super::schedule::{Rows, least_rows};
use super::syrk::{Band, DEPTH, Slab, Strip};
use super::{CpuBackend, products};
use crate::math::line::{LANES, Line};

use crate::backend::{Gram, GramSums, Query, Sample, View};

/// Up to this size each task has a matrix of its own. Beyond it, threads share one, by bands.
const LARGEST_PRIVATE: usize = 512;
/// The slabs that are packed at once for a shared matrix.
const SHARED_SLABS: usize = 16;

/// One sum of outer products.
pub struct GramPass<'g> {
    backend: &'g CpuBackend<'g>,
    pub kind: Gram,
    view: View,
    theta: Vec<Line>,
    /// The factors of a row.
    pub outputs: usize,
}

impl<'g> GramPass<'g> {
    pub fn new(backend: &'g CpuBackend<'g>, kind: Gram, query: &Query) -> Self {
        let mut pass = Self::of_factors(backend, kind, query.view);
        if pass.kind != Gram::Design {
            pass.theta = backend.source.pack(&query.theta);
        }
        pass
    }

    /// One that only turns linear predictors into [`Self::factors`].
    pub fn of_factors(backend: &'g CpuBackend<'g>, kind: Gram, view: View) -> Self {
        let constant = kind == Gram::Hessian && backend.problem.loss.is_quadratic();
        let (kind, outputs) = if constant || kind == Gram::Design {
            (Gram::Design, 1)
        } else {
            (kind, backend.problem.outputs)
        };
        Self {
            backend,
            kind,
            view,
            theta: Vec::new(),
            outputs,
        }
    }

    /// The sums, with products in the arithmetic of `T`.
    pub fn run<T: Strip>(&self, sample: Sample) -> GramSums {
        let rows = Rows::sampled(sample, self.backend.problem.features.rows());
        let (weight, bands) = if self.lines() * LANES <= LARGEST_PRIVATE {
            self.by_rows::<T>(&rows)
        } else {
            self.by_bands::<T>(&rows)
        };
        let (source, width) = (&self.backend.source, self.backend.problem.shape().1);
        let positions: Vec<usize> = (0..self.outputs * width)
            .map(|i| i / width * source.lines * LANES + source.position(i % width))
            .collect();
        let mut matrix = Array2::from_shape_fn([positions.len(); 2], |(a, b)| {
            Band::entry::<T>(&bands, positions[a], positions[b])
        });
        if self.is_softmax_hessian() {
            softmax_hessian(&mut matrix, width);
        }
        GramSums {
            weight,
            matrix,
            is_half: false,
        }
    }

    fn lines(&self) -> usize {
        self.outputs * self.backend.source.lines
    }

    pub fn is_softmax_hessian(&self) -> bool {
        self.kind == Gram::Hessian && self.backend.problem.loss.is_softmax()
    }

    fn by_rows<T: Strip>(&self, rows: &Rows<'_>) -> (f64, Vec<Band>) {
        let task = |rows: &Rows<'_>| {
            let mut bands = Band::zeros::<T>(self.lines());
            let weight = self.pack(rows, &mut |slab: &mut Slab<T>, ahead| {
                for band in &mut bands {
                    band.add(self.backend.source.level, slab, ahead);
                }
            });
            (weight, bands)
        };
        // A task also has to clear and merge its matrix.
        let least = least_rows(self.lines() * LANES).max(16 * DEPTH);
        rows.reduce(least, &task, &|all, part| {
            all.0 += part.0;
            for (band, other) in all.1.iter_mut().zip(&part.1) {
                Line::add_all(&mut band.sums, &other.sums);
            }
        })
    }

    fn by_bands<T: Strip>(&self, rows: &Rows<'_>) -> (f64, Vec<Band>) {
        let (mut weight, mut bands) = (0.0, Band::zeros::<T>(self.lines()));
        let starts: Vec<usize> = (0..rows.len()).step_by(DEPTH).collect();
        for starts in starts.chunks(SHARED_SLABS) {
            let pack = |&start: &usize| {
                let mut slabs = Vec::new();
                let weight = self.pack(&rows.part(start, DEPTH), &mut |slab: &mut Slab<T>, _| {
                    slabs.push(mem::replace(slab, Slab::new(slab.scale)));
                });
                (weight, slabs)
            };
            let packed: Vec<_> = starts.par_iter().map(pack).collect();
            weight += packed.iter().map(|(weight, _)| weight).sum::<f64>();
            bands.par_iter_mut().with_max_len(1).for_each(|band| {
                for slab in packed.iter().flat_map(|(_, slabs)| slabs) {
                    band.add(self.backend.source.level, slab, &Lookahead::default());
                }
            });
        }
        (weight, bands)
    }

    /// Hands the rows of `u` to `sink`, a slab at a time, and returns their weight.
    fn pack<T: Strip>(
        &self,
        rows: &Rows<'_>,
        sink: &mut dyn FnMut(&mut Slab<T>, &Lookahead),
    ) -> f64 {
        let (problem, source) = (&self.backend.problem, &self.backend.source);
        // Weights of any size must not leave the range of float32.
        let heaviest = problem.response.weights.as_ref().map_or(1.0, |weights| {
            let weights = rows.reads(1).flat_map(|range| &weights[range]);
            weights.fold(0.0, |most, weight| weight.max(most))
        });
        let (mut slab, mut total) = (Slab::new(heaviest), Line::default());
        let (mut responses, mut factors) = (Vec::new(), Vec::new());
        let keep = &|rows: &mut _| problem.keep(rows, &[self.view]);
        Reader::new(source, rows.len()).walk(rows, keep, &mut |tile| {
            Responses::gather(problem, tile.rows, self.view, &mut responses);
            if self.kind == Gram::Design {
                factors.resize(responses.len(), Line::default());
            } else {
                products::predict(tile, &self.theta, &mut factors);
            }
            dispatch!(tile.level, simd => {
                for (rows, eta) in responses.iter().zip(factors.chunks_mut(self.outputs)) {
                    self.factors(simd, eta, rows, heaviest, T::SMALLEST_FACTOR);
                    total.store(total.load(simd) + rows.weight.load(simd));
                }
            });
            for (factors, z) in factors.chunks(self.outputs).zip(tile.groups()) {
                slab.push(tile.level, factors, z);
                if slab.rows == DEPTH {
                    sink(&mut slab, tile.ahead);
                    slab.rows = 0;
                }
            }
        });
        if slab.rows > 0 {
            sink(&mut slab, &Lookahead::default());
        }
        total.0.iter().sum()
    }

    /// Replaces `eta` by the factors of a group of rows, with weights in units of `heaviest`.
    #[inline(always)]
    pub fn factors<S: Simd>(
        &self,
        simd: S,
        eta: &mut [Line],
        rows: &Responses,
        heaviest: f64,
        smallest: f64,
    ) {
        let loss = self.backend.problem.loss;
        match self.kind {
            Gram::Design => eta.fill(Line([1.0; _])),
            Gram::Hessian | Gram::Information => rows.curvature_factors(simd, loss, eta),
            Gram::Scores => _ = rows.losses(simd, loss, eta),
        }
        let root = (rows.weight.load(simd) / heaviest).sqrt();
        for line in eta {
            let factor = line.load(simd) * root;
            let vanishes = root.simd_eq(0.0) | factor.abs().simd_lt(smallest);
            line.store(vanishes.select(f64x8::splat(simd, 0.0), factor));
        }
    }
}

/// Turns the sum of `p pᵀ ⊗ z zᵀ` into that of `(diag(p) - p pᵀ) ⊗ z zᵀ`. Each row of blocks sums
/// to zero, which gives the diagonal ones without the cancellation in `p - p²`.
fn softmax_hessian(matrix: &mut Array2<f64>, width: usize) {
    for own in (0..matrix.nrows()).step_by(width) {
        let mut sum = Array2::<f64>::zeros((width, width));
        for other in (0..matrix.nrows()).step_by(width).filter(|&at| at != own) {
            let mut block = matrix.slice_mut(s![own..own + width, other..other + width]);
            sum += &block;
            block *= -1.0;
        }
        let mut block = matrix.slice_mut(s![own..own + width, own..own + width]);
        block.assign(&(0.5 * (&sum + &sum.t())));
    }
}
