//! Newton steps, each from the cheapest arithmetic that its conditioning allows.

use std::borrow::Cow;
use std::sync::Arc;

use ndarray::{Array1, Array2, Axis};

use super::secants::{Secant, Secants};
use super::{Conjugate, LossHessian, Step, proximal, qr, singular};
use crate::Result;
use crate::backend::{Precision, Sample};
use crate::math::linalg::Cholesky;
use crate::solver::{Level, Objective, Point, largest, shift};

/// What is known of the objective's curvature. It is measured when a step first needs it.
#[derive(Clone)]
pub struct Curvature {
    level: Level,
    hessian: Option<Hessian>,
    /// Present while steps come from products with the Hessian, and not from the matrix.
    conjugate: Option<Conjugate>,
    /// [`qr::Solved::rounding`] of the last step. Where a Hessian serves, it is far below any tolerance.
    rounding: Option<Array1<f64>>,
}

#[derive(Clone)]
struct Hessian {
    /// Of the loss and the L2 penalty.
    matrix: Array2<f64>,
    /// Absent with L1, whose steps factorise only the active parameters.
    factor: Option<Cholesky>,
    secants: Secants,
    /// Where it was measured, if on exactly the objective's rows.
    exact_at: Option<Array1<f64>>,
    /// What a device measured, if nothing has checked that.
    unchecked: Option<Arc<LossHessian>>,
}

impl Curvature {
    /// Nothing measured yet.
    pub fn unknown(objective: &Objective<'_>) -> Self {
        // Float32 would save the host nothing on sparse rows.
        let is_sparse = objective.sums.row_entries.is_some()
            && objective.sums.rough.precision() == Precision::Double;
        let is_double = objective.is_small() || objective.space.has_far_cells() || is_sparse;
        let level = match objective.precision() {
            Precision::Double if is_double => Level::Double,
            Precision::Single if objective.dense => Level::Half,
            _ => Level::Single,
        };
        Self {
            level,
            hessian: None,
            conjugate: (!objective.dense).then(|| Conjugate::new(objective)),
            rounding: None,
        }
    }

    /// Keeps what still serves from a fit of the same rows under another ridge.
    pub fn after(mut self, earlier: Option<Self>) -> Self {
        let earlier = earlier.and_then(|earlier| earlier.conjugate);
        if let Some((own, earlier)) = self.conjugate.as_mut().zip(earlier) {
            own.inherit(earlier);
        }
        self
    }

    /// Conjugate gradients, until they have cost more than Hessians would.
    pub fn conjugate(&mut self, objective: &Objective<'_>) -> Option<&mut Conjugate> {
        self.conjugate
            .take_if(|own| own.credit(objective) == Some(0));
        self.conjugate.as_mut()
    }

    /// From a float32 Hessian of the loss over other rows, such as a sample.
    pub fn borrowed(objective: &Objective<'_>, measured: LossHessian) -> Self {
        Self::amended(objective, measured, |_| {})
    }

    /// The same, once `amend` has made up for what those rows lack.
    pub fn amended(
        objective: &Objective<'_>,
        measured: LossHessian,
        amend: impl FnOnce(&mut Array2<f64>),
    ) -> Self {
        Self {
            level: measured.level,
            hessian: Some(Hessian::new(objective, measured, amend)),
            conjugate: None,
            rounding: None,
        }
    }

    /// Prepares for float64 steps, by forgetting a device's Hessian that the CPU does not confirm.
    pub fn check(&mut self, objective: &Objective<'_>) -> Result<()> {
        let unchecked = (self.hessian.as_mut()).and_then(|hessian| hessian.unchecked.take());
        if let Some(measured) = unchecked
            && !Arc::unwrap_or_clone(measured).is_confirmed(objective)?
        {
            self.forget();
        }
        Ok(())
    }

    pub fn level(&self) -> Level {
        match self.conjugate.as_ref().map(|own| own.precision) {
            Some(Precision::Double) => Level::Double,
            _ => self.level,
        }
    }

    pub fn forget(&mut self) {
        self.hessian = None;
    }

