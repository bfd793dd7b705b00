//! The filling of a sandwich estimate: the outer products of the units' scores.

use ndarray::{Array2, Axis};

use super::ask;
use super::kind::Covariance;
use crate::Result;
use crate::backend::ExactBackend;
use crate::backend::inquiry::{Terms, Unit};
use crate::math::linalg::{self, Cholesky};

/// Rounding leaves eigenvalues this far below 0, as a share of the largest.
const ROUNDING: f64 = 1e-8;

/// What a filling is made of.
pub struct Sandwich<'s> {
    pub covariance: Covariance,
    pub terms: &'s Terms,
    /// The response's ways of clustering.
    pub ways: usize,
    /// n and K.
    pub observations: f64,
    pub parameters: f64,
    /// For HC2 and HC3: as in [`Unit::Leveraged`].
    pub root: Option<Array2<f64>>,
}

pub struct Filling {
    /// With the factor for small samples, which is not finite if there is only one cluster.
    pub matrix: Array2<f64>,
    /// The number in each way.
    pub clusters: Vec<usize>,
    pub fitted_exactly: usize,
}

impl Sandwich<'_> {
    pub fn fill(self, rows: &dyn ExactBackend) -> Result<Filling> {
        let (n, k) = (self.observations, self.parameters);
        if self.covariance == Covariance::Cluster {
            let sums = |ways| ask::sums(rows, self.terms, ask::clusters(rows, ways)?);
            let first = sums([true, false])?;
            let (mut matrix, mut clusters) = (first.products, vec![first.clusters]);
            if self.ways == 2 {
                let second = sums([false, true])?;
                matrix += &(second.products - sums([true, true])?.products);
                clusters.push(second.clusters);
            }
            let fewest = clusters.iter().min().map_or(0.0, |&fewest| fewest as f64);
            return Ok(Filling {
                matrix: matrix * (fewest / (fewest - 1.0) * (n - 1.0) / (n - k)),
                clusters,
                fitted_exactly: 0,
            });
        }
        let unit = match self.root.zip(self.covariance.leverage_power()) {
            Some((root, power)) => Unit::Leveraged { root, power },
            None => Unit::Observation,
        };
        let sums = ask::sums(rows, self.terms, unit)?;
        let factor = match self.covariance {
            Covariance::Robust | Covariance::Hc1 => n / (n - k),
            _ => 1.0,
        };
        Ok(Filling {
            matrix: sums.products * factor,
            clusters: Vec::new(),
            fitted_exactly: sums.fitted_exactly,
        })
    }
}

/// `F` with `F Fᵀ` the nearest positive semi-definite matrix, and whether that differs from
/// `matrix` by more than rounding. `None` if the matrix is not finite.
pub fn positive_root(matrix: &Array2<f64>) -> Option<(Array2<f64>, bool)> {
    let factor = Cholesky::new(matrix.view(), f64::MAX, 1.0)?;
    if factor.condition.is_finite() {
        return Some((factor.upper().reversed_axes(), false));
    }
    let (values, vectors) = linalg::eigen(matrix.nrows(), |i, j| matrix[[i, j]])?;
    let is_repaired = *values.first()? < -ROUNDING * values.last()?.abs();
    let positive = Vec::from_iter((0..values.len()).filter(|&i| values[i] > 0.0));
    let root = vectors.select(Axis(1), &positive) * values.select(Axis(0), &positive).sqrt();
    Some((root, is_repaired))
}
