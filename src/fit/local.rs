//! A fit of rows that this process holds.

use super::summary::check_finite;
use super::{Backends, Fit, FitOptions, PathShape, Plan, Stopwatch, Summary};
use crate::backend::cpu::{self, CpuBackend};
use crate::backend::gpu::{DeviceRows, Gpu};
use crate::backend::{Problem, Resamples};
use crate::data::{Extreme, Moments, Part, split};
use crate::progress::Observer;
use crate::{Dataset, Error, Progress, Response, Result, Stage, Warning};

/// Checked rows, with the plan for fitting them.
pub struct LocalRows<'d, 'r> {
    pub data: Dataset<'d>,
    /// Rows that are held out have weight 0 here.
    pub response: Response<'r>,
    /// Without the features' moments, until [`Self::run`] has read them.
    pub plan: Plan,
    pub(super) held_out: Option<Part>,
}

/// Where the work on some rows runs.
pub struct Place<'p> {
    pub backends: Backends<'p>,
    pub(super) exact: &'p CpuBackend<'p>,
    pub(super) on_device: Option<&'p DeviceRows<'p>>,
}

/// A fit or a cross-validation, which may have to be started again on another backend.
type Task<'t, T> =
    dyn Fn(&LocalRows<'_, '_>, &Place<'_>, &mut Stopwatch, &mut Observer<'_>) -> Result<T> + 't;

impl<'d, 'r> LocalRows<'d, 'r> {
    pub fn new(
        options: &FitOptions,
        data: Dataset<'d>,
        response: Response<'r>,
        stopwatch: &Stopwatch,
    ) -> Result<Self> {
        options.validate()?;
        let data = data.metered(&stopwatch.meter);
        let (names, features) = (data.checked_names()?, data.features());
        if !features.groups().is_empty() {
            return Err(super::summary::no_splits());
        }
        let mut response = response.checked(options.loss(), features.rows())?;
        let mut held_out = None;
        if let Some(fraction) = options.holdout {
            let (weights, part) =
                split::hold_out(&response, fraction, options.seed, options.whole_rows)?;
            // The rows that the fit will not read must be finite too.
            check_finite(
                &cpu::moments(&features.select(&part.rows), None),
                &data,
                &response,
            )?;
            held_out = Some(part);
            response = response.with_weights(weights);
        }
        let mut summary = Summary::of_response(&response, options.loss(), features.columns());
        summary.entries = features.entries();
        Ok(Self {
            plan: Plan::new(options, summary, names, &response)?,
            data,
            response,
            held_out,
        })
    }

    pub fn problem(&self) -> Problem<'_> {
        Problem {
            features: self.data.features(),
            response: &self.response,
            targets: &[],
            resamples: Resamples::None,
            loss: self.plan.options.loss(),
            outputs: self.plan.outputs,
            frame: &self.plan.frame,
        }
    }

    /// Runs `task` on the device of the data set, and finishes the report of the fit in its result.
    pub fn run<T>(
        mut self,
        path: Option<PathShape<'_>>,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
        task: &Task<'_, T>,
        fit_in: fn(&mut T) -> &mut Fit,
    ) -> Result<T> {
        let (mut result, excuse) = self.run_somewhere(path, stopwatch, observer, task)?;
        let fit = fit_in(&mut result);
        fit.report.warnings.extend(excuse);
        stopwatch.stamp(fit, self.plan.summary.rows);
        Ok(result)
    }

    /// The same without a report. The warning says why the CPU took over from a GPU.
    pub fn run_somewhere<T>(
        &mut self,
        path: Option<PathShape<'_>>,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
        task: &Task<'_, T>,
    ) -> Result<(T, Option<Warning>)> {
        let gpu = self.data.choose_gpu(&self.plan.demand(path), false)?;
        match self.run_on(gpu.as_ref(), path, stopwatch, observer, task) {
            Err(error @ (Error::Device(_) | Error::Limit(_))) if gpu.is_some() => {
                self.data.forget_upload();
                let warning = self.data.device.excuse(error)?;
                Ok((
                    self.run_on(None, path, stopwatch, observer, task)?,
                    Some(warning),
                ))
            }
            outcome => Ok((outcome?, None)),
        }
    }

    fn run_on<T>(
        &mut self,
        gpu: Option<&Gpu>,
        path: Option<PathShape<'_>>,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
        task: &Task<'_, T>,
    ) -> Result<T> {
        let (data, weights) = (&self.data, self.response.weights.as_deref());
        let check = |moments: &Moments| check_finite(moments, data, &self.response);
        let (on_device, moments) = match gpu {
            Some(gpu) => {
                Progress::starting(Stage::Upload).tell(observer)?;
                let forecast = self.plan.forecast(&self.response, path);
                let upload = || data.upload_measuring(gpu, weights, check);
                let (rows, moments) = gpu.preparing(data.features(), &forecast, upload)?;
                (Some(rows), moments)
            }
            None => (None, data.moments(weights)),
        };
        check(&moments)?;
        let extremes = Extreme::find(data.features(), weights, &moments);
        self.plan.adopt(moments, extremes);

        let problem = Problem {
            resamples: path.map_or_else(|| self.plan.draws(&self.response), |path| path.resamples),
            ..self.problem()
        };
        let search = on_device
            .as_ref()
            .map(|rows| rows.bind(problem))
            .transpose()?;
        let mut exact = CpuBackend::new(problem);
        if gpu.is_some() && self.plan.options.metrics && self.can_hold_predictors() {
            exact = exact.recording();
        }
        stopwatch.lap(|seconds| &mut seconds.upload);
        let place = Place {
            backends: Backends {
                search: search.as_ref().map_or(&exact, |search| &**search),
                exact: &exact,
                device: gpu.map(Gpu::info),
            },
            exact: &exact,
            on_device: on_device.as_deref(),
        };
        task(self, &place, stopwatch, observer)
    }
}
