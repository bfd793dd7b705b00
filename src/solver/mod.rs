//! Minimising an objective, which shows rows only through a backend's sums.

pub mod checks;
pub mod effects;
pub mod firth;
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

use fearless_simd::dispatch;
use ndarray::{ArrayBase, Data, Dimension};

/// The largest absolute entry, or NaN if there is one.
pub fn largest(values: &ArrayBase<impl Data<Elem = f64>, impl Dimension>) -> f64 {
    // The bits of magnitudes are in their order, with NaN last, and compare in vectors.
    let higher = |top: u64, value: &f64| value.abs().to_bits().max(top);
    f64::from_bits(match values.as_slice_memory_order() {
        Some(all) => dispatch!(fearless_simd::Level::new(), _simd => {
            let mut top = 0;
            for value in all {
                top = higher(top, value);
            }
            top
        }),
        None => values.fold(0, higher),
    })
}
