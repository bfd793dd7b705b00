//! The chosen columns of a file, whatever its format.

use std::collections::HashMap;

use ndarray::{Array2, ArrayView1, ArrayViewMut1};
use rayon::prelude::*;

use super::cell::{Reading, word_index};
use super::npy::Mapped;
use crate::base::wording::quote;
use crate::data::Block;
use crate::model::truth_value;
use crate::{Error, Result, Warning};

/// A column to read: its position in the file, and how to read it.
pub type Wanted = (usize, Reading);

/// The cells of a table. See [`super::cell`] for what they hold.
pub enum Matrix {
    Owned(Array2<f64>),
    Mapped(Mapped),
}

impl Matrix {
    /// From row-major cells.
    pub fn of_rows(rows: usize, columns: usize, cells: Vec<f64>) -> Result<Self> {
        let array = Array2::from_shape_vec((rows, columns), cells);
        Ok(Self::Owned(array.map_err(|e| Error::Data(e.to_string()))?))
    }

    /// All the cells. Unlike other blocks, this one may be in column order.
    pub fn view(&self) -> Block<'_> {
        match self {
            Self::Owned(array) => Block::F64(array.view()),
            Self::Mapped(file) => file.view(),
        }
    }
}

#[inline]
pub fn cell_of(cells: &Block<'_>, at: [usize; 2]) -> f64 {
    match cells {
        Block::F32(cells) => cells[at].into(),
        Block::F64(cells) => cells[at],
    }
}

/// Appends zeros, on all threads since most of the cost is in page faults.
pub fn grow(cells: &mut Vec<f64>, more: usize, file: &str) -> Result<()> {
    let room = (cells.try_reserve(more)).or_else(|_| cells.try_reserve_exact(more));
    room.map_err(|_| {
        Error::Limit(format!(
            "{file}: the table does not fit in memory; choose fewer columns with --features, or \
             save it as .npy, which is read in place"
        ))
    })?;
    cells.par_extend(rayon::iter::repeat_n(0.0, more).with_min_len(1 << 16));
    Ok(())
}

/// One column of a table.
#[derive(Default)]
pub struct Column {
    pub name: String,
    /// Its place in the matrix.
    pub at: usize,
    pub words: Vec<String>,
    /// Numbers that the file spells its own way, such as `TRUE` or `+1`.
    pub spellings: Vec<(f64, String)>,
}

impl Column {
    pub fn at(at: usize, words: Vec<String>) -> Self {
        Self {
            at,
            words,
            ..Self::default()
        }
    }

    pub fn word(&self, cell: f64) -> Option<&str> {
        Some(self.words.get(word_index(cell)?)?)
    }

    /// The text of a cell, unless it is missing.
    pub fn label(&self, cell: f64) -> Option<String> {
        if cell.is_nan() {
            return self.word(cell).map(Into::into);
        }
        let spelt = self.spellings.iter().find(|(number, _)| *number == cell);
        Some(spelt.map_or_else(|| (cell + 0.0).to_string(), |(_, text)| text.clone()))
    }

    /// Turns `TRUE` and `FALSE` into 1 and 0, if the column holds nothing else.
    pub fn read_truth_values(&mut self, mut cells: ArrayViewMut1<'_, f64>) {
        let values: Option<Vec<f64>> = self.words.iter().map(|word| truth_value(word)).collect();
        let Some(values) = values.filter(|values| !values.is_empty()) else {
            return;
        };
        if cells.iter().all(|&c| c.is_nan() || c == 0.0 || c == 1.0) {
            cells.mapv_inplace(|cell| word_index(cell).map_or(cell, |index| values[index]));
            self.spellings = values.into_iter().zip(self.words.drain(..)).collect();
        }
    }
}

/// The line on which each row starts, kept only where rows stop following line by line.
#[derive(Default)]
pub struct Lines {
    pub jumps: Vec<(usize, usize)>,
}

impl Lines {
    /// Rows must be recorded in order.
    #[inline]
    pub fn record(&mut self, row: usize, line: usize) {
        if self.jumps.last().is_none_or(|(r, l)| l + (row - r) != line) {
            self.jumps.push((row, line));
        }
    }

