//! Holding a device's sum of outer products against float64, at the cost of one pass.
//!
//! An error estimate divides by the Hessian, so a fault that stiffens one flat direction hides a
//! large error, while barely changing any entry. The probes are therefore stretched along the flat
//! directions until all count alike, and a wrong curvature in any one of them shows.

use ndarray::{Array2, Axis};

use crate::Result;
use crate::backend::{Gram, Query, Sample};
use crate::math::linalg;
use crate::solver::{Level, Sums, largest};

/// A probe misses a direction whose curvature is wholly wrong about once in 60 times.
const PROBES: usize = 3;
/// The share by which the curvature along a probe may be off.
const ALLOWED: f64 = 0.02;
/// No rounding moves an entry by this share of its diagonal.
const BEYOND_ROUNDING: f64 = 5e-3;

/// What a device said the mean of a [`Gram`] is.
pub struct Claim<'c> {
    pub kind: Gram,
    pub query: &'c Query,
    pub sample: Sample,
    /// The rows and columns of the whole matrix that `matrix` holds.
    pub kept: &'c [usize],
    pub matrix: &'c Array2<f64>,
}

impl Claim<'_> {
    /// Whether the claim is close enough for steps that solve with `metric`, which is the matrix
    /// and whatever is added to it. A gap that rounding cannot explain is noted in `sums`.
    pub fn holds(&self, sums: &Sums<'_>, metric: &Array2<f64>) -> Result<bool> {
        let (Some(exact), Some(factor)) = (sums.exact, Level::Single.factorise(metric)) else {
            return Ok(false);
        };
        let (size, (outputs, width)) = (self.kept.len(), self.query.theta.dim());
        let noise = linalg::noise((PROBES, size));
        let probes = factor.stretch(&noise);
        let whole = if self.kind == Gram::Design {
            width
        } else {
            outputs * width
        };
        let mut vectors = Array2::zeros((PROBES, whole));
        for (&place, values) in self.kept.iter().zip(probes.columns()) {
            vectors.column_mut(place).assign(&values);
        }
        sums.count(self.sample);
        let products = exact.products(self.kind, self.query, self.sample, &vectors)?;
        let wanted = products.matrix.select(Axis(1), self.kept) / products.weight;
        let gaps = &wanted - &probes.dot(self.matrix);
        let lengths = |rows: Array2<f64>| rows.pow2().sum_axis(Axis(1)).sqrt();
        if largest(&lengths(factor.shrink(&gaps))) <= ALLOWED {
            return Ok(true);
        }
        let sizes = metric.diag().mapv(|entry| entry.abs().sqrt().max(1e-150));
        let gap =
            largest(&(lengths(gaps / &sizes) / lengths(probes * &sizes))) / (size as f64).sqrt();
        if let Some(mismatch) = sums.mismatch.filter(|_| gap > BEYOND_ROUNDING) {
            mismatch.set(Some(gap));
        }
        Ok(false)
    }
}
