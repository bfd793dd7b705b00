//! The kinds of regression, and the loss of one row under each.
//!
//! A family is a file of `distribution/` and a link one of `link/`, and `composed` joins any two.
//! The commonest pairs have formulas of their own, in `canonical/`. Other code asks a [`Loss`]
//! questions, and never which family it is.

mod canonical;
mod composed;
mod description;
mod distribution;
mod facts;
mod link;
mod loss;
mod names;
mod shader;

pub use composed::{Barrier, Bending};
pub use description::Totals;
pub use distribution::{Family, Likelihood};
pub use facts::{Bend, Dispersion, Form};
pub use link::Link;
pub use loss::Loss;
