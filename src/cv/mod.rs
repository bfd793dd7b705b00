//! Cross-validation along a path of penalties. Folds are row weights, never copies.

#[allow(missing_docs, reason = "internal")]
mod coefficients;
mod few_rows;
mod folds;
mod lockstep;
mod options;
mod path;
mod penalties;
mod quadratic;
mod relearning;
mod scores;

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::Arc;

pub use folds::{Census, Dealing, GivenSplits, Splits};
pub use options::{CrossValidation, CvFit, Metric, PathPoint};
use path::Path;
pub use scores::Tests;

use crate::backend::{Problem, Resamples};
use crate::base::settings::PENALTIES;
use crate::fit::{Backends, LocalRows, PathShape, Place, Plan, Solved, Stopwatch};
use crate::progress::Observer;
use crate::solver::row_space::Kernel;
use crate::{Dataset, Fit, Progress, Response, Result, Warning, WarningKind};

impl CrossValidation {
    /// Scores every penalty on every fold, and fits all the rows at the best.
    pub fn fit<'d, 'r>(
        &self,
        data: impl Into<Dataset<'d>>,
        response: impl Into<Response<'r>>,
    ) -> Result<CvFit> {
        self.fit_observed(data, response, |_| ControlFlow::Continue(()))
    }

    /// The same, calling `observer` on this thread as it goes. `Break` cancels.
    pub fn fit_observed<'d, 'r>(
        &self,
        data: impl Into<Dataset<'d>>,
        response: impl Into<Response<'r>>,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<CvFit> {
        self.run(data.into(), response.into(), None, &mut observer)
    }

    /// On all the splits, or on `only` one.
    fn run(
        &self,
        data: Dataset<'_>,
        response: Response<'_>,
        only: Option<usize>,
        observer: &mut Observer<'_>,
    ) -> Result<CvFit> {
        self.validate()?;
        let stopwatch = &mut Stopwatch::start();
        let rows = LocalRows::new(&self.options, data, response, stopwatch)?;
        let splits = Splits::new(self, &rows.response)?.narrowed(only, &rows.response);
        let census = splits.census(&rows.response);
        census.check(&rows.response)?;
        let task = |rows: &LocalRows<'_, '_>,
                    place: &Place<'_>,
                    stopwatch: &mut Stopwatch,
                    observer: &mut Observer<'_>| {
            let tests = Tests {
                census: &census,
                parts: Some(splits.tested()),
                tally: &|loss, split, thetas, ranked| {
                    Ok(splits.tally(
                        &Problem {
                            loss,
                            ..rows.problem()
                        },
                        split,
                        &thetas,
                        ranked,
                    ))
                },
            };
            let score = &|plan: &Plan, solved| Ok(rows.score(plan, solved, place));
            self.choose(
                &rows.plan,
                place.backends,
                &tests,
                score,
                stopwatch,
                observer,
            )
        };
        let shape = self.shape(&census, splits.resamples());
        rows.run(Some(shape), stopwatch, observer, &task, |cv| &mut cv.fit)
    }

    pub(crate) fn shape<'r>(&self, census: &Census, resamples: Resamples<'r>) -> PathShape<'r> {
        let folds = census.tested_rows.len();
        PathShape {
            resamples,
            folds,
            l1_ratio: self.l1_ratio,
            at_once: folds.min(path::FOLDS_AT_ONCE),
            penalties: self.penalties.as_ref().map_or(self.path_length, Vec::len),
        }
    }

    /// Searches the path and refits the best. `score` adds that fit's own metrics.
    pub(crate) fn choose(
        &self,
        plan: &Plan,
        backends: Backends<'_>,
        tests: &Tests<'_>,
        score: &dyn Fn(&Plan, Solved) -> Result<Fit>,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<CvFit> {
        let metric = self.chosen_metric();
        let shared = &plan.for_path(backends, observer)?;
        let mut search_on = |backends: Backends<'_>| {
            self.search(shared, tests, metric, shared.usable(backends), observer)
        };
        let search = match plan.options.estimates_theta() {
            true => backends.under(shared.options.loss(), search_on)?,
            false => search_on(backends)?,
        };
        let best = best_of(&search.path, metric);
        let plan = Plan {
            options: self.options_at(search.path[best].penalty),
            kernel: search.kernel.clone(),
            ..plan.clone()
        };
        let mut solved = plan.solve(backends, stopwatch, observer)?;
        let report = &mut solved.fit.report;
        report.passes += search.passes;
        report.warnings.extend(search.warnings(best, metric));
        Ok(CvFit {
            metric,
            l1_ratio: self.l1_ratio,
            path: search.path,
            best,
            fit: score(&plan, solved)?,
        })
    }

    fn l1_and_l2(&self, penalties: &[f64]) -> Vec<(f64, f64)> {
        let split = |&penalty: &f64| {
            let options = self.options_at(penalty);
            (options.l1, options.l2)
        };
        penalties.iter().map(split).collect()
    }

    fn search(
        &self,
        plan: &Plan,
        tests: &Tests<'_>,
        metric: Metric,
        backends: Backends<'_>,
        observer: &mut Observer<'_>,
    ) -> Result<Search> {
        let mut penalties = match &self.penalties {
            Some(given) => given.clone(),
            // In float64, so that both backends try the same penalties.
            None => penalties::default_path(plan, backends.exact, self.l1_ratio, self.path_length)?,
        };
        penalties.sort_by(|a, b| b.total_cmp(a));
        penalties.dedup();
        let passes = &Cell::new(1.0);
        if self.l1_ratio == 0.0 {
            let (rows, path) = ((backends.exact, passes), (&penalties[..], metric));
            if let Some((path, kernel)) = few_rows::score_path(plan, rows, tests, path, observer)? {
                return Ok(Search {
                    path,
                    passes: passes.get(),
                    redone_on_cpu: None,
                    kernel: Some(kernel),
                });
            }
        }
        let path = Path {
            plan,
            penalties: &self.l1_and_l2(&penalties),
            factors: None,
            folds: tests.census.tested_rows.len(),
            passes,
        };
        let (paths, redone_on_cpu) = path.fit_confirmed(backends, observer)?;
        Ok(Search {
            path: scores::score_path(plan, tests, &paths, &penalties, metric)?,
            passes: path.passes.get(),
            redone_on_cpu,
            kernel: None,
        })
    }
}

