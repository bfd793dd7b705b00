//! The driver's side: it plans, solves and merges, and never sees a row.

use std::ops::ControlFlow;

use serde::de::DeserializeOwned;

use super::message::{Call, Setting, decode, encode};
use crate::backend::Precision;
use crate::backend::remote::{Remote, Reply};
use crate::base::settings::SOLVER;
use crate::base::work::Meter;
use crate::data::Frame;
use crate::fit::{Backends, Plan, Stopwatch, Summary};
use crate::{DeviceInfo, Error, Fit, FitOptions, Progress, Response, Result, Solver, Warning};

/// Gives a call to every partition, and returns their answers, always in the same order.
pub type Exchange<'e> = dyn Fn(Vec<u8>) -> Result<Vec<Vec<u8>>> + 'e;

/// Fits the rows of the partitions behind `exchange`. The report has no metrics.
///
/// `labels` is a response of no rows, otherwise like those of the partitions.
pub fn fit(
    options: &FitOptions,
    names: Vec<String>,
    labels: &Response<'_>,
    exchange: &Exchange<'_>,
    mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
) -> Result<Fit> {
    options.validate()?;
    if options.solver == Solver::Sgd || options.holdout.is_some() {
        return Err(Error::Options(format!(
            "sgd and holdouts shuffle all the rows, which a cluster keeps apart; use {}",
            SOLVER.to("auto")
        )));
    }
    let stopwatch = &mut Stopwatch::start();
    let summary = merged(exchange, &Call::Summarise, |all: &mut Summary, more| {
        all.merge(&more);
        Ok(())
    })?;
    let plan = Plan::new(options, summary, names, labels)?;
    let setting = Setting {
        outputs: plan.outputs,
        frame: plan.frame.clone(),
        storage: Frame::of(plan.moments(), true),
        demand: plan.demand(None),
    };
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
    let mut fit = plan.solve(backends, stopwatch, &mut observer)?.fit;
    let add = |all: &mut (Meter, Option<Warning>), (meter, failure): (Meter, Option<Warning>)| {
        all.0.merge(&meter);
        all.1 = all.1.take().or(failure);
        Ok(())
    };
    let (meter, failure) = merged(exchange, &Call::Account, add)?;
    stopwatch.meter.merge(&meter);
    stopwatch.stamp(&mut fit.report);
    fit.report.warnings.extend(failure);
    Ok(fit)
}

/// The answers to a call, merged in the partitions' order so that a rerun is bit-identical.
fn merged<T: DeserializeOwned>(
    exchange: &Exchange<'_>,
    call: &Call,
    merge: impl Fn(&mut T, T) -> Result<()>,
) -> Result<T> {
    let answers = exchange(encode(call)?)?;
    let mut answers = answers.iter().map(|answer| decode(answer));
    let no_rows = || Err(Error::Data("there are no partitions to fit".into()));
    let mut all = answers.next().unwrap_or_else(no_rows)?;
    answers.try_for_each(|answer| merge(&mut all, answer?))?;
    Ok(all)
}
