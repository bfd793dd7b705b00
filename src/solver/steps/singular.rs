//! The step from a singular Hessian, which is damped and so proves no convergence.
//!
//! One long step can take separated rows so far that their gradient and curvature vanish, and no
//! Newton step shows them again. The way out is then the part of the parameters that the Hessian
//! cannot see, or under complete separation all of them.

use ndarray::{Array1, Array2};

use super::Step;
use crate::Result;
use crate::solver::checks::separation::{Evidence, examine, is_possible};
use crate::solver::{Level, Objective, Point, largest};

pub fn step(
    objective: &Objective<'_>,
    hessian: &Array2<f64>,
    point: &Point,
) -> Result<Option<Step>> {
    if !is_possible(objective) {
        return Ok(None);
    }
    let step = |direction, escape| Step {
        direction,
        trusted: false,
        escape,
    };
    if examine(objective, &point.theta)? == Evidence::Certain {
        return Ok(Some(step(
            Array1::zeros(point.theta.len()),
            Some(point.theta.clone()),
        )));
    }
    // The same damping for every z-scored column, so that "the part" is an orthogonal projection.
    let damping = 1e-8 * largest(&hessian.diag().to_owned()).max(1e-200);
    let damped = hessian + Array2::<f64>::eye(hessian.nrows()) * damping;
    let Some(damped) = Level::Double.factorise(&damped) else {
        return Ok(None);
    };
    let mut unseen = point.theta.clone();
    for _ in 0..8 {
        unseen -= &damped.solve(&hessian.dot(&unseen));
    }
    let separated = examine(objective, &unseen)? == Evidence::Certain;
    Ok(Some(step(
        -damped.solve(&point.gradient),
        separated.then_some(unseen),
    )))
}
