//! Files in and files out.
//!
//! Each format is read into a [`table::Table`]. [`Training`] and [`NewRows`] turn a table into what
//! a fit or a prediction needs.

mod cell;
mod delimited;
mod libsvm;
mod names;
mod notation;
mod npy;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod prepare;
mod source;
mod table;
mod write;

pub use options::{Format, Missing, ReadOptions, Roles};
#[cfg(feature = "parquet")]
pub use parquet::catches_panics;
pub use prepare::{NewRows, Training};
pub use source::display_name;
pub use write::{Cells, spreadsheet_safe, write_table};
