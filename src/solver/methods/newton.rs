//! Newton's method with a line search, which can reuse a Hessian for as long as that pays.

use ndarray::Array1;

use crate::Result;
use crate::backend::{Precision, Sample, View};
use crate::progress::Observer;
use crate::solver::checks::separation::{self, Evidence};
use crate::solver::steps::Curvature;
use crate::solver::steps::far_cells;
use crate::solver::steps::line_search::backtrack;
use crate::solver::{Limits, Objective, Outcome, Point, StopReason, largest};

const DEFAULT_MAX_ITER: usize = 200;

/// When to measure the Hessian anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refresh {
    EveryStep,
    /// Take BFGS steps until a new Hessian would cost fewer passes than it saves.
    WhenSlow,
}

pub fn minimise(
    objective: &Objective<'_>,
    start: Point,
    curvature: Curvature,
    refresh: Refresh,
    limits: Limits,
    observer: &mut Observer<'_>,
) -> Result<Outcome> {
    // A far cell's curvature changes manyfold in a step, so no other Hessian is of any use.
    let curvature = match objective.space.has_far_cells() {
        true => Curvature::unknown(objective),
        false => curvature,
    };
    resume(
        objective,
        Outcome::starting(start, curvature),
        refresh,
        limits,
        observer,
    )
}

/// Goes on from the iterations of `run`.
pub fn resume(
    objective: &Objective<'_>,
    mut run: Outcome,
    refresh: Refresh,
    limits: Limits,
    observer: &mut Observer<'_>,
) -> Result<Outcome> {
    let max_iter = limits.max_iter.unwrap_or(DEFAULT_MAX_ITER);
    let single = objective.precision() == Precision::Single;
    let cpu_follows = single && objective.sums.exact.is_some();
    let refresh = match objective.space.has_far_cells() {
        true => Refresh::EveryStep,
        false => refresh,
    };
    let mut pace = Pace::default();
    let stop = loop {
        run.tell(None, observer)?;
        let step = run.curvature.step(objective, &run.last)?;
        if !step.trusted && cpu_follows {
            break StopReason::NoProgress;
        }
        let exact = run.curvature.is_exact(objective, &run.theta);
        let size = objective.space.relative_size(&step.direction, &run.theta);
        let error = if exact { size } else { pace.error_after(size) };
        let at_limit = run.iterations() >= max_iter;
        let error = if at_limit { error.max(size) } else { error };
        let error = error + run.curvature.floor(objective, &run.theta);
        let held_back = far_cells::may_be_held_back(objective, &step.direction, &run.theta);
        let mut close = step.trusted && error <= limits.tol && !held_back;
        run.error = Some(error).filter(|_| step.trusted);

        // A fold's or a sample's fit is only a means, and the CPU confirms its own.
        let is_answer =
            objective.view == View::ALL && objective.sample == Sample::ALL && !cpu_follows;
        let allowed = size.max(limits.tol) * largest(&run.theta).max(1.0);
        if close && is_answer && !run.curvature.is_confirmed(objective, &run.last, allowed)? {
            run.curvature.forget();
            continue;
        }
        if step.escape.is_some() {
            run.escape = step.escape;
            if size <= limits.tol.max(1e-9) {
                break StopReason::Separation;
            }
        }

        // Under separation the steps stay the same length. A float32 search waits longer before
        // it asks, since for it the float64 pass is the slow one.
        let lingering = pace.ratio(size) > 0.5 && run.iterations() >= if single { 8 } else { 3 };
        if exact && lingering || close && largest(&step.direction) > 1e-4 {
            let evidence = separation::examine(objective, &step.direction)?;
            close &= evidence == Evidence::Settled;
            if evidence >= Evidence::Likely {
                let unit = |direction: &Array1<f64>| direction / largest(direction);
                let earlier = run.escape.as_ref().filter(|_| !step.trusted).map(unit);
                run.escape = Some(
                    earlier
                        .into_iter()
                        .fold(unit(&step.direction), |a, b| a + b),
                );
            } else if step.trusted {
                run.escape = None;
            }
            if evidence == Evidence::Certain {
                break StopReason::Separation;
            }
        }
        if close {
            if !at_limit {
                run.take_last_step(objective, &step.direction)?;
            }
            break StopReason::Converged;
        }
        if at_limit {
            break StopReason::IterationLimit;
        }
        let floor = pace.stalls >= 2 && (exact || single);
        if floor {
            break StopReason::NoProgress;
        }
        if !exact && pace.is_slow(size, limits.tol, objective) {
            run.curvature.forget();
            pace.sizes.clear();
            continue;
        }

        let along = |length: f64| &run.theta + &step.direction * length;
        let Some((next, length)) = backtrack(objective, &run.last, along)? else {
            if exact || single && size < 1e-4 {
                break StopReason::NoProgress;
            }
            run.curvature.forget();
            continue;
        };
        let next = far_cells::leap(objective, next)?;
        let is_lost = is_lost_in_noise(objective, &run.last, &next);
        pace.record(size, exact, is_lost && !held_back);
        if refresh == Refresh::EveryStep || length < 0.3 {
            run.curvature.forget_if_far(objective, &next.theta, 0.0);
        }
        run.curvature.learn(objective, &run.last, &next);
        run.advance(next);
    };
    Ok(match run.escape {
        Some(_) if stop != StopReason::Converged => run.ended(StopReason::Separation),
        _ => run.ended(stop),
    })
}

