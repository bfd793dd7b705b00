//! From a table to the features and the response of a fit or a prediction, in three steps.
//!
//! 1. Choose: a [`Selection`] says which columns to read, and what each is for.
//! 2. Learn: a [`Survey`] of the training rows gives a [`Design`], which is saved with the model.
//! 3. Apply: [`Design::read`] and [`Design::encode`] give the features of any rows, at fit and at
//!    predict.

mod apply;
mod census;
mod complete_rows;
mod computed_target;
mod encoded;
mod features_only;
pub mod formula;
mod formula_columns;
mod gaps;
mod groups;
mod hints;
mod inputs;
mod learn;
mod learnt;
mod levels;
mod loaded;
mod losses;
mod matching;
mod means;
mod oddities;
mod offsets;
mod products;
mod roles;
mod selection;
mod several_targets;
mod shares;
mod target;
mod terms;
mod text_columns;
mod with_formula;

pub use census::Census;
pub use computed_target::TargetColumns;
pub use gaps::Rows;
pub use groups::label_order;
pub use inputs::{Change, Inputs};
pub use learn::Survey;
pub use learnt::{Design, Input, Offset};
pub use loaded::{Learnt, Loaded};
pub use matching::scored_reading;
pub use means::means;
pub use oddities::totals_row;
pub use products::Encoding;
pub use roles::{Missing, Roles};
pub use selection::{Selection, read_targets};
pub use several_targets::read_several;
pub use shares::are_outcomes;
pub use target::{Target, find_class};
pub use terms::{Predictor, Term};
