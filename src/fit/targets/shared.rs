//! The parameters of all targets from one factorisation: of the columns' products, or of the rows'.

use std::cell::Cell;

use ndarray::{Array1, Array2, Axis};

use super::rows::TargetRows;
use crate::Result;
use crate::backend::{ExactBackend, Precision, Sample};
use crate::data::Frame;
use crate::fit::Plan;
use crate::math::linalg::Cholesky;
use crate::solver::row_space::RowFit;
use crate::solver::steps::LossHessian;
use crate::solver::verify::Verdict;
use crate::solver::{Level, Objective, Sums, largest};

/// Up to this condition number, each step with a float32 factor gains a digit or more.
const SINGLE_CONDITION_LIMIT: f64 = 1e4;
const MOST_STEPS: usize = 12;
/// A loss that has fallen by more than this is mostly rounding, unless it is summed again.
const GREATEST_FALL: f64 = 1e-6;

/// A ridge or unpenalised objective, and the targets to minimise it for.
pub struct Shared<'s> {
    pub plan: &'s Plan,
    pub objective: Objective<'s>,
    pub exact: &'s dyn ExactBackend,
    pub rows: &'s dyn TargetRows,
    /// The targets' own frame.
    pub scaling: &'s Frame,
}

/// In the frame, with a row or an entry for each target.
pub struct Solution {
    pub theta: Array2<f64>,
    /// The objectives after each step, starting with none.
    pub history: Vec<Array1<f64>>,
    pub error: f64,
    pub verdict: Verdict,
}

type Tick<'t> = &'t mut dyn FnMut() -> Result<()>;

