//! What to fit, and how.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::PerColumn;
use super::asked::Questions;
use crate::base::settings::{
    BOOTSTRAP, COVARIANCE, LEAST_NORM, LOWER_BOUNDS, PENALTY_FACTORS, SOLVER, UPPER_BOUNDS, VERIFY,
};
use crate::family::Barrier;
use crate::{Covariance, Error, Family, Link, Result};

const MOST_REPLICATES: usize = 100_000;

/// The method of minimising the objective.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Solver {
    /// The fastest way to the optimum: Newton on a sample, then a few guarded full passes.
    #[default]
    Auto,
    /// Batch gradient descent, from zero.
    Gd,
    /// Stochastic gradient descent, from zero.
    Sgd,
    /// Newton's method with a line search, from zero.
    Newton,
    /// Limited-memory BFGS.
    Lbfgs,
}

/// The settings of a fit. Its objective, on the columns as given and with a free intercept, is
///
/// ```text
/// weighted_mean(loss) + l2/2 * |w|² + l1 * |w|₁
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct FitOptions {
    pub(crate) family: Family,
    pub(crate) link: Option<Link>,
    pub(crate) power: Option<f64>,
    pub(crate) theta: Option<f64>,
    /// Set by a fit whose optimum lies on a boundary.
    pub(crate) barrier: Option<Barrier>,
    pub(crate) firth: bool,
    pub(crate) l1: f64,
    pub(crate) l2: f64,
    pub(crate) penalty_factors: PerColumn,
    pub(crate) lower_bounds: PerColumn,
    pub(crate) upper_bounds: PerColumn,
    pub(crate) least_norm: bool,
    pub(crate) intercept: bool,
    pub(crate) standardize: bool,
    pub(crate) reference_class: Option<String>,
    pub(crate) solver: Solver,
    pub(crate) learning_rate: Option<f64>,
    pub(crate) batch_size: Option<usize>,
    pub(crate) seed: u64,
    pub(crate) start: Option<Arc<Array2<f64>>>,
    pub(crate) max_iter: Option<usize>,
    pub(crate) max_updates: Option<usize>,
    pub(crate) tol: f64,
    pub(crate) verify: bool,
    pub(crate) covariance: Option<Covariance>,
    pub(crate) replicates: usize,
    pub(crate) holdout: Option<f64>,
    pub(crate) whole_rows: bool,
    pub(crate) metrics: bool,
    pub(crate) questions: Questions,
}

impl FitOptions {
    /// An unpenalised fit with an intercept, by [`Solver::Auto`], to a tolerance of 1e-6.
    pub fn new(family: Family) -> Self {
        Self {
            family,
            link: None,
            power: None,
            theta: None,
            barrier: None,
            firth: false,
            l1: 0.0,
            l2: 0.0,
            penalty_factors: PerColumn::default(),
            lower_bounds: PerColumn::default(),
            upper_bounds: PerColumn::default(),
            least_norm: false,
            intercept: true,
            standardize: false,
            reference_class: None,
            solver: Solver::Auto,
            learning_rate: None,
            batch_size: None,
            seed: 0,
            start: None,
            max_iter: None,
            max_updates: None,
            tol: 1e-6,
            verify: true,
            covariance: None,
            replicates: 0,
            holdout: None,
            whole_rows: false,
            metrics: true,
            questions: Questions::default(),
        }
    }

    /// The lasso penalty, which sets coefficients to exactly zero.
    pub fn l1(self, l1: f64) -> Self {
        Self { l1, ..self }
    }

    /// The ridge penalty. scikit-learn's `C` is `1 / (l2 * sum of weights)`.
    pub fn l2(self, l2: f64) -> Self {
        Self { l2, ..self }
    }

    /// What each column's `l1` and `l2` are multiplied by: 1 by default, and 0 for no penalty.
    pub fn penalty_factors(mut self, factors: impl Into<PerColumn>) -> Self {
        self.penalty_factors = factors.into();
        self
    }

    /// The least that each coefficient may be, in the data's own units. With 0, none is negative.
    /// The intercept has no bounds. A multinomial fit with bounds has a reference class.
    pub fn lower_bounds(mut self, bounds: impl Into<PerColumn>) -> Self {
        self.lower_bounds = bounds.into();
        self
    }

