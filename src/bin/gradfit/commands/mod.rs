//! One module a command.

pub mod cv;
pub mod fit;
mod fitting;
pub mod paper;
pub mod predict;
pub mod rates;
pub mod score;
pub mod synth;