/// Whether a step made no progress that rounding lets us see.
fn is_lost_in_noise(objective: &Objective<'_>, from: &Point, to: &Point) -> bool {
    let (space, gain) = (objective.space, from.value - to.value);
    // Only under a penalty does a vanishing loss or slope lead to an optimum.
    if !space.is_penalised() || objective.precision() < Precision::Double {
        return gain <= objective.noise(to);
    }
    let slope = |point: &Point| largest(&space.steepest(point));
    gain <= objective.least_gain(to) && slope(to) > 0.6 * slope(from)
}

/// How fast the steps are shrinking.
#[derive(Default)]
struct Pace {
    /// The sizes of the steps taken with the present Hessian.
    sizes: Vec<f64>,
    previous: Option<f64>,
    /// Steps in a row that neither shrank nor measurably lowered the objective.
    stalls: usize,
}

impl Pace {
    fn ratio(&self, size: f64) -> f64 {
        self.previous.map_or(0.0, |previous| size / previous)
    }

    fn record(&mut self, size: f64, exact: bool, lost_in_noise: bool) {
        let stalled = lost_in_noise && self.ratio(size) > 0.7;
        self.stalls = if stalled { self.stalls + 1 } else { 0 };
        if exact {
            self.sizes.clear();
        }
        self.sizes.push(size);
        self.previous = Some(size);
    }

    /// The error left once a step of `size` from an inexact Hessian is taken, judged by the worse
    /// of the last two contractions. Slow contraction proves nothing, and gives infinity.
    fn error_after(&self, size: f64) -> f64 {
        let contraction = match self.sizes[..] {
            [] => return size,
            [only] => (size / only).max(0.25),
            [.., before, last] => (size / last).max(last / before).max(0.1),
        };
        match contraction {
            ..=0.5 => 2.0 * size * contraction / (1.0 - contraction),
            _ => f64::INFINITY,
        }
    }

    fn is_slow(&self, size: f64, tol: f64, objective: &Objective<'_>) -> bool {
        let [.., before, last] = self.sizes[..] else {
            return false;
        };
        if objective.precision() == Precision::Single && size < 1e-5 {
            // This is float32's floor, which no Hessian lowers.
            return false;
        }
        let contraction = (size / before).sqrt().max(0.5 * size / last);
        let passes_left = (tol.max(1e-15) / size).ln() / contraction.ln();
        contraction >= 0.9
            || size <= tol
            || self.stalls >= 2
            || passes_left > 3.0 + objective.size().hessian_in_passes(objective.space.size())
    }
}
