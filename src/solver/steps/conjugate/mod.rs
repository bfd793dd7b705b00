//! Newton steps by conjugate gradients, which need only products with the Hessian.
//!
//! A short step from them proves nothing, since they find flat directions last. So a step is
//! trusted only once its float64 residual bounds how far it is from the true one.

mod iteration;
mod preconditioner;
mod ridge_bound;
mod system;

use ndarray::{Array1, Array2};

use super::Step;
use crate::Result;
use crate::backend::Precision;
use crate::backend::cost::LARGEST_MATRIX;
use crate::solver::checks::separation::{self, Evidence};
use crate::solver::{Objective, Point, largest};
use iteration::Iteration;
use preconditioner::Preconditioner;
use ridge_bound::RidgeBound;
pub use system::System;

/// The most products of a step that only steers, and of a solve that an answer rests on.
const MOST_PRODUCTS: (usize, usize) = (250, 1000);
/// Tensor cores take the products of a solve this loose, until one needs this many.
const FINEST_IN_HALF: f64 = 0.02;
const MOST_IN_HALF: usize = 60;
/// The most times that a solution is corrected by its float64 residual.
const MOST_ROUNDS: usize = 8;
/// Normal noise has less than this of a given direction about once in 100,000 times.
const LEAST_PART: f64 = 1e-5;

/// What lasts from one step to the next.
#[derive(Clone)]
pub struct Conjugate {
    /// That of the products. It rises when float32 fails.
    pub precision: Precision,
    /// No claim of convergence rests on a longer step, so such a one is not bounded.
    pub tolerance: f64,
    preconditioner: Preconditioner,
    /// The products made so far.
    spent: usize,
    /// How many times the slopes' part of the bound the whole last came to.
    excess: f64,
    /// Whether the search for the flattest direction has failed, as it will again.
    seems_singular: bool,
    /// Whether the problem is too ill-conditioned for float16 factors.
    seems_stiff: bool,
}

/// A step that only steers.
pub struct Steering {
    pub direction: Array1<f64>,
    /// The gradient that the local model expects after it.
    pub expected: Array1<f64>,
    /// Whether the solve got as far as was asked.
    pub is_settled: bool,
}

/// How many times too large a solution's error may be, given it, its residual and that one's length.
type Excess<'e> = dyn Fn(&Array2<f64>, &Array2<f64>, f64) -> Result<f64> + 'e;

impl Conjugate {
    pub fn new(objective: &Objective<'_>) -> Self {
        let on_host = objective.sums.rough.precision() == Precision::Double;
        let gains_nothing = objective.space.shape().0 == 1 || objective.space.has_far_cells();
        Self {
            precision: if on_host && gains_nothing {
                Precision::Double
            } else {
                Precision::Single
            },
            tolerance: f64::INFINITY,
            preconditioner: Preconditioner::default(),
            spent: 0,
            excess: 1.0,
            seems_singular: false,
            seems_stiff: false,
        }
    }

    /// Takes over the preconditioner of an earlier fit of the same rows and parameters.
    pub fn inherit(&mut self, earlier: Self) {
        self.preconditioner = earlier.preconditioner;
    }

    /// The products left before Hessians would have been cheaper, if they can take over at all.
    pub fn credit(&self, objective: &Objective<'_>) -> Option<usize> {
        let (size, space) = (objective.size(), objective.space);
        // With more columns than rows a Hessian would dwarf the rows, and solve no better.
        let is_wide = size.rows < size.width && space.is_penalised();
        (size.parameters() <= LARGEST_MATRIX && !is_wide && !space.has_l1())
            .then(|| ((2.0 * size.hessians_in_products()) as usize).saturating_sub(self.spent))
    }

    /// A bound on the error at the system's own point, from its gradient alone. `None` without a
    /// ridge, or if that is plainly over `of_interest`.
    pub fn bound(&mut self, system: &System<'_>, of_interest: f64) -> Result<Option<f64>> {
        let Some(ridge) = RidgeBound::new(system) else {
            return Ok(None);
        };
        let of_slopes = ridge.of_slopes(&system.downhill);
        if of_slopes > of_interest {
            return Ok(None);
        }
        let bound = ridge.of(&system.downhill, self.precision)?;
        self.excess = (bound / of_slopes).clamp(1.0, 1e3).max(1.0);
        Ok(Some(bound).filter(|bound| bound.is_finite()))
    }

