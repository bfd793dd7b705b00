//! The pictures of fits, as charts.

mod boundary;
mod curve;
mod data;
mod loss;
mod path;

pub use curve::terminal_curve;
pub use data::data_chart;
pub use loss::{loss_axis, loss_chart, loss_points};
pub use path::{coefficient_paths, score_chart};
