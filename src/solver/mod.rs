//! Minimising an objective, which shows rows only through a backend's sums.

pub mod checks;
pub mod kinks;
mod level;
pub mod methods;
mod objective;
pub mod row_space;
mod shift;
pub mod steps;
mod stop;
pub mod verify;
pub mod working_set;

pub use level::Level;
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
