//! The way from one point to the next: curvature, the solves with it, and the line search.

mod conjugate;
mod curvature;
pub mod far_cells;
mod hessian;
pub mod line_search;
pub mod proximal;
mod qr;
pub mod secants;
mod singular;

use ndarray::Array1;

pub use conjugate::{Conjugate, System};
pub use curvature::Curvature;
pub use hessian::LossHessian;

/// A Newton step.
pub struct Step {
    pub direction: Array1<f64>,
    /// Whether its length is a sound estimate of the distance to the optimum.
    pub trusted: bool,
    /// A direction of separation that the step leaves alone, having gone far enough along it.
    pub escape: Option<Array1<f64>>,
}
