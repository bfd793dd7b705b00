//! Checking a result in float64 over the original rows, and correcting it.

use std::cell::Cell;

use super::checks::separation::{self, Evidence};
use super::methods::newton::{self, Refresh};
use super::methods::newton_cg;
use super::steps::{Conjugate, Curvature, System};
use super::{Level, Limits, Objective, Outcome, Point, StopReason, Sums, largest};
use crate::backend::Precision;
use crate::progress::Observer;
use crate::{Progress, Result, Stage};

/// Sound float32 curvature gains a digit or more a step, and float64 has about ten to give.
const MOST_CORRECTIONS: usize = 12;

/// What verification did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Verdict {
    pub corrections: usize,
    pub finished_on_cpu: bool,
    /// The gap between the device's sums and the CPU's, where rounding cannot explain it.
    pub mismatch: Option<f64>,
}

/// Verifies where a solver ended. With `correct`, float64 steps take a float32 result the rest of
/// the way. Without, or if the solver ran out of iterations, the result is only measured.
pub fn verify(
    searched: &Objective<'_>,
    run: &mut Outcome,
    correct: bool,
    tol: f64,
    observer: &mut Observer<'_>,
) -> Result<Option<Verdict>> {
    let Some(sums) = searched.sums.verifying() else {
        return Ok(None);
    };
    let wrong_curvature = Cell::new(None);
    let sums = Sums {
        mismatch: Some(&wrong_curvature),
        ..sums
    };
    let mut objective = Objective { sums, ..*searched };
    let mut verdict = Verdict::default();
    let single = searched.precision() == Precision::Single;
    if !single && (run.error.is_some() || run.stop == StopReason::Separation) {
        return Ok(Some(verdict));
    }
    Progress::starting(Stage::Verify).tell(observer)?;
    if single {
        let point = objective.at(run.theta.clone())?;
        // The last step was usually too short to matter here, which saves asking the device again.
        verdict.mismatch = mismatch(&run.last, &point);
        if verdict.mismatch.is_some() && run.last.theta != run.theta {
            verdict.mismatch = mismatch(&searched.at(run.theta.clone())?, &point);
        }
        if verdict.mismatch.is_none() {
            run.curvature.check(&objective)?;
            verdict.mismatch = wrong_curvature.get();
        }
        if verdict.mismatch.is_some() {
            objective.sums = Sums {
                rough: sums.main,
                ..sums
            };
            run.curvature = Curvature::unknown(&objective);
        }
        run.last = point;
    }
    let by_products = !objective.dense && !objective.space.has_l1();
    if by_products && correct && run.stop == StopReason::IterationLimit {
        // A sure step would cost more than all the iterations that were allowed.
        let system = System::new(&objective, &run.last);
        run.error = Conjugate::new(&objective).bound(&system, f64::INFINITY)?;
        if run.error.is_some_and(|bound| bound <= tol) {
            run.stop = StopReason::Converged;
        }
        return Ok(Some(verdict));
    }
    if !(single && correct) || run.stop == StopReason::IterationLimit {
        measure(&objective, run, tol)?;
        verdict.mismatch = verdict.mismatch.or(wrong_curvature.get());
        return Ok(Some(verdict));
    }

    let verifying = &mut |progress: &Progress| {
        observer(&Progress {
            stage: Stage::Verify,
            ..*progress
        })
    };
    let limits = Limits {
        tol,
        max_iter: None,
    };
    let (start, curvature) = (run.last.clone(), run.curvature.clone());
    let mut exact = match by_products {
        true => newton_cg::minimise(&objective, start, curvature, limits, verifying)?,
        false => newton::minimise(
            &objective,
            start,
            curvature,
            Refresh::WhenSlow,
            limits,
            verifying,
        )?,
    };
    verdict.mismatch = verdict.mismatch.or(wrong_curvature.get());
    verdict.corrections = exact.iterations();
    verdict.finished_on_cpu = verdict.mismatch.is_some()
        || exact.curvature.level() > Level::Single
        || verdict.corrections > MOST_CORRECTIONS;
    // Corrections refine the last iterate; only a CPU that took over adds iterations.
    run.history.pop();
    let skipped = if verdict.finished_on_cpu {
        0
    } else {
        verdict.corrections
    };
    run.history.extend(&exact.history[skipped..]);
    exact.history = std::mem::take(&mut run.history);
    *run = exact;
    Ok(Some(verdict))
}

/// Estimates the error of `run.last` without moving it, and makes the stop reason agree.
fn measure(objective: &Objective<'_>, run: &mut Outcome, tol: f64) -> Result<()> {
    run.curvature.forget_if_far(objective, &run.theta, 1e-2);
    let step = run.curvature.step(objective, &run.last)?;
    let error = objective.space.relative_size(&step.direction, &run.theta)
        + run.curvature.floor(objective, &run.theta);
    run.error = step.trusted.then_some(error);
    run.history.pop();
    run.history.push(run.last.value);
    let mut evidence = Evidence::Settled;
    if largest(&step.direction) > 1e-4 {
        evidence = separation::examine(objective, &step.direction)?;
    }
    run.escape = step
        .escape
        .or((evidence == Evidence::Certain).then_some(step.direction));
    if run.escape.is_some() {
        run.stop = StopReason::Separation;
    } else if step.trusted && error <= tol && evidence == Evidence::Settled {
        run.stop = StopReason::Converged;
    } else if run.stop == StopReason::Converged {
        run.stop = StopReason::NoProgress;
    }
    Ok(())
}

/// Corrections would hide a broken shader or driver, so the two evaluations are compared first.
pub(super) fn mismatch(device: &Point, exact: &Point) -> Option<f64> {
    let gradient_gap = largest(&(&device.gradient - &exact.gradient));
    let gap = gradient_gap + (device.value - exact.value).abs();
    let rounding = 1e-4 * (1.0 + exact.theta.abs().sum()) * (1.0 + exact.value.abs());
    (gap.is_nan() || gap > rounding).then_some(gap)
}
