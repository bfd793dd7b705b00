//! From a plan and its backends to a model and its report.

use std::cell::{Cell, RefCell};

use ndarray::{Array2, Axis};

use super::{Fit, Plan, Report, Solver, Stopwatch, Verification, warnings};
use crate::backend::cost::LARGEST_MATRIX;
use crate::backend::{Backend, ExactBackend, Penalty, Precision, Sample, View};
use crate::progress::Observer;
use crate::solver::checks::null_space;
use crate::solver::checks::redundancy::{self, Redundant};
use crate::solver::methods::newton::{self, Refresh};
use crate::solver::methods::{DescentSettings, auto, gd, lbfgs, sgd};
use crate::solver::steps::Curvature;
use crate::solver::{Objective, Outcome, Space, Sums, verify};
use crate::{DeviceInfo, Error, Metrics, Model, Progress, Result, Stage, StopReason, Work};

/// The backends of one set of rows.
#[derive(Clone, Copy)]
pub struct Backends<'a> {
    /// The GPU where there is one, and otherwise `exact` again.
    pub search: &'a dyn Backend,
    pub exact: &'a dyn ExactBackend,
    pub device: Option<&'a DeviceInfo>,
}

/// A fit, and its parameters in the frame, where predictions keep more digits.
pub struct Solved {
    pub fit: Fit,
    pub theta: Array2<f64>,
    /// The number of free parameters, if no penalty holds them back.
    pub parameters: Option<usize>,
}

impl Solved {
    /// Adds the metrics on the rows that `plan` was fitted to.
    pub fn add_metrics(&mut self, plan: &Plan, metrics: Metrics) {
        let report = &mut self.fit.report;
        (report.warnings).extend(warnings::about_dispersion(plan, &metrics));
        report.metrics = Some(metrics);
    }
}

/// A solver's outcome, and the learning rates behind it.
pub(super) struct Search {
    pub run: Outcome,
    learning_rate: Option<f64>,
    stability_limit: Option<f64>,
}

