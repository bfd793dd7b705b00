//! Named columns of numbers or labels, with missing values. No file format is known here.

mod block;
mod cell;
mod columns;
mod labels;
mod matrix;
mod memory;
mod names;
mod notation;
mod settle;
mod source;
mod sparse;
pub mod units;

pub use block::{Blocks, Cells, rows_of};
pub use cell::{CellReader, Markers, Reading, Words, is_usual_marker, text_of, tidy};
pub use columns::{Column, ColumnView, Declared, Distinct, Lines, Table, Value};
pub use labels::{LabelIndex, exact_value, folded, numeric_value, truth_value};
pub(crate) use matrix::with_cells;
pub use matrix::{Mapped, Matrix, check_cells, check_columns, check_features, grow, reserve};
pub use memory::{Coded, Values};
pub use names::{Names, are_numbered, numbered};
pub use notation::Notation;
pub use settle::{FEW_VALUES, is_mostly_unique};
pub use source::{Opener, Reader, Source, Wanted, unusable};
pub use sparse::SparseCells;
