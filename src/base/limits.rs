//! The stated limits of input. Each is checked before the memory that it guards is allocated.

/// Columns in a file, and features once text has become indicators.
pub const COLUMNS: usize = 1_000_000;
/// Levels of one categorical column.
pub const LEVELS: usize = 10_000;
/// Bytes in one cell of text.
pub const CELL_BYTES: usize = 1 << 20;
/// Bytes in one row of text.
pub const ROW_BYTES: usize = 64 << 20;
/// Cells of a LIBSVM file once its zeros are filled in.
pub const LIBSVM_CELLS: u64 = 1 << 30;
/// Cells read from a Parquet file.
pub const PARQUET_CELLS: u64 = 1 << 33;
/// Bytes in the header of a `.npy` file.
pub const NPY_HEADER_BYTES: usize = 10_000;