    fn line(&self, row: usize) -> Option<usize> {
        let after = self.jumps.partition_point(|&(first, _)| first <= row);
        let (first, line) = self.jumps.get(after.checked_sub(1)?)?;
        Some(line + (row - first))
    }
}

/// The distinct values of a column.
pub struct Distinct {
    /// In order of first appearance.
    pub values: Vec<Value>,
    /// Each row's index into `values`, or `None` where it is missing.
    pub codes: Vec<Option<u32>>,
}

pub struct Value {
    pub label: String,
    /// `None` for a word.
    pub number: Option<f64>,
    pub count: usize,
    pub first_row: usize,
}

/// Columns in the order that they were asked for.
pub struct Table {
    pub file: String,
    pub matrix: Matrix,
    pub columns: Vec<Column>,
    /// Empty for a format that has no lines.
    pub lines: Lines,
    pub warnings: Vec<Warning>,
}

impl Table {
    pub fn new(file: &str, matrix: Matrix, columns: Vec<Column>) -> Self {
        Self {
            file: file.into(),
            matrix,
            columns,
            lines: Lines::default(),
            warnings: Vec::new(),
        }
    }

    pub fn rows(&self) -> usize {
        match self.matrix.view() {
            Block::F32(cells) => cells.nrows(),
            Block::F64(cells) => cells.nrows(),
        }
    }

    /// `line 12`, or `row 11` in a format without lines.
    pub fn place(&self, row: usize) -> String {
        match self.lines.line(row) {
            Some(line) => format!("line {line}"),
            None => format!("row {}", row + 1),
        }
    }

    /// An error about one cell. `fault` follows the column's name.
    pub fn error(&self, row: usize, column: usize, fault: &str) -> Error {
        let (place, name) = (self.place(row), quote(&self.columns[column].name));
        Error::Data(format!("{}, {place}: column {name} {fault}", self.file))
    }

    pub fn cell(&self, row: usize, column: usize) -> f64 {
        cell_of(&self.matrix.view(), [row, self.columns[column].at])
    }

    /// A copy of a column's cells.
    pub fn cells(&self, column: usize) -> Vec<f64> {
        fn gather<T: Copy + Into<f64> + Sync>(cells: ArrayView1<'_, T>) -> Vec<f64> {
            let rows = (0..cells.len()).into_par_iter().with_min_len(1 << 12);
            rows.map(|row| cells[row].into()).collect()
        }
        match self.matrix.view() {
            Block::F32(cells) => gather(cells.column(self.columns[column].at)),
            Block::F64(cells) => gather(cells.column(self.columns[column].at)),
        }
    }

    /// The distinct values of a column among the rows that are `chosen`. Others get no code.
    pub fn distinct(&self, column: usize, chosen: &[bool]) -> Distinct {
        self.distinct_of(column, &self.cells(column), chosen)
    }

    /// The same, for a caller that has the column's cells at hand.
    pub fn distinct_of(&self, column: usize, cells: &[f64], chosen: &[bool]) -> Distinct {
        const FEW: usize = 8;
        let column = &self.columns[column];
        let mut values: Vec<Value> = Vec::new();
        // Hashing costs more than a short search, and most targets have two values.
        let (mut few, mut many) = (Vec::new(), HashMap::new());
        let mut code = |row: usize, cell: f64| {
            if !chosen[row] || cell.is_nan() && column.word(cell).is_none() {
                return None;
            }
            let key = if cell == 0.0 { 0 } else { cell.to_bits() };
            let code = match few.iter().position(|&known| known == key) {
                Some(code) => code,
                None if few.len() < FEW => {
                    few.push(key);
                    values.len()
                }
                None => *many.entry(key).or_insert(values.len()),
            };
            if code == values.len() {
                values.push(Value {
                    label: column.label(cell)?,
                    number: (!cell.is_nan()).then_some(cell),
                    count: 0,
                    first_row: row,
                });
            }
            values[code].count += 1;
            Some(code as u32)
        };
        let codes = (cells.iter().enumerate().map(|(row, &c)| code(row, c))).collect();
        Distinct { values, codes }
    }
}
