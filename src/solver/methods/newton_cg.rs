//! Newton's method on conjugate gradients, which solve loosely while the optimum is far.
//!
//! Under a ridge the gradient itself bounds the error, and that ends most fits. Whatever else
//! needs settling is left to the exact steps of [`newton`].

use ndarray::{Array1, Zip};

use super::newton::{self, Refresh};
use crate::Result;
use crate::backend::Precision;
use crate::progress::Observer;
use crate::solver::checks::separation::{self, Evidence};
use crate::solver::steps::line_search::backtrack;
use crate::solver::steps::{Conjugate, Curvature, System};
use crate::solver::{Limits, Objective, Outcome, Point, StopReason};

/// Loose steps that have not arrived by then never will.
const MOST_LOOSE_STEPS: usize = 100;
/// The share of the gradient that a step may leave, at most and at least.
const FORCING: (f64, f64) = (0.3, 1e-6);
/// The local model holds over a step this short.
const SHORT_STEP: f64 = 1e-2;
/// Float32 gradients steer no closer than this.
const SINGLE_FLOOR: f64 = 2e-5;

pub fn minimise(
    objective: &Objective<'_>,
    start: Point,
    curvature: Curvature,
    limits: Limits,
    observer: &mut Observer<'_>,
) -> Result<Outcome> {
    let mut run = Outcome::starting(start, curvature);
    if let Some(stop) = approach(objective, &mut run, limits, observer)? {
        return Ok(run.ended(stop));
    }
    if objective.precision() < Precision::Double && objective.sums.exact.is_some() {
        return Ok(run.ended(StopReason::NoProgress));
    }
    if let Some(conjugate) = run.curvature.conjugate(objective) {
        conjugate.tolerance = limits.tol;
    }
    newton::resume(objective, run, Refresh::WhenSlow, limits, observer)
}

/// Takes loose steps. `None` if exact ones have to go on.
fn approach(
    objective: &Objective<'_>,
    run: &mut Outcome,
    Limits { tol, max_iter }: Limits,
    observer: &mut Observer<'_>,
) -> Result<Option<StopReason>> {
    let (space, single) = (objective.space, objective.precision() < Precision::Double);
    let mut pace = Pace::new(objective, &run.last);
    while !space.has_far_cells() && run.iterations() < MOST_LOOSE_STEPS {
        run.tell(None, observer)?;
        let done = run.iterations();
        let at_limit = max_iter.is_some_and(|most| done >= most);
        let Some(conjugate) = run.curvature.conjugate(objective) else {
            break;
        };
        let system = &System::new(objective, &run.last);
        // Even within the tolerance, one step gives tiny coefficients their leading digits.
        if !single && (done > 0 || at_limit) {
            let bound = conjugate.bound(system, if at_limit { f64::INFINITY } else { tol })?;
            run.error = bound;
            if bound.is_some_and(|bound| bound <= tol) {
                return Ok(Some(StopReason::Converged));
            }
        }
        if at_limit {
            return Ok(Some(StopReason::IterationLimit));
        }
        let has_bound = Conjugate::has_bound(system);
        if pace.stalls >= 2 || pace.lingers || !single && !has_bound && pace.size <= tol {
            break;
        }

        let step = conjugate.steer(system, pace.forcing, tol)?;
        if single && !step.is_settled {
            break;
        }
        let size = space.relative_size(&step.direction, &run.theta);
        if single && size <= tol.max(SINGLE_FLOOR) && pace.forcing <= 0.03 {
            if objective.sums.exact.is_none() {
                break;
            }
            run.take_last_step(objective, &step.direction)?;
            run.error = Some(size);
            return Ok((size <= tol).then_some(StopReason::Converged));
        }
        let first = first_share(objective, &run.last, &step.direction);
        let along = |length: f64| &run.theta + &step.direction * (first * length);
        let Some((next, length)) = backtrack(objective, &run.last, along)? else {
            break;
        };
        pace.record(
            objective,
            (&run.last, &next),
            (size, first * length),
            &step.expected,
        );
        // Under complete separation the loss falls by a share in every step.
        let is_vanishing = done >= 2 && next.value < 0.7 * run.value();
        run.advance(next);
        if is_vanishing && separation::examine(objective, &run.theta)? == Evidence::Certain {
            run.escape = Some(run.theta.clone());
            return Ok(Some(StopReason::Separation));
        }
    }
    Ok(None)
}

