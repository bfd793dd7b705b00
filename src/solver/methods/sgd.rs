//! Stochastic gradient descent, over a new seeded order of the rows in each epoch.

use std::ops::Range;

use ndarray::Array1;

use super::DescentSettings;
use super::descent::{Finish, Steepness, diverged, has_exploded, take_steps};
use crate::Result;
use crate::backend::Batches;
use crate::data::Shuffle;
use crate::progress::Observer;
use crate::solver::steps::Curvature;
use crate::solver::{Limits, Objective, Outcome, StopReason};

/// The most rows handed to a backend at once, which bounds both memory and the wait to cancel.
const ROWS_PER_RUN: usize = 1 << 22;

/// Which rows each update uses, and at what rate.
struct Schedule {
    rows: usize,
    batch_size: usize,
    steps_per_epoch: usize,
    total_steps: usize,
    seed: u64,
    rate: f64,
    /// A chosen rate falls to zero by the last step, which averages the noise away.
    decays: bool,
    mean_weight: f64,
}

pub fn batch_size(given: Option<usize>, rows: usize) -> usize {
    given.unwrap_or((rows / 100).clamp(1, 1024)).min(rows)
}

/// Returns the outcome, and the first learning rate.
pub fn minimise(
    objective: &Objective<'_>,
    settings: &DescentSettings,
    limits: Limits,
    observer: &mut Observer<'_>,
) -> Result<(Outcome, f64)> {
    let steepness = Steepness::measure(objective, settings)?;
    let start = objective.at(settings.zero.clone())?;
    let rows = objective.sums.rows;
    let batch_size = batch_size(settings.batch_size, rows);
    let steps_per_epoch = rows.div_ceil(batch_size);
    let epochs = match (limits.max_iter, settings.max_updates) {
        (Some(epochs), _) => epochs,
        (None, Some(_)) => usize::MAX,
        (None, None) => (10_000 / steps_per_epoch).clamp(10, 100),
    };
    // One row is as steep as all its z-scored columns together; a batch averages that out.
    let one_row = settings.row_curvature * objective.space.shape().1 as f64;
    let safe_rate = 1.0 / (steepness.on_the_way + one_row / batch_size as f64);
    let mut schedule = Schedule {
        rows,
        batch_size,
        steps_per_epoch,
        total_steps: (epochs.saturating_mul(steps_per_epoch))
            .min(settings.max_updates.unwrap_or(usize::MAX)),
        seed: settings.seed,
        rate: settings.rate.unwrap_or(safe_rate),
        decays: settings.rate.is_none(),
        mean_weight: start.sums.weight / rows as f64,
    };
    let steps_per_iteration = if settings.max_updates.is_some() {
        1
    } else {
        steps_per_epoch
    };
    let max_iter = schedule.total_steps / steps_per_iteration;

    let mut finish = Finish::new(objective, limits.tol, &steepness);
    let mut run = Outcome::starting(start, Curvature::unknown(objective));
    let first = run.value();
    let stop = loop {
        if finish.is_reached(objective, &mut run)? {
            break StopReason::Converged;
        }
        if run.iterations() >= max_iter {
            break StopReason::IterationLimit;
        }
        let from = run.iterations() * steps_per_iteration;
        let (to, mut theta) = (from + steps_per_iteration, run.theta.clone());
        let steps_per_run = ROWS_PER_RUN.div_ceil(batch_size);
        for step in (from..to).step_by(steps_per_run) {
            run.tell(Some(max_iter), observer)?;
            theta = schedule.take(objective, &theta, step..to.min(step + steps_per_run))?;
        }
        let next = objective.at(theta)?;
        // Single steps are noisy by nature, but a whole epoch should beat the start.
        let allowed = if steps_per_iteration == 1 {
            first + 1.0 + first.abs()
        } else {
            first
        };
        if schedule.decays && !(next.is_finite() && next.value <= allowed.max(run.value())) {
            schedule.rate /= 2.0;
            run.advance(run.last.clone());
            continue;
        }
        run.advance(next);
        let ends_far_worse =
            run.iterations() == max_iter && run.value() > first + 10.0 * first.abs();
        if has_exploded(run.value(), first) || ends_far_worse && !schedule.decays {
            return Err(diverged(schedule.rate, safe_rate, run.history));
        }
    };
    Ok((run.ended(stop), settings.rate.unwrap_or(safe_rate)))
}

impl Schedule {
    /// Takes `steps`, which lie in one epoch.
    fn take(
        &self,
        objective: &Objective<'_>,
        theta: &Array1<f64>,
        steps: Range<usize>,
    ) -> Result<Array1<f64>> {
        let epoch = steps.start / self.steps_per_epoch;
        let first = (steps.start % self.steps_per_epoch) * self.batch_size;
        let last = self.rows.min(first + steps.len() * self.batch_size);
        let batches = Batches::Listed {
            rows: &Shuffle::new(self.rows, self.seed, epoch as u64).slice(first..last),
            size: self.batch_size,
            mean_weight: self.mean_weight,
        };
        let rate = |step: usize| match self.decays {
            true => self.rate * (1.0 - step as f64 / self.total_steps as f64).powi(2),
            false => self.rate,
        };
        let rates: Vec<f64> = steps.map(rate).collect();
        Ok(take_steps(objective, theta, &rates, batches)?.0)
    }
}
