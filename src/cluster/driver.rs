//! The driver's side: it plans, solves and merges, and never sees a row's features.

use std::ops::ControlFlow;

use ndarray::Array2;

use super::message::{Call, Exchange, Setting, merged};
use super::spread_groups::SpreadGroups;
use super::targets::SpreadTargets;
use crate::backend::remote::{Remote, Reply};
use crate::backend::{Precision, Resamples};
use crate::base::settings::SOLVER;
use crate::base::work::Meter;
use crate::cv::{Census, Dealing, Tests};
use crate::data::Frame;
use crate::family::Loss;
use crate::fit::{Backends, PathShape, Plan, Solved, Stopwatch, Summary, effects, no_splits};
use crate::metrics::Tally;
use crate::progress::Observer;
use crate::{
    CrossValidation, CvFit, DeviceInfo, Error, Fit, FitOptions, Progress, Response, Result, Solver,
    Warning,
};

/// Fits the rows of the partitions behind `exchange`.
///
/// `labels` is a response of no rows, otherwise like those of the partitions.
pub fn fit(
    options: &FitOptions,
    names: Vec<String>,
    labels: &Response<'_>,
    exchange: &Exchange<'_>,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fit> {
    let stopwatch = &mut Stopwatch::start();
    let summary = summarise(options, exchange)?;
    if summary.has_groups {
        let rows = &mut SpreadGroups::new(exchange, options.loss())?;
        let mut fit = effects::fit(
            options,
            (names.into(), labels),
            rows,
            stopwatch,
            &mut observer,
        )?;
        account(exchange, stopwatch, &mut fit, summary.rows)?;
        return Ok(fit);
    }
    let plan = Plan::new(options, summary, names, labels)?;
    let mut cluster = Cluster::new(exchange, &plan, None);
    cluster.setting.first_rows = plan
        .has_bootstrap()
        .then(|| first_rows(exchange))
        .transpose()?;
    let task = |backends: Backends<'_>, stopwatch: &mut Stopwatch| {
        cluster.score(
            &plan,
            plan.solve_and_answer(backends, stopwatch, &mut observer)?,
        )
    };
    cluster.run(stopwatch, task, |fit| fit)
}

/// Likewise fits the several `targets` that the partitions hold. `labels` is like the first.
pub fn fit_targets(
    options: &FitOptions,
    names: Vec<String>,
    (labels, targets): (&Response<'_>, &[String]),
    exchange: &Exchange<'_>,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fit> {
    options.check_takes_targets()?;
    let stopwatch = &mut Stopwatch::start();
    let plan = plan(options, names, labels, exchange)?;
    let rows = SpreadTargets {
        names: targets,
        exchange,
        fit_one: &|name: &str,
                   options: &FitOptions,
                   exchange: &Exchange<'_>,
                   observer: &mut Observer<'_>| {
            fit(
                options,
                plan.names.to_vec(),
                &labels.clone().named(name),
                exchange,
                observer,
            )
        },
    };
    let task = |backends: Backends<'_>, stopwatch: &mut Stopwatch| {
        plan.solve_targets(backends, &rows, stopwatch, &mut observer)
    };
    Cluster::new(exchange, &plan, None).run(stopwatch, task, |fit| fit)
}

/// Likewise cross-validates. Each partition deals its own rows into the folds, unless it holds
/// given splits; `settings` then has as many, of no rows.
pub fn cross_validate(
    settings: &CrossValidation,
    names: Vec<String>,
    labels: &Response<'_>,
    exchange: &Exchange<'_>,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<CvFit> {
    settings.validate()?;
    let stopwatch = &mut Stopwatch::start();
    let plan = plan(&settings.options, names, labels, exchange)?;
    let dealing = Dealing {
        folds: settings
            .folds_to_deal(plan.summary.rows_used.max(plan.moments().weight as usize))?,
        whole_rows: settings.options.whole_rows,
        seed: settings.options.seed,
    };
    let census = &merged(exchange, &Call::Deal(dealing), |all: &mut Census, more| {
        all.merge(&more);
        Ok(())
    })?;
    census.check(labels)?;
    let cluster = Cluster::new(
        exchange,
        &plan,
        Some((dealing, settings.shape(census, Resamples::None))),
    );
    let tests = Tests {
        census,
        parts: None,
        tally: &|loss, fold, thetas, ranked| cluster.tally(loss, Some(fold), thetas, ranked),
    };
    let score = &|plan: &Plan, solved| cluster.score(plan, solved);
    let task = |backends: Backends<'_>, stopwatch: &mut Stopwatch| {
        settings.choose(&plan, backends, &tests, score, stopwatch, &mut observer)
    };
    cluster.run(stopwatch, task, |chosen| &mut chosen.fit)
}

fn plan(
    options: &FitOptions,
    names: Vec<String>,
    labels: &Response<'_>,
    exchange: &Exchange<'_>,
) -> Result<Plan> {
    match summarise(options, exchange)? {
        summary if summary.has_groups => Err(no_splits()),
        summary => Plan::new(options, summary, names, labels),
    }
}

