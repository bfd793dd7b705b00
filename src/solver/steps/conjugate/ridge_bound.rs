//! The bound that a ridge puts on how far a solution is off, given its residual.
//!
//! Once the intercepts are eliminated, the objective bends at least as much as the ridge in every
//! direction. So no slope is off by more than the residual over the ridge, whatever the rows are.

use ndarray::{Array1, Array2, Axis, Zip};

use super::system::System;
use crate::Result;
use crate::backend::{Extent, Precision};
use crate::math::linalg::Cholesky;

/// Where the rows bend every direction, a weaker ridge gives a bound too loose to be met.
const WEAKEST_OF_USE: f64 = 1e-7;

pub struct RidgeBound<'r> {
    system: &'r System<'r>,
    /// One over the ridge of each column of slopes that is solved for, and otherwise 0.
    inverse: Array1<f64>,
    /// The largest error that a residual of unit length in that measure allows.
    reach: f64,
}

impl<'r> RidgeBound<'r> {
    /// `None` unless the ridge holds every slope.
    pub fn new(system: &'r System<'r>) -> Option<Self> {
        let least = if system.lacks_rows() {
            1e-100
        } else {
            WEAKEST_OF_USE
        };
        let (space, ridge) = (system.objective.space, system.ridge());
        let inverse = (0..ridge.len()).map(|j| match j > 0 && system.is_solved[j] {
            true => (ridge[j] >= least).then(|| ridge[j].recip()),
            false => Some(0.0),
        });
        let inverse: Array1<f64> = inverse.collect::<Option<_>>()?;
        let roots = inverse.sqrt();
        let roots = space.pack(&roots.broadcast(space.shape())?.to_owned());
        Some(Self {
            reach: space.relative_size(&roots, &system.theta),
            system,
            inverse,
        })
    }

    /// The bound if the intercepts' residuals were 0. It reads no rows.
    pub fn of_slopes(&self, residual: &Array2<f64>) -> f64 {
        self.length(residual) * self.reach
    }

    /// The bound, in the measure of the tolerance. `precision` is that of the intercepts' small
    /// part in it, which the host sums.
    pub fn of(&self, residual: &Array2<f64>, precision: Precision) -> Result<f64> {
        let (system, objective) = (self.system, self.system.objective);
        let pulls = residual.column(0);
        let Some(exact) = objective.sums.exact.filter(|_| system.is_solved[0]) else {
            return Ok(self.of_slopes(residual));
        };
        objective.sums.count(objective.sample);
        let summed =
            exact.intercept_curvature(&system.query, objective.sample, Extent::Whole, precision)?;
        // One intercept is asked how it would answer a unit pull, since its own may be 0.
        let (asked, share) = match pulls.len() {
            1 => (Array1::ones(1), pulls[0]),
            _ => (pulls.to_owned(), 1.0),
        };
        let Some(moves) = intercept_moves(summed.matrix / summed.weight, asked) else {
            return Ok(f64::INFINITY);
        };
        let mut change = Array2::zeros(residual.dim());
        change.column_mut(0).assign(&moves);
        let passed_on = system.times_on(exact, &change, precision)?;
        let length = self.length(&(residual - &passed_on * share));
        let mut of_intercepts = system.size(&change) * share.abs();
        if pulls.len() == 1 {
            // It also follows the slopes' errors, by the rows' mean under their curvature.
            change[[0, 0]] = self.length(&passed_on) * length;
            of_intercepts += system.size(&change);
        }
        let bound = [length * self.reach, of_intercepts];
        Ok(if bound.iter().any(|part| part.is_nan()) {
            f64::INFINITY
        } else {
            bound[0].max(bound[1])
        })
    }

    fn length(&self, residual: &Array2<f64>) -> f64 {
        let mut squares = Array1::<f64>::zeros(residual.ncols());
        for row in residual.axis_iter(Axis(0)) {
            Zip::from(&mut squares)
                .and(row)
                .for_each(|sum, entry| *sum += entry * entry);
        }
        squares.dot(&self.inverse).sqrt()
    }
}

/// The Newton step of the intercepts alone. `None` if rounding hides their curvature.
fn intercept_moves(mut curvature: Array2<f64>, mut pulls: Array1<f64>) -> Option<Array1<f64>> {
    if pulls.len() > 1 {
        // A softmax ignores a shift of them all, so the stiffest stays where it is.
        let by_bend = |&a: &usize, &b: &usize| curvature[[a, a]].total_cmp(&curvature[[b, b]]);
        let held = (0..pulls.len()).max_by(by_bend)?;
        curvature.row_mut(held).fill(0.0);
        curvature.column_mut(held).fill(0.0);
        (curvature[[held, held]], pulls[held]) = (1.0, 0.0);
    }
    let factor = Cholesky::new(curvature.view(), 1e14, 1.0)?;
    factor.condition.is_finite().then(|| factor.solve(&pulls))
}
