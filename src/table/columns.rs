//! The chosen columns of a source.

use std::collections::HashMap;
use std::ops::Deref;

use ndarray::Array2;
use rayon::prelude::*;

use super::cell::{Words, word_index};
use super::matrix::{Matrix, with_cells};
use crate::base::wording::quote;
use crate::{Error, Result, SparseRows, Warning};

/// One column of a table.
#[derive(Default)]
pub struct Column {
    pub name: String,
    /// Its place in the matrix. The places of sparse columns follow those.
    pub at: usize,
    pub words: Vec<String>,
    /// Numbers that the file spells its own way, such as `TRUE` or `+1`.
    pub spellings: Vec<(f64, String)>,
    pub declared: Declared,
    /// What its numbers count, where the source says: `$`, `%`, or a unit of time.
    pub unit: Option<String>,
}

/// What a source says that a column holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Declared {
    #[default]
    Nothing,
    /// Text or categories, even where they look like numbers.
    Labels,
    /// The same in a sheet, where numbers often become text by accident.
    LooseLabels,
    /// Labels of codes. The column's words are in the order of the codes.
    OrderedLabels,
    /// Something that no cell can hold, such as `lists or records`. The cells are missing.
    Unusable(&'static str),
}

impl Declared {
    pub fn is_labels(self) -> bool {
        matches!(self, Self::Labels | Self::LooseLabels | Self::OrderedLabels)
    }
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
#[derive(Default)]
pub struct Distinct {
    /// In order of first appearance.
    pub values: Vec<Value>,
    /// Each row's index into `values`, or `None` where it is missing.
    pub codes: Vec<Option<u32>>,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Value {
    pub label: String,
    /// `None` for a word.
    pub number: Option<f64>,
    pub count: usize,
    pub first_row: usize,
}

/// Columns in the order that they were asked for.
pub struct Table {
    /// What messages call it.
    pub file: String,
    pub matrix: Matrix,
    /// The cells of any columns that are mostly zeros. Those hold only finite numbers.
    pub sparse: Option<SparseRows<'static>>,
    pub columns: Vec<Column>,
    /// Empty for a format that has no lines.
    pub lines: Lines,
    pub warnings: Vec<Warning>,
}

impl Table {
    pub fn new(matrix: Matrix, columns: Vec<Column>) -> Self {
        Self {
            file: String::new(),
            matrix,
            sparse: None,
            columns,
            lines: Lines::default(),
            warnings: Vec::new(),
        }
    }

    /// From row-major cells, and the words of each column.
    pub fn of_rows(rows: usize, cells: Vec<f64>, words: Vec<Words>) -> Result<Self> {
        let array = Array2::from_shape_vec((rows, words.len()), cells);
        let matrix = Matrix::Owned(array.map_err(|e| Error::Data(e.to_string()))?);
        let columns = words.into_iter().enumerate();
        let columns = columns.map(|(at, words)| Column::at(at, words.into_list()));
        Ok(Self::new(matrix, columns.collect()))
    }

    /// Multiplies the numbers of a column. Only cells that were read, not mapped, can have a unit.
    pub fn rescale(&mut self, column: usize, scale: impl Fn(f64) -> f64) {
        if let (None, Matrix::Owned(cells)) =
            (self.sparse_place(self.columns[column].at), &mut self.matrix)
        {
            let cells = cells.column_mut(self.columns[column].at).into_iter();
            (cells.filter(|cell| !cell.is_nan())).for_each(|cell| *cell = scale(*cell));
        }
    }

    pub fn rows(&self) -> usize {
        with_cells!(self.matrix, |cells| cells.nrows())
    }

    /// Which of the sparse columns has the place `at`, if one has.
    pub fn sparse_place(&self, at: usize) -> Option<usize> {
        self.sparse.as_ref()?;
        at.checked_sub(with_cells!(self.matrix, |cells| cells.ncols()))
    }

    /// `line 12`, or `row 11` in a format without lines.
    pub fn place(&self, row: usize) -> String {
        match self.lines.line(row) {
            Some(line) => format!("line {line}"),
            None => format!("row {}", row + 1),
        }
    }

    pub fn column(&self, index: usize) -> ColumnView<'_> {
        let (table, column) = (self, &self.columns[index]);
        ColumnView { table, column }
    }
}

/// A column together with its cells.
#[derive(Clone, Copy)]
pub struct ColumnView<'t> {
    pub table: &'t Table,
    column: &'t Column,
}

impl Deref for ColumnView<'_> {
    type Target = Column;

    fn deref(&self) -> &Column {
        self.column
    }
}

impl ColumnView<'_> {
    /// A message about one cell. `fault` follows the column's name.
    pub fn remark(self, row: usize, fault: &str) -> String {
        let (place, name) = (self.table.place(row), quote(&self.name));
        format!("{}, {place}: column {name} {fault}", self.table.file)
    }

    pub fn error(self, row: usize, fault: &str) -> Error {
        Error::Data(self.remark(row, fault))
    }

    pub fn is_sparse(self) -> bool {
        self.table.sparse_place(self.at).is_some()
    }

    pub fn cell(self, row: usize) -> f64 {
        if let (Some(sparse), Some(j)) = (&self.table.sparse, self.table.sparse_place(self.at)) {
            return sparse.value(row, j);
        }
        with_cells!(self.table.matrix, |cells| f64::from(cells[[row, self.at]]))
    }

    /// A copy of the cells.
    pub fn cells(self) -> Vec<f64> {
        let (rows, at) = ((0..self.table.rows()).into_par_iter(), self.at);
        if self.is_sparse() {
            return rows
                .with_min_len(1 << 12)
                .map(|row| self.cell(row))
                .collect();
        }
        with_cells!(self.table.matrix, |cells| {
            let cell = |row| f64::from(cells[[row, at]]);
            rows.with_min_len(1 << 12).map(cell).collect()
        })
    }

    /// The distinct values among the rows that are `chosen`. Others get no code.
    pub fn distinct(self, chosen: &[bool]) -> Distinct {
        self.distinct_of(&self.cells(), chosen)
    }

    /// The same, for a caller that has the cells at hand.
    pub fn distinct_of(self, cells: &[f64], chosen: &[bool]) -> Distinct {
        const SMALL: f64 = (1 << 22) as f64;
        let mut values: Vec<Value> = Vec::new();
        // Words and small whole numbers, which most labels are, need no hashing.
        let (mut direct, mut others) = (Vec::new(), HashMap::new());
        let mut code = |row: usize, cell: f64| {
            if !chosen[row] || cell.is_nan() && self.word(cell).is_none() {
                return None;
            }
            let whole = (cell < SMALL && f64::from(cell as u32) == cell).then_some(cell as usize);
            let code = match word_index(cell).or(whole.map(|whole| self.words.len() + whole)) {
                Some(slot) => {
                    if slot >= direct.len() {
                        direct.resize(slot + 1, u32::MAX);
                    }
                    direct[slot] = direct[slot].min(values.len() as u32);
                    direct[slot] as usize
                }
                None => *others.entry(cell.to_bits()).or_insert(values.len()),
            };
            if code == values.len() {
                values.push(Value {
                    label: self.label(cell)?,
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
