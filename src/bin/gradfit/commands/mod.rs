//! One module a command.

pub mod compare;
pub mod cv;
pub mod devices;
pub mod effects;
pub mod fit;
mod fitting;
pub mod paper;
pub mod plot;
pub mod predict;
pub mod rates;
pub mod score;
pub mod synth;
pub mod table;
pub mod wald;
