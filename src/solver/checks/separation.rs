//! Telling a fit with no finite optimum from one that merely has large coefficients.

use ndarray::Array1;

use crate::Result;
use crate::backend::Sample;
use crate::solver::Objective;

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
    let mut gain = margins.highest;
    if objective.space.has_far_cells() {
        // A far cell gains much from a step that is nothing to the others, so only theirs count.
        let ordinary = (step * &objective.space.bulk).abs().sum();
        gain = gain.min(ordinary * (objective.sums.rows as f64).sqrt());
    }
    Ok(match -margins.lowest / gain {
        _ if gain <= 0.5 => Evidence::Settled,
        ..=1e-10 => Evidence::Certain,
        ..=1e-6 => Evidence::Likely,
        _ => Evidence::Moving,
    })
}

pub fn is_possible(objective: &Objective<'_>) -> bool {
    objective.loss.facts().separation.is_some() && !objective.space.is_penalised()
}
