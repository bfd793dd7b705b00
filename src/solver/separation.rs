//! Telling a fit with no finite optimum from one that merely has large coefficients.

use ndarray::{Array1, Array2};

use super::curvature::Step;
use super::{Level, Objective, Point, largest};
use crate::backend::Sample;

use crate::Result;

/// What a Newton step's effect on the rows' margins shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// No row's fit changes much.
    Settled,
    /// Some rows gain and others lose, as on the way to a finite optimum.
    Moving,
    /// The losses are a millionth of the gains. A far outlier looks like this too, but only for
    /// a few steps, so this counts as separation once the iterations can go no further.
    Likely,
    /// No row loses by more than rounding.
    Certain,
}

/// Examines a step, at the cost of a float64 pass if separation is possible at all.
pub fn examine(objective: &Objective<'_>, step: &Array1<f64>) -> Result<Evidence> {
    let Some(exact) = objective.sums.exact.filter(|_| is_possible(objective)) else {
        return Ok(Evidence::Settled);
    };
    objective.sums.count(Sample::ALL);
    let margins = exact.margins(&objective.query(step))?;
    Ok(match -margins.lowest / margins.highest {
        _ if margins.highest <= 0.5 => Evidence::Settled,
        ..=1e-10 => Evidence::Certain,
        ..=1e-6 => Evidence::Likely,
        _ => Evidence::Moving,
    })
}

fn is_possible(objective: &Objective<'_>) -> bool {
    objective.loss.facts().separation.is_some() && !objective.space.is_penalised()
}

/// The step from a singular Hessian, which is damped and so proves no convergence.
///
/// One long step can take separated rows so far that their gradient and curvature vanish, and no
/// Newton step shows them again. The way out is then the part of the parameters that the Hessian
/// cannot see, or under complete separation all of them.
pub fn step_despite_singularity(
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
