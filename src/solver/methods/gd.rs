//! Batch gradient descent.

use super::DescentSettings;
use super::descent::{Finish, Steepness, diverged, has_exploded, take_steps};
use crate::Result;
use crate::backend::{Batches, Precision};
use crate::progress::Observer;
use crate::solver::steps::Curvature;
use crate::solver::{Limits, Objective, Outcome, StopReason};

const DEFAULT_MAX_ITER: usize = 10_000;

/// The learning rate that was used, and the one above which the first steps are unstable.
pub struct Rates {
    pub used: f64,
    pub stability_limit: f64,
}

pub fn minimise(
    objective: &Objective<'_>,
    settings: &DescentSettings,
    limits: Limits,
    observer: &mut Observer<'_>,
) -> Result<(Outcome, Rates)> {
    let max_iter = limits.max_iter.unwrap_or(DEFAULT_MAX_ITER);
    let steepness = Steepness::measure(objective, settings)?;
    let safe_rate = 1.0 / steepness.on_the_way;
    let mut rate = settings.rate.unwrap_or(safe_rate);
    let mut finish = Finish::new(objective, limits.tol, &steepness);
    let start = objective.at(settings.zero.clone())?;
    let mut run = Outcome::starting(start, Curvature::unknown(objective));
    let stop = loop {
        run.tell(Some(max_iter), observer)?;
        if finish.is_reached(objective, &mut run)? {
            break StopReason::Converged;
        }
        if run.iterations() >= max_iter {
            break StopReason::IterationLimit;
        }
        let steps = run_length(objective, run.iterations()).min(max_iter - run.iterations());
        let (theta, before_each) =
            take_steps(objective, &run.theta, &vec![rate; steps], Batches::All)?;
        let next = objective.at(theta)?;
        let values = [&before_each[..], &[next.value]].concat();
        let noise = objective.noise(&run.last);
        let falls = next.is_finite()
            && values
                .windows(2)
                .all(|pair| pair[1] <= pair[0] + 10.0 * noise);
        if settings.rate.is_none() && !falls {
            rate /= 2.0;
            if rate < 1e-30 * safe_rate {
                break StopReason::NoProgress;
            }
            continue;
        }
        let stuck = next.theta == run.theta;
        run.history.extend(before_each.iter().skip(1));
        run.advance(next);
        if !falls && has_diverged(objective.loss.is_quadratic(), &run.history, max_iter) {
            return Err(diverged(rate, safe_rate, run.history));
        }
        if stuck && limits.tol > 0.0 && !finish.is_reached(objective, &mut run)? {
            break StopReason::NoProgress;
        }
    };
    let rates = Rates {
        used: rate,
        stability_limit: 2.0 / steepness.at_start,
    };
    Ok((run.ended(stop), rates))
}

/// Runs grow with the iterations, so checks cost little, but stay short enough to cancel.
fn run_length(objective: &Objective<'_>, done: usize) -> usize {
    let budget = match objective.precision() {
        Precision::Half | Precision::Single => 3e10,
        Precision::Double => 2e9,
    };
    let per_step = objective.sums.rows as f64 * objective.space.size() as f64;
    (done / 4)
        .max(16)
        .min((budget / per_step) as usize)
        .clamp(4, 1024)
}

/// Called when the objective has risen during the last run.
fn has_diverged(is_quadratic: bool, history: &[f64], max_iter: usize) -> bool {
    let (first, last) = (history[0], history[history.len() - 1]);
    let least = history.iter().copied().fold(first, f64::min);
    // A rising quadratic never turns back. The other losses can, after an early overshoot.
    let hopeless = match is_quadratic {
        true => last > 1.001 * least,
        false => last > first && history.len() > max_iter.min(100),
    };
    hopeless || has_exploded(last, first)
}
