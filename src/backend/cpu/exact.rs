//! The summaries that settle hard cases: a QR factor, exact products, and the range of margins.

use fearless_simd::{dispatch, f64x8, prelude::*};
use ndarray::Array2;

use super::householder::Triangle;
use super::reader::Reader;
use super::responses::Responses;
use super::schedule::{Rows, least_rows};
use super::tile::Panel;
use super::{CpuBackend, products};
use crate::Result;
use crate::backend::inquiry::{Finding, Inquiry, Reweighing};
use crate::backend::{
    ExactBackend, Extent, Gram, GramSums, LossSums, MarginRange, OnRows, Precision, Problem, Query,
    Sample, Subset, working_curvature,
};
use crate::family::Loss;
use crate::math::line::{LANES, Line};

/// A factor beyond this size is large enough that few should exist at once.
const LARGEST_CHEAP_FACTOR: usize = 1024;
/// The entries of all such factors together.
const FACTOR_ENTRIES: usize = 1 << 27;

impl ExactBackend for CpuBackend<'_> {
    fn triangular_factor(&self, kind: Gram, query: &Query) -> Result<Array2<f64>> {
        if kind == Gram::Information {
            return self.informed().triangular_factor(Gram::Hessian, query);
        }
        let sparse = self.sparse.as_ref();
        if let Some(factor) = sparse.and_then(|own| own.triangular_factor(self, kind, query)) {
            return Ok(factor);
        }
        let (size, level) = (2 + self.problem.features.columns(), self.source.level);
        let rows = Rows::sampled(Sample::ALL, self.problem.features.rows());
        // A merge costs as much as `size` rows. Short shares keep rounding from piling up, where
        // it would hide a redundant column.
        let mut least = (16 * size).max(256);
        if size > LARGEST_CHEAP_FACTOR {
            least = least.max(rows.len() / (FACTOR_ENTRIES / size / size).max(1));
        }
        let task = |rows: &Rows<'_>| {
            let mut triangle = Triangle::new(size, level);
            self.each_expanded(query, rows, |row, eta, (z, lane)| {
                let seen = self.problem.observation(row, query.view);
                let (mut h, mut residual) = ([1.0], [0.0]);
                if kind != Gram::Design {
                    let eta = [eta[0] + seen.offset];
                    self.problem.loss.loss(&eta, seen.y, &mut residual);
                    self.problem.loss.curvature(&eta, seen.y, &mut h);
                    h[0] = working_curvature(h[0], residual[0]);
                }
                let root = (seen.weight * h[0]).sqrt();
                let last = (size - 1, residual[0] / h[0] * root);
                dispatch!(level, simd => push_row(simd, &mut triangle, (z, lane), root, last));
            });
            triangle
        };
        Ok(rows.reduce_finely(least, &task, &Triangle::merge).finish())
    }

    fn products(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        vectors: &Array2<f64>,
    ) -> Result<GramSums> {
        if kind == Gram::Information {
            return (self.informed()).products(Gram::Hessian, query, sample, vectors);
        }
        let (problem, source, width) = (&self.problem, &self.source, query.theta.ncols());
        let outputs = vectors.ncols() / width;
        let planes = Array2::from_shape_fn((vectors.nrows() * outputs, width), |(plane, j)| {
            vectors[[plane / outputs, plane % outputs * width + j]]
        });
        if let Some(sparse) = &self.sparse {
            let sums = sparse.products(self, (kind, query, sample), planes.outer_iter().collect());
            let matrix = sums.matrix.into_shape_with_order(vectors.dim());
            let matrix = matrix.expect("a vector has a plane for each output");
            return Ok(GramSums { matrix, ..sums });
        }
        let (theta, changes) = (source.pack(&query.theta), source.pack(&planes));
        let task = |rows: &Rows<'_>| {
            let (mut weight, mut sums) = (0.0, vec![Line::default(); changes.len()]);
            let (mut responses, mut eta, mut bent) = (Vec::new(), Vec::new(), Vec::new());
            let keep = &|rows: &mut _| problem.keep(rows, &[query.view]);
            Reader::new(source, rows.len()).walk(rows, keep, &mut |tile| {
                Responses::gather(problem, tile.rows, query.view, &mut responses);
                products::predict(tile, &changes, &mut bent);
                if kind != Gram::Design {
                    products::predict(tile, &theta, &mut eta);
                }
                let groups = responses.iter().zip(bent.chunks_mut(planes.nrows()));
                dispatch!(tile.level, simd => for (index, (rows, bent)) in groups.enumerate() {
                    if kind != Gram::Design {
                        let eta = &mut eta[index * outputs..][..outputs];
                        rows.curvature_factors(simd, problem.loss, eta);
                        for change in bent.chunks_mut(outputs) {
                            bend(simd, eta, change);
                        }
                    }
                    let weights = rows.weight.load(simd);
                    weight += weights.reduce_sum();
                    for line in bent {
                        line.store(weights.simd_gt(0.0).select(line.load(simd) * weights, weights));
                    }
                });
                products::accumulate(tile, &bent, &mut sums);
            });
            (weight, sums)
        };
        let rows = Rows::sampled(sample, problem.features.rows());
        let (weight, sums) = rows.reduce(least_rows(planes.len()), &task, &|all, part| {
            all.0 += part.0;
            Line::add_all(&mut all.1, &part.1);
        });
        let sums = source.unpack(&sums);
        let entry = |(vector, i)| sums[[vector * outputs + i / width, i % width]];
        Ok(GramSums {
            weight,
            matrix: Array2::from_shape_fn(vectors.dim(), entry),
            is_half: false,
        })
    }

    fn intercept_curvature(
        &self,
        query: &Query,
        sample: Sample,
        extent: Extent,
        precision: Precision,
    ) -> Result<GramSums> {
        Ok(match &self.sparse {
            Some(sparse) => sparse.intercept_curvature(self, (query, sample), extent),
            None => self.bent_intercepts((query, sample), extent, precision),
        })
    }

    fn margins(&self, direction: &Query) -> Result<MarginRange> {
        let task = |rows: &Rows<'_>| {
            let mut range = MarginRange::default();
            self.each_eta(direction, rows, |row, change| {
                let y = self.problem.observation(row, direction.view).y;
                let (lowest, highest) = self.problem.loss.margin_range(change, y);
                range.merge(&MarginRange { lowest, highest });
            });
            range
        };
        let rows = Rows::sampled(Sample::ALL, self.problem.features.rows());
        let least = self.least_rows(&direction.theta);
        Ok(rows.reduce(least, &task, &|all, part| all.merge(&part)))
    }

    fn subset_sums(&self, subset: &Subset) -> Result<(LossSums, Array2<f64>)> {
        Ok(match &self.sparse {
            Some(sparse) => sparse.subset_sums(self, subset),
            None => super::subset::sums(&self.problem, subset),
        })
    }

    fn inquire(&self, inquiry: &Inquiry) -> Result<Finding> {
        super::inquiry::answer(self, inquiry)
    }

    fn exactly_under(&self, loss: Loss) -> Result<Box<dyn ExactBackend + '_>> {
        Ok(Box::new(self.with_loss(loss)))
    }

    fn reweighed(&self, how: &Reweighing, work: &mut OnRows<'_>) -> Result<()> {
        let response = &super::inquiry::reweighed::response(self, how);
        work(&CpuBackend::new(Problem {
            response,
            ..self.problem
        }))
    }

    fn holds_all_rows(&self) -> bool {
        true
    }

    fn held_rows(&self) -> Option<super::HeldRows<'_>> {
        Some(super::HeldRows::new(self))
    }
}

