//! A fit of rows that this process holds.

use ndarray::Array2;

use super::{Backends, Fit, FitOptions, Plan, Solved, Solver, Stopwatch, Summary, warnings};
use crate::backend::Problem;
use crate::backend::cpu::{self, CpuBackend};
use crate::data::{Frame, split};
use crate::progress::Observer;
use crate::solver::{auto, newton};
use crate::{Dataset, Error, Metrics, Progress, Response, Result, Stage};

/// Checked rows, with the plan for fitting them.
pub struct LocalRows<'d, 'r> {
    pub data: Dataset<'d>,
    /// Rows that are held out have weight 0 here.
    pub response: Response<'r>,
    pub plan: Plan,
    held_out: Option<(Vec<usize>, Response<'static>)>,
}

impl<'d, 'r> LocalRows<'d, 'r> {
    pub fn new(options: &FitOptions, data: Dataset<'d>, response: Response<'r>) -> Result<Self> {
        options.validate()?;
        let (names, features) = (data.names(), data.features());
        if names.len() != features.columns() {
            return Err(Error::Data(format!(
                "there are {} names for {} columns",
                names.len(),
                features.columns()
            )));
        }
        let mut response = response.checked(options.family, features.rows())?;
        let mut held_out = None;
        if let Some(fraction) = options.holdout {
            // The rows that the fit will not read must be finite too.
            Summary::of(&data, &response, options.family)?;
            let rows = split::holdout(&response, fraction, options.seed)?;
            let mut weights: Vec<f64> = (0..features.rows())
                .map(|row| response.weight(row))
                .collect();
            rows.iter().for_each(|&row| weights[row] = 0.0);
            let scored = response.select(&rows);
            held_out = Some((rows, scored));
            response = response.with_weights(weights);
        }
        let summary = Summary::of(&data, &response, options.family)?;
        Ok(Self {
            plan: Plan::new(options, summary, names, &response)?,
            data,
            response,
            held_out,
        })
    }

    /// Calls `work` with the backends, opening a GPU and uploading first if that is called for.
    /// `passes` is what the work is expected to cost.
    pub fn with_backends<T>(
        &self,
        folds: Option<&[u32]>,
        passes: f64,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
        work: impl FnOnce(Backends<'_>, &mut Stopwatch, &mut Observer<'_>) -> Result<T>,
    ) -> Result<T> {
        let problem = Problem {
            features: self.data.features(),
            response: &self.response,
            folds,
            family: self.plan.options.family,
            outputs: self.plan.outputs,
            frame: &self.plan.frame,
        };
        let exact = &CpuBackend::new(problem);
        stopwatch.lap(|seconds| &mut seconds.upload);
        let Some(gpu) = self.data.device.open(self.data.repays_a_gpu(passes))? else {
            let backends = Backends {
                search: exact,
                exact,
                device: None,
            };
            return work(backends, stopwatch, observer);
        };
        stopwatch.lap(|seconds| &mut seconds.setup);
        stopwatch.watch(&gpu);
        Progress::starting(Stage::Upload).tell(observer)?;
        let rows = self
            .data
            .upload(&gpu, &Frame::of(self.plan.moments(), true))?;
        let search = rows.bind(problem)?;
        stopwatch.lap(|seconds| &mut seconds.upload);
        let backends = Backends {
            search: &*search,
            exact,
            device: Some(gpu.info()),
        };
        work(backends, stopwatch, observer)
    }

    /// The solver's cost in passes over the rows, roughly.
    pub fn expected_passes(&self) -> f64 {
        let (options, (outputs, width)) = (&self.plan.options, self.plan.shape());
        let hessian = newton::hessian_in_passes(outputs * width);
        let sampled =
            ((auto::ROWS_PER_COLUMN * width) as f64 / self.plan.summary.rows as f64).min(1.0);
        let at_most = |usual: usize| options.max_iter.unwrap_or(usual).min(usual) as f64;
        let passes = match options.solver {
            Solver::Auto if self.plan.dense => 6.0 + 2.0 * sampled * hessian,
            Solver::Auto | Solver::Lbfgs => at_most(100),
            Solver::Newton => at_most(6) * (1.0 + hessian),
            Solver::Gd => at_most(1000),
            // One CPU thread takes the steps of sgd.
            Solver::Sgd => at_most(10) * rayon::current_num_threads() as f64,
        };
        passes * (outputs as f64 / 4.0).max(1.0)
    }

    /// Adds the metrics, which need the rows themselves.
    pub fn score(&self, solved: Solved) -> Fit {
        let Solved {
            mut fit,
            theta,
            parameters,
        } = solved;
        let (options, report) = (&self.plan.options, &mut fit.report);
        if options.metrics {
            let eta = self.linear_predictors(self.data.features(), &theta);
            let parameters = (!options.is_penalised()).then_some(parameters);
            let metrics = Metrics::measure(options.family, eta.view(), &self.response, parameters);
            report
                .warnings
                .extend(warnings::about_dispersion(&self.plan, &metrics));
            report.metrics = Some(metrics);
        }
        if let Some((rows, response)) = &self.held_out {
            let eta = self.linear_predictors(&self.data.features().select(rows), &theta);
            report.holdout_metrics =
                Some(Metrics::measure(options.family, eta.view(), response, None));
            report.rows_held_out = rows.len();
            report.rows_dropped -= rows.len();
        }
        fit
    }

    /// In float64 and in the target's own units, without offsets.
    pub fn linear_predictors(
        &self,
        features: &crate::Features<'_>,
        theta: &Array2<f64>,
    ) -> Array2<f64> {
        let frame = &self.plan.frame;
        let mut theta = theta * frame.target_scale;
        theta
            .column_mut(0)
            .mapv_inplace(|intercept| intercept + frame.target_center);
        cpu::predict(features, frame, &theta)
    }
}