fn summarise(options: &FitOptions, exchange: &Exchange<'_>) -> Result<Summary> {
    options.validate()?;
    if options.solver == Solver::Sgd || options.holdout.is_some() {
        return Err(Error::Options(format!(
            "sgd and holdouts shuffle all the rows, which a cluster keeps apart; use {}",
            SOLVER.to("auto")
        )));
    }
    merged(
        exchange,
        &Call::Summarise(options.loss()),
        |all: &mut Summary, more| {
            all.merge(&more);
            Ok(())
        },
    )
}

/// A bootstrap draws a row by its place among all the rows, so partitions must know their order.
fn first_rows(exchange: &Exchange<'_>) -> Result<Vec<usize>> {
    let mut sizes = merged(
        exchange,
        &Call::Number,
        |all: &mut Vec<(Option<usize>, usize)>, more| {
            all.extend(more);
            Ok(())
        },
    )?;
    sizes.sort_unstable();
    if !sizes
        .iter()
        .zip(0..)
        .all(|(size, place)| size.0 == Some(place))
    {
        return Err(Error::Data(
            "a bootstrap needs the partitions to be numbered from 0".into(),
        ));
    }
    let start = |rows: &mut usize, size: &(_, usize)| Some(std::mem::replace(rows, *rows + size.1));
    Ok(sizes.iter().scan(0, start).collect())
}

/// Finishes a report with the partitions' work on so many rows.
fn account(
    exchange: &Exchange<'_>,
    stopwatch: &Stopwatch,
    fit: &mut Fit,
    rows: usize,
) -> Result<()> {
    let add = |all: &mut (Meter, Option<Warning>), (meter, failure): (Meter, Option<Warning>)| {
        all.0.merge(&meter);
        all.1 = all.1.take().or(failure);
        Ok(())
    };
    let (meter, failure) = merged(exchange, &Call::Account, add)?;
    stopwatch.meter.merge(&meter);
    stopwatch.stamp(fit, rows);
    fit.report.warnings.extend(failure);
    Ok(())
}

/// The partitions, and what they must know to answer.
struct Cluster<'c> {
    exchange: &'c Exchange<'c>,
    setting: Setting,
    rows: usize,
}

impl<'c> Cluster<'c> {
    fn new(
        exchange: &'c Exchange<'c>,
        plan: &Plan,
        path: Option<(Dealing, PathShape<'_>)>,
    ) -> Self {
        let (dealing, shape) = path.unzip();
        let setting = Setting {
            loss: plan.options.loss(),
            outputs: plan.outputs,
            frame: plan.frame.clone(),
            storage: Frame::of(plan.moments(), true),
            demand: plan.demand(shape),
            dealing,
            first_rows: None,
        };
        Self {
            exchange,
            setting,
            rows: plan.summary.rows,
        }
    }

    /// Runs `task` on the partitions' backends, and finishes the report of the fit in its result.
    fn run<T>(
        &self,
        stopwatch: &mut Stopwatch,
        task: impl FnOnce(Backends<'_>, &mut Stopwatch) -> Result<T>,
        fit_in: fn(&mut T) -> &mut Fit,
    ) -> Result<T> {
        let (exchange, setting) = (self.exchange, &self.setting);
        let upload = Call::Upload(setting.clone());
        let device = merged(exchange, &upload, |first: &mut Option<DeviceInfo>, next| {
            *first = first.take().or(next);
            Ok(())
        })?;
        stopwatch.lap(|seconds| &mut seconds.upload);

        let sum = |call| merged(exchange, &call, |all: &mut Reply, more| all.merge(&more));
        let exact = &Remote {
            precision: Precision::Double,
            send: |request| sum(Call::Exact(setting.clone(), request)),
        };
        // One GPU among the partitions makes the whole sum a float32 one.
        let search = &Remote {
            precision: Precision::Single,
            send: |request| sum(Call::Search(setting.clone(), request)),
        };
        let backends = Backends {
            search: if device.is_some() { search } else { exact },
            exact,
            device: device.as_ref(),
        };
        let mut result = task(backends, stopwatch)?;
        account(exchange, stopwatch, fit_in(&mut result), self.rows)?;
        Ok(result)
    }

    fn tally(
        &self,
        loss: Loss,
        fold: Option<usize>,
        thetas: Array2<f64>,
        ranked: bool,
    ) -> Result<Vec<Tally>> {
        let setting = Setting {
            loss,
            ..self.setting.clone()
        };
        let call = Call::Tally {
            setting,
            fold,
            thetas,
            ranked,
        };
        merged(self.exchange, &call, |all: &mut Vec<Tally>, more| {
            all.iter_mut().zip(more).for_each(|(a, b)| a.merge(b));
            Ok(())
        })
    }

    fn score(&self, plan: &Plan, mut solved: Solved) -> Result<Fit> {
        if plan.options.metrics
            && let Some(tally) = self
                .tally(solved.fit.model.loss(), None, solved.theta.clone(), true)?
                .pop()
        {
            solved.add_metrics(plan, tally.metrics(plan.options.loss(), solved.parameters));
        }
        Ok(solved.fit)
    }
}