impl CpuBackend<'_> {
    /// The fewest rows that are worth a call of [`Self::each_eta`] with these parameters.
    pub(super) fn least_rows(&self, theta: &Array2<f64>) -> usize {
        (self.sparse.as_ref()).map_or(least_rows(theta.len()), |sparse| sparse.least_rows())
    }

    /// Calls `visit` for each row that counts with its index and `theta z`.
    pub(super) fn each_eta(
        &self,
        query: &Query,
        rows: &Rows<'_>,
        mut visit: impl FnMut(usize, &[f64]),
    ) {
        let keep = &|rows: &mut _| self.problem.keep(rows, &[query.view]);
        match &self.sparse {
            Some(sparse) => sparse.each_predictor((&query.theta, rows), keep, &mut visit),
            None => self.each_expanded(query, rows, |row, eta, _| visit(row, eta)),
        }
    }

    /// The same with its place in a group, which holds every cell of even a sparse row.
    pub(super) fn each_expanded(
        &self,
        query: &Query,
        rows: &Rows<'_>,
        mut visit: impl FnMut(usize, &[f64], (&[Panel], usize)),
    ) {
        let (theta, outputs) = (self.source.pack(&query.theta), query.theta.nrows());
        let (mut etas, mut eta) = (Vec::new(), vec![0.0; outputs]);
        let keep = &|rows: &mut _| self.problem.keep(rows, &[query.view]);
        Reader::new(&self.source, rows.len()).walk(rows, keep, &mut |tile| {
            products::predict(tile, &theta, &mut etas);
            for (index, &row) in tile.rows.iter().enumerate() {
                for (eta, line) in eta.iter_mut().zip(&etas[index / LANES * outputs..]) {
                    *eta = line.0[index % LANES];
                }
                let group = &tile.panels[index / LANES * tile.lines..][..tile.lines];
                visit(row, &eta, (group, index % LANES));
            }
        });
    }
}

/// Replaces a change in the linear predictors by the curvature times it. `factors` are those of
/// [`Responses::curvature_factors`].
#[inline(always)]
fn bend<S: Simd>(simd: S, factors: &[Line], change: &mut [Line]) {
    if let ([root], [change]) = (factors, &mut *change) {
        return change.store(change.load(simd) * root.load(simd) * root.load(simd));
    }
    let mut mean = f64x8::splat(simd, 0.0);
    for (share, change) in factors.iter().zip(&*change) {
        mean = share.load(simd).mul_add(change.load(simd), mean);
    }
    for (share, change) in factors.iter().zip(change) {
        change.store(share.load(simd) * (change.load(simd) - mean));
    }
}

/// Adds `root` times a row, moved up one place so that the intercept comes first. `last` gives the
/// position where the row's own 1 then lands, and the value that replaces it.
#[inline(always)]
fn push_row<S: Simd>(
    simd: S,
    triangle: &mut Triangle,
    (z, lane): (&[Panel], usize),
    root: f64,
    last: (usize, f64),
) {
    let mut previous = f64x8::splat(simd, 1.0);
    triangle.push(
        #[inline(always)]
        |index| {
            let current = z
                .get(index)
                .map_or(Line::default(), |panel| panel[lane])
                .load(simd);
            let mut line = Line((previous.slide::<{ LANES - 1 }>(current) * root).to_array());
            if index == last.0 / LANES {
                line.0[last.0 % LANES] = last.1;
            }
            previous = current;
            line
        },
    );
}