impl Plan {
    /// Beside a far cell, float32 keeps too little of a column's other cells, and beside a
    /// barrier too little of a row's distance, so the CPU searches.
    pub fn usable<'a>(&self, backends: Backends<'a>) -> Backends<'a> {
        match self.summary.dominated().next().is_some() || self.options.barrier.is_some() {
            true => Backends {
                search: backends.exact,
                ..backends
            },
            false => backends,
        }
    }

    pub fn sums<'a>(&self, backends: Backends<'a>, passes: &'a Cell<f64>) -> Sums<'a> {
        let own_result = !self.options.verify && backends.search.precision() == Precision::Single;
        Sums {
            main: backends.search,
            rough: backends.search,
            exact: (!own_result).then_some(backends.exact),
            rows: self.summary.rows,
            row_entries: self.summary.row_entries(),
            passes,
            mismatch: None,
            pulse: &|| Ok(()),
        }
    }

    pub fn objective<'a>(&self, sums: Sums<'a>, space: &'a Space, view: View) -> Objective<'a> {
        Objective {
            sums,
            loss: self.options.loss(),
            space,
            view,
            sample: Sample::ALL,
            dense: self.holds_hessian(space.is_penalised() && !space.has_l1())
                || space.has_l1() && self.holds_hessian_with_l1()
                || view != View::ALL && self.has_quadratic_path(),
        }
    }

    /// The free parameters under a penalty. With none, redundant columns are held at 0.
    pub fn space(&self, l1: f64, l2: f64, sums: &Sums<'_>) -> Result<(Space, Vec<Redundant>)> {
        let mut penalty = self.penalty(l1, l2);
        let is_loose = |j: usize| j == 0 || self.restraints.leaves_free(j - 1, l1 + l2);
        let has_loose =
            (1..self.shape().1).any(is_loose) && !self.finds_least_norm_by_rows(sums.exact)?;
        let redundant = if has_loose
            && self.can_screen()
            && !self.are_few_and_independent(&penalty, is_loose, sums)?
        {
            self.screen(&mut penalty, is_loose, sums)?
        } else {
            Vec::new()
        };
        match Space::new(penalty).with_bulk(&self.bulk()) {
            space if space.size() > 0 => Ok((space, redundant)),
            _ => Err(Error::Data(
                "every column is all zeros and there is no intercept, so there is nothing to fit"
                    .into(),
            )),
        }
    }

    /// Where columns outnumber both the rows and any Gram matrix, nearly all would be named.
    pub fn can_screen(&self) -> bool {
        self.shape().1 <= LARGEST_MATRIX.max(self.summary.rows_used)
    }

    fn screen(
        &self,
        penalty: &mut Penalty,
        is_loose: impl Fn(usize) -> bool,
        sums: &Sums<'_>,
    ) -> Result<Vec<Redundant>> {
        let free = penalty
            .free
            .index_axis(Axis(0), (self.reference + 1) % self.outputs);
        let columns: Vec<usize> = (0..free.len())
            .filter(|&j| free[j] && is_loose(j))
            .collect();
        let moments = self.moments();
        let size = |j: usize| moments.mean[j].hypot(moments.population_sd(j)) / self.frame.scale[j];
        let sizes: Vec<f64> = [1.0]
            .into_iter()
            .chain((0..self.names.len()).map(size))
            .collect();
        let find = match self.shape().1 <= LARGEST_MATRIX {
            true => redundancy::find,
            false => null_space::find,
        };
        let mut redundant = find(sums, self.shape(), &columns, &sizes)?;
        // Columns that share a far cell look alike once their other cells are lost in its rounding.
        let bulk = self.bulk();
        redundant.retain(|found| bulk[[0, found.column]] > 1e-12);
        for found in &redundant {
            penalty.free.column_mut(found.column).fill(false);
        }
        Ok(redundant)
    }

    /// [`Self::solve`], once the loss and the start are settled.
    pub(super) fn solve_as_planned(
        &self,
        backends: Backends<'_>,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<Solved> {
        let (options, backends) = (&self.options, self.usable(backends));
        let (listener, latest) = (
            RefCell::new(observer),
            Cell::new(Progress::starting(Stage::Prepare)),
        );
        let observer = &mut |progress: &Progress| {
            latest.set(Progress {
                objective: progress.objective.map(|value| self.in_own_objective(value)),
                ..*progress
            });
            listener.borrow_mut()(&latest.get())
        };
        let passes = Cell::new(0.0);
        let sums = Sums {
            pulse: &|| latest.get().tell(*listener.borrow_mut()),
            ..self.sums(backends, &passes)
        };
        Progress::starting(Stage::Prepare).tell(observer)?;
        let (space, mut redundant) = self.space(options.l1, options.l2, &sums)?;
        let objective = self.objective(sums, &space, View::ALL);
        let (mut search, mut verdict) = self.find(&objective, backends, stopwatch, observer)?;
        let run = &mut search.run;
        self.judge(&objective, run);
        if let Some(verdict) = verdict.as_mut().filter(|_| backends.device.is_some()) {
            verdict.finished_on_cpu |= objective.precision() == Precision::Double;
        }
        stopwatch.lap(|seconds| &mut seconds.verify);

        let uncertainty = self.uncertainty(&objective, backends, run)?;
        let mut theta = self.with_centred_intercepts(space.unpack(&run.theta));
        if options.least_norm && !redundant.is_empty() {
            sums.count(Sample::ALL);
            self.shorten(
                &mut theta,
                (&space, &std::mem::take(&mut redundant)),
                backends.exact,
            )?;
        }
        let parameters = self.with_centred_intercepts(self.in_own_units(&theta));
        check_overflow(parameters.iter().chain([&run.value()]))?;
        let mut warnings = warnings::about_columns(self, &redundant, self.can_screen());
        warnings.extend(warnings::about_extremes(self));
        warnings.extend(warnings::about_device(backends.device, verdict));
        warnings.extend(warnings::about_stop(self, run, &space));

        let mut report = Report {
            reference_class: self
                .has_reference(options.l1 + options.l2)
                .then_some(self.reference),
            standardized: self.standardized(&theta),
            objective: self.in_own_objective(run.value()),
            loss_history: run
                .history
                .iter()
                .map(|&value| self.in_own_objective(value))
                .collect(),
            iterations: run.iterations(),
            learning_rate: search.learning_rate,
            stability_limit: search.stability_limit,
            verification: verdict
                .filter(|_| options.verify)
                .map(|verdict| Verification {
                    estimated_error: run.error.filter(|_| run.stop != StopReason::Separation),
                    duality_gap: self.duality_gap(&space, run),
                    corrections: verdict.corrections,
                    finished_on_cpu: verdict.finished_on_cpu,
                }),
            warnings,
            ..self.blank_report(backends.device, run.stop, stopwatch)
        };
        uncertainty.add_to(&mut report);
        self.add_firth(&objective, backends, run, &mut report)?;
        report.passes = passes.get();
        let model = Model::new(
            options.loss(),
            &self.labels,
            self.names.clone(),
            parameters,
            run.stop,
        );
        let is_restrained =
            options.is_penalised() || options.least_norm || self.restraints.has_bounds();
        Ok(Solved {
            fit: Fit { model, report },
            theta,
            parameters: (!is_restrained).then_some(space.size()),
        })
    }

    /// All of a report that does not depend on the solver's course.
    pub(super) fn blank_report(
        &self,
        device: Option<&DeviceInfo>,
        stop: StopReason,
        stopwatch: &Stopwatch,
    ) -> Report {
        let options = &self.options;
        Report {
            solver: options.solver,
            device: device.cloned(),
            l1: options.l1,
            l2: options.l2,
            rows_used: self.summary.rows_used,
            rows_dropped: self.summary.rows - self.summary.rows_used,
            rows_held_out: 0,
            inference: None,
            theta_std_error: None,
            verdicts: None,
            firth: None,
            metrics: None,
            holdout_metrics: None,
            targets: Vec::new(),
            stop_reason: stop,
            passes: 0.0,
            work: Work::default(),
            seconds: stopwatch.read(),
            term_tests: None,
            wald_tests: Vec::new(),
            marginal_effects: None,
            fixed_effects: None,
            reference_class: None,
            standardized: Array2::default((0, 0)),
            objective: 0.0,
            loss_history: Vec::new(),
            iterations: 0,
            learning_rate: None,
            stability_limit: None,
            verification: None,
            warnings: Vec::new(),
            hints: Vec::new(),
        }
    }

    /// Searches by whichever method suits the plan, and verifies the result.
    pub(super) fn find(
        &self,
        objective: &Objective<'_>,
        backends: Backends<'_>,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<(Search, Option<verify::Verdict>)> {
        let options = &self.options;
        let own = if options.firth {
            Some(self.solve_with_firth(objective, backends, observer)?)
        } else if self.has_working_sets(options.solver, options.l1, options.l2) {
            Some(self.solve_by_working_sets(objective, backends.exact, observer)?)
        } else {
            let run = self.solve_in_row_space(objective, backends, observer)?;
            run.map(|run| (run, Some(verify::Verdict::default())))
        };
        if let Some((run, verdict)) = own {
            stopwatch.lap(|seconds| &mut seconds.solve);
            let (learning_rate, stability_limit) = (None, None);
            return Ok((
                Search {
                    run,
                    learning_rate,
                    stability_limit,
                },
                verdict,
            ));
        }
        let search = self.search(objective, observer);
        let mut search = search.map_err(|error| self.with_own_objective(error))?;
        stopwatch.lap(|seconds| &mut seconds.solve);
        let correct = !matches!(options.solver, Solver::Gd | Solver::Sgd);
        let verdict = verify::verify(
            objective,
            &mut search.run,
            correct,
            self.limits().tol,
            observer,
        )?;
        Ok((search, verdict))
    }

    fn search(&self, objective: &Objective<'_>, observer: &mut Observer<'_>) -> Result<Search> {
        let (options, limits) = (&self.options, self.limits());
        let settings = DescentSettings {
            zero: objective.space.pack(&self.zero()),
            baseline: objective.space.pack(&self.start()),
            row_curvature: options.loss().greatest_curvature(self.typical_mean()),
            rate: options.learning_rate,
            batch_size: options.batch_size,
            max_updates: options.max_updates,
            seed: options.seed,
        };
        let (mut learning_rate, mut stability_limit) = (None, None);
        let run = match options.solver {
            Solver::Auto => match self.warm_start(objective, |theta| theta)? {
                Some(start) => auto::resume(
                    objective,
                    start,
                    Curvature::unknown(objective),
                    limits,
                    observer,
                )?,
                None => auto::minimise(objective, settings.baseline, limits, observer)?,
            },
            Solver::Newton => {
                let (start, curvature) =
                    (objective.at(settings.zero)?, Curvature::unknown(objective));
                newton::minimise(
                    objective,
                    start,
                    curvature,
                    Refresh::EveryStep,
                    limits,
                    observer,
                )?
            }
            Solver::Lbfgs => lbfgs::minimise(
                objective,
                objective.at(settings.baseline)?,
                limits,
                observer,
            )?,
            Solver::Gd => {
                let (run, rates) = gd::minimise(objective, &settings, limits, observer)?;
                (learning_rate, stability_limit) = (Some(rates.used), Some(rates.stability_limit));
                run
            }
            Solver::Sgd => {
                let (run, rate) = sgd::minimise(objective, &settings, limits, observer)?;
                learning_rate = Some(rate);
                run
            }
        };
        Ok(Search {
            run,
            learning_rate,
            stability_limit,
        })
    }

    fn with_own_objective(&self, mut error: Error) -> Error {
        if let Error::Diverged { loss_history, .. } = &mut error {
            loss_history
                .iter_mut()
                .for_each(|value| *value = self.in_own_objective(*value));
        }
        error
    }
}

pub fn check_overflow<'v>(mut values: impl Iterator<Item = &'v f64>) -> Result<()> {
    let fault = "the objective overflows; check for extreme values in the target and the offsets";
    (values.all(|value| value.is_finite()).then_some(())).ok_or_else(|| Error::Data(fault.into()))
}