/// A scored path.
struct Search {
    path: Vec<PathPoint>,
    passes: f64,
    redone_on_cpu: Option<Warning>,
    kernel: Option<Arc<Kernel>>,
}

/// A score as a loss: the lower the better, and NaN worst of all.
fn badness(point: &PathPoint, metric: Metric) -> f64 {
    let badness = if metric.is_maximised() {
        -point.mean
    } else {
        point.mean
    };
    if badness.is_nan() {
        f64::INFINITY
    } else {
        badness
    }
}

/// Of equal scores, the strongest penalty wins.
fn best_of(path: &[PathPoint], metric: Metric) -> usize {
    let by_score =
        |&a: &usize, &b: &usize| badness(&path[a], metric).total_cmp(&badness(&path[b], metric));
    (0..path.len()).min_by(by_score).unwrap_or(0)
}

impl Search {
    fn warnings(&self, best: usize, metric: Metric) -> Vec<Warning> {
        let (path, mut warnings) = (&self.path, Vec::from_iter(self.redone_on_cpu.clone()));
        let unsettled = path.iter().filter(|point| !point.converged).count();
        if unsettled > 0 {
            let message = format!(
                "a fold did not converge at {unsettled} of the {} penalties, so those scores are approximate",
                path.len()
            );
            warnings.push(Warning::new(WarningKind::NotConverged, message));
        }
        let (neighbour, end) = match best {
            _ if path.len() < 3 || path[best].penalty == 0.0 => return warnings,
            0 => (1, "strongest"),
            _ if best + 1 == path.len() => (best - 1, "weakest"),
            _ => return warnings,
        };
        // A path that has flattened out has nothing more to give beyond its end.
        let gain = badness(&path[neighbour], metric) - badness(&path[best], metric);
        if gain > 0.05 * path[best].sd {
            let message = format!(
                "the best penalty is the {end} that was tried; one beyond it may do better, \
                 and {PENALTIES} sets the list"
            );
            warnings.push(Warning::new(WarningKind::PathEdge, message));
        }
        warnings
    }
}
