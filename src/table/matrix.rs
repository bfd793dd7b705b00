//! Where a table's cells lie.

use bytes::Bytes;
use ndarray::{Array2, ArrayView2, ShapeBuilder};
use rayon::prelude::*;

use crate::base::limits;
use crate::base::settings::FEATURES;
use crate::data::Block;
use crate::{Error, Result};

/// Runs one body on a matrix's cells, whichever type of float they have.
macro_rules! with_cells {
    ($matrix:expr, |$cells:ident| $body:expr) => {
        match $matrix.view() {
            $crate::data::Block::F32($cells) => $body,
            #[allow(clippy::useless_conversion, reason = "the other arm needs it")]
            $crate::data::Block::F64($cells) => $body,
        }
    };
}
pub(crate) use with_cells;

/// An array of native floats, in bytes that are not copied.
pub struct Mapped {
    pub data: Bytes,
    pub shape: (usize, usize),
    pub by_columns: bool,
    pub is_single: bool,
}

impl Mapped {
    fn typed<T: bytemuck::Pod>(&self) -> Option<ArrayView2<'_, T>> {
        let numbers = bytemuck::try_cast_slice(&self.data).ok()?;
        ArrayView2::from_shape(self.shape.set_f(self.by_columns), numbers).ok()
    }

    /// `None` unless the bytes have the size and alignment of the array.
    pub fn view(&self) -> Option<Block<'_>> {
        match self.is_single {
            true => self.typed().map(Block::F32),
            false => self.typed().map(Block::F64),
        }
    }
}

/// The cells of a table. Each is a number, a word or missing, as `cell.rs` explains.
pub enum Matrix {
    Owned(Array2<f64>),
    Mapped(Mapped),
}

impl Matrix {
    /// All the cells. Unlike other blocks, this one may be in column order.
    pub fn view(&self) -> Block<'_> {
        match self {
            Self::Owned(array) => Block::F64(array.view()),
            Self::Mapped(bytes) => bytes.view().expect("checked when it was mapped"),
        }
    }
}

/// Makes room for more cells, or says that there is none.
pub fn reserve(cells: &mut Vec<f64>, more: usize, file: &str) -> Result<()> {
    let room = (cells.try_reserve(more)).or_else(|_| cells.try_reserve_exact(more));
    room.map_err(|_| {
        Error::Limit(format!(
            "{file}: the table does not fit in memory; choose fewer columns with {FEATURES}, or \
             save it as .npy, which is read in place"
        ))
    })
}

/// Appends zeros, on all threads since most of the cost is in page faults.
pub fn grow(cells: &mut Vec<f64>, more: usize, file: &str) -> Result<()> {
    reserve(cells, more, file)?;
    cells.par_extend(rayon::iter::repeat_n(0.0, more).with_min_len(1 << 16));
    Ok(())
}

/// Refuses a shape that a file claims, before any of it is unpacked.
pub fn check_cells(file: &str, rows: u128, columns: usize) -> Result<()> {
    if rows * columns as u128 <= limits::CELLS.into() {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "{file}: {rows} rows x {columns} columns are past the limit of {} cells; choose fewer \
         columns with {FEATURES}, or use a .npy file of floats, which is read in place",
        limits::CELLS
    )))
}

pub fn check_columns(file: &str, columns: usize) -> Result<()> {
    check_width(file, columns, limits::COLUMNS)
}

/// The same for columns whose zeros are not stored.
pub fn check_features(file: &str, columns: usize) -> Result<()> {
    check_width(file, columns, limits::FEATURES)
}

fn check_width(file: &str, columns: usize, limit: usize) -> Result<()> {
    if columns <= limit {
        return Ok(());
    }
    let fault = format!("{file}: there are {columns} columns, and the limit is {limit}");
    Err(Error::Limit(fault))
}
