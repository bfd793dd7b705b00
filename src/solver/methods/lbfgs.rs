//! Limited-memory BFGS, which needs no Hessian until it checks its answer.

use crate::Result;
use crate::progress::Observer;
use crate::solver::checks::separation::{self, Evidence};
use crate::solver::steps::Curvature;
use crate::solver::steps::line_search::backtrack;
use crate::solver::steps::secants::{Secant, Secants};
use crate::solver::{Limits, Objective, Outcome, Point, StopReason, largest};

const DEFAULT_MAX_ITER: usize = 2000;
/// Iterations in a row that may pass with no measurable fall and no new smallest gradient.
const PATIENCE: usize = 30;

pub fn minimise(
    objective: &Objective<'_>,
    start: Point,
    limits: Limits,
    observer: &mut Observer<'_>,
) -> Result<Outcome> {
    let space = objective.space;
    let max_iter = limits.max_iter.unwrap_or(DEFAULT_MAX_ITER);
    let mut run = Outcome::starting(start, Curvature::unknown(objective));
    let mut secants = Secants::default();
    // The loss's typical curvature. The ridge's is known, and can be far larger.
    let mut bend = 1.0;
    let mut check_below = limits.tol;
    let (mut least_slope, mut idle) = (f64::INFINITY, 0);
    let stop = loop {
        run.tell(None, observer)?;
        let slope = run.last.gradient.clone();
        let diagonal = &space.l2 + bend;
        let step = secants.step(&slope, |v| v / &diagonal);
        let size = space.relative_size(&step, &run.theta);
        let at_limit = run.iterations() >= max_iter;
        if size <= check_below {
            // Its own step can be far too short along flat directions, so Newton's decides.
            run.curvature.forget_if_far(objective, &run.theta, 1e-2);
            let newton = run.curvature.step(objective, &run.last)?;
            let error = space.relative_size(&newton.direction, &run.theta)
                + run.curvature.floor(objective, &run.theta);
            if !newton.trusted {
                break StopReason::NoProgress;
            }
            let settled =
                |step| separation::examine(objective, step).map(|e| e == Evidence::Settled);
            if error <= limits.tol
                && (largest(&newton.direction) <= 1e-4 || settled(&newton.direction)?)
            {
                run.error = Some(error);
                if !at_limit {
                    run.take_last_step(objective, &newton.direction)?;
                }
                break StopReason::Converged;
            }
            check_below = size * (0.5 * limits.tol / error).clamp(1e-3, 0.5);
        }
        if at_limit {
            break StopReason::IterationLimit;
        }
        if idle >= PATIENCE {
            break StopReason::NoProgress;
        }

        let along = |length: f64| &run.theta + &step * length;
        let Some((next, _)) = backtrack(objective, &run.last, along)? else {
            if std::mem::take(&mut secants).is_empty() {
                break StopReason::NoProgress;
            }
            continue;
        };
        if let Some(secant) = Secant::between(&run.last, &next) {
            let of_loss = &secant.change - &space.l2 * &secant.step;
            let weighed = &of_loss / &diagonal;
            let estimate = bend * weighed.dot(&of_loss) / of_loss.dot(&secant.step);
            if estimate.is_normal() && estimate > 0.0 {
                bend = estimate;
            }
            secants.push(secant);
        }
        let slope = largest(&slope);
        let gained = slope < least_slope || run.value() - next.value > objective.noise(&next);
        idle = if gained { 0 } else { idle + 1 };
        least_slope = least_slope.min(slope);
        run.advance(next);
    };
    Ok(run.ended(stop))
}
