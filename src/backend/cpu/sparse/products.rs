//! Products with a Gram matrix or a Hessian, and the parts of a Hessian that cost one pass.

use std::sync::{Arc, OnceLock};

use fearless_simd::{dispatch, f64x8, prelude::*};
use ndarray::{Array2, ArrayView1, Axis};

use super::batch::Batch;
use super::source::{Planes, SparseSource};
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::bends::Kept;
use crate::backend::cpu::gram::GramPass;
use crate::backend::cpu::responses::Responses;
use crate::backend::cpu::schedule::Rows;
use crate::backend::{Extent, Gram, GramSums, Query, Sample};
use crate::math::line::{LANES, Line};

type Add<'a, T> = dyn Fn(&mut T, &mut Batch<'_>, &[Line], &mut Vec<Line>) + Sync + 'a;

/// Smaller factors add nothing but subnormal products, which are very slow.
const SMALLEST_FACTOR: f64 = 1e-140;

/// Each row's matrix `weight * C` of a [`Gram`], as a factor for each output.
pub(super) struct Bends<'b> {
    source: &'b SparseSource<'b>,
    backend: &'b CpuBackend<'b>,
    query: &'b Query,
    pass: GramPass<'b>,
    /// Not needed while the factors are kept.
    theta: OnceLock<Planes>,
    kept: Option<Arc<Kept>>,
    pub rows: Rows<'static>,
}

impl<'b> Bends<'b> {
    pub fn new(
        (source, backend): (&'b SparseSource<'b>, &'b CpuBackend<'b>),
        kind: Gram,
        (query, sample): (&'b Query, Sample),
    ) -> Self {
        Self {
            source,
            backend,
            query,
            pass: GramPass::of_factors(backend, kind, query.view),
            theta: OnceLock::new(),
            kept: None,
            rows: Rows::sampled(sample, source.parts.rows),
        }
    }

    /// Keeps a Hessian's factors for later sums, which must all be shared out by [`Self::reduce`].
    fn keeping(mut self) -> Self {
        if let (Gram::Hessian, &Rows::Sampled(sample, _)) = (self.pass.kind, &self.rows) {
            let (backend, row_bytes) = (self.backend, self.outputs() * size_of::<f64>());
            self.kept = Some((backend.bends).at(&backend.problem, (self.query, sample), row_bytes));
        }
        self
    }

    pub fn outputs(&self) -> usize {
        self.pass.outputs
    }

    /// Calls `visit` with each batch and its factors, and returns the weight of `rows`.
    pub fn walk(&self, rows: &Rows<'_>, visit: &mut dyn FnMut(&mut Batch<'_>, &[Line])) -> f64 {
        let (problem, view, outputs) = (&self.backend.problem, self.query.view, self.outputs());
        let mut tape = self.kept.as_ref().map(|kept| kept.tape(rows));
        let (mut responses, mut factors, mut weight) = (Vec::new(), Vec::new(), 0.0);
        let keep = &|rows: &mut _| problem.keep(rows, &[view]);
        self.source.walk(rows, keep, &mut |batch| {
            let lines = batch.rows.len().div_ceil(LANES) * outputs;
            let mut make = |batch: &mut Batch<'_>, factors: &mut Vec<Line>| {
                Responses::gather(problem, &batch.rows, view, &mut responses);
                factors.resize(lines, Line::default());
                if self.pass.kind != Gram::Design {
                    let pack = || self.source.pack(self.query.theta.outer_iter());
                    batch.predict(self.theta.get_or_init(pack), factors);
                }
                dispatch!(self.source.level, simd => {
                    let mut total = f64x8::splat(simd, 0.0);
                    for (rows, eta) in responses.iter().zip(factors.chunks_mut(outputs)) {
                        self.pass.factors(simd, eta, rows, 1.0, SMALLEST_FACTOR);
                        total += rows.weight.load(simd);
                    }
                    total.reduce_sum()
                })
            };
            let Some(tape) = &mut tape else {
                weight += make(batch, &mut factors);
                return visit(batch, &factors);
            };
            let kept = tape.next(lines, |lines| {
                let weight = make(batch, &mut factors);
                lines.copy_from_slice(&factors);
                weight
            });
            visit(batch, kept);
        });
        tape.map_or(weight, |tape| tape.finish())
    }

    /// Writes the matrix of row `index` of a batch: outputs x outputs.
    #[inline]
    pub fn matrix(&self, factors: &[Line], index: usize, out: &mut [f64]) {
        let outputs = self.outputs();
        let factor = |output: usize| factors[index / LANES * outputs + output].0[index % LANES];
        for (a, row) in out.chunks_exact_mut(outputs).enumerate() {
            (0..outputs).for_each(|b| row[b] = factor(a) * factor(b));
            if outputs > 1 && self.pass.is_softmax_hessian() {
                // The row sums to 0, which gives its diagonal without the cancellation in p - p².
                row[a] = 0.0;
                row[a] = -row.iter().sum::<f64>();
                row.iter_mut().for_each(|entry| *entry = -*entry);
            }
        }
    }

    /// The weight, and the sums that `add` makes of each batch.
    fn reduce<T: Send>(
        &self,
        zero: &(dyn Fn() -> T + Sync),
        add: &Add<'_, T>,
        merge: fn(&mut T, &T),
    ) -> (f64, T) {
        let task = |rows: &Rows<'_>| {
            let (mut sums, mut room) = (zero(), Vec::new());
            let add = &mut |batch: &mut Batch<'_>, factors: &[Line]| {
                add(&mut sums, batch, factors, &mut room);
            };
            (self.walk(rows, add), sums)
        };
        (self.source).reduce((&self.rows, self.outputs()), &task, &|all, part| {
            all.0 += part.0;
            merge(&mut all.1, &part.1);
        })
    }
}

