//! The Newton step as a least squares problem, for columns too collinear for a Hessian.

use ndarray::{Array1, Array2, Axis, s};

use crate::Result;
use crate::backend::{Gram, Sample};
use crate::math::linalg;
use crate::solver::{Objective, Point, largest};

pub struct Solved {
    pub direction: Array1<f64>,
    /// A lower bound on the Hessian's condition number.
    pub condition: f64,
    /// How far the rounding of the rows moves each parameter's optimum, which no step shows.
    pub rounding: Array1<f64>,
}

/// The step of a problem with one output and no L1. `None` without a float64 backend.
pub fn step(objective: &Objective<'_>, point: &Point) -> Result<Option<Solved>> {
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
    // The rows' roundings are independent, so in the gradient they shrink as a mean does.
    let blur = f64::EPSILON * r[[size, size]].abs() / (objective.sums.rows as f64).sqrt();
    let (r, projected) = (r.slice(s![..size, ..size]), r.slice(s![..size, size]));
    let inflation = r.pow2().sum_axis(Axis(0)) / r.diag().pow2();
    let root = linalg::invert_upper(r);
    let inverse = linalg::product(&root, &root.t().to_owned());
    Ok(Some(Solved {
        direction: -linalg::back_substitute(r, projected),
        condition: largest(&inflation),
        rounding: inverse.pow2().sum_axis(Axis(1)).sqrt() * blur,
    }))
}
