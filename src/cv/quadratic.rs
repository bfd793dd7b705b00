//! A linear fit's rows, reduced to one Gram matrix a fold, which serves a whole path.

use std::cell::Cell;

use ndarray::{Array2, Axis};

use crate::Result;
use crate::backend::{
    Backend, ExactBackend, Gram, GramSums, LossSums, MarginRange, Precision, Query, Sample, View,
};
use crate::fit::Backends;
use crate::math::linalg;

/// The error of a float32 Gram matrix stays in its fits, so it serves only while this condition
/// number keeps that error near 1e-4.
const SINGLE_CONDITION_LIMIT: f64 = 2e3;

/// The squared loss of some rows, whole: its value and gradient at zero, and its Hessian.
pub struct Quadratic {
    at_zero: LossSums,
    gram: GramSums,
    precision: Precision,
}

impl Quadratic {
    /// For each of `folds`, the loss of all the other rows.
    pub fn of_training_rows(
        backends: Backends<'_>,
        folds: &[u32],
        width: usize,
        passes: &Cell<f64>,
    ) -> Result<Vec<Self>> {
        let quadratics = Self::from_backend(backends.search, folds, width, passes)?;
        let serves = |quadratic: &Self| {
            quadratic.precision == Precision::Double
                || linalg::condition(quadratic.gram.matrix.view()) <= SINGLE_CONDITION_LIMIT
        };
        if quadratics.iter().all(serves) {
            return Ok(quadratics);
        }
        Self::from_backend(backends.exact, folds, width, passes)
    }

    fn from_backend(
        backend: &dyn Backend,
        folds: &[u32],
        width: usize,
        passes: &Cell<f64>,
    ) -> Result<Vec<Self>> {
        let precision = backend.precision();
        let query = |view| Query {
            theta: Array2::zeros((1, width)),
            view,
        };
        let gram_of = |fold| backend.gram(Gram::Design, &query(fold), Sample::ALL, precision);
        let all = gram_of(View::ALL)?;
        let training: Vec<Query> = folds.iter().map(|&k| query(View::kept(k))).collect();
        let at_zero = backend.losses(&training, Sample::ALL)?;
        passes.update(|passes| passes + 3.0);
        let without = |(at_zero, &fold): (LossSums, &u32)| {
            let mut gram = GramSums {
                weight: at_zero.weight,
                matrix: &all.matrix - gram_of(View::left_out(fold))?.matrix,
                is_half: false,
            };
            // Where a fold holds nearly all of a column's spread, the difference is only rounding.
            let left = &gram.matrix.diag() / &all.matrix.diag();
            if left.iter().any(|&share| share < 0.01) {
                gram = gram_of(View::kept(fold))?;
            }
            Ok(Self {
                at_zero,
                gram,
                precision,
            })
        };
        at_zero.into_iter().zip(folds).map(without).collect()
    }
}

/// Sums from a [`Quadratic`], and from the rows only when a QR is needed.
pub struct QuadraticBackend<'a> {
    pub quadratic: &'a Quadratic,
    pub rows: &'a dyn ExactBackend,
}

impl Backend for QuadraticBackend<'_> {
    fn precision(&self) -> Precision {
        self.quadratic.precision
    }

    fn losses(&self, queries: &[Query], _: Sample) -> Result<Vec<LossSums>> {
        let Quadratic { at_zero, gram, .. } = self.quadratic;
        let at = |query: &Query| {
            let bent = gram.matrix.dot(&query.theta.row(0)).insert_axis(Axis(0));
            LossSums {
                weight: at_zero.weight,
                loss: at_zero.loss + ((&at_zero.gradient + &bent * 0.5) * &query.theta).sum(),
                gradient: bent + &at_zero.gradient,
            }
        };
        Ok(queries.iter().map(at).collect())
    }

    fn gram(&self, _: Gram, _: &Query, _: Sample, _: Precision) -> Result<GramSums> {
        Ok(self.quadratic.gram.clone())
    }
}

impl ExactBackend for QuadraticBackend<'_> {
    fn triangular_factor(&self, kind: Gram, query: &Query) -> Result<Array2<f64>> {
        self.rows.triangular_factor(kind, query)
    }

    fn products(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        vectors: &Array2<f64>,
    ) -> Result<GramSums> {
        self.rows.products(kind, query, sample, vectors)
    }

    fn margins(&self, direction: &Query) -> Result<MarginRange> {
        self.rows.margins(direction)
    }
}
