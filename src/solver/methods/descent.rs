//! What batch and stochastic gradient descent share.

use ndarray::{Array1, Zip};

use crate::backend::{Batches, Descent, Penalty, Precision, Sample};
use crate::family::Bend;
use crate::math::linalg;
use crate::solver::steps::{Curvature, LossHessian};
use crate::solver::{Level, Objective, Outcome, Point};
use crate::{Error, Result};

/// Up to this many parameters, a Hessian costs fewer passes than products with it would.
pub const SMALL_HESSIAN: usize = 256;

/// What `gd` and `sgd` need beyond the objective.
#[derive(Clone, Debug)]
pub struct DescentSettings {
    /// All coefficients at zero, in the data's own units.
    pub zero: Array1<f64>,
    /// The best intercepts for zero coefficients.
    pub baseline: Array1<f64>,
    /// The curvature of a typical row's loss in its linear predictor, at its greatest.
    pub row_curvature: f64,
    pub rate: Option<f64>,
    pub batch_size: Option<usize>,
    pub max_updates: Option<usize>,
    pub seed: u64,
}

/// The largest eigenvalues of the loss's Hessian that matter to a learning rate.
pub struct Steepness {
    pub at_start: f64,
    /// An estimate of the largest on the way to the optimum.
    pub on_the_way: f64,
}

impl Steepness {
    pub fn measure(objective: &Objective<'_>, settings: &DescentSettings) -> Result<Self> {
        let at_start = largest_eigenvalue(objective, &settings.zero)?;
        let on_the_way = match objective.loss.facts().bend {
            // The curvature of a softmax is 1/classes at the start, and at most 1/2.
            Bend::Constant | Bend::Bounded => {
                at_start * objective.space.shape().0.max(2) as f64 / 2.0
            }
            Bend::Unbounded => {
                at_start.max(2.0 * largest_eigenvalue(objective, &settings.baseline)?)
            }
        };
        Ok(Self {
            at_start,
            on_the_way,
        })
    }
}

/// By power iteration, on a sample of large data.
fn largest_eigenvalue(objective: &Objective<'_>, theta: &Array1<f64>) -> Result<f64> {
    let wanted = 65_536.max(64 * theta.len());
    for sample in [Sample::of(wanted, objective.sums.rows), Sample::ALL] {
        let sampled = Objective {
            sample,
            ..*objective
        };
        let eigenvalue = if theta.len() <= SMALL_HESSIAN {
            let level = Curvature::unknown(&sampled).level().max(Level::Single);
            let hessian = LossHessian::measure(&sampled, theta, level)?.matrix;
            power_iteration(theta.len(), 1e-9, |vector| Ok(hessian.dot(vector)))?
        } else {
            power_iteration(theta.len(), 2e-3, |vector| {
                sampled.hessian_times(theta, vector)
            })?
        };
        if eigenvalue.is_normal() {
            return Ok(eigenvalue);
        }
    }
    // With no curvature to go by, any rate is as good as another.
    Ok(1.0)
}

/// Stops when a product raises the estimate by less than the share `settled`.
fn power_iteration(
    size: usize,
    settled: f64,
    times: impl Fn(&Array1<f64>) -> Result<Array1<f64>>,
) -> Result<f64> {
    let mut vector = linalg::irregular_vector(size);
    let mut eigenvalue = 0.0;
    for _ in 0..1000 {
        vector = times(&(&vector / vector.dot(&vector).sqrt()))?;
        let before = std::mem::replace(&mut eigenvalue, vector.dot(&vector).sqrt());
        if !eigenvalue.is_normal() || eigenvalue - before <= settled * eigenvalue {
            break;
        }
    }
    Ok(eigenvalue)
}

/// Takes a run of steps. Returns where it ends, and what the backend recorded on the way.
pub fn take_steps(
    objective: &Objective<'_>,
    theta: &Array1<f64>,
    rates: &[f64],
    batches: Batches<'_>,
) -> Result<(Array1<f64>, Vec<f64>)> {
    let run = Descent {
        rates,
        batches,
        penalty: &objective.space.penalty,
    };
    let passes = match batches {
        Batches::All => rates.len() as f64,
        Batches::Listed { rows, .. } => rows.len() as f64 / objective.sums.rows as f64,
    };
    objective.sums.passes.update(|before| before + passes);
    let mut full = objective.space.unpack(theta);
    let values = objective.sums.main.descend(&mut full, &run)?;
    Ok((objective.space.pack(&full), values))
}

/// Decides when a descent has converged, and measures curvature only when that is plausible.
pub struct Finish {
    tol: f64,
    safe_rate: f64,
    /// A safe step is never longer than the error, so a longer one rules convergence out.
    check_below: f64,
}

impl Finish {
    pub fn new(objective: &Objective<'_>, tol: f64, steepness: &Steepness) -> Self {
        // Leave room for float64 to agree with float32.
        let tol = match objective.precision() {
            Precision::Half | Precision::Single => 0.5 * tol,
            Precision::Double => tol,
        };
        Self {
            tol,
            safe_rate: 1.0 / steepness.on_the_way,
            check_below: tol,
        }
    }

    pub fn is_reached(&mut self, objective: &Objective<'_>, run: &mut Outcome) -> Result<bool> {
        let size = objective
            .space
            .relative_size(&self.safe_step(objective, &run.last), &run.theta);
        if self.tol == 0.0 || size > self.check_below {
            return Ok(false);
        }
        run.curvature.forget_if_far(objective, &run.theta, 1e-2);
        let newton = run.curvature.step(objective, &run.last)?;
        let error = objective.space.relative_size(&newton.direction, &run.theta)
            + run.curvature.floor(objective, &run.theta);
        run.error = newton.trusted.then_some(error);
        self.check_below =
            size * (2.0 * self.tol / error).min(if newton.trusted { 1.0 } else { 0.1 });
        Ok(newton.trusted && error <= self.tol)
    }

    fn safe_step(&self, objective: &Objective<'_>, point: &Point) -> Array1<f64> {
        let space = objective.space;
        let entries = Zip::from(&point.theta)
            .and(&point.gradient)
            .and(&space.l1)
            .and(&space.l2);
        entries.map_collect(|&theta, &slope, &l1, &l2| {
            let rate = self.safe_rate / (1.0 + self.safe_rate * l2);
            Penalty::shrink(theta - rate * slope, rate * l1) - theta
        })
    }
}

/// Whether the objective is past any hope of return.
pub fn has_exploded(value: f64, start: f64) -> bool {
    !value.is_finite() || value > 1e6 * (1.0 + start.abs())
}

pub fn diverged(rate: f64, safe_rate: f64, mut loss_history: Vec<f64>) -> Error {
    let finite = loss_history.iter().take_while(|value| value.is_finite());
    loss_history.truncate(finite.count());
    let suggested = safe_rate.min(rate / 2.0);
    Error::Diverged {
        rate,
        suggested_rate: format!("{suggested:.1e}").parse().unwrap_or(suggested),
        loss_history,
    }
}