    /// Forgets a Hessian unless it was measured on the objective's rows within `reach` of `theta`.
    pub fn forget_if_far(&mut self, objective: &Objective<'_>, theta: &Array1<f64>, reach: f64) {
        if !self.is_measured_near(objective, theta, reach) {
            self.forget();
        }
    }

    /// Whether the next step from `theta` is a true Newton step.
    pub fn is_exact(&self, objective: &Objective<'_>, theta: &Array1<f64>) -> bool {
        self.is_measured_near(objective, theta, 0.0)
    }

    fn is_measured_near(&self, objective: &Objective<'_>, theta: &Array1<f64>, reach: f64) -> bool {
        let near =
            |at: &Array1<f64>| objective.loss.is_quadratic() || largest(&(at - theta)) <= reach;
        let hessian = self.hessian.as_ref();
        hessian.is_none_or(|hessian| hessian.exact_at.as_ref().is_some_and(near))
    }

    /// The step from `point` to the minimum of the local model, in better arithmetic if need be.
    pub fn step(&mut self, objective: &Objective<'_>, point: &Point) -> Result<Step> {
        if let Some(conjugate) = self.conjugate(objective) {
            let step = conjugate.step(objective, point)?;
            if step.trusted || step.escape.is_some() || conjugate.credit(objective).is_none() {
                return Ok(step);
            }
            self.conjugate = None;
        }
        let mut damped: Option<Step> = None;
        loop {
            let solved = self.solve(objective, point)?;
            let (direction, condition) = solved
                .filter(|(direction, _)| largest(direction).is_finite())
                .unwrap_or_else(|| (-objective.space.steepest(point), f64::NAN));
            let step = |trusted| Step {
                direction,
                trusted,
                escape: None,
            };
            // A device's Hessian is audited, and a borrowed one is judged by how its steps shrink.
            let is_unchecked = self.level == Level::Single
                && objective.sums.rough.precision() == Precision::Double
                && self.is_exact(objective, &point.theta);
            let limit = match is_unchecked {
                true => Level::UNCHECKED_SINGLE,
                false => self.level.condition_limit(),
            };
            if condition <= limit {
                return Ok(step(true));
            }
            if !self.is_exact(objective, &point.theta) {
                self.forget();
                continue;
            }
            if let (Level::Double, Some(hessian)) = (self.level, &self.hessian) {
                damped = singular::step(objective, &hessian.matrix, point)?;
                if let Some(separated) = damped.take_if(|step| step.escape.is_some()) {
                    return Ok(separated);
                }
            }
            if let Some(level) = self.level.next(objective) {
                (self.level, self.hessian) = (level, None);
                continue;
            }
            // Where there is no QR, float64 serves until it is singular. With L1 even that will
            // do: the damped directions are ones in which the optimum is not unique.
            // Far cells in one row make columns only seem alike.
            let space = objective.space;
            let non_unique =
                condition.is_infinite() && space.has_l1() && space.far_columns().len() < 2;
            if self.level == Level::Double && (condition.is_finite() || non_unique) {
                return Ok(step(true));
            }
            // Rows that have lost their curvature defeat a QR too, so the next step starts over.
            self.level = self.level.min(Level::Double);
            return Ok(damped.unwrap_or_else(|| step(false)));
        }
    }

    /// The error that is left at `theta` even where the last step was 0, as the tolerance measures it.
    pub fn floor(&self, objective: &Objective<'_>, theta: &Array1<f64>) -> f64 {
        let relative = |rounding| objective.space.relative_size(rounding, theta);
        self.rounding.as_ref().map_or(0.0, relative)
    }