/// The share of a step to try first. A loss of classes is never negative, so the local model
/// cannot hold as far as it has the objective fall by more than all there is.
fn first_share(objective: &Objective<'_>, from: &Point, step: &Array1<f64>) -> f64 {
    let fall = -0.5 * from.gradient.dot(step);
    match objective.loss.has_classes() && fall > from.value && from.value > 0.0 {
        true => from.value / fall,
        false => 1.0,
    }
}

/// How the steps have gone, and so how exactly to solve for the next.
struct Pace {
    /// The share of the gradient that it may leave.
    forcing: f64,
    /// The length of the gradient at the start, and now.
    slopes: (f64, f64),
    /// The size of the last step.
    size: f64,
    /// Steps in a row that rounding spoilt.
    stalls: usize,
    /// Whether the last step was long and gained next to nothing, as under separation.
    lingers: bool,
}

impl Pace {
    fn new(objective: &Objective<'_>, start: &Point) -> Self {
        let slope = length(objective, &start.gradient);
        Self {
            forcing: Self::fixed_forcing(objective).unwrap_or(FORCING.0),
            slopes: (slope, slope),
            size: f64::INFINITY,
            stalls: 0,
            lingers: false,
        }
    }

    /// Where the local model holds, or where the host evaluates what a device multiplies, it pays
    /// to get the most from each evaluation.
    fn fixed_forcing(objective: &Objective<'_>) -> Option<f64> {
        match objective.sums.rough.precision() {
            Precision::Double => objective.loss.is_quadratic().then_some(0.0),
            rough => {
                (objective.loss.is_quadratic() || rough < objective.precision()).then_some(1e-4)
            }
        }
    }

    fn record(
        &mut self,
        objective: &Objective<'_>,
        (from, to): (&Point, &Point),
        (size, share): (f64, f64),
        expected: &Array1<f64>,
    ) {
        let (first, before) = self.slopes;
        let slope = length(objective, &to.gradient);
        let unforeseen = length(objective, &(&to.gradient - expected)) / before;
        // The model's own error shrinks with the gradient, and solving beyond it is wasted.
        let next_unforeseen = if share < 1.0 {
            1.0
        } else {
            unforeseen * slope / before
        };
        let forcing = next_unforeseen
            .max(0.5 * slope / first)
            .min(FORCING.0)
            .max(FORCING.1);
        let model_holds = size < SHORT_STEP || objective.loss.is_quadratic();
        let fixed = Self::fixed_forcing(objective).filter(|_| model_holds);
        self.forcing = fixed.unwrap_or(match size <= SINGLE_FLOOR {
            true => forcing.min(0.03),
            false => forcing,
        });

        let gain = from.value - to.value;
        let is_lost = gain <= objective.least_gain(to) && slope > 0.6 * before;
        let is_spoilt = is_lost || size < 1e-4 && unforeseen > 0.5;
        self.stalls = if is_spoilt { self.stalls + 1 } else { 0 };
        self.lingers = separation::is_possible(objective)
            && size > 1e-2_f64.max(0.5 * self.size)
            && gain < 1e-4 * to.value.abs();
        (self.slopes.1, self.size) = (slope, size);
    }
}

/// A strong ridge shortens the step that a gradient leads to.
fn length(objective: &Objective<'_>, gradient: &Array1<f64>) -> f64 {
    let entries = Zip::from(gradient).and(&objective.space.l2);
    (entries.fold(0.0, |sum, slope, l2| sum + slope * slope / (1.0 + l2))).sqrt()
}