impl SparseSource<'_> {
    /// The matrix of this `kind` times each run of as many `planes` as it has outputs. The products
    /// come back as planes too.
    pub fn products(
        &self,
        backend: &CpuBackend<'_>,
        (kind, query, sample): (Gram, &Query, Sample),
        planes: Vec<ArrayView1<'_, f64>>,
    ) -> GramSums {
        let bends = Bends::new((self, backend), kind, (query, sample)).keeping();
        let (changes, outputs) = (self.pack(planes), bends.outputs());
        let add = |sums: &mut Planes,
                   batch: &mut Batch<'_>,
                   factors: &[Line],
                   bent: &mut Vec<_>| {
            batch.predict(&changes, bent);
            dispatch!(self.level, simd => {
                for (factors, bent) in factors.chunks(outputs).zip(bent.chunks_mut(changes.count)) {
                    for change in bent.chunks_mut(outputs) {
                        bend(simd, factors, change);
                    }
                }
            });
            batch.accumulate(bent, sums);
        };
        let (weight, sums) = bends.reduce(&|| self.zeros(changes.count), &add, Planes::merge);
        sums_of(weight, self.unpack(&sums))
    }

    /// `Σ weight * C`.
    pub fn intercept_curvature(
        &self,
        backend: &CpuBackend<'_>,
        at: (&Query, Sample),
        extent: Extent,
    ) -> GramSums {
        let bends = Bends::new((self, backend), Gram::Hessian, at).keeping();
        let outputs = bends.outputs();
        let add = |sums: &mut Array2<f64>, batch: &mut Batch<'_>, factors: &[Line], _: &mut _| {
            let mut own = vec![0.0; outputs * outputs];
            let sums = sums.as_slice_mut().unwrap_or_default();
            for index in 0..batch.rows.len() {
                bends.matrix(factors, index, &mut own);
                (sums.iter_mut().zip(&own)).for_each(|(sum, own)| *sum += own);
            }
        };
        let zero = || Array2::zeros((outputs, outputs));
        let (weight, sums) = bends.reduce(&zero, &add, |all, part| *all += part);
        match extent {
            Extent::Whole => sums_of(weight, sums),
            Extent::Diagonal => sums_of(weight, sums.diag().insert_axis(Axis(0)).to_owned()),
        }
    }
}

pub(super) fn sums_of(weight: f64, matrix: Array2<f64>) -> GramSums {
    GramSums {
        weight,
        matrix,
        is_half: false,
    }
}

/// Replaces a change in the linear predictors by the rows' matrices times it.
#[inline(always)]
fn bend<S: Simd>(simd: S, factors: &[Line], change: &mut [Line]) {
    if let ([root], [change]) = (factors, &mut *change) {
        return change.store(change.load(simd) * root.load(simd) * root.load(simd));
    }
    let (mut total, mut mean) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for (factor, change) in factors.iter().zip(&*change) {
        total += factor.load(simd);
        mean = factor.load(simd).mul_add(change.load(simd), mean);
    }
    for (factor, change) in factors.iter().zip(change) {
        change.store(factor.load(simd) * (change.load(simd) * total - mean));
    }
}
