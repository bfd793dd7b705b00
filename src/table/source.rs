//! A table that gives its column names first, and then only the columns that are wanted.

use super::cell::{CellReader, Reading};
use super::columns::{Column, Table};
use super::matrix::Matrix;
use super::names::Names;
use crate::{Error, Result};

/// A column to read: its position in the source, and how to read it.
pub type Wanted = (usize, Reading);

/// Opens a source once it is needed, since a pipe may have nothing to give before then.
pub type Opener = Box<dyn FnOnce() -> Result<Source>>;

/// What each kind of source provides.
pub trait Reader {
    /// Adds those of these columns that are left out for being all zeros, and gives their names.
    fn expect(&mut self, _names: &[&str]) -> Vec<String> {
        Vec::new()
    }

    /// The table and its columns come back unnamed.
    fn read(self: Box<Self>, wanted: &[Wanted], cells: &CellReader) -> Result<Table>;
}

/// Numbers are used where they lie.
impl Reader for Matrix {
    fn read(self: Box<Self>, wanted: &[Wanted], _: &CellReader) -> Result<Table> {
        let columns = wanted.iter().map(|&(at, _)| Column::at(at, Vec::new()));
        Ok(Table::new(*self, columns.collect()))
    }
}

/// Rows that are yet to be read.
pub struct Source {
    pub names: Names,
    pub cells: CellReader,
    /// The column that the source itself marks as the target.
    pub target: Option<usize>,
    /// Where the targets are in a table of their own.
    pub targets: Option<Opener>,
    reader: Box<dyn Reader>,
}

impl Source {
    pub fn new(names: Names, cells: CellReader, reader: impl Reader + 'static) -> Self {
        Self {
            names,
            cells,
            target: None,
            targets: None,
            reader: Box::new(reader),
        }
    }

    /// Adds those of these columns that are left out for being all zeros.
    pub fn expect(&mut self, names: &[&str]) {
        self.names.extend(self.reader.expect(names));
    }

    pub fn read(self, wanted: &[Wanted]) -> Result<Table> {
        let mut table = self.reader.read(wanted, &self.cells)?;
        table.file.clone_from(&self.names.file);
        if table.rows() == 0 {
            return Err(Error::Data(format!("{}: there are no rows", table.file)));
        }
        for (column, &(position, reading)) in table.columns.iter_mut().zip(wanted) {
            column.name = self.names.all()[position].clone();
            if let (Matrix::Owned(cells), Reading::Numbers) = (&mut table.matrix, reading) {
                column.read_truth_values(cells.column_mut(column.at));
            }
        }
        Ok(table)
    }
}
