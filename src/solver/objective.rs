//! The function that every solver minimises: a backend's mean loss, plus the penalty.

use std::cell::Cell;
use std::collections::BTreeSet;

use ndarray::{Array1, Array2, Axis, Zip};

use super::{largest, shift};
use crate::Result;
use crate::backend::cost::Size;
use crate::backend::{
    Backend, ExactBackend, Gram, GramSums, LossSums, Penalty, Precision, Query, Sample, View,
};
use crate::family::Loss;

/// The free parameters, as one flat vector, and their penalty.
#[derive(Clone, Debug)]
pub struct Space {
    pub penalty: Penalty,
    /// Where each free parameter lies in `theta` flattened row by row.
    pub free: Vec<usize>,
    pub l1: Array1<f64>,
    pub l2: Array1<f64>,
    /// The size of each parameter's ordinary cells: 1, unless a few far ones make its column's
    /// spread. Such a parameter may be huge, and must not hide the errors of the others.
    pub bulk: Array1<f64>,
    pub(super) shift_groups: Vec<Vec<usize>>,
}

impl Space {
    pub fn new(penalty: Penalty) -> Self {
        let free = penalty.free.iter().enumerate();
        let free: Vec<usize> = free.filter_map(|(i, &free)| free.then_some(i)).collect();
        Self {
            l1: penalty.l1.flatten().select(Axis(0), &free),
            l2: penalty.l2.flatten().select(Axis(0), &free),
            bulk: Array1::ones(free.len()),
            shift_groups: shift::groups(&free, penalty.free.dim()),
            free,
            penalty,
        }
    }

    pub fn with_bulk(mut self, bulk: &Array2<f64>) -> Self {
        self.bulk = self.pack(bulk);
        self
    }

    pub fn has_far_cells(&self) -> bool {
        self.bulk.iter().any(|&bulk| bulk < 1.0)
    }

    /// The columns that have far cells. The intercept counts as the first.
    pub fn far_columns(&self) -> BTreeSet<usize> {
        let far = self
            .free
            .iter()
            .zip(&self.bulk)
            .filter(|(_, bulk)| **bulk < 1.0);
        far.map(|(flat, _)| flat % self.shape().1).collect()
    }

    /// The length of `step`, in the measure that the tolerance uses.
    pub fn relative_size(&self, step: &Array1<f64>, theta: &Array1<f64>) -> f64 {
        let ordinary = largest(&(theta * &self.bulk)).max(1.0);
        largest(&(step / &theta.mapv(|own| own.abs().max(ordinary))))
    }

    pub fn size(&self) -> usize {
        self.free.len()
    }

    /// Outputs, and 1 + columns.
    pub fn shape(&self) -> (usize, usize) {
        self.penalty.free.dim()
    }

    pub fn has_l1(&self) -> bool {
        self.l1.iter().any(|&l1| l1 > 0.0)
    }

    pub fn is_penalised(&self) -> bool {
        self.has_l1() || self.l2.iter().any(|&l2| l2 > 0.0)
    }

    /// The free entries of an array shaped like `theta`.
    pub fn pack(&self, full: &Array2<f64>) -> Array1<f64> {
        let full = full.as_standard_layout();
        let full = full.as_slice().unwrap_or_default();
        self.free.iter().map(|&i| full[i]).collect()
    }

    /// An array shaped like `theta`, with 0 where a parameter is not free.
    pub fn unpack(&self, packed: &Array1<f64>) -> Array2<f64> {
        let mut full = Array2::zeros(self.shape());
        let flat = full.as_slice_mut().unwrap_or_default();
        Zip::from(&self.free)
            .and(packed)
            .for_each(|&i, &value| flat[i] = value);
        full
    }

    /// The free rows and columns of a matrix indexed like flattened `theta`.
    pub fn pack_matrix(&self, full: Array2<f64>) -> Array2<f64> {
        if full.nrows() == self.size() {
            return full;
        }
        let free = &self.free;
        Array2::from_shape_fn((free.len(), free.len()), |(i, j)| full[[free[i], free[j]]])
    }

    /// The objective at `theta`, given the sums over the rows there.
    pub fn point(&self, mut theta: Array1<f64>, mut sums: LossSums) -> Point {
        if self.shape().0 > 1 {
            shift::settle(&self.shift_groups, &self.l1, &self.l2, &mut theta);
            // A softmax's gradient sums to zero over the classes, but for rounding.
            let excess = sums.gradient.sum_axis(Axis(0)) / self.shape().0 as f64;
            sums.gradient -= &excess;
        }
        let pull = &self.l2 * &theta;
        Point {
            value: sums.loss / sums.weight + 0.5 * pull.dot(&theta) + self.l1.dot(&theta.abs()),
            gradient: pull + self.pack(&sums.gradient) / sums.weight,
            theta,
            sums,
        }
    }

    /// The smallest subgradient: 0 in every entry at the optimum, with or without L1.
    pub fn steepest(&self, point: &Point) -> Array1<f64> {
        let slope = |&t: &f64, &g: &f64, &l1: &f64| match t {
            0.0 => Penalty::shrink(g, l1),
            _ => g + l1.copysign(t),
        };
        let entries = Zip::from(&point.theta).and(&point.gradient).and(&self.l1);
        entries.map_collect(slope)
    }

    /// Sets to 0 each L1 entry of `to` that has left the side of 0 that descent from `from` is on.
    pub fn keep_signs(&self, from: &Point, mut to: Array1<f64>) -> Array1<f64> {
        for (i, slope) in self.steepest(from).into_iter().enumerate() {
            let side = if from.theta[i] == 0.0 {
                -slope
            } else {
                from.theta[i]
            };
            if self.l1[i] > 0.0 && to[i] * side <= 0.0 {
                to[i] = 0.0;
            }
        }
        to
    }
}

