//! The Newton step as a least squares problem, for columns too collinear for a Hessian.

use ndarray::{Array1, Array2, Axis, s};

use crate::Result;
use crate::backend::{Gram, Sample};
use crate::math::linalg;
use crate::solver::{Objective, Point, largest};

/// The step of a problem with one output and no L1, and a lower bound on its Hessian's condition
/// number. `None` without a float64 backend.
pub fn step(objective: &Objective<'_>, point: &Point) -> Result<Option<(Array1<f64>, f64)>> {
    let Some(exact) = objective.sums.exact else {
        return Ok(None);
    };
    let (space, query) = (objective.space, objective.query(&point.theta));
    objective.sums.count(Sample::ALL);
    let factor = exact.triangular_factor(Gram::Hessian, &query)?;

    let (size, residual) = (space.size(), factor.ncols() - 1);
    let mut stacked = Array2::zeros((factor.nrows() + size, size + 1));
    let columns = [&space.free[..], &[residual]].concat();
    let rows = factor.select(Axis(1), &columns) / point.sums.weight.sqrt();
    stacked.slice_mut(s![..factor.nrows(), ..]).assign(&rows);
    for (i, root) in space.l2.sqrt().into_iter().enumerate() {
        stacked[[factor.nrows() + i, i]] = root;
        stacked[[factor.nrows() + i, size]] = root * point.theta[i];
    }
    let r = linalg::triangular_factor(stacked.view());
    let (r, projected) = (r.slice(s![..size, ..size]), r.slice(s![..size, size]));
    let inflation = r.pow2().sum_axis(Axis(0)) / r.diag().pow2();
    Ok(Some((
        -linalg::back_substitute(r, projected),
        largest(&inflation),
    )))
}
