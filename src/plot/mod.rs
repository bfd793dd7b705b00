//! Charts, and the figures of a model. This module alone knows of the plotting crate.

mod axis;
mod chart;
mod draw;
mod line;
mod pen;
mod picture;

pub use axis::Axis;
pub use chart::{Chart, Colour, Format, Limits, Series};
