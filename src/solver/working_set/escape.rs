//! Separation along the parameters that neither a penalty nor a bound holds back.

use ndarray::Array1;

use super::WorkingSets;
use crate::Result;
use crate::solver::checks::separation;
pub use crate::solver::checks::separation::Evidence;
use crate::solver::{Objective, Space};

/// Examines their part of `step`, and keeps it in `escape` while that looks like a way out.
pub fn examine(
    problem: &WorkingSets<'_>,
    step: &Array1<f64>,
    is_trusted: bool,
    escape: &mut Option<Array1<f64>>,
) -> Result<Evidence> {
    let (space, kinks) = (problem.objective.space, problem.kinks);
    let unrestrained = |j: usize| {
        let bound = if step[j] > 0.0 {
            kinks.upper[j]
        } else {
            kinks.lower[j]
        };
        let is_free = bound.is_infinite() && space.l1[j] + space.l2[j] == 0.0;
        if is_free { step[j] } else { 0.0 }
    };
    let direction = Array1::from_shape_fn(step.len(), unrestrained);
    let moves_a_slope =
        |(flat, change): (&usize, &f64)| flat % space.shape().1 > 0 && *change != 0.0;
    let mut evidence = Evidence::Settled;
    if space.free.iter().zip(&direction).any(moves_a_slope) {
        let mut penalty = space.penalty.clone();
        penalty.l1.fill(0.0);
        penalty.l2.fill(0.0);
        let space = &Space::new(penalty).with_bulk(&space.unpack(&space.bulk));
        evidence = separation::examine(
            &Objective {
                space,
                ..problem.objective
            },
            &direction,
        )?;
    }
    if evidence >= Evidence::Likely {
        *escape = Some(direction);
    } else if is_trusted {
        *escape = None;
    }
    Ok(evidence)
}
