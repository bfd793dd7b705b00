//! The fits of any number of targets at one penalty, refined and measured on the original rows.

use ndarray::{Array1, Array2, ArrayView1, Axis};

use super::Kernel;
use super::spectrum::Spectrum;
use crate::Result;
use crate::backend::cpu::HeldRows;
use crate::backend::{Precision, Sample, View};
use crate::math::factor::{BLOCK, Factor};
use crate::math::linalg::{self, Cholesky};
use crate::solver::steps::Curvature;
use crate::solver::{Limits, Objective, Outcome, StopReason, largest};

/// Up to this condition number a solve has right digits, so a correction measures the error.
const CONDITION_LIMIT: f64 = 1e13;
/// The same for float32 products.
const SINGLE_CONDITION_LIMIT: f64 = 1e5;
const MOST_ROUNDS: usize = 10;

/// Applies `(K + ridge / weight)⁻¹` to each row of its argument.
type Inverse<'i> = Box<dyn Fn(&Array2<f64>) -> Array2<f64> + 'i>;

/// One factorisation, for any targets.
pub struct RowFit<'f> {
    kernel: &'f Kernel,
    rows: &'f HeldRows<'f>,
    /// The ridge over each row's weight.
    softness: Array1<f64>,
    inverse: Inverse<'f>,
    /// The inverse times the columns that have their own coefficients, and the system for those.
    own: (Array2<f64>, Cholesky),
}

/// Parameters in the frame, a row for each target.
pub struct Refined {
    pub theta: Array2<f64>,
    /// The largest among the targets, as the tolerance measures it.
    pub error: f64,
    pub rounds: usize,
}

impl<'f> RowFit<'f> {
    /// With an `l2` of 0, its fits are those of least norm. `None` if float64 cannot tell the rows
    /// apart well enough.
    pub fn new(
        kernel: &'f Kernel,
        rows: &'f HeldRows<'f>,
        l2: f64,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Self>> {
        let weights = rows.observed(View::ALL, |seen| seen.weight);
        let weights = &weights / weights.sum();
        let softness = l2 / kernel.usual / &weights;
        let inverse = match l2 > 0.0 {
            true => factorised(kernel, &softness, tick)?,
            false => pseudo_inverse(kernel, rows, &weights),
        };
        let with_own = |inverse: Inverse<'f>| {
            let solved = inverse(&kernel.own_values);
            let system =
                solved.dot(&kernel.own_values.t()) + Array2::from_diag(&kernel.own_penalties);
            let system = Cholesky::new(system.view(), CONDITION_LIMIT, 1.0)?;
            system.condition.is_finite().then_some(Self {
                kernel,
                rows,
                softness,
                inverse,
                own: (solved, system),
            })
        };
        Ok(inverse.and_then(with_own))
    }

