//! Fits whose objective has kinks: when they go by working sets, and their bounds in the frame.

use std::cell::Cell;
use std::ops::ControlFlow;

use ndarray::{Array1, Array2};

use super::{Backends, Plan, Solver};
use crate::backend::{ExactBackend, Penalty, Query, Sample, Subset, View};
use crate::math::linalg;
use crate::progress::Observer;
use crate::solver::kinks::Kinks;
use crate::solver::verify::Verdict;
use crate::solver::working_set::{Block, WorkingSets};
use crate::solver::{Level, Objective, Outcome, Space, Sums, largest};
use crate::{Error, Result, StopReason};

/// Up to this many parameters, the Hessian of all is as cheap as that of some.
const FEW_PARAMETERS: usize = 128;
/// With more rows than this for each parameter, a sample's Hessian saves more than a working set,
/// as long as there are few enough parameters to solve with it at once.
const TALL: usize = 64;
const MOST_TALL_PARAMETERS: usize = 1500;

impl Plan {
    /// Whether `solver` fits by working sets under these penalties.
    pub fn has_working_sets(&self, solver: Solver, l1: f64, l2: f64) -> bool {
        let parameters = self.size().parameters();
        let is_tall = self.summary.rows > TALL * parameters && self.holds_hessian_with_l1();
        // Only this method looks for separation among the columns that a penalty exempts.
        let may_separate = self.options.loss().facts().separation.is_some();
        matches!(solver, Solver::Auto | Solver::Newton)
            && (self.restraints.has_bounds()
                || l1 > 0.0 && parameters > FEW_PARAMETERS && !is_tall
                || l1 + l2 > 0.0 && may_separate && self.restraints.factors.contains(&0.0))
    }

    /// Whether an L1 fit that does not go by working sets can hold its whole Hessian.
    pub(super) fn holds_hessian_with_l1(&self) -> bool {
        self.size().parameters() <= MOST_TALL_PARAMETERS
    }

    pub fn kinks(&self, space: &Space) -> Result<Kinks> {
        let (lower, upper) = (&self.restraints.lower, &self.restraints.upper);
        let is_excluded = |&j: &usize| (lower[j] > 0.0 || upper[j] < 0.0) && self.is_inert(j);
        if let Some(j) = (0..lower.len()).find(is_excluded) {
            return Err(Error::Data(format!(
                "{} is constant, so its coefficient is 0, which its bounds do not allow",
                self.names[j]
            )));
        }
        let in_frame = |bounds: &[f64], none: f64| -> Array1<f64> {
            let column = |flat: &usize| (flat % space.shape().1).checked_sub(1);
            let bound = |flat| column(flat).map_or(none, |j| self.bound_in_frame(bounds[j], j));
            space.free.iter().map(bound).collect()
        };
        Ok(Kinks {
            l1: space.l1.clone(),
            lower: in_frame(lower, f64::NEG_INFINITY),
            upper: in_frame(upper, f64::INFINITY),
        })
    }

    /// In the user's objective, for a converged fit with kinks. Its optimum then lies well within
    /// the parameters' own size of the last point that was evaluated.
    pub(super) fn duality_gap(&self, space: &Space, run: &Outcome) -> Option<f64> {
        let has_kinks = space.has_l1() || self.restraints.has_bounds();
        (has_kinks && run.stop == StopReason::Converged).then_some(())?;
        let (point, kinks) = (&run.last, self.kinks(space).ok()?);
        let gap = kinks.gap(
            &point.theta,
            &point.gradient,
            largest(&point.theta).max(1.0),
        );
        Some(self.in_own_objective(gap))
    }

    /// Whether only some columns are loose, and their own small Hessian shows that none of them is
    /// redundant. That spares a Gram matrix of all the columns.
    pub(super) fn are_few_and_independent(
        &self,
        penalty: &Penalty,
        is_loose: impl Fn(usize) -> bool,
        sums: &Sums<'_>,
    ) -> Result<bool> {
        let (output, width) = ((self.reference + 1) % self.outputs, self.shape().1);
        let loose = (0..width).filter(|&j| penalty.free[[output, j]] && is_loose(j));
        let subset = Subset {
            parameters: loose.map(|j| output * width + j).collect(),
            query: Query {
                theta: self.baseline(),
                view: View::ALL,
            },
            known: 0,
        };
        let Some(exact) = sums.exact.filter(|_| !(1..width).all(&is_loose)) else {
            return Ok(false);
        };
        sums.count(Sample::of(subset.parameters.len(), width));
        let (_, hessian) = exact.subset_sums(&subset)?;
        Ok(linalg::condition(hessian.view()) <= Level::Single.condition_limit())
    }

    fn bound_in_frame(&self, bound: f64, column: usize) -> f64 {
        bound * self.frame.scale[column] / self.frame.target_scale
    }

    pub(super) fn solve_by_working_sets(
        &self,
        objective: &Objective<'_>,
        rows: &dyn ExactBackend,
        observer: &mut Observer<'_>,
    ) -> Result<(Outcome, Option<Verdict>)> {
        let kinks = &self.kinks(objective.space)?;
        let start = match self.options.solver {
            Solver::Newton => self.zero(),
            _ => self.start(),
        };
        let start = match self.warm_start(objective, |theta| kinks.clamp(theta))? {
            Some(warm) => warm,
            None => objective.at(kinks.clamp(objective.space.pack(&start)))?,
        };
        let problem = WorkingSets {
            objective: *objective,
            rows,
            kinks,
            relaxation: 0.0,
            trusts_device: false,
        };
        problem.minimise(start, &mut Block::default(), self.limits(), observer)
    }

    /// The parameters under an L1 penalty so strong that only the exempt columns are fitted.
    pub fn flattened(&self, exact: &dyn ExactBackend) -> Result<Array2<f64>> {
        if !self.restraints.factors.contains(&0.0) {
            return Ok(self.baseline());
        }
        let (search, passes) = (exact, Cell::new(0.0));
        let sums = self.sums(
            Backends {
                search,
                exact,
                device: None,
            },
            &passes,
        );
        let (space, _) = self.space(1e100, 0.0, &sums)?;
        let objective = self.objective(sums, &space, View::ALL);
        let (run, _) =
            self.solve_by_working_sets(&objective, exact, &mut |_| ControlFlow::Continue(()))?;
        Ok(space.unpack(&run.theta))
    }

    /// `theta` in the data's own units, where the change of units must not move one off its bound.
    pub(super) fn in_own_units(&self, theta: &Array2<f64>) -> Array2<f64> {
        let mut own = self.frame.in_own_units(theta);
        let is_fitted = |&output: &usize| self.outputs == 1 || output != self.reference;
        for j in (0..self.names.len()).filter(|&j| self.restraints.is_bounded(j)) {
            let bounds = [self.restraints.lower[j], self.restraints.upper[j]];
            for at in (0..self.outputs)
                .filter(is_fitted)
                .map(|output| [output, 1 + j])
            {
                let met = bounds
                    .into_iter()
                    .find(|&bound| self.bound_in_frame(bound, j) == theta[at]);
                own[at] = met.unwrap_or(own[at].clamp(bounds[0], bounds[1]));
            }
        }
        own
    }
}
