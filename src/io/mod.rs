//! One module a format: bytes to a table, and a table to bytes.

mod delimited;
#[cfg(feature = "excel")]
mod excel;
mod guard;
mod input;
mod libsvm;
mod npy;
mod npz;
mod open;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "stata")]
mod stata;
mod write;
mod write_sparse;

pub use delimited::spreadsheet_safe;
pub use guard::catches_panics;
pub use open::{display_name, open};
pub use options::{Format, ReadOptions};
pub use write::write_table;
pub use write_sparse::{RowSink, is_sparse_format, write_sparse};
