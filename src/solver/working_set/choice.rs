//! The optimality conditions of every parameter: which to work on, and whether the rest can stay.

use crate::backend::{Precision, View};
use crate::family::Bend;
use crate::solver::kinks::Kinks;
use crate::solver::{Objective, Point, StopReason};

/// Up to this many parameters, all are worked on. As many may always join a working set.
const FEW: usize = 128;
/// A parameter with less than this share of its L1 penalty to spare is likely to be needed soon.
const MARGIN: f64 = 0.1;

/// Where every parameter stands at one point.
pub struct Choice<'c> {
    objective: &'c Objective<'c>,
    /// [`Kinks::pull`], or infinity where no kink holds the parameter.
    pulls: Vec<f64>,
    /// The most that rounding moves a slope.
    blur: f64,
}

/// The size of a typical row's residual, over the root of its curvature.
pub fn typical_residual(objective: &Objective<'_>, point: &Point) -> f64 {
    match objective.loss.is_quadratic() {
        true => (2.0 * point.sums.loss / point.sums.weight).sqrt(),
        false => 1.0,
    }
}

impl<'c> Choice<'c> {
    pub fn new(objective: &'c Objective<'c>, kinks: &Kinks, point: &Point) -> Self {
        let pull = |(j, (&value, &slope)): (usize, (&f64, &f64))| match kinks.holds(j, value) {
            true => kinks.pull(j, value, slope),
            false => f64::INFINITY,
        };
        Self {
            objective,
            pulls: point
                .theta
                .iter()
                .zip(&point.gradient)
                .enumerate()
                .map(pull)
                .collect(),
            blur: match objective.precision() {
                Precision::Double => 1e-14 * typical_residual(objective, point),
                Precision::Half | Precision::Single => 1e-7,
            },
        }
    }

    /// The parameters that no kink holds, and up to as many again of those that pull hardest.
    ///
    /// With a `relaxation`, this is the strong rule of Tibshirani and others: along a path, a slope
    /// seldom changes by more than the penalty does.
    pub fn working_set(&self, relaxation: f64) -> Vec<usize> {
        let (pulls, l1) = (&self.pulls, &self.objective.space.l1);
        if pulls.len() <= FEW {
            return (0..pulls.len()).collect();
        }
        let margin = relaxation.max(MARGIN);
        let is_near = |&j: &usize| pulls[j] > -margin * l1[j] - self.blur;
        let mut chosen: Vec<usize> = (0..pulls.len()).filter(is_near).collect();
        let loose = chosen
            .iter()
            .filter(|&&j| pulls[j] == f64::INFINITY)
            .count();
        // A set that can be solved exactly is not given up for the sake of mere candidates.
        let room = match super::LARGEST_BLOCK.saturating_sub(loose) {
            spare @ FEW.. => spare.min(loose.max(FEW)),
            _ => loose,
        };
        if chosen.len() > loose + room {
            let by_pull = |a: &usize, b: &usize| pulls[*b].total_cmp(&pulls[*a]).then(a.cmp(b));
            chosen.select_nth_unstable_by(loose + room, by_pull);
            chosen.truncate(loose + room);
            chosen.sort_unstable();
        }
        chosen
    }

    /// Whether all but the `covered` parameters are held by their kinks: here, or else also after
    /// a step of this `bend`. By Cauchy and Schwarz, a step moves a slope by at most its length in
    /// the Hessian's measure, times the root of that parameter's own curvature.
    pub fn rest_stays(&self, covered: &[usize], bend: Option<(f64, f64)>) -> bool {
        let objective = self.objective;
        let is_bounded = objective.loss.facts().bend != Bend::Unbounded;
        let shift = bend.map_or(0.0, |(length, steepest)| match objective.view {
            // A column's mean square is 1, or up to 2 if it is centred on its ordinary cells.
            View::ALL if is_bounded => length * 2f64.sqrt(),
            _ => length * (steepest.max(1.0) * objective.sums.rows as f64).sqrt(),
        });
        let mut covered = covered.iter().peekable();
        self.pulls.iter().enumerate().all(|(j, pull)| {
            covered.next_if_eq(&&j).is_some()
                || pull + shift <= self.blur + 1e-12 * objective.space.l1[j]
        })
    }

    /// How a fit ends that can find no better point. A penalty that is lost in the slopes' rounding
    /// does not choose among dependent columns, so its optimum may lie anywhere.
    pub fn verdict(&self) -> StopReason {
        let space = self.objective.space;
        let is_open = |(j, pull): (usize, &f64)| {
            let penalty = space.l1[j] + space.l2[j];
            pull.abs() <= self.blur && penalty > 0.0 && penalty < 10.0 * self.blur
        };
        match self.pulls.iter().enumerate().any(is_open) {
            true => StopReason::NoProgress,
            false => StopReason::Converged,
        }
    }
}
