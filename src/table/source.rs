//! A table that gives its column names first, and then only the columns that are wanted.

use super::cell::{CellReader, Reading};
use super::columns::{Column, Declared, Table};
use super::matrix::Matrix;
use super::names::Names;
use super::settle::Unsettled;
use crate::base::settings::IGNORE;
use crate::base::wording::quote;
use crate::{Error, Result, Warning};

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
    /// The columns that label the rows. They take part in a fit only if they are named.
    pub index: Vec<usize>,
    /// Doubts that arose while the source was opened.
    pub warnings: Vec<Warning>,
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
            index: Vec::new(),
            warnings: Vec::new(),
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
            if let Declared::Unusable(what) = column.declared
                && reading != Reading::Inferred
            {
                return Err(unusable(&table.file, &column.name, what));
            }
            if let Matrix::Owned(cells) = &mut table.matrix
                && column.at < cells.ncols()
            {
                let (cells, reader) = (cells.column_mut(column.at), &self.cells);
                let note = Unsettled {
                    column,
                    cells,
                    reader,
                }
                .settle(reading);
                let message = note.map(|note| format!("column {} {note}", quote(&column.name)));
                table.warnings.extend(message.map(Warning::input));
            }
        }
        table.warnings.splice(..0, self.warnings);
        Ok(table)
    }
}

/// The refusal of a column that holds `what`.
pub fn unusable(file: &str, name: &str, what: &str) -> Error {
    let (ignore, name) = (IGNORE.listing(&[name]), quote(name));
    Error::Data(format!(
        "{file}: column {name} holds {what}; to leave it out, add {ignore}"
    ))
}