    pub fn has_bound(system: &System<'_>) -> bool {
        RidgeBound::new(system).is_some()
    }

    /// A step that leaves the share `shrink` of the gradient, or as little as `tol` needs.
    pub fn steer(&mut self, system: &System<'_>, shrink: f64, tol: f64) -> Result<Steering> {
        (self.preconditioner).update(system, self.precision, self.spent)?;
        let (ridge, bends) = (RidgeBound::new(system), &self.preconditioner.bends);
        let roughly = |left: &Array2<f64>| {
            let of_intercepts = largest(&(&left.column(0) / bends));
            (ridge.as_ref()).map(|ridge| ridge.of_slopes(left).max(of_intercepts))
        };
        let aim = roughly(&system.downhill).map(|now| (0.6 * tol / self.excess).min(0.5 * now));
        let enough = |left: &_| {
            roughly(left)
                .zip(aim)
                .is_some_and(|(left, aim)| left <= aim)
        };
        let mut iteration = self.iteration(system, MOST_PRODUCTS.0);
        let is_loose = shrink >= FINEST_IN_HALF && system.objective.precision() < Precision::Double;
        let is_half = is_loose && !self.seems_stiff;
        if is_half {
            iteration.precision = Precision::Half;
        }
        let solution = iteration.solve(&system.downhill, shrink.max(self.finest()), &enough)?;
        self.seems_stiff |= !solution.is_settled || system.products.get() > MOST_IN_HALF;
        if !solution.is_settled && is_half {
            return self.steer(system, shrink, tol);
        } else if !solution.is_settled {
            self.sharpen(system.objective);
        }
        self.spent += system.products.take();
        Ok(Steering {
            direction: system.step(&solution.vector),
            expected: -system.objective.space.pack(&solution.residual),
            is_settled: solution.is_settled,
        })
    }

    /// The Newton step from `point`. If it is trusted and within the tolerance, it is off by no more
    /// than a tenth of its length or a hundredth of that tolerance.
    pub fn step(&mut self, objective: &Objective<'_>, point: &Point) -> Result<Step> {
        if separation::examine(objective, &point.theta)? == Evidence::Certain {
            return Ok(Step {
                direction: Array1::zeros(point.theta.len()),
                trusted: false,
                escape: Some(point.theta.clone()),
            });
        }
        let system = &System::new(objective, point);
        (self.preconditioner).update(system, self.precision, self.spent)?;
        let mut solution = Array2::zeros(system.downhill.dim());
        let trusted = if objective.precision() < Precision::Double {
            let iteration = self.iteration(system, MOST_PRODUCTS.1);
            let found = iteration.solve(&system.downhill, 1e-3, &|_| false)?;
            solution = found.vector;
            found.is_settled
        } else {
            self.solve_surely(system, &mut solution)?
        };
        self.spent += system.products.take();
        let mut direction = system.step(&solution);
        if objective.space.has_l1() {
            direction = objective.space.keep_signs(point, &point.theta + direction) - &point.theta;
        }
        Ok(Step {
            direction,
            trusted,
            escape: None,
        })
    }