/// The objective at some parameters.
#[derive(Clone, Debug)]
pub struct Point {
    pub theta: Array1<f64>,
    pub value: f64,
    /// Of the loss and the L2 penalty.
    pub gradient: Array1<f64>,
    /// The part that no penalty changes, so that a path can reuse it.
    pub sums: LossSums,
}

impl Point {
    pub fn is_finite(&self) -> bool {
        self.value.is_finite() && largest(&self.gradient).is_finite()
    }
}

/// The multiplies of a matrix that costs the host less than checking a device's would.
const CHEAP_MULTIPLIES: f64 = 1e8;

/// Who sums the rows.
#[derive(Clone, Copy)]
pub struct Sums<'a> {
    /// Gives losses and gradients.
    pub main: &'a dyn Backend,
    /// Gives float32 curvature: the GPU where there is one.
    pub rough: &'a dyn Backend,
    /// `None` where the user wants the GPU's own result.
    pub exact: Option<&'a dyn ExactBackend>,
    pub rows: usize,
    /// The cells that a row stores on average, if the rows are sparse.
    pub row_entries: Option<f64>,
    /// Counts the reads of the whole data.
    pub passes: &'a Cell<f64>,
    /// Is told of a gap between `rough` and `exact` that rounding cannot explain.
    pub mismatch: Option<&'a Cell<Option<f64>>>,
    /// Is called between the passes of one long step, and may cancel the fit.
    pub pulse: &'a dyn Fn() -> Result<()>,
}

impl Sums<'_> {
    pub fn count(&self, sample: Sample) {
        self.passes
            .update(|passes| passes + 1.0 / sample.every as f64);
    }

    /// The same rows, with gradients from the float64 backend.
    pub fn verifying(self) -> Option<Self> {
        let main = self.exact?;
        Some(Self { main, ..self })
    }

    /// A sum from the float64 backend, if there is one.
    pub fn host_gram(
        &self,
        kind: Gram,
        query: &Query,
        sample: Sample,
        precision: Precision,
    ) -> Result<Option<GramSums>> {
        let exact = self.exact.inspect(|_| self.count(sample));
        (exact.map(|exact| exact.gram(kind, query, sample, precision))).transpose()
    }

    pub fn is_cheap_on_host(&self, sample: Sample, size: usize) -> bool {
        let cells =
            (self.row_entries).map_or(size as f64, |entries| (5.0 * entries).min(size as f64));
        (self.rows / sample.every) as f64 * cells.powi(2) <= CHEAP_MULTIPLIES
    }
}

/// The mean loss over some rows, plus the penalty.
#[derive(Clone, Copy)]
pub struct Objective<'a> {
    pub sums: Sums<'a>,
    pub loss: Loss,
    pub space: &'a Space,
    pub view: View,
    pub sample: Sample,
    /// Whether curvature is held as a matrix from the start. If not, it is multiplied by vectors.
    pub dense: bool,
}

impl Objective<'_> {
    pub fn precision(&self) -> Precision {
        self.sums.main.precision()
    }

    pub fn size(&self) -> Size {
        let (outputs, width) = self.space.shape();
        Size {
            rows: self.sums.rows,
            outputs,
            width,
            is_quadratic: self.loss.is_quadratic(),
            row_entries: self.sums.row_entries,
        }
    }

    pub fn query(&self, theta: &Array1<f64>) -> Query {
        Query {
            theta: self.space.unpack(theta),
            view: self.view,
        }
    }

    pub fn at(&self, theta: Array1<f64>) -> Result<Point> {
        self.sums.count(self.sample);
        let sums = (self.sums.main.losses(&[self.query(&theta)], self.sample)?).pop();
        let sums = sums.unwrap_or_else(|| LossSums::zero(self.space.shape()));
        Ok(self.space.point(theta, sums))
    }

    /// The loss's Hessian at `theta` times a `vector` of unit length.
    pub fn hessian_times(&self, theta: &Array1<f64>, vector: &Array1<f64>) -> Result<Array1<f64>> {
        self.sums.count(self.sample);
        let (query, vector) = (self.query(theta), self.space.unpack(vector));
        let sums =
            (self.sums.main).hessian_product(&query, &vector, self.sample, Precision::Single)?;
        Ok(self.space.pack(&sums.matrix) / sums.weight)
    }

    /// How much rounding can move the objective near `point`.
    pub fn noise(&self, point: &Point) -> f64 {
        let unit = match self.precision() {
            Precision::Half | Precision::Single => 1e-6,
            Precision::Double => 4e-15,
        };
        unit * (1.0 + point.value.abs()) * (1.0 + largest(&(&point.theta * &self.space.bulk)))
    }

    /// The same, but float64 keeps the digits of a loss of classes however small it gets.
    pub fn least_gain(&self, point: &Point) -> f64 {
        match self.loss.has_classes() && self.precision() == Precision::Double {
            true => self.noise(point) * point.value.min(1.0),
            false => self.noise(point),
        }
    }

    /// The change from `from` to `to` by the gradient at `from`, with the L1 part exact.
    pub fn first_order_change(&self, from: &Point, to: &Array1<f64>) -> f64 {
        from.gradient.dot(&(to - &from.theta)) + self.space.l1.dot(&(to.abs() - from.theta.abs()))
    }

    /// Whether a Hessian costs so little that there is no point in reusing one.
    pub fn is_small(&self) -> bool {
        (self.sums.rows / self.sample.every) as f64 * (self.space.size() as f64).powi(2) < 5e7
    }
}
