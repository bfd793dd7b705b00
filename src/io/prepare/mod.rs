//! From a table to the features and the response of a fit or a prediction.

mod design;
mod features;
mod gaps;
mod levels;
mod matching;
mod new_rows;
mod oddities;
mod selection;
mod target;
mod text_columns;
mod training;

pub use new_rows::NewRows;
pub use training::Training;
