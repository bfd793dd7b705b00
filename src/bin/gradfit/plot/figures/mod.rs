//! The pictures of fits, as charts.

mod boundary;
mod curve;
mod data;
mod loss;
mod path;

use gradfit::Model;
use gradfit::internal::output::shorten;

pub use curve::terminal_curve;
pub use data::data_chart;
pub use loss::{loss_axis, loss_chart, loss_points};
pub use path::{coefficient_paths, score_chart};

/// How a chart's subtitle names its model.
pub fn describe_model(model: &Model) -> String {
    let target = match model.targets().len() {
        several @ 2.. => format!("{several} targets"),
        _ => shorten(model.target(), 32),
    };
    format!("{} regression of {target}", model.family())
}
