//! The singular value decomposition of the weighted, centred rows, in the data's own units.
//!
//! It gives what no iterative fit has: the singular values, a fit that leaves out the smallest of
//! them, and every row's leverage under every ridge. Here a ridge is beside the *sum* of squares.

use ndarray::{Array1, Array2, Axis, concatenate, s};

use super::summary::check_finite;
use super::{FitOptions, LocalRows, Stopwatch};
use crate::backend::cpu::{CpuBackend, HeldRows};
use crate::backend::{Backend, ExactBackend, Gram, Precision, Problem, Query, Sample, View};
use crate::data::Frame;
use crate::math::linalg;
use crate::progress::Observer;
use crate::{Dataset, Error, Progress, Result, Stage, Targets};

/// The most singular values: their vectors then take 2 GiB.
const MOST_VALUES: usize = 16_384;
/// Products square the condition number, so beyond this ratio of eigenvalues a QR replaces them.
const PRODUCTS_CONDITION_LIMIT: f64 = 1e6;

/// The rows of positive weight, each times the root of its weight, as `U diag(values) Vᵀ`.
pub struct Svd<'s> {
    /// Falling. There are as many as there are rows or columns, whichever are fewer.
    pub values: Array1<f64>,
    /// How many of them count.
    pub rank: usize,
    /// Those columns of `V` if the rows are tall, and otherwise of `U`.
    pub(super) vectors: Array2<f64>,
    pub(super) problem: Problem<'s>,
    pub(super) rows: HeldRows<'s>,
    pub(super) roots: Array1<f64>,
    /// All the rows x targets.
    pub(super) targets: Array2<f64>,
    /// The targets' means, where there is an intercept.
    pub(super) means: Option<Array1<f64>>,
}

impl FitOptions {
    /// Hands `task` the decomposition, less the singular values under `cutoff` times the largest and
    /// those that are only rounding. The CPU makes it, whatever the device.
    #[doc(hidden)]
    pub fn decomposed<T>(
        &self,
        (data, targets): (&Dataset<'_>, &Targets<'_>),
        cutoff: f64,
        observer: &mut Observer<'_>,
        task: impl FnOnce(&Svd<'_>, &mut Observer<'_>) -> Result<T>,
    ) -> Result<T> {
        targets.check_shape(data.features().rows())?;
        self.check_takes_targets()?;
        let (intercept, response) = (self.intercept, targets.response(0));
        let local = LocalRows::new(self, data.clone(), response, &Stopwatch::start())?;
        let moments = data.moments(local.response.weights.as_deref());
        check_finite(&moments, data, &local.response)?;
        let mut frame = Frame::identity(moments.mean.len());
        if intercept {
            frame.center = moments.mean;
        }
        let problem = Problem {
            frame: &frame,
            ..local.problem()
        };
        let backend = CpuBackend::new(problem);
        let (used, columns) = (local.plan.summary.rows_used, frame.center.len());
        let rows = backend.held_rows();
        let Some(rows) = rows.filter(|_| used.min(columns) <= MOST_VALUES) else {
            return Err(Error::Limit(format!(
                "{used} rows of {columns} columns are too many to decompose: one of the two must be \
             at most {MOST_VALUES}"
            )));
        };
        let weights = rows.observed(View::ALL, |seen| seen.weight);
        let roots = weights.sqrt();
        let tick = &mut || Progress::starting(Stage::Solve).tell(observer);
        let found = match used > columns {
            true => of_tall(&backend, columns, tick)?,
            false => of_wide((&rows, &roots), columns, intercept, tick)?,
        };
        let (values, vectors) =
            found.ok_or_else(|| Error::Data("the features are too large to multiply".into()))?;
        let rounding = 8.0 * f64::EPSILON * (used.max(columns) as f64).sqrt();
        let least = cutoff.max(rounding) * values[0];
        let rank = values.iter().filter(|&&value| value > least).count();
        let targets = targets.values.to_dense();
        let mean = || weights.dot(&targets.select(Axis(0), &rows.used)) / weights.sum();
        let svd = Svd {
            vectors: vectors
                .slice(s![.., ..rank])
                .as_standard_layout()
                .into_owned(),
            means: intercept.then(mean),
            values,
            rank,
            problem,
            rows,
            roots,
            targets,
        };
        task(&svd, observer)
    }
}

/// Falling singular values, and their vectors as columns. `None` if any is not finite.
type Found = Option<(Array1<f64>, Array2<f64>)>;
type Tick<'t> = &'t mut dyn FnMut() -> Result<()>;

