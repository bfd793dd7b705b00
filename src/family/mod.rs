//! The kinds of regression, and the loss of one row under each.
//!
//! Each family, with each of its links, is a file that implements [`Description`]. Other code asks
//! a [`Loss`] questions, and never which family it is.

mod description;
mod linear;
mod list;
mod logistic;
mod multinomial;
mod poisson;
mod questions;

pub use description::{Bend, Dispersion, Totals};
pub use list::{Family, Loss};
