//! One module a format: bytes to a table, and a table to bytes.

mod delimited;
mod libsvm;
mod npy;
mod open;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod write;

pub use delimited::spreadsheet_safe;
pub use open::{display_name, open};
pub use options::{Format, ReadOptions};
#[cfg(feature = "parquet")]
pub use parquet::catches_panics;
pub use write::write_table;