fn of_tall(backend: &CpuBackend<'_>, columns: usize, tick: Tick<'_>) -> Result<Found> {
    let query = &Query {
        theta: Array2::zeros((1, 1 + columns)),
        view: View::ALL,
    };
    let gram = backend.gram(Gram::Design, query, Sample::ALL, Precision::Double)?;
    tick()?;
    if let Some(found) = of_products(columns, 0, |i, j| gram.matrix[[1 + i, 1 + j]]) {
        return Ok(Some(found));
    }
    let factor = backend.triangular_factor(Gram::Design, query)?;
    tick()?;
    Ok(linalg::singular(factor.slice(s![.., 1..=columns])))
}

fn of_wide(
    (rows, roots): (&HeldRows<'_>, &Array1<f64>),
    columns: usize,
    is_centred: bool,
    tick: Tick<'_>,
) -> Result<Found> {
    let size = roots.len();
    let all_but_the_intercept = Array1::from_shape_fn(1 + columns, |j| f64::from(j > 0));
    let products = rows.inner_products(&all_but_the_intercept, Precision::Double, tick)?;
    let weighted = |i: usize, j: usize| products[[i, j]] * roots[i] * roots[j];
    let mut found = of_products(size, is_centred.into(), weighted);
    if found.is_none() {
        let mut factor = Array2::zeros((0, size));
        for some in Vec::from_iter(1..=columns).chunks(size.max(1024)) {
            tick()?;
            let more = rows.columns(some).reversed_axes() * roots;
            let stacked = concatenate![Axis(0), factor, more];
            factor = linalg::triangular_factor(stacked.view());
        }
        found = linalg::singular(factor.view());
    }
    // Centred rows add up to zero.
    if let Some((values, _)) = found.as_mut().filter(|_| is_centred) {
        values[size - 1] = 0.0;
    }
    Ok(found)
}

/// `None` unless all but the last `zeros` singular values come out with ten digits.
fn of_products(size: usize, zeros: usize, entry: impl Fn(usize, usize) -> f64) -> Found {
    let (squares, vectors) = linalg::eigen(size, entry)?;
    (squares.get(zeros)? * PRODUCTS_CONDITION_LIMIT > squares[size - 1]).then_some(())?;
    let values = squares
        .slice(s![..;-1])
        .mapv(|square| square.max(0.0).sqrt());
    Some((values, vectors.slice_move(s![.., ..;-1])))
}

impl Svd<'_> {
    /// The ridge fit of each target, among the directions that count: targets x (1 + columns).
    pub fn fit(&self, ridge: f64) -> Array2<f64> {
        let (values, centred) = (self.kept_values(), self.centred_targets());
        let curvatures = values.pow2() + ridge;
        let mut along = self.project(&centred) * &values / &curvatures;
        // A second step wins back what a product with the rows loses in their flat directions.
        let residuals = centred - self.rows.predict(&self.expand(&along));
        along += &((self.project(&residuals) * &values - &along * ridge) / &curvatures);
        let mut parameters = self.problem.frame.change_in_own_units(&self.expand(&along));
        if let Some(means) = &self.means {
            parameters.column_mut(0).scaled_add(1.0, means);
        }
        parameters
    }

    pub(super) fn is_tall(&self) -> bool {
        self.roots.len() > self.problem.features.columns()
    }

    pub(super) fn kept_values(&self) -> Array1<f64> {
        self.values.slice(s![..self.rank]).to_owned()
    }

    /// Targets x rows of positive weight.
    pub(super) fn centred_targets(&self) -> Array2<f64> {
        let mut used = self.targets.select(Axis(0), &self.rows.used);
        self.means.iter().for_each(|means| used -= means);
        used.t().as_standard_layout().into_owned()
    }

    /// `Uᵀ` times each of `lists`, once that is weighted like the rows.
    pub(super) fn project(&self, lists: &Array2<f64>) -> Array2<f64> {
        let weighted = lists * &self.roots;
        if !self.is_tall() {
            return weighted.dot(&self.vectors);
        }
        let sums = self.rows.combine(&(weighted * &self.roots));
        sums.slice(s![.., 1..]).dot(&self.vectors) / self.kept_values()
    }

    /// `V` times each row of `along`, as parameters with an intercept of 0.
    fn expand(&self, along: &Array2<f64>) -> Array2<f64> {
        let mut theta = Array2::zeros((along.nrows(), self.problem.shape().1));
        let mut slopes = theta.slice_mut(s![.., 1..]);
        if self.is_tall() {
            slopes.assign(&along.dot(&self.vectors.t()));
        } else {
            let shares = (along / self.kept_values()).dot(&self.vectors.t()) * &self.roots;
            slopes.assign(&self.rows.combine(&shares).slice(s![.., 1..]));
        }
        theta
    }
}
