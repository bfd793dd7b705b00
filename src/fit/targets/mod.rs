//! Linear fits of several targets. Where the objective is smooth they share one read of the rows
//! and one factorisation. Otherwise each is an ordinary fit of the same rows.

mod apart;
mod on_device;
mod rows;
mod shared;
mod together;

use std::ops::ControlFlow;

pub use rows::{HeldTargets, TargetMoments, TargetRows};

use super::{Backends, Fit, FitOptions, LocalRows, Place, Plan, Stopwatch};
use crate::base::settings::BOOTSTRAP;
use crate::progress::Observer;
use crate::{Dataset, Error, Progress, Response, Result, Targets};

impl FitOptions {
    /// Fits a linear model of each target. The model has one output for each, and the result is
    /// that of separate fits, at little more than the cost of one.
    ///
    /// ```
    /// use gradfit::{Family, FitOptions, Targets};
    /// use ndarray::array;
    ///
    /// let x = array![[1.0], [2.0], [4.0]];
    /// let y = array![[2.0, 0.0], [4.0, -1.0], [8.0, -3.0]];
    /// let fit = FitOptions::new(Family::Linear).fit_targets(&x, Targets::new(&y).named(["up", "down"]))?;
    ///
    /// assert!((fit.model.coefficients()[[1, 0]] + 1.0).abs() < 1e-12);
    /// assert_eq!(fit.model.predict(&x)?.dim(), (3, 2));
    /// # Ok::<(), gradfit::Error>(())
    /// ```
    pub fn fit_targets<'d, 't>(
        &self,
        data: impl Into<Dataset<'d>>,
        targets: impl Into<Targets<'t>>,
    ) -> Result<Fit> {
        self.fit_targets_observed(data, targets, |_| ControlFlow::Continue(()))
    }

    /// The same, calling `observer` on this thread between passes. `Break` cancels the fit.
    pub fn fit_targets_observed<'d, 't>(
        &self,
        data: impl Into<Dataset<'d>>,
        targets: impl Into<Targets<'t>>,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Fit> {
        fit_here(self, data.into(), targets.into(), &mut observer)
    }

    pub(crate) fn check_takes_targets(&self) -> Result<()> {
        if self.replicates > 0 {
            return Err(Error::Options(format!(
                "{BOOTSTRAP} takes one target, not several"
            )));
        }
        let fault = || {
            format!(
                "only a linear fit takes several targets, and this one is {}",
                self.family
            )
        };
        (self.loss().is_quadratic().then_some(())).ok_or_else(|| Error::Options(fault()))
    }
}

fn fit_here(
    options: &FitOptions,
    data: Dataset<'_>,
    targets: Targets<'_>,
    observer: &mut Observer<'_>,
) -> Result<Fit> {
    options.check_takes_targets()?;
    targets.check_shape(data.features().rows())?;
    if targets.names.len() == 1 {
        return options.fit_observed(data, targets.response(0), observer);
    }
    let stopwatch = &mut Stopwatch::start();
    // The first target stands for all in whatever depends on the rows alone, and in a holdout.
    let rows = LocalRows::new(options, data, targets.response(0), stopwatch)?;
    let task = |rows: &LocalRows<'_, '_>,
                place: &Place<'_>,
                stopwatch: &mut Stopwatch,
                observer: &mut Observer<'_>| {
        let mut fitted = HeldTargets::new(
            rows.data.clone(),
            with_columns_of(&rows.response, targets.clone()),
        );
        fitted.device = place.on_device;
        let mut fit = rows
            .plan
            .solve_targets(place.backends, &fitted, stopwatch, observer)?;
        if let Some(part) = &rows.held_out {
            let values = targets.values.select(&part.rows);
            let held_out = with_columns_of(
                &part.response,
                Targets {
                    values,
                    ..targets.clone()
                },
            );
            let features = rows.data.features().select(&part.rows);
            let scores = fit
                .model
                .score_targets(features, held_out)
                .map_err(|fault| {
                    // That error counts only the rows that are held out.
                    HeldTargets::new(rows.data.clone(), targets.clone())
                        .moments()
                        .err()
                        .unwrap_or(fault)
                })?;
            for (target, metrics) in fit.report.targets.iter_mut().zip(scores) {
                target.holdout_metrics = Some(metrics);
            }
            rows.count_held_out(&part.rows, &mut fit.report);
        }
        Ok(fit)
    };
    rows.run(None, stopwatch, observer, &task, |fit| fit)
}

/// The targets, with the weights and offsets of `response`.
fn with_columns_of<'t>(response: &'t Response<'_>, targets: Targets<'t>) -> Targets<'t> {
    Targets {
        weights: response.weights.as_deref().map(Into::into),
        offsets: response.offsets.as_deref().map(Into::into),
        ..targets
    }
}

impl Plan {
    /// Fits the targets of the rows behind `backends`. The plan is that of the first.
    pub fn solve_targets(
        &self,
        backends: Backends<'_>,
        rows: &dyn TargetRows,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<Fit> {
        let moments = rows.moments()?;
        match together::fit(self, backends, rows, &moments, stopwatch, observer)? {
            Some(fit) => Ok(fit),
            None => apart::fit(self, rows, stopwatch, observer),
        }
    }
}
