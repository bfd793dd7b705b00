//! One case on rows of its own: its error beside the CPU's float64, and its time.

use std::time::Instant;

use ndarray::{Array2, array};
use rayon::prelude::*;

use super::cases::{Call, Case};
use crate::backend::cpu::{self, CpuBackend};
use crate::backend::gpu::{DeviceRows, Gpu, Tuning};
use crate::backend::{
    Backend, Batches, Descent, Gram, Penalty, Precision, Problem, Query, Resamples, Sample, View,
};
use crate::data::{Frame, Shuffle};
use crate::math::linalg;
use crate::{DeviceKind, Error, Features, Response, Result, Synthetic};

const TIMINGS: usize = 5;
/// A timing that takes longer is repeated only once.
const LONG_SECONDS: f64 = 0.05;
const FULL_STEPS: usize = 32;
const BATCH_STEPS: usize = 1024;

pub struct Trial<'c> {
    case: &'c Case,
    features: Features<'static>,
    response: Response<'static>,
    folds: Option<Vec<u32>>,
    frame: Frame,
    theta: Array2<f64>,
    /// The rows of every batch.
    order: Vec<usize>,
}

impl<'c> Trial<'c> {
    pub fn new(case: &'c Case, rows: usize) -> Result<Self> {
        let features = Self::features(case, rows)?;
        let column = |values: usize, step: f64| -> Vec<f64> {
            let value = |row: usize| (row % 1009 * 7919 % values) as f64 * step;
            (0..rows).into_par_iter().map(value).collect()
        };
        let mut response = Response::new(column(case.outputs.max(2), 1.0));
        if case.weighted {
            response = response
                .with_weights(column(7, 0.5))
                .with_offsets(column(3, 0.1));
        }
        let (folds, batches) = match case.call {
            Call::Pass(folds @ 1..) => (Some(column(folds, 1.0)), 0),
            Call::Descent(Some(size)) => (None, (size * BATCH_STEPS).min(rows)),
            _ => (None, 0),
        };
        let mut theta =
            linalg::noise((case.outputs, 1 + features.columns())) / case.row_entries().sqrt();
        if !case.loss.is_canonical() {
            // Every mean has to be possible.
            let (spread, centre, _) = case.loss.synthetic_predictor();
            theta *= 0.25 * spread;
            theta[[0, 0]] = centre;
        }
        Ok(Self {
            case,
            response,
            folds: folds.map(|folds| folds.into_iter().map(|fold| fold as u32).collect()),
            frame: Frame::identity(features.columns()),
            theta,
            features,
            order: Shuffle::new(rows, 0, 0).slice(0..batches),
        })
    }