    fn solve_surely(&mut self, system: &System<'_>, solution: &mut Array2<f64>) -> Result<bool> {
        let target = &system.downhill;
        let start = self.preconditioner.length(system, target);
        let shrunk_to = |share: f64| move |_: &_, _: &_, length: f64| Ok(length / (share * start));
        if start != 0.0 && !self.refine(system, target, solution, &shrunk_to(1e-4))? {
            return Ok(false);
        }
        let size = system.size(solution);
        if size > 1e-3 && separation::is_possible(system.objective) {
            // Only a step with ten right digits can show that no row loses by it.
            self.refine(system, target, solution, &shrunk_to(1e-11))?;
        }
        if size > self.tolerance {
            return Ok(true);
        }
        let floor = if self.tolerance.is_finite() {
            0.1 * self.tolerance
        } else {
            1e-12
        };
        let allowed = |solution: &_| 0.1 * system.size(solution).max(floor);
        if let Some(ridge) = RidgeBound::new(system) {
            let precision = self.precision;
            let excess =
                |solution: &_, left: &_, _| Ok(ridge.of(left, precision)? / allowed(solution));
            if self.refine(system, target, solution, &excess)? {
                return Ok(true);
            }
        }
        let Some(reach) = self.reach_of_residuals(system)? else {
            self.seems_singular = true;
            return Ok(false);
        };
        let excess = |solution: &_, _: &_, length| Ok(reach * length / allowed(solution));
        self.refine(system, target, solution, &excess)
    }

    /// The largest error that a residual of unit length allows, with no help from a ridge.
    ///
    /// Noise has some part of every direction. If it can be solved for, leaving less than that
    /// part, then no direction is flatter than that part over the length of the solution.
    fn reach_of_residuals(&mut self, system: &System<'_>) -> Result<Option<f64>> {
        let is_hopeless =
            self.seems_singular || system.lacks_rows() && !system.objective.space.is_penalised();
        let Some(noise) = (!is_hopeless)
            .then(|| self.preconditioner.noise())
            .flatten()
        else {
            return Ok(None);
        };
        let (noise, left) = (system.projected(noise), 0.5 * LEAST_PART);
        let mut solution = Array2::zeros(noise.dim());
        if !self.refine(system, &noise, &mut solution, &|_, _, length| {
            Ok(length / left)
        })? {
            return Ok(None);
        }
        let flattest = (LEAST_PART - left) / self.preconditioner.energy(&solution);
        let space = system.objective.space;
        let reach = space.pack(&self.preconditioner.reach());
        // A class's coefficient is the difference of its own entry and its anchor's.
        Ok(Some(
            2.0 * space.relative_size(&reach, &system.theta) / flattest,
        ))
    }

    /// Improves `solution` until its float64 residual leaves no excess. Returns whether it did.
    fn refine(
        &mut self,
        system: &System<'_>,
        target: &Array2<f64>,
        solution: &mut Array2<f64>,
        excess: &Excess<'_>,
    ) -> Result<bool> {
        let (mut before, mut is_settled) = (f64::INFINITY, true);
        for _ in 0..MOST_ROUNDS {
            let left = target - system.times(solution, Precision::Double)?;
            let length = self.preconditioner.length(system, &left);
            let excess = excess(solution, &left, length)?;
            if excess <= 1.0 {
                return Ok(true);
            }
            let has_gained = is_settled && length < 0.5 * before;
            if !(has_gained || length.is_finite() && self.sharpen(system.objective)) {
                break;
            }
            let shrink = (0.3 / excess).max(self.finest());
            let iteration = self.iteration(system, MOST_PRODUCTS.1);
            let correction = iteration.solve(&left, shrink, &|_| false)?;
            *solution += &correction.vector;
            (before, is_settled) = (length, correction.is_settled);
        }
        Ok(false)
    }

    fn iteration<'i>(&'i self, system: &'i System<'i>, most: usize) -> Iteration<'i> {
        let size = system.objective.size();
        let most_products = match self.credit(system.objective) {
            Some(credit) => credit.clamp(most / 10, most),
            None if system.lacks_rows() => most.max(size.rows + size.rows / 2),
            None => most,
        };
        Iteration {
            system,
            preconditioner: &self.preconditioner,
            precision: self.precision,
            most_products,
        }
    }

    /// The least share of a residual that one solve can be expected to leave.
    fn finest(&self) -> f64 {
        match self.precision {
            Precision::Half | Precision::Single => 1e-5,
            Precision::Double => 1e-12,
        }
    }

    /// Turns to float64 products, unless they are in use or the objective is float32's.
    fn sharpen(&mut self, objective: &Objective<'_>) -> bool {
        let best = objective.precision();
        std::mem::replace(&mut self.precision, best) < best
    }
}
