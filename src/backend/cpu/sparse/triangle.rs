//! The triangular factor of rows that are too many to expand for a QR.

use ndarray::{Array1, Array2};

use super::source::SparseSource;
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::schedule::Rows;
use crate::backend::{Gram, Problem, Query, Resamples, Sample, View, working_curvature};
use crate::data::{Factor, Features, Response};
use crate::math::rebasing;

/// Up to this many multiplies, a QR of all the cells takes no time.
const CHEAP_QR: f64 = 2e8;

impl SparseSource<'_> {
    /// `None` where the rows may as well be expanded.
    pub fn triangular_factor(
        &self,
        backend: &CpuBackend<'_>,
        kind: Gram,
        query: &Query,
    ) -> Option<Array2<f64>> {
        let (problem, rows, columns) = (backend.problem, self.parts.rows, self.parts.columns);
        if rows as f64 * (columns as f64).powi(2) <= CHEAP_QR {
            return None;
        }
        // The working residuals become one more column, and the curvature joins the weights.
        let (mut weights, mut residuals) = (vec![0.0; rows], vec![0.0; rows]);
        backend.each_eta(query, &Rows::sampled(Sample::ALL, rows), |row, eta| {
            let seen = problem.observation(row, query.view);
            let (mut h, mut residual) = ([1.0], [0.0]);
            if kind != Gram::Design {
                let eta = [eta[0] + seen.offset];
                problem.loss.loss(&eta, seen.y, &mut residual);
                problem.loss.curvature(&eta, seen.y, &mut h);
                h[0] = working_curvature(h[0], residual[0]);
            }
            (weights[row], residuals[row]) = (seen.weight * h[0], residual[0] / h[0]);
        });
        let all = self.features.skip(0);
        let (mut parts, mut frame) = (all.parts()?.clone(), self.frame.clone());
        parts.columns += 1;
        (parts.factors).push(Factor::new(columns..columns + 1, vec![0; rows]).times(residuals));
        frame.center.push(0.0);
        frame.scale.push(1.0);
        let wider = Features::from_source(parts.clone()).metered(&self.features.meter);
        let response = Response::new(problem.response.target()).with_weights(weights);
        let weighted = CpuBackend::new(Problem {
            features: &wider,
            response: &response,
            resamples: Resamples::None,
            frame: &frame,
            ..problem
        });
        // One more entry a row must not make them count as dense.
        let source = SparseSource::of_parts((&wider, &parts), &frame, self.level);
        Some(source.design_factor(&weighted))
    }

    fn design_factor(&self, backend: &CpuBackend<'_>) -> Array2<f64> {
        let query = Query {
            theta: Array2::zeros((0, 0)),
            view: View::ALL,
        };
        let at = (Gram::Design, &query, Sample::ALL);
        let sums = self.gram(backend, at, None);
        // A scattered column is summed before it is centred.
        let shift =
            |j: usize| (j.checked_sub(1)).map_or(0.0, |j| self.frame.center[j] * self.inverse[j]);
        let size = |j: usize| (sums.matrix[[j, j]].abs() + sums.weight * shift(j).powi(2)).sqrt();
        let sizes = Array1::from_shape_fn(sums.matrix.nrows(), size);
        let products = |vectors: &Array2<f64>| {
            self.products(backend, at, vectors.outer_iter().collect())
                .matrix
        };
        rebasing::triangular_factor(sums.matrix, &sizes, &products)
    }
}
