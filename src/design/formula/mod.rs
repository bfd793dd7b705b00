//! Formulas, by R's rules, in the three steps of any design.
//!
//! 1. [`Formula::read`] parses the text, finds its columns and expands it into terms.
//! 2. [`Recipe::learn`] asks a [`Sample`] of the rows for levels, knots and means.
//! 3. [`evaluate_saved`] gives a variable of the recipe for any rows.

mod arguments;
mod bins;
mod evaluate;
mod expand;
mod factors;
mod fault;
mod learn;
mod parse;
mod polynomial;
mod read;
mod recipe;
mod sample;
mod series;
mod spline;
mod statistics;
mod syntax;
mod tokens;

pub use evaluate::{Columns, evaluate_saved};
pub use fault::Checked;
pub use parse::parse_saved;
pub use polynomial::Recurrence;
pub use read::Formula;
pub use recipe::{Coding, Product, Recipe, Variable};
pub use sample::{LocalSample, Sample, Sums, Window};
pub use series::{Kind, Series};
pub use statistics::settle_all;
pub use syntax::Expr;
