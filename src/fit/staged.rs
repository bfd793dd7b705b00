//! A fit whose loss or start has to be found first.

use super::theta::Estimated;
use super::trial::Trials;
use super::{Backends, Plan, Solved, Solver, Stopwatch};
use crate::progress::Observer;
use crate::solver::{Limits, Objective, Outcome};
use crate::{Result, StopReason};

/// Where the loss is not convex, a step by its expected curvature may fall short of the optimum.
/// Its estimated error is multiplied by these: with a true Hessian to end on, and without.
const CAUTION: [f64; 2] = [4.0, 100.0];

impl Plan {
    /// Fits the rows behind `backends`. The report has no metrics.
    pub fn solve(
        &self,
        backends: Backends<'_>,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<Solved> {
        let (options, loss) = (&self.options, self.options.loss());
        if loss.is_canonical() {
            return self.solve_as_planned(backends, stopwatch, observer);
        }
        let mut plan = self.started(backends.exact)?;
        if !(loss.has_walls() || options.estimates_theta()) {
            return plan.solve_as_planned(backends, stopwatch, observer);
        }
        let mut trials = Trials::new(&plan, backends)?;
        let can_start = !loss.has_walls() || trials.is_inside(0.0)?;
        let theta = match options.estimates_theta() {
            true => trials.estimate_theta(observer)?,
            false => trials
                .fit_within_range(observer)
                .map(|()| Estimated::default())?,
        };
        let found = &trials.plan;
        (plan.options.theta, plan.options.barrier) = (found.options.theta, found.options.barrier);
        plan.drift = found.drift;
        // A solver or a limit that the user chose has the whole way to go, if it can.
        let is_free = options.solver == Solver::Auto && options.max_iter.is_none();
        let goes_on = is_free || !can_start || found.options.barrier.is_some();
        if goes_on {
            plan.head_start = found.head_start.clone();
        }
        if found.options.barrier.is_some() {
            plan.options.solver = Solver::Auto;
        }
        let solve = |backends: Backends<'_>| plan.solve_as_planned(backends, stopwatch, observer);
        let mut solved = backends.under(plan.options.loss(), solve)?;

        let report = &mut solved.fit.report;
        report.passes += trials.passes.get();
        report.theta_std_error = theta.std_error;
        (report.warnings).extend(trials.about_boundary().into_iter().chain(theta.warning));
        if goes_on {
            report.iterations += trials.history.len();
            report.loss_history.splice(0..0, trials.history);
        }
        let estimated = usize::from(options.estimates_theta());
        solved.parameters = solved.parameters.map(|count| count + estimated);
        Ok(solved)
    }

    /// The plan that a path of penalties shares. Deviances compare only at one theta, so that is
    /// estimated once, under a ridge that is worth as many rows as there are columns. That fit is
    /// also the start, if the usual one is out of range.
    pub fn for_path(&self, backends: Backends<'_>, observer: &mut Observer<'_>) -> Result<Self> {
        let mut plan = self.started(backends.exact)?;
        let loss = plan.options.loss();
        if !(loss.has_walls() || plan.options.estimates_theta()) {
            return Ok(plan);
        }
        let mut ridge = plan.clone();
        let bend = loss.typical_curvature(plan.typical_mean()) / plan.stiffness();
        let share = plan.names.len() as f64 / plan.summary.rows_used as f64;
        (ridge.options.l2, ridge.options.standardize) = (bend * share, true);
        let mut trials = Trials::new(&ridge, backends)?;
        let can_start = !loss.has_walls() || trials.is_inside(0.0)?;
        if plan.options.estimates_theta() {
            trials.estimate_theta(observer)?;
            plan.options.theta = trials.plan.options.theta;
        } else if !can_start {
            trials.fit_within_range(observer)?;
        }
        if !can_start {
            plan.head_start = trials.plan.head_start;
        }
        Ok(plan)
    }

    pub fn limits(&self) -> Limits {
        Limits {
            // Rare events make every parameter tiny, under a link such as the identity.
            tol: self.options.tol * self.typical_eta().min(1.0) / self.caution(),
            max_iter: self.options.max_iter,
        }
    }

    fn caution(&self) -> f64 {
        let options = &self.options;
        if options.loss().is_convex() {
            return 1.0;
        }
        let has_kinks =
            options.l1 > 0.0 || self.has_working_sets(options.solver, options.l1, options.l2);
        CAUTION[usize::from(has_kinks || !self.holds_hessian(options.l2 > 0.0))]
    }

    /// Adds to a run's error what its solver could not know, and makes its stop reason agree.
    pub(super) fn judge(&self, objective: &Objective<'_>, run: &mut Outcome) {
        if objective.loss.is_canonical() {
            return;
        }
        let error = run.error.map(|error| error * self.caution() + self.drift);
        run.error = error.filter(|error| error.is_finite());
        if let (StopReason::Converged, Some(error)) = (run.stop, error)
            && error > self.options.tol
        {
            run.stop = StopReason::NoProgress;
        }
    }
}
