//! Named columns of numbers or labels, with missing values. No file format is known here.

mod block;
mod cell;
mod columns;
mod labels;
mod matrix;
mod memory;
mod names;
mod notation;
mod source;

pub use block::{Blocks, Cells, rows_of};
pub use cell::{CellReader, Reading, Words, text_of, tidy};
pub use columns::{Column, ColumnView, Distinct, Lines, Table, Value};
pub use labels::{LabelIndex, folded, numeric_value, truth_value};
pub(crate) use matrix::with_cells;
pub use matrix::{Mapped, Matrix, check_columns, grow};
pub use memory::Values;
pub use names::{Names, numbered};
pub use notation::Notation;
pub use source::{Opener, Reader, Source, Wanted};
