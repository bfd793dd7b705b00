//! Sums over rows. Every summary here merges, so nothing above needs to see all the rows.
//!
//! Below, `z` is a row in the problem's [`Frame`](crate::data::Frame) with a leading 1, `theta`
//! is outputs x (1 + columns), and `eta = theta z + offset`. A row of weight 0 adds nothing to
//! any summary, whatever it holds.

pub mod check;
pub mod cost;
pub mod cpu;
mod descent;
mod draws;
pub mod effects;
pub mod gpu;
pub mod inquiry;
mod kept;
pub mod predict;
mod problem;
pub mod reference;
pub mod remote;
mod subset;

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

pub use descent::{Batches, Descent, Penalty};
pub use draws::Draws;
pub use problem::{Observation, Problem, Resamples, Sample, View, Weights};
pub use subset::Subset;

use crate::family::Loss;
use crate::{Error, Result};
use inquiry::{Finding, Inquiry, Reweighing};

/// The arithmetic that a sum is made in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Precision {
    /// Float16 factors, as tensor cores take them, summed in float32.
    Half,
    Single,
    Double,
}

/// Parameters, and the target and weights to evaluate them on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    pub theta: Array2<f64>,
    pub view: View,
}

/// The result of a fused pass. Where a row overflows, the sums are not finite; that is no error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LossSums {
    /// `Σ weight`.
    pub weight: f64,
    /// `Σ weight * loss`.
    pub loss: f64,
    /// `Σ weight * residual zᵀ`, shaped like `theta`.
    pub gradient: Array2<f64>,
}

/// Which matrix `C` of each row goes into `Σ weight * C ⊗ z zᵀ`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Gram {
    /// 1, whatever the family and `theta`: the result has 1 + columns rows.
    Design,
    /// The loss's curvature: the result is indexed like `theta` flattened row by row.
    Hessian,
    /// The expected curvature, which is the same under a canonical link.
    Information,
    /// `residual residualᵀ`, indexed like the Hessian: the filling of a sandwich estimate.
    Scores,
}

/// How much of a symmetric matrix is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    /// As a matrix of one row.
    Diagonal,
    Whole,
}

/// A weighted sum of outer products.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GramSums {
    /// `Σ weight`.
    pub weight: f64,
    /// Symmetric, with both triangles filled; or its products with some vectors, one a row.
    pub matrix: Array2<f64>,
    /// Whether any of it was summed in [`Precision::Half`].
    pub is_half: bool,
}

/// The extremes of the loss's `margin_range` over the rows, and 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MarginRange {
    pub lowest: f64,
    pub highest: f64,
}

/// What every solver needs of a place that holds rows.
pub trait Backend {
    /// The arithmetic of [`Self::losses`], and the best that [`Self::gram`] can do.
    fn precision(&self) -> Precision;

    /// The loss and gradient of each query, all from one read of the rows.
    fn losses(&self, queries: &[Query], sample: Sample) -> Result<Vec<LossSums>>;

    /// A sum of outer products. A low `precision` allows, but does not demand, such products.
    fn gram(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        precision: Precision,
    ) -> Result<GramSums>;

    /// The loss over `sample` and a rough Hessian over `for_hessian`, which are one round trip to
    /// a device.
    fn loss_and_hessian(
        &self,
        query: &Query,
        sample: Sample,
        for_hessian: Sample,
    ) -> Result<(Vec<LossSums>, GramSums)> {
        Ok((
            self.losses(std::slice::from_ref(query), sample)?,
            self.gram(Gram::Hessian, query, for_hessian, Precision::Half)?,
        ))
    }

    /// The Hessian of the summed loss at `query.theta`, times `vector`, in one read of the rows.
    /// `vector` and the result's `matrix` are shaped like `theta`, and no entry of `vector` is far
    /// above 1. A low `precision` allows, but does not demand, such products.
    ///
    /// Conjugate gradients ask for many in a row with one `query`, which is usually the last that
    /// [`Self::losses`] saw, so it pays to keep each row's curvature. As given here, it takes
    /// central differences of the gradient.
    fn hessian_product(
        &self,
        query: &Query,
        vector: &Array2<f64>,
        sample: Sample,
        _precision: Precision,
    ) -> Result<GramSums> {
        let reach = match self.precision() {
            Precision::Half | Precision::Single => 2e-2,
            Precision::Double => 1e-5,
        };
        let h = reach / vector.pow2().sum().sqrt().max(f64::MIN_POSITIVE);
        let queries = [h, -h].map(|h| Query {
            theta: &query.theta + vector * h,
            view: query.view,
        });
        let mut product = GramSums {
            matrix: Array2::zeros(vector.dim()),
            ..GramSums::zero(0)
        };
        for (sums, h) in self.losses(&queries, sample)?.into_iter().zip([h, -h]) {
            product.weight = sums.weight;
            product.matrix.scaled_add(0.5 / h, &sums.gradient);
        }
        Ok(product)
    }