    /// The most that each coefficient may be.
    pub fn upper_bounds(mut self, bounds: impl Into<PerColumn>) -> Self {
        self.upper_bounds = bounds.into();
        self
    }

    /// Whether an unpenalised fit that has many solutions returns the one of least `|w|²`,
    /// which is the limit of a vanishing ridge. By default, redundant columns get 0.
    pub fn least_norm(self, least_norm: bool) -> Self {
        Self { least_norm, ..self }
    }

    /// Whether to fit an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Whether to penalise the coefficients of z-scored columns, as glmnet does.
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.standardize = standardize;
        self
    }

    /// The class that a multinomial fit holds at zero, so that the others are contrasts with it.
    /// By default it is the first class, and a penalised fit has none.
    pub fn reference_class(mut self, label: impl Into<String>) -> Self {
        self.reference_class = Some(label.into());
        self
    }

    /// The method.
    pub fn solver(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// A constant rate for `gd` and `sgd`, on z-scored features. By default a safe one is chosen.
    pub fn learning_rate(mut self, rate: f64) -> Self {
        self.learning_rate = Some(rate);
        self
    }

    /// The rows in each step of `sgd`.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.batch_size = Some(rows);
        self
    }

    /// Seeds the order of `sgd`, the holdout, the folds and a bootstrap.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The most iterations, which are epochs for `sgd`.
    pub fn max_iter(mut self, iterations: usize) -> Self {
        self.max_iter = Some(iterations);
        self
    }

    /// The most single steps of `sgd`. The objective is then recorded after each.
    pub fn max_updates(mut self, updates: usize) -> Self {
        self.max_updates = Some(updates);
        self
    }

    /// The error allowed: `max|θ - θ*| / max(max|θ*|, 1)`, with the columns and a linear target
    /// z-scored. With 0, a fit goes on until its limit, or until no progress is possible.
    pub fn tol(self, tol: f64) -> Self {
        Self { tol, ..self }
    }

    /// Whether the CPU checks and corrects a GPU's result in float64. It does by default.
    pub fn verify(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// Asks for standard errors, p-values and intervals. Refused with a penalty.
    pub fn std_errors(mut self, covariance: Covariance) -> Self {
        self.covariance = Some(covariance);
        self
    }

    /// Asks for standard errors and percentile intervals from this many replicates, which follow
    /// from the seed. They draw the rows, or the response's clusters if it has any.
    pub fn bootstrap(mut self, replicates: usize) -> Self {
        self.covariance = match self.covariance {
            None | Some(Covariance::Cluster) => Some(Covariance::Bootstrap),
            other => other,
        };
        Self { replicates, ..self }
    }

    /// Keeps a seeded, stratified share of the rows out of the fit, and scores on it.
    pub fn holdout(mut self, fraction: f64) -> Self {
        self.holdout = Some(fraction);
        self
    }

    /// Whether a holdout and folds keep each row whole. By default, weights that are all whole
    /// numbers count repeats of a row, which a split divides. Set this if they measure importance.
    pub fn whole_rows(self, whole_rows: bool) -> Self {
        Self { whole_rows, ..self }
    }

    /// Whether to score the model on its training rows, at the cost of one more pass on the CPU.
    /// It is scored by default.
    pub fn metrics(self, metrics: bool) -> Self {
        Self { metrics, ..self }
    }

    pub(crate) fn is_penalised(&self) -> bool {
        self.l1 > 0.0 || self.l2 > 0.0
    }

    /// Checks that each option is in range and that they go together. Every fit does this first;
    /// call it yourself to fail before loading large data.
    pub fn validate(&self) -> Result<()> {
        self.validate_family()?;
        self.validate_firth()?;
        for (name, value) in [("l1", self.l1), ("l2", self.l2), ("tol", self.tol)] {
            if !(value.is_finite() && value >= 0.0) {
                return Err(Error::Options(format!(
                    "{name} must be a finite number, 0 or more, not {value}"
                )));
            }
        }
        let descends = matches!(self.solver, Solver::Gd | Solver::Sgd);
        let stochastic = self.solver == Solver::Sgd;
        let faults = [
            (
                self.reference_class.is_some() && !self.loss().is_softmax(),
                "a reference class applies only to a multinomial fit",
            ),
            (
                self.learning_rate
                    .is_some_and(|rate| !(rate.is_finite() && rate > 0.0)),
                "the learning rate must be a positive number",
            ),
            (
                self.learning_rate.is_some() && !descends,
                "a learning rate applies only to the solvers gd and sgd; choose one of them",
            ),
            (
                self.batch_size == Some(0),
                "the batch size must be at least 1",
            ),
            (
                (self.batch_size.is_some() || self.max_updates.is_some()) && !stochastic,
                "a batch size or a limit on updates applies only to the solver sgd",
            ),
            (
                self.l1 > 0.0 && self.solver == Solver::Lbfgs,
                "lbfgs does not take an l1 penalty; choose the solver auto",
            ),
            (
                self.covariance.is_some() && self.is_penalised(),
                "standard errors are not valid for a penalised fit; leave out l1 and l2",
            ),
            (
                self.holdout
                    .is_some_and(|share| !(share > 0.0 && share < 1.0)),
                "the holdout must be a fraction between 0 and 1, such as 0.2",
            ),
        ];
        match faults.into_iter().find(|(fault, _)| *fault) {
            Some((_, message)) => Err(Error::Options(message.into())),
            None => self
                .validate_bootstrap()
                .and_then(|()| self.validate_restraints()),
        }
    }

    fn validate_bootstrap(&self) -> Result<()> {
        let fault = match (self.covariance, self.replicates) {
            (Some(Covariance::Bootstrap), 2..=MOST_REPLICATES) => return Ok(()),
            (Some(Covariance::Bootstrap), _) => {
                format!("{BOOTSTRAP} takes from 2 to {MOST_REPLICATES} replicates, such as 1000")
            }
            (Some(other), 1..) => format!(
                "{BOOTSTRAP} and {} are two ways to standard errors; choose one",
                COVARIANCE.to(other)
            ),
            _ => return Ok(()),
        };
        Err(Error::Options(fault))
    }

    fn validate_restraints(&self) -> Result<()> {
        let (lower, upper) = (|| self.lower_bounds.values(), || self.upper_bounds.values());
        let has_bounds = lower().chain(upper()).any(f64::is_finite);
        let mut factors = self.penalty_factors.values();
        let is_restrained = self.is_penalised() || has_bounds;
        let fault = if let Some(bad) =
            factors.find(|factor| !(factor.is_finite() && *factor >= 0.0))
        {
            format!("{PENALTY_FACTORS} takes finite numbers, 0 or more, not {bad}")
        } else if let Some(bad) = lower().find(|&bound| bound.is_nan() || bound == f64::INFINITY) {
            format!("{LOWER_BOUNDS} takes numbers or -inf, not {bad}")
        } else if let Some(bad) =
            upper().find(|&bound| bound.is_nan() || bound == f64::NEG_INFINITY)
        {
            format!("{UPPER_BOUNDS} takes numbers or inf, not {bad}")
        } else if has_bounds && !matches!(self.solver, Solver::Auto | Solver::Newton) {
            format!(
                "{} takes no bounds; use {}",
                self.solver,
                SOLVER.to(Solver::Auto)
            )
        } else if has_bounds && self.covariance.is_some() {
            "standard errors are not valid for a fit with bounds".into()
        } else if self.least_norm && is_restrained {
            format!("{LEAST_NORM} applies only to a fit with no penalty and no bounds")
        } else if self.least_norm && self.covariance.is_some() {
            format!("standard errors are not valid with {LEAST_NORM}")
        } else if self.least_norm && !(self.solver == Solver::Auto && self.verify) {
            let (auto, verified) = (SOLVER.to(Solver::Auto), VERIFY.switched(false));
            format!("{LEAST_NORM} needs {auto}, and does not go with {verified}")
        } else if self.least_norm && self.penalty_factors.values().any(|factor| factor == 0.0) {
            format!("{LEAST_NORM} weighs each column by its factor, so none can be 0")
        } else {
            return Ok(());
        };
        Err(Error::Options(fault))
    }
}

impl fmt::Display for Solver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Solver {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).map_err(|_| {
            Error::Options(format!(
                "no solver is called {name:?}; use auto, gd, sgd, newton or lbfgs"
            ))
        })
    }
}