    fn features(case: &Case, rows: usize) -> Result<Features<'static>> {
        if case.is_sparse() {
            let recipe = Synthetic::new(rows, case.columns).factors(case.factors.iter().copied());
            let recipe = case.nonzeros.into_iter().fold(recipe, Synthetic::nonzeros);
            return Ok(recipe.generate()?.0);
        }
        // Drawing a true target would read all the rows, and the sums are as telling without one.
        let (one_row, _) = Synthetic::new(1, case.columns)
            .correlation(0.5)
            .generate()?;
        let generator = one_row.generator().cloned().map(|mut generator| {
            generator.rows = rows;
            Features::from_source(generator)
        });
        Ok(generator.unwrap_or(one_row))
    }

    /// The cells that a row stores, on average.
    pub fn row_entries(&self) -> f64 {
        self.features.entries() as f64 / self.features.rows() as f64
    }

    fn problem(&self) -> Problem<'_> {
        Problem {
            features: &self.features,
            response: &self.response,
            targets: &[],
            resamples: self
                .folds
                .as_deref()
                .map_or(Resamples::None, Resamples::Folds),
            loss: self.case.loss,
            outputs: self.case.outputs,
            frame: &self.frame,
        }
    }

    fn upload(&self, gpu: &Gpu, groups: Option<u32>) -> Result<DeviceRows<'static>> {
        let gpu = gpu.clone().tuned(Tuning {
            groups,
            portable: self.case.portable,
            always_tensor: true,
            ..Tuning::default()
        });
        DeviceRows::upload(&gpu, &self.features, &self.frame)
    }

    /// The largest difference from the CPU in any part of the result, over that part's size.
    pub fn error(mut self, gpu: &Gpu) -> Result<f64> {
        // Only one case is to rest on the device's generator.
        if self.case.call != Call::Generate && !self.case.is_sparse() {
            self.features = self.features.to_dense().into();
        }
        let rows = self.upload(gpu, (self.case.kernel == "reduce").then_some(1024))?;
        let predict = || rows.predict(&self.frame, &self.theta);
        let found = self.call(&*rows.bind(self.problem())?, &predict, 4)?;
        let predict = || Ok(cpu::predict(&self.features, &self.frame, &self.theta));
        let wanted = self.call(&CpuBackend::new(self.problem()), &predict, 4)?;
        let largest = |values: &Array2<f64>| match values.iter().all(|value| value.is_finite()) {
            true => values.fold(0.0, |most, value| value.abs().max(most)),
            false => f64::INFINITY,
        };
        let error = |(found, wanted)| largest(&(found - wanted)) / largest(wanted);
        Ok(found.iter().zip(&wanted).map(error).fold(0.0, f64::max))
    }

    /// The rows that one read takes in, and the best time of one. Reruns must give the same bits.
    pub fn time(&self, gpu: &Gpu) -> Result<(usize, f64)> {
        let rows = self.upload(gpu, None)?;
        let (backend, mut best, mut first) = (rows.bind(self.problem())?, f64::INFINITY, None);
        let predict = || match self.case.call {
            Call::Generate => self.upload(gpu, None)?.predict(&self.frame, &self.theta),
            _ => rows.predict(&self.frame, &self.theta),
        };
        // Steps follow each other with no round trip, which a few would not show.
        let steps = match gpu.info().kind {
            DeviceKind::Software => 2,
            _ => FULL_STEPS,
        };
        for _ in 0..TIMINGS {
            let (start, is_rerun) = (Instant::now(), first.is_some());
            let result = self.call(&*backend, &predict, steps)?;
            best = best.min(start.elapsed().as_secs_f64());
            if first.get_or_insert_with(|| result.clone()) != &result {
                return Err(Error::Device("a rerun gave another result".into()));
            }
            if is_rerun && best > LONG_SECONDS {
                break;
            }
        }
        Ok(match self.case.call {
            Call::Descent(None) => (self.features.rows(), best / steps as f64),
            Call::Descent(Some(_)) => (self.order.len(), best),
            _ => (self.features.rows(), best),
        })
    }

    /// The parts of the result.
    fn call(
        &self,
        backend: &dyn Backend,
        predict: &dyn Fn() -> Result<Array2<f64>>,
        full_steps: usize,
    ) -> Result<Vec<Array2<f64>>> {
        let query = |view| Query {
            theta: self.theta.clone(),
            view,
        };
        Ok(match self.case.call {
            Call::Pass(folds) => {
                let mut queries: Vec<_> = (0..folds as u32).map(View::kept).map(query).collect();
                queries.resize(folds.max(1), query(View::ALL));
                let sums = backend.losses(&queries, Sample::ALL)?.into_iter();
                (sums.flat_map(|sums| [array![[sums.weight, sums.loss]], sums.gradient])).collect()
            }
            Call::Hessian(precision) | Call::Product(precision) => {
                let is_exact = backend.precision() == Precision::Double;
                let precision = if is_exact {
                    Precision::Double
                } else {
                    precision
                };
                let (query, all) = (query(View::ALL), Sample::ALL);
                let sums = match self.case.call {
                    Call::Hessian(_) => backend.gram(Gram::Hessian, &query, all, precision)?,
                    _ => backend.hessian_product(
                        &query,
                        &(1e3 * &self.theta).sin(),
                        all,
                        precision,
                    )?,
                };
                if precision == Precision::Half && !sums.is_half {
                    let fault = "it differs from its portable twin, which fits will use instead";
                    return Err(Error::Device(fault.into()));
                }
                vec![array![[sums.weight]], sums.matrix]
            }
            Call::Predict | Call::Generate => vec![predict()?],
            Call::Descent(size) => vec![self.descend(backend, size, full_steps)?],
        })
    }

    /// The way that some steps go.
    fn descend(
        &self,
        backend: &dyn Backend,
        size: Option<usize>,
        steps: usize,
    ) -> Result<Array2<f64>> {
        let batches = size.map_or(Batches::All, |size| Batches::Listed {
            rows: &self.order,
            size,
            mean_weight: 1.0,
        });
        let steps = size.map_or(steps, |size| self.order.len().div_ceil(size));
        let run = Descent {
            rates: &vec![0.01; steps],
            batches,
            penalty: &Penalty {
                l1: self.theta.mapv(|_| 1e-3),
                l2: self.theta.mapv(|_| 0.1),
                free: self.theta.mapv(|_| true),
            },
        };
        let mut theta = self.theta.clone();
        backend.descend(&mut theta, &run)?;
        Ok(theta - &self.theta)
    }
}
