//! The options that several commands share: what to fit, and how to solve it.

use clap::Args;
use gradfit::internal::design::Training;
use gradfit::{Family, FitOptions, Link, Solver};

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// linear, logistic, poisson, multinomial, gamma, tweedie or negative-binomial [default: chosen from the target]
    #[arg(long)]
    pub family: Option<Family>,
    /// identity, log, inverse, sqrt, logit, probit or cloglog [default: the family's usual one]
    #[arg(long, requires = "family")]
    pub link: Option<Link>,
    /// The power of the mean that a tweedie variance follows [default: 1.5]
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    power: Option<f64>,
    /// Fix theta in a negative binomial's variance, mean + mean^2/theta [default: estimated]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    theta: Option<f64>,
    /// Fit no intercept
    #[arg(long)]
    pub no_intercept: bool,
    /// Penalise the coefficients of z-scored columns, as glmnet does
    #[arg(long)]
    standardize: bool,
}

impl ModelArgs {
    pub fn options(&self, family: Family) -> FitOptions {
        let options = set(FitOptions::new(family), self.link, FitOptions::link);
        let options = set(options, self.power, FitOptions::power);
        set(options, self.theta, FitOptions::theta)
            .intercept(!self.no_intercept)
            .standardize(self.standardize)
    }

    /// The options, with what the rows have decided.
    pub fn options_for(&self, training: &Training) -> FitOptions {
        let options = self
            .options(training.family)
            .intercept(training.has_intercept());
        set(
            options,
            training.reference_class.clone(),
            FitOptions::reference_class,
        )
    }

    /// The options as far as they are known before the data are read, to check them early.
    pub fn provisional(&self) -> FitOptions {
        self.options(self.family.unwrap_or(Family::Linear))
    }
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Model")]
pub struct PenaltyArgs {
    /// The ridge penalty, X/2 * |w|^2, added to the mean loss
    #[arg(
        long,
        value_name = "X",
        default_value_t = 0.0,
        allow_negative_numbers = true
    )]
    l2: f64,
    /// The lasso penalty, X * |w|_1, added to the mean loss
    #[arg(
        long,
        value_name = "X",
        default_value_t = 0.0,
        allow_negative_numbers = true
    )]
    l1: f64,
}

impl PenaltyArgs {
    pub fn apply(&self, options: FitOptions) -> FitOptions {
        options.l1(self.l1).l2(self.l2)
    }
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Statistics")]
pub struct HoldoutArgs {
    /// Keep this share of the rows out of the fit, and score on it
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true)]
    holdout: Option<f64>,
    /// Never divide a row whose weight is a whole number between a fit and its test
    #[arg(long, requires = "weights")]
    whole_rows: bool,
}

impl HoldoutArgs {
    pub fn apply(&self, options: FitOptions) -> FitOptions {
        set(options, self.holdout, FitOptions::holdout).whole_rows(self.whole_rows)
    }
}

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Solver")]
pub struct SolverArgs {
    /// auto, gd, sgd, newton or lbfgs. auto is the fastest way to the optimum
    #[arg(long, default_value_t = Solver::Auto)]
    solver: Solver,
    /// The error allowed in the coefficients; 0 goes on to the limit [default: 1e-6]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tol: Option<f64>,
    /// The most iterations, which are epochs for sgd
    #[arg(long, value_name = "N")]
    max_iter: Option<usize>,
    /// The most single steps of sgd; the loss is recorded after each
    #[arg(long, value_name = "N")]
    max_updates: Option<usize>,
    /// A constant rate for gd and sgd, on z-scored features [default: a safe one]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    learning_rate: Option<f64>,
    /// The rows in each step of sgd
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// Seeds the order of sgd, the holdout and the folds
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Return the GPU's float32 result without the float64 check
    #[arg(long)]
    no_verify: bool,
}

impl SolverArgs {
    pub fn apply(&self, options: FitOptions) -> FitOptions {
        let options = options.solver(self.solver).seed(self.seed);
        let options = set(options, self.tol, FitOptions::tol);
        let options = set(options, self.max_iter, FitOptions::max_iter);
        let options = set(options, self.max_updates, FitOptions::max_updates);
        let options = set(options, self.learning_rate, FitOptions::learning_rate);
        set(options, self.batch_size, FitOptions::batch_size).verify(!self.no_verify)
    }

    /// What the loss history counts.
    pub fn step_name(&self) -> &'static str {
        match (self.solver, self.max_updates) {
            (Solver::Sgd, Some(_)) => "Update",
            (Solver::Sgd, None) => "Epoch",
            _ => "Iteration",
        }
    }

    /// Whether running to a limit is what the user asked for.
    pub fn has_no_tolerance(&self) -> bool {
        self.tol == Some(0.0)
    }
}

/// Calls a builder's method if its option was given.
pub fn set<B, T>(builder: B, value: Option<T>, method: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => method(builder, value),
        None => builder,
    }
}
