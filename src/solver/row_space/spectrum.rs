//! The eigenvectors of the weighted inner products, in which every penalty is a division.

use ndarray::{Array1, Array2, Axis};

use super::Kernel;
use crate::math::linalg;

pub struct Spectrum {
    /// Rising, and never below 0.
    pub values: Array1<f64>,
    /// One a column.
    pub vectors: Array2<f64>,
    /// Of the rows' weights.
    pub roots: Array1<f64>,
}

impl Spectrum {
    /// `None` if the products are not finite.
    pub fn new(kernel: &Kernel, weights: &Array1<f64>) -> Option<Self> {
        let roots = weights.sqrt();
        let entry = |i: usize, j: usize| roots[i] * kernel.products[[j, i]] * roots[j];
        let (values, vectors) = linalg::eigen(roots.len(), entry)?;
        Some(Self {
            values: values.mapv(|value| value.max(0.0)),
            vectors,
            roots,
        })
    }

    pub fn largest(&self) -> f64 {
        self.values.last().copied().unwrap_or(0.0)
    }

    /// Lists with a value for each row, weighted and turned into the eigenvectors' coordinates.
    pub fn turn(&self, lists: &Array2<f64>) -> Array2<f64> {
        (lists * &self.roots).dot(&self.vectors)
    }

    /// The transpose of [`Self::turn`].
    pub fn turn_back(&self, lists: &Array2<f64>) -> Array2<f64> {
        lists.dot(&self.vectors.t()) * self.roots.view().insert_axis(Axis(0))
    }
}