    /// Fits `targets`, a row for each. Every round after the first corrects what is left over.
    pub fn refine(
        &self,
        objective: &Objective<'_>,
        targets: &Array2<f64>,
        limits: Limits,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Refined> {
        let (kernel, space, count) = (self.kernel, objective.space, targets.nrows());
        let (mut alpha, mut own) = (
            Array2::<f64>::zeros(targets.dim()),
            Array2::<f64>::zeros((count, kernel.own.len())),
        );
        let mut fit = Refined {
            theta: Array2::zeros((count, kernel.variances.len())),
            error: f64::INFINITY,
            rounds: 0,
        };
        let free = |theta: ArrayView1<'_, f64>| theta.select(Axis(0), &space.free);
        let mut left = targets.clone();
        loop {
            tick()?;
            let imbalance = &own * &kernel.own_penalties - alpha.dot(&kernel.own_values.t());
            let mut more_own = left.dot(&self.own.0.t()) - imbalance;
            for mut row in more_own.outer_iter_mut() {
                let solved = self.own.1.solve(&row.to_owned());
                row.assign(&solved);
            }
            let more = (self.inverse)(&left) - more_own.dot(&self.own.0);
            objective.sums.count(Sample::ALL);
            let step = kernel.parameters(self.rows, &more, &more_own);
            (alpha, own, fit.theta) = (alpha + more, own + more_own, fit.theta + &step);

            let error = |target: usize| {
                // Large shares of rows that cancel leave a rounding that no residual shows.
                let rounding = 4.0 * f64::EPSILON * alpha.row(target).pow2().sum().sqrt();
                let doubt = &step.row(target).abs() + &kernel.variances * rounding;
                space.relative_size(&free(doubt.view()), &free(fit.theta.row(target)))
            };
            let previous = std::mem::replace(
                &mut fit.error,
                largest(&Array1::from_shape_fn(count, error)),
            );
            fit.rounds += 1;
            if fit.rounds == 1 {
                fit.error = f64::INFINITY;
            } else if fit.error <= limits.tol
                || fit.error > 0.5 * previous
                || fit.rounds == MOST_ROUNDS
            {
                return Ok(fit);
            }
            objective.sums.count(Sample::ALL);
            left = targets - self.rows.predict(&fit.theta) - &alpha * &self.softness;
        }
    }

    /// The fit of the objective's own target, from `start`. It counts as one iteration.
    pub fn outcome(
        &self,
        objective: &Objective<'_>,
        start: f64,
        limits: Limits,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Outcome> {
        let target = self.rows.observed(objective.view, |seen| seen.y);
        let fit = self.refine(objective, &target.insert_axis(Axis(0)), limits, tick)?;
        let point = objective.at(objective.space.pack(&fit.theta))?;
        let mut run = Outcome::starting(point, Curvature::unknown(objective));
        run.history.insert(0, start);
        run.error = Some(fit.error).filter(|error| error.is_finite());
        Ok(run.ended(match fit.error <= limits.tol {
            true => StopReason::Converged,
            false => StopReason::NoProgress,
        }))
    }
}

fn factorised(
    kernel: &Kernel,
    softness: &Array1<f64>,
    tick: &mut dyn FnMut() -> Result<()>,
) -> Result<Option<Inverse<'static>>> {
    let entry =
        |i: usize, j: usize| kernel.products[[i, j]] + if i == j { softness[i] } else { 0.0 };
    let (mut factor, all) = (Factor::default(), Vec::from_iter(0..softness.len()));
    factor.reserve(all.len());
    for block in all.chunks(BLOCK) {
        tick()?;
        factor.extend(block, entry, |_, square| (square > 0.0).then_some(square));
    }
    let limit = match kernel.precision {
        Precision::Double => CONDITION_LIMIT,
        Precision::Half | Precision::Single => SINGLE_CONDITION_LIMIT,
    };
    let is_sound = factor.members() == all && factor.condition(|i| entry(i, i)) <= limit;
    let solve = move |lists: &Array2<f64>| {
        let mut solved = lists.clone();
        for (mut solved, list) in solved.outer_iter_mut().zip(lists.outer_iter()) {
            solved.assign(&Array1::from(factor.solve(list.to_vec())));
        }
        solved
    };
    Ok(is_sound.then(|| Box::new(solve) as Inverse<'_>))
}

/// The limit as the ridge vanishes, which leaves out the combinations of rows that are zero.
fn pseudo_inverse(
    kernel: &Kernel,
    rows: &HeldRows<'_>,
    weights: &Array1<f64>,
) -> Option<Inverse<'static>> {
    let spectrum = Spectrum::new(kernel, weights)?;
    let is_zero = spectrum
        .values
        .mapv(|value| value * CONDITION_LIMIT < spectrum.largest());
    // The products square a combination's size, so only the rows can show that it is zero.
    let mixtures = linalg::noise((2, weights.len())) * is_zero.mapv(f64::from);
    let combined = rows.combine(&spectrum.turn_back(&mixtures));
    let counts = kernel.variances.mapv(|variance| f64::from(variance > 0.0));
    (combined * counts)
        .iter()
        .all(|value| value.abs() <= 1e-11)
        .then_some(())?;
    let inverse = |i: usize| {
        if is_zero[i] {
            0.0
        } else {
            spectrum.values[i].recip()
        }
    };
    let inverses = Array1::from_shape_fn(weights.len(), inverse);
    Some(Box::new(move |lists| {
        spectrum.turn_back(&(spectrum.turn(lists) * &inverses))
    }))
}
