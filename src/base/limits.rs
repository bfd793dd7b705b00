//! The stated limits of input. Each is checked before the memory that it guards is allocated.

/// Columns in a file that stores its zeros.
pub const COLUMNS: usize = 1_000_000;
/// Columns in a sparse file, and features once text has become indicators.
pub const FEATURES: usize = 20_000_000;
/// Columns of a sparse matrix.
pub const SPARSE_COLUMNS: usize = 1 << 26;
/// Rows of a sparse matrix that has to be sorted into rows.
pub const SPARSE_ROWS: u64 = 1 << 31;
/// Levels of one categorical column.
pub const LEVELS: usize = FEATURES;
/// Distinct numbers that are still taken for labels, unless the user says so.
pub const NUMERIC_LEVELS: usize = 10_000;
/// Bytes in one cell of text.
pub const CELL_BYTES: usize = 1 << 20;
/// Bytes in one row of text.
pub const ROW_BYTES: usize = 64 << 20;
/// Cells of those columns of a sparse file whose zeros are filled in.
pub const FILLED_CELLS: u64 = 1 << 30;
/// Cells of any other table that is read into memory.
pub const CELLS: u64 = 1 << 33;
/// Cells of a sheet, from its first to its last that is filled.
pub const SHEET_CELLS: u64 = 1 << 28;
/// Bytes of a workbook, or of a gzipped Parquet or Stata file, once unpacked.
pub const UNPACKED_BYTES: u64 = 2 << 30;
/// How many times its packed size a large workbook may take. Real sheets reach about 30.
pub const WORKBOOK_RATIO: u64 = 200;
/// Bytes in the header of a `.npy` file.
pub const NPY_HEADER_BYTES: usize = 10_000;
/// Bytes of one array in a `.npz` file, once unpacked.
pub const NPZ_ARRAY_BYTES: u64 = 32 << 30;
/// Bytes in a formula.
pub const FORMULA_BYTES: usize = 1 << 20;
/// How deeply a formula's brackets, calls and operators may nest.
pub const FORMULA_DEPTH: usize = 64;
/// Terms of a formula, once it is expanded.
pub const FORMULA_TERMS: usize = 100_000;
/// Columns of one spline.
pub const SPLINE_COLUMNS: usize = 1000;