impl Shared<'_> {
    /// Newton steps for all targets at once. `None` if the factor cannot reach the tolerance.
    pub fn among_columns(&self, tick: Tick<'_>) -> Result<Option<Solution>> {
        let (space, tol, mut verdict) = (
            self.objective.space,
            self.plan.options.tol,
            Verdict::default(),
        );
        let Some((factor, rounding)) = self.factorise(&mut verdict)? else {
            return Ok(None);
        };
        // A step leaves this share of its length, and the gradient's own rounding leaves the floor.
        let (left, floor) = (factor.condition * rounding, factor.condition * f64::EPSILON);
        let mut theta = Array2::zeros((self.rows.names().len(), space.shape().1));
        let (mut history, is_rough) = (Vec::new(), rounding > f32::EPSILON.into());
        let is_verified = self.objective.sums.exact.is_some();
        for round in 0..if floor < tol { MOST_STEPS } else { 0 } {
            tick()?;
            let precision = match is_rough && (round == 0 || !is_verified) {
                true => Precision::Single,
                false => Precision::Double,
            };
            let (values, gradients) = self.at((round > 0).then_some(&theta), precision)?;
            let steps = -factor.stretch(&factor.shrink(&gradients));
            for (&j, steps) in space.free.iter().zip(steps.columns()) {
                theta.column_mut(j).scaled_add(1.0, &steps);
            }
            let free = theta.select(Axis(1), &space.free);
            let size =
                |k: usize| space.relative_size(&steps.row(k).to_owned(), &free.row(k).to_owned());
            let size = largest(&Array1::from_shape_fn(steps.nrows(), size));
            if is_rough && is_verified && round == 1 && size > 100.0 * left {
                (verdict.mismatch, verdict.finished_on_cpu) = (Some(size), true);
            }
            let error = floor + left * size;
            let reached = (&values + 0.5 * (gradients * steps).sum_axis(Axis(1)))
                .mapv(|value| value.max(0.0));
            let is_known = reached
                .iter()
                .zip(&values)
                .all(|(now, before)| *now >= GREATEST_FALL * before);
            history.push(values);
            // Only a float64 pass at the answer vouches for a device's factor.
            let is_first_enough = is_known && !is_rough;
            if error <= tol && (round > 0 || is_first_enough) {
                history.push(reached);
                verdict.corrections = if is_rough { round } else { 0 };
                return Ok(Some(Solution {
                    theta,
                    history,
                    error,
                    verdict,
                }));
            }
        }
        Ok(None)
    }

    /// The factor of the Hessian, and the relative error of its entries' sums.
    fn factorise(&self, verdict: &mut Verdict) -> Result<Option<(Cholesky, f64)>> {
        let (space, mismatch) = (self.objective.space, Cell::new(None));
        let sums = Sums {
            main: self.exact,
            exact: Some(self.exact),
            mismatch: Some(&mismatch),
            ..self.objective.sums
        };
        let (verifying, zero) = (
            &Objective {
                sums,
                ..self.objective
            },
            &Array1::zeros(space.size()),
        );
        let factor = |mut hessian: LossHessian, limit: f64| {
            hessian.matrix.diag_mut().scaled_add(1.0, &space.l2);
            Cholesky::new(hessian.matrix.view(), limit, 1.0)
                .filter(|factor| factor.condition <= limit)
        };
        if self.objective.precision() < Precision::Double {
            let mut hessian = LossHessian::measure(&self.objective, zero, Level::Single)?;
            if (self.objective.sums.exact.is_none() || hessian.is_confirmed(verifying)?)
                && let Some(factor) = factor(hessian, SINGLE_CONDITION_LIMIT)
            {
                return Ok(Some((factor, 1e-5)));
            }
            (verdict.mismatch, verdict.finished_on_cpu) = (mismatch.get(), true);
        }
        let hessian = LossHessian::measure(verifying, zero, Level::Double)?;
        let rounding = 16.0 * f64::EPSILON * (space.size() as f64).sqrt();
        Ok(factor(hessian, Level::Double.condition_limit()).map(|factor| (factor, rounding)))
    }

    /// For a ridge on more columns than rows. `None` unless one process holds them.
    pub fn among_rows(&self, tick: Tick<'_>) -> Result<Option<Solution>> {
        let (Some(rows), Some(targets)) = (self.exact.held_rows(), self.rows.at_hand()) else {
            return Ok(None);
        };
        let Some(kernel) = self.plan.measure_kernel(&rows, Precision::Double, tick)? else {
            return Ok(None);
        };
        self.objective.sums.count(Sample::ALL);
        let Some(fit) = RowFit::new(&kernel, &rows, self.plan.options.l2, tick)? else {
            return Ok(None);
        };
        let targets = targets.gather_in(
            self.scaling,
            &rows.used,
            &Vec::from_iter(1..=targets.columns()),
        );
        let weights = rows.observed(self.objective.view, |seen| seen.weight);
        let at_zero = 0.5 * weights.dot(&targets.pow2()) / weights.sum();
        let targets = targets.t().as_standard_layout().into_owned();
        let refined = fit.refine(&self.objective, &targets, self.plan.limits(), tick)?;
        if refined.error.is_nan() || refined.error > self.plan.options.tol {
            return Ok(None);
        }
        Ok(Some(Solution {
            history: vec![at_zero, self.at(Some(&refined.theta), Precision::Double)?.0],
            theta: refined.theta,
            error: refined.error,
            verdict: Verdict {
                finished_on_cpu: self.objective.precision() < Precision::Double,
                ..Verdict::default()
            },
        }))
    }

    /// Each target's objective, and its gradient in the free parameters, at `theta` or at zero.
    fn at(
        &self,
        theta: Option<&Array2<f64>>,
        precision: Precision,
    ) -> Result<(Array1<f64>, Array2<f64>)> {
        let space = self.objective.space;
        self.objective.sums.count(Sample::ALL);
        let sums = self
            .rows
            .sums(&self.plan.frame, self.scaling, theta, precision)?;
        let mut values = sums.losses / sums.weight;
        let mut gradients = sums.gradients.select(Axis(1), &space.free) / sums.weight;
        if let Some(free) = theta.map(|theta| theta.select(Axis(1), &space.free)) {
            let pull = &free * &space.l2;
            values += &(0.5 * (&pull * free).sum_axis(Axis(1)));
            gradients += &pull;
        }
        Ok((values, gradients))
    }
}
