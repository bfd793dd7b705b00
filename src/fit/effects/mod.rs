//! A fit with fixed effects: remove the groups that say nothing, solve, and report.

mod estimates;
mod held;
mod outcome;
mod refusals;
mod rounds;
mod rows;
mod solution;
mod warnings;

pub use held::{HeldGroups, fit_held, labels};
pub use rounds::fit;
pub use rows::{Arrangement, GroupedRows, Labels};
