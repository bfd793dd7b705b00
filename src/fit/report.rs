//! What a fit returns.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{EffectsReport, Solver};
use crate::{
    DeviceInfo, FirthReport, Inference, MarginalEffect, Metrics, Model, StopReason, TermTest,
    Verdict, WaldTest, Warning, Work,
};

/// A model, and the account of how it was found.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fit {
    /// The model.
    pub model: Model,
    /// How the fit went. Check [`Report::converged`] and the warnings before trusting the model.
    pub report: Report,
}

/// The account of a fit.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The solver that was asked for.
    pub solver: Solver,
    /// The adapter that ran the shaders, or `None` on the CPU.
    pub device: Option<DeviceInfo>,
    /// The lasso penalty.
    pub l1: f64,
    /// The ridge penalty.
    pub l2: f64,
    /// The rows that were fitted.
    pub rows_used: usize,
    /// The rows of weight 0.
    pub rows_dropped: usize,
    /// The rows that were kept out for scoring. One that stands for several may be fitted too.
    pub rows_held_out: usize,
    /// The class of a multinomial fit that is held at zero, as an index into the model's classes.
    #[serde(default)]
    pub reference_class: Option<usize>,
    /// The parameters on z-scored features: outputs x (1 + columns), the intercept first.
    pub standardized: Array2<f64>,
    /// Standard errors, where they were asked for and exist.
    pub inference: Option<Inference>,
    /// The counts of the fixed effects, if there are any.
    #[serde(default)]
    pub fixed_effects: Option<EffectsReport>,
    /// The test of each term that no other contains, where those were asked for.
    #[serde(default)]
    pub term_tests: Option<Vec<TermTest>>,
    /// The tests of the hypotheses that were given.
    #[serde(default)]
    pub wald_tests: Vec<WaldTest>,
    /// The average marginal effects, where those were asked for.
    #[serde(default)]
    pub marginal_effects: Option<Vec<MarginalEffect>>,
    /// The standard error of a negative binomial's estimated [`Model::theta`].
    #[serde(default)]
    pub theta_std_error: Option<f64>,
    /// Where standard errors were asked for: how far each parameter can be relied on, shaped like
    /// `standardized`. `None` for an absent intercept, and for a reference class.
    #[serde(default)]
    pub verdicts: Option<Array2<Option<Verdict>>>,
    /// For a fit with Firth's penalty: its size, and the profile limits and tests.
    #[serde(default)]
    pub firth: Option<FirthReport>,
    /// The objective at the model's coefficients.
    pub objective: f64,
    /// The objective after each iteration, starting with none.
    pub loss_history: Vec<f64>,
    /// The model's scores on the rows that it was fitted to.
    pub metrics: Option<Metrics>,
    /// Its scores on the rows that were held out.
    pub holdout_metrics: Option<Metrics>,
    /// For a fit of several targets, the account of each, which has its metrics. `objective` is
    /// then their sum, and the fit has converged only if all have. Otherwise it is empty.
    #[serde(default)]
    pub targets: Vec<TargetReport>,
    /// Why the iterations ended.
    pub stop_reason: StopReason,
    /// The iterations taken: epochs for `sgd`, or updates if those were limited.
    pub iterations: usize,
    /// The solver's reads of the whole data, fractions and verification included.
    pub passes: f64,
    /// The rate of `gd`, or the first rate of `sgd`.
    pub learning_rate: Option<f64>,
    /// For `gd`: 2 over the largest curvature at the start. A linear fit diverges above this rate.
    pub stability_limit: Option<f64>,
    /// The float64 check of the coefficients, or `None` where it was turned off.
    pub verification: Option<Verification>,
    /// What the user should know.
    pub warnings: Vec<Warning>,
    /// Advice on a model that is valid as it stands, such as to make a column a factor.
    #[serde(default)]
    pub hints: Vec<String>,
    /// How much was read, copied and dispatched.
    #[serde(default)]
    pub work: Work,
    /// Where the time went.
    pub seconds: Seconds,
}

/// The part of a [`Report`] that belongs to one of several targets.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TargetReport {
    /// Its own objective.
    pub objective: f64,
    /// Why its iterations ended.
    pub stop_reason: StopReason,
    /// Its scores on the rows that were fitted.
    pub metrics: Option<Metrics>,
    /// Its scores on the rows that were held out.
    pub holdout_metrics: Option<Metrics>,
}

impl Report {
    /// Whether the coefficients are within the tolerance of the optimum.
    pub fn converged(&self) -> bool {
        self.stop_reason == StopReason::Converged
    }
}

/// What float64 arithmetic over the original rows says of the coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verification {
    /// The estimated error, measured as [`FitOptions::tol`](super::FitOptions::tol) is. `None`
    /// under separation, or where the curvature is too uneven for any estimate.
    pub estimated_error: Option<f64>,
    /// For a converged fit with an L1 penalty or bounds, the most that the objective is above its
    /// minimum.
    #[serde(default)]
    pub duality_gap: Option<f64>,
    /// The float64 steps that were applied to a GPU's result.
    pub corrections: usize,
    /// Whether the GPU's curvature was not enough, so that the CPU computed its own.
    pub finished_on_cpu: bool,
}

/// Wall-clock seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Seconds {
    /// Reading the input file. The library leaves this at 0.
    pub read: f64,
    /// Opening the device, and waiting for shaders that compile beside the upload.
    pub setup: f64,
    /// Measuring the columns, and copying rows to the device.
    pub upload: f64,
    /// Iterating.
    pub solve: f64,
    /// Checking and correcting in float64.
    pub verify: f64,
    /// The time blocked on the device, which is part of the others.
    #[serde(default)]
    pub waiting: f64,
    /// Everything, metrics and standard errors included.
    pub total: f64,
}