    /// A direction and the condition number behind it, or `None` if the curvature is not finite.
    fn solve(
        &mut self,
        objective: &Objective<'_>,
        point: &Point,
    ) -> Result<Option<(Array1<f64>, f64)>> {
        self.rounding = None;
        if self.level == Level::Qr {
            return Ok(qr::step(objective, point)?.map(|solved| {
                self.rounding = Some(solved.rounding);
                (solved.direction, solved.condition)
            }));
        }
        let hessian = match &mut self.hessian {
            Some(hessian) => hessian,
            unknown => {
                let measured = LossHessian::measure(objective, &point.theta, self.level)?;
                self.level = measured.level;
                unknown.insert(Hessian {
                    exact_at: Some(point.theta.clone()),
                    ..Hessian::new(objective, measured, |_| {})
                })
            }
        };
        if objective.space.has_l1() {
            let (space, mut matrix) = (objective.space, Cow::Borrowed(&hessian.matrix));
            let is_smooth = |group: &&Vec<usize>| group.iter().all(|&i| point.theta[i] != 0.0);
            if !space.shift_groups.is_empty() {
                shift::pin(matrix.to_mut(), space.shift_groups.iter().filter(is_smooth));
            }
            return proximal::step(&matrix, point, &space.l1, objective.sums.pulse);
        }
        Ok(hessian.factor.as_ref().map(|factor| {
            let direction = hessian.secants.step(&point.gradient, |g| factor.solve(g));
            (direction, factor.condition)
        }))
    }

    /// Whether curvature measured at `point` agrees that the step from there is at most `size`.
    ///
    /// Since the Hessian in use was measured, a few rows may have lost all their curvature. Its
    /// steps are then far too short in their direction, which no secant has to reveal. A sample
    /// either holds such rows and shows the long step, or is singular without them.
    pub fn is_confirmed(
        &self,
        objective: &Objective<'_>,
        point: &Point,
        size: f64,
    ) -> Result<bool> {
        let rows = objective.sums.rows;
        // No z-score is over the root of the rows, so within this reach no margin moves far.
        let reach = (rows as f64).sqrt().recip();
        if objective.loss.is_quadratic() || self.is_measured_near(objective, &point.theta, reach) {
            return Ok(true);
        }
        let width = objective.space.shape().1;
        let ladder = [32, 512].map(|per_column| Sample::of(4096.max(per_column * width), rows));
        for sample in ladder.into_iter().filter(|&sample| sample != Sample::ALL) {
            let sampled = Objective {
                sample,
                ..*objective
            };
            let hessian = LossHessian::measure(&sampled, &point.theta, Level::Single)?;
            let solved = Self::borrowed(objective, hessian).solve(objective, point)?;
            if solved.is_some_and(|(step, condition)| {
                condition <= Level::Single.condition_limit() && largest(&step) <= 3.0 * size
            }) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Corrects the curvature by what a step has shown of it: a BFGS update.
    pub fn learn(&mut self, objective: &Objective<'_>, from: &Point, to: &Point) {
        if self.is_exact(objective, &to.theta) {
            return;
        }
        let (Some(hessian), Some(secant)) = (&mut self.hessian, Secant::between(from, to)) else {
            return;
        };
        let expected = hessian.matrix.dot(&secant.step);
        let expected_bend = expected.dot(&secant.step);
        // A step this short changes the gradient by little more than its rounding.
        if expected_bend.sqrt() < 10.0 * objective.noise(from) / (1.0 + from.value.abs()).sqrt() {
            return;
        }
        if hessian.factor.is_some() {
            return hessian.secants.push(secant);
        }
        for (i, mut row) in hessian.matrix.axis_iter_mut(Axis(0)).enumerate() {
            row.scaled_add(secant.change[i] / secant.bend, &secant.change);
            row.scaled_add(-expected[i] / expected_bend, &expected);
        }
    }
}

impl Hessian {
    fn new(
        objective: &Objective<'_>,
        measured: LossHessian,
        amend: impl FnOnce(&mut Array2<f64>),
    ) -> Self {
        let will_be_checked = measured.is_unchecked() && objective.sums.exact.is_some();
        let unchecked = will_be_checked.then(|| Arc::new(measured.clone()));
        let (space, level, mut matrix) = (objective.space, measured.level, measured.matrix);
        amend(&mut matrix);
        if !space.has_l1() {
            shift::pin(&mut matrix, &space.shift_groups);
        }
        matrix.diag_mut().scaled_add(1.0, &space.l2);
        Self {
            factor: if space.has_l1() {
                None
            } else {
                level.factorise(&matrix)
            },
            matrix,
            secants: Secants::default(),
            exact_at: None,
            unchecked,
        }
    }
}
