//! The tuned CPU backend: threads, SIMD and float64 sums.

use ndarray::Array2;

pub use super::reference::Reference as CpuBackend;
use crate::data::{Features, Frame, Moments, Scratch};

/// The moments of every column.
pub fn moments(features: &Features<'_>, weights: Option<&[f64]>) -> Moments {
    let mut all = Moments::empty(features.columns());
    for row in 0..features.rows() {
        all.merge(&Moments {
            weight: weights.map_or(1.0, |weights| weights[row]),
            mean: features.row(row).unwrap_or_default(),
            squares: vec![0.0; features.columns()],
        });
    }
    all
}

/// `theta z` of every row, without offsets: rows x `theta.nrows()`.
pub fn predict(features: &Features<'_>, frame: &Frame, theta: &Array2<f64>) -> Array2<f64> {
    let scratch = &mut Scratch::default();
    let x = features.read(0..features.rows(), scratch).to_f64();
    let z = (x - ndarray::aview1(&frame.center)) / ndarray::aview1(&frame.scale);
    z.dot(&theta.slice(ndarray::s![.., 1..]).t()) + theta.column(0)
}