    /// The same rows under another loss of the same family and link.
    fn under(&self, _loss: Loss) -> Result<Box<dyn Backend + '_>> {
        Err(one_loss())
    }

    /// Takes a run of descent steps from `theta`, which it updates.
    ///
    /// For [`Batches::All`] it returns the objective before each step, and otherwise nothing.
    /// After an overflow the results are not finite; that is no error.
    fn descend(&self, theta: &mut Array2<f64>, run: &Descent<'_>) -> Result<Vec<f64>> {
        run.by_full_passes(self, theta)
    }
}

pub type OnRows<'w> = dyn FnMut(&dyn ExactBackend) -> Result<()> + 'w;

/// The float64 summaries that settle hard cases.
pub trait ExactBackend: Backend {
    /// The square upper triangular `R` of a QR factorisation, with 2 + columns rows.
    ///
    /// The factorised rows are `sqrt(weight * h) * [z, residual / h]`. For [`Gram::Design`], `h`
    /// is 1 and the residual is 0. Otherwise there is one output, and `h` is
    /// [`working_curvature`]. Two factors merge by the QR of one stacked on the other.
    fn triangular_factor(&self, kind: Gram, query: &Query) -> Result<Array2<f64>>;

    /// What [`Backend::gram`] would sum, times each row of `vectors`, at the cost of a pass and
    /// not of the matrix. `kind` is not [`Gram::Scores`].
    fn products(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        vectors: &Array2<f64>,
    ) -> Result<GramSums>;

    /// The Hessian's block among the intercepts, `Σ weight * C`. As given here, it takes a
    /// product for each output.
    fn intercept_curvature(
        &self,
        query: &Query,
        sample: Sample,
        extent: Extent,
        precision: Precision,
    ) -> Result<GramSums> {
        let mut sums = GramSums::zero(query.theta.nrows());
        for (output, mut row) in sums.matrix.outer_iter_mut().enumerate() {
            let mut unit = Array2::zeros(query.theta.dim());
            unit[[output, 0]] = 1.0;
            let product = self.hessian_product(query, &unit, sample, precision)?;
            row.assign(&product.matrix.column(0));
            sums.weight = product.weight;
        }
        if extent == Extent::Diagonal {
            sums.matrix = sums.matrix.diag().insert_axis(Axis(0)).to_owned();
        }
        Ok(sums)
    }

    /// How the rows' margins change when the parameters move by `direction.theta`.
    fn margins(&self, direction: &Query) -> Result<MarginRange>;

    /// The loss, its gradient in at least the subset's columns, and some rows of the Hessian
    /// among the subset's parameters. As given here, it cuts them from the sums of all columns.
    fn subset_sums(&self, subset: &Subset) -> Result<(LossSums, Array2<f64>)> {
        let Subset { query, .. } = subset;
        let losses = self.losses(std::slice::from_ref(query), Sample::ALL)?.pop();
        let hessian = self.gram(Gram::Hessian, query, Sample::ALL, Precision::Double)?;
        let losses = losses.unwrap_or_else(|| LossSums::zero(query.theta.dim()));
        Ok((losses, subset.cut(&hessian.matrix)))
    }

    /// The sums behind standard errors, which need the rows themselves.
    fn inquire(&self, _inquiry: &Inquiry) -> Result<Finding> {
        Err(Error::Options("these rows give no standard errors".into()))
    }

    /// [`Backend::under`], with these summaries too.
    fn exactly_under(&self, _loss: Loss) -> Result<Box<dyn ExactBackend + '_>> {
        Err(one_loss())
    }

    /// Calls `work` with a backend of the same rows under other weights.
    fn reweighed(&self, _how: &Reweighing, _work: &mut OnRows<'_>) -> Result<()> {
        Err(Error::Options("these rows cannot be weighed anew".into()))
    }

    /// Whether [`Self::held_rows`] has any, which is cheaper to ask.
    fn holds_all_rows(&self) -> bool {
        false
    }

    /// Products among the rows do not merge, so only a backend that holds them all has those.
    fn held_rows(&self) -> Option<cpu::HeldRows<'_>> {
        None
    }
}

fn one_loss() -> Error {
    Error::Options("this fit takes neither an estimated theta nor a link with a boundary".into())
}

/// A row's curvature, raised where `residual / sqrt(curvature)` would swamp a QR factorisation.
pub fn working_curvature(curvature: f64, residual: f64) -> f64 {
    let floor = 1e-12 * residual.abs().min(1.0).powi(2);
    curvature.max(floor).max(f64::MIN_POSITIVE)
}

impl LossSums {
    /// The sums over no rows, for parameters of this shape.
    pub fn zero(shape: (usize, usize)) -> Self {
        Self {
            weight: 0.0,
            loss: 0.0,
            gradient: Array2::zeros(shape),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        self.loss += other.loss;
        self.gradient += &other.gradient;
    }
}

impl GramSums {
    /// The sums over no rows, for a matrix of this size.
    pub fn zero(size: usize) -> Self {
        Self {
            weight: 0.0,
            matrix: Array2::zeros((size, size)),
            is_half: false,
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.weight += other.weight;
        self.matrix += &other.matrix;
        self.is_half |= other.is_half;
    }
}

impl MarginRange {
    pub fn merge(&mut self, other: &Self) {
        self.lowest = self.lowest.min(other.lowest);
        self.highest = self.highest.max(other.highest);
    }
}
