//! Questions to a fitted model: hypotheses, intervals, and its effects on some rows.
//!
//! Whatever needs rows is made from an [`Answer`], which merges, so the rows may lie anywhere.

mod diagnosis;
mod hypothesis;
mod intervals;
mod margins;
mod question;
mod rows;
mod term_test;
mod wald;

pub use diagnosis::{Bin, Diagnosis};
pub use margins::{Curve, Effects, MarginalEffect, Setting};
pub use question::{Answer, Asked, Question, SpreadRows};
pub use rows::ModelRows;
pub use term_test::TermTest;
pub use wald::WaldTest;
