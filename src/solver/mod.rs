//! The iterations. Solvers see rows only through a backend's sums.

mod audit;
pub mod auto;
mod conjugate;
mod curvature;
pub mod descent;
pub mod gd;
mod hessian;
pub mod lbfgs;
mod line_search;
pub mod newton;
mod objective;
mod proximal;
mod qr;
pub mod redundancy;
mod secants;
mod separation;
pub mod sgd;
mod shift;
mod stop;
pub mod verify;

pub use curvature::{Curvature, Level};
pub use descent::DescentSettings;
pub use hessian::LossHessian;
pub use objective::{Objective, Point, Space, Sums};
pub use stop::{Limits, Outcome, StopReason};

use ndarray::Array1;

/// The largest absolute entry, or NaN if there is one.
pub fn largest(vector: &Array1<f64>) -> f64 {
    let wider = |top: f64, x: &f64| {
        if top >= x.abs() || top.is_nan() {
            top
        } else {
            x.abs()
        }
    };
    vector.fold(0.0, wider)
}

/// The length of `step`, in the measure that the tolerance uses.
fn relative_size(step: &Array1<f64>, theta: &Array1<f64>) -> f64 {
    largest(step) / largest(theta).max(1.0)
}
