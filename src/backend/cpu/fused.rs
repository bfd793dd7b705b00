//! The fused pass: prediction, loss and gradient of each tile while it is in the cache.

use fearless_simd::{dispatch, f64x8, prelude::*};

use super::schedule::{Rows, least_rows};
use super::simd::{LANES, Line};
use super::tile::{Reader, Tile};
use super::{CpuBackend, family, products};
use crate::backend::{Fold, LossSums, Query, Sample};

/// The sums of several queries. Weights and losses have a line for each, to be added up at the end.
pub struct Sums {
    weight: Vec<Line>,
    loss: Vec<Line>,
    pub gradient: Vec<Line>,
}

/// The responses of a group of rows. A row that only fills the group up has weight 0.
#[derive(Clone, Copy, Default)]
struct Responses {
    y: Line,
    weight: Line,
    offset: Line,
    fold: Line,
}

/// One thread's share of a pass.
pub struct Pass<'p> {
    backend: &'p CpuBackend<'p>,
    folds: &'p [Fold],
    reader: Reader<'p>,
    responses: Vec<Responses>,
    eta: Vec<Line>,
    pub sums: Sums,
}

impl<'p> Pass<'p> {
    pub fn new(backend: &'p CpuBackend<'p>, folds: &'p [Fold], rows: usize) -> Self {
        let zeros = |each: usize| vec![Line::default(); each * folds.len()];
        Self {
            backend,
            folds,
            reader: Reader::new(&backend.source, rows),
            responses: Vec::new(),
            eta: Vec::new(),
            sums: Sums {
                weight: zeros(1),
                loss: zeros(1),
                gradient: zeros(backend.problem.outputs * backend.source.lines),
            },
        }
    }

    /// Adds these rows to the sums. `theta` holds the packed parameters of every query.
    pub fn add(&mut self, theta: &[Line], rows: &Rows<'_>) {
        let (backend, folds) = (self.backend, self.folds);
        let keep = &|rows: &mut _| backend.keep(rows, folds);
        self.reader.walk(rows, keep, &mut |tile| {
            backend.gather_responses(tile, &mut self.responses);
            products::predict(tile, theta, &mut self.eta);
            let (responses, eta, sums) = (&self.responses, &mut self.eta, &mut self.sums);
            dispatch!(tile.level, simd => backend.weigh(simd, folds, responses, eta, sums));
            products::accumulate(tile, &self.eta, &mut self.sums.gradient);
        });
    }
}

impl CpuBackend<'_> {
    pub(super) fn fused_losses(&self, queries: &[Query], sample: Sample) -> Vec<LossSums> {
        let Some(first) = queries.first() else {
            return Vec::new();
        };
        let folds: Vec<Fold> = queries.iter().map(|query| query.fold).collect();
        let pack = |query: &Query| self.source.pack(&query.theta);
        let theta: Vec<Line> = queries.iter().flat_map(pack).collect();
        let rows = Rows::sampled(sample, self.problem.features.rows());
        let sums = self.fused_sums(&theta, &folds, &rows);
        let gradients = sums
            .gradient
            .chunks(first.theta.nrows() * self.source.lines);
        (sums.weight.iter().zip(&sums.loss).zip(gradients))
            .map(|((weight, loss), gradient)| LossSums {
                weight: weight.0.iter().sum(),
                loss: loss.0.iter().sum(),
                gradient: self.source.unpack(gradient),
            })
            .collect()
    }

    /// The sums over `rows`, on all threads.
    pub(super) fn fused_sums(&self, theta: &[Line], folds: &[Fold], rows: &Rows<'_>) -> Sums {
        let task = |rows: &Rows<'_>| {
            let mut pass = Pass::new(self, folds, rows.len());
            pass.add(theta, rows);
            pass.sums
        };
        rows.reduce(least_rows(theta.len() * LANES), &task, &|sums, other| {
            Line::add_all(&mut sums.weight, &other.weight);
            Line::add_all(&mut sums.loss, &other.loss);
            Line::add_all(&mut sums.gradient, &other.gradient);
        })
    }

    fn gather_responses(&self, tile: Tile<'_>, responses: &mut Vec<Responses>) {
        responses.resize(tile.groups().len(), Responses::default());
        for (rows, group) in tile.rows.chunks(LANES).zip(responses) {
            group.weight = Line::default();
            for (lane, &row) in rows.iter().enumerate().take(LANES) {
                let seen = self.problem.observation(row, Fold::All);
                group.y.0[lane] = seen.y;
                group.weight.0[lane] = seen.weight;
                group.offset.0[lane] = seen.offset;
                if let Some(folds) = self.problem.folds {
                    group.fold.0[lane] = folds[row].into();
                }
            }
        }
    }

    /// Replaces `eta` by weighted residuals, and adds up weights and losses.
    #[inline(always)]
    fn weigh<S: Simd>(
        &self,
        simd: S,
        folds: &[Fold],
        responses: &[Responses],
        eta: &mut [Line],
        sums: &mut Sums,
    ) {
        let (family, outputs) = (self.problem.family, self.problem.outputs);
        let zero = f64x8::splat(simd, 0.0);
        let mut eta = eta.chunks_exact_mut(outputs);
        for group in responses {
            let (weight, fold) = (group.weight.load(simd), group.fold.load(simd));
            for ((query, wanted), eta) in folds.iter().enumerate().zip(&mut eta) {
                let weight = match *wanted {
                    Fold::All => weight,
                    Fold::Without(other) => fold.simd_eq(f64::from(other)).select(zero, weight),
                    Fold::Only(other) => fold.simd_eq(f64::from(other)).select(weight, zero),
                };
                let loss = family::loss(family, eta, group.offset.load(simd), group.y.load(simd));
                // A row outside this query's fold may have overflowed, and 0 times that is NaN.
                let counts = weight.simd_gt(0.0);
                for residual in eta {
                    residual.store(counts.select(residual.load(simd) * weight, zero));
                }
                let (weights, losses) = (&mut sums.weight[query], &mut sums.loss[query]);
                weights.store(weights.load(simd) + weight);
                losses.store(losses.load(simd) + counts.select(loss * weight, zero));
            }
        }
    }
}
