//! The Newton step by conjugate gradients, for problems too wide to hold a Hessian.

use ndarray::{Array1, Zip};

use crate::Result;
use crate::solver::{Level, Objective, Point};

const MAX_PRODUCTS: usize = 500;
/// How much more than the wanted residual a step from float32 products may leave.
const CONFIRMED: f64 = 30.0;

/// The step, and a lower bound on the condition number: infinite if the iteration did not settle.
pub fn step(objective: &Objective<'_>, point: &Point, level: Level) -> Result<(Array1<f64>, f64)> {
    let space = objective.space;
    let (backend, wanted) = match level {
        Level::Half | Level::Single => (objective.sums.rough, 1e-3),
        Level::Double | Level::Qr => (objective.sums.main, 1e-5),
    };
    let mut residual = -space.steepest(point);
    // Zeros that the L1 penalty holds in place take no part.
    let moving = Zip::from(&point.theta)
        .and(&residual)
        .and(&space.l1)
        .map_collect(|&t, &pull, &l1| f64::from(t != 0.0 || pull != 0.0 || l1 == 0.0));
    let preconditioner = moving / (&space.l2 + 1.0);

    let mut step = Array1::zeros(space.size());
    let mut direction = &residual * &preconditioner;
    let mut size = residual.dot(&direction);
    let enough = wanted * wanted * size;
    let (mut flattest, mut steepest) = (f64::INFINITY, 0.0f64);
    for _ in 0..MAX_PRODUCTS {
        if size <= enough {
            break;
        }
        let bent =
            objective.hessian_times(backend, &point.theta, &direction)? + &space.l2 * &direction;
        let bend = bent.dot(&direction);
        if !(bend.is_finite() && bend > 0.0) {
            break;
        }
        let quotient = bend / direction.dot(&(&direction * (&space.l2 + 1.0)));
        (flattest, steepest) = (flattest.min(quotient), steepest.max(quotient));
        step.scaled_add(size / bend, &direction);
        residual.scaled_add(-size / bend, &bent);
        let preconditioned = &residual * &preconditioner;
        let next_size = residual.dot(&preconditioned);
        direction = preconditioned + direction * (next_size / size);
        size = next_size;
    }
    // A device's products only propose the step. One in float64 shows what it leaves unsolved.
    if backend.precision() < objective.precision() && step.iter().any(|&entry| entry != 0.0) {
        let bent = objective.hessian_times(objective.sums.main, &point.theta, &step)?;
        let left = space.steepest(point) + bent + &space.l2 * &step;
        if (&left * &preconditioner).dot(&left) > CONFIRMED.powi(2) * enough {
            size = f64::INFINITY;
        }
    }
    if space.has_l1() {
        step = space.keep_signs(point, &point.theta + step) - &point.theta;
    }
    let condition = if size <= enough {
        steepest / flattest
    } else {
        f64::INFINITY
    };
    Ok((step, condition))
}
