//! Charts, and the figures of a model. This module alone knows of the plotting crate.

mod axis;
mod chart;
mod coefficients;
mod diagnostics;
mod draw;
mod effect;
mod line;
mod of_rows;
mod pen;
mod picture;

pub use axis::Axis;
pub use chart::{Chart, Colour, Format, Limits, Series};
pub use of_rows::Plot;
