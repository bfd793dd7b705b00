//! Tables whose columns are in memory, as those of a data frame are.

use std::borrow::Cow;
use std::collections::HashMap;

use rayon::prelude::*;

use super::cell::{CellReader, Reading, Words, tidy};
use super::columns::{Declared, Table};
use super::matrix::{check_cells, grow};
use super::names::Names;
use super::notation::Notation;
use super::source::{Reader, Source};
use crate::{Error, Result};

/// What messages call such a table.
const TITLE: &str = "the table";

/// The values of a column. NaN is missing.
#[derive(Clone, Debug)]
pub enum Values<'a> {
    Numbers(Cow<'a, [f64]>),
    /// 0 and 1.
    Truths(Cow<'a, [f64]>),
    /// In one of NumPy's units, such as `s` or `D since 1970`.
    Times(Cow<'a, [f64]>, String),
    Text(Coded<'a>),
    /// Labels whose order is that of their levels.
    Categories(Coded<'a>),
    /// So many rows of lists or records.
    Nested(usize),
}

/// A code for each row. One that is no index of a label is missing.
#[derive(Clone, Debug)]
pub struct Coded<'a> {
    pub codes: Cow<'a, [i32]>,
    pub labels: Vec<String>,
}

impl Coded<'static> {
    /// Starts with the `known` labels, and adds others as they come.
    pub fn of<S: AsRef<str>>(known: Vec<String>, rows: impl Iterator<Item = Option<S>>) -> Self {
        let (mut places, mut labels) = (HashMap::<String, i32>::new(), Vec::new());
        let mut code = |label: &str| match places.get(label) {
            Some(&code) => code,
            None => {
                labels.push(label.to_owned());
                *places
                    .entry(label.into())
                    .or_insert(labels.len() as i32 - 1)
            }
        };
        known.iter().for_each(|label| _ = code(label));
        let codes = rows
            .map(|label| label.map_or(-1, |label| code(label.as_ref())))
            .collect();
        Self { codes, labels }
    }
}

impl Values<'_> {
    pub fn rows(&self) -> usize {
        match self {
            Self::Numbers(cells) | Self::Truths(cells) | Self::Times(cells, _) => cells.len(),
            Self::Text(coded) | Self::Categories(coded) => coded.codes.len(),
            Self::Nested(rows) => *rows,
        }
    }

    /// The cell of each label, so that text is read once however many rows have it.
    fn cells_of_labels(
        &self,
        reading: Reading,
        reader: &CellReader,
        words: &mut Words,
    ) -> Vec<f64> {
        let (Self::Text(coded) | Self::Categories(coded)) = self else {
            return Vec::new();
        };
        let cell = |label: &String| {
            reader.read(label, reading.of_declared_text(), |word| words.cell(word))
        };
        coded.labels.iter().map(cell).collect()
    }
}

impl Source {
    /// Columns of these names, which `reader` makes into a table with [`Table::of_columns`].
    pub fn in_memory(names: &[String], markers: &[String], reader: impl Reader + 'static) -> Self {
        let names = Names::new(TITLE, names.iter().map(|name| tidy(name).into()).collect());
        Self::new(names, CellReader::new(Notation::PLAIN, markers), reader)
    }
}

impl Table {
    /// Copies columns of so many `rows`, whose text `reader` takes as it would a file's.
    pub fn of_columns(
        rows: usize,
        columns: &[(&Values<'_>, Reading)],
        reader: &CellReader,
    ) -> Result<Self> {
        /// The cells that a task fills, few enough to stay in the cache.
        const BLOCK_CELLS: usize = 1 << 13;
        if columns.iter().any(|(values, _)| values.rows() != rows) {
            return Err(Error::Data("the columns differ in length".into()));
        }
        let width = columns.len();
        check_cells(TITLE, rows as u128, width)?;
        let (mut cells, mut words) = (Vec::new(), vec![Words::default(); width]);
        let of_labels = Vec::from_iter(
            (columns.iter().zip(&mut words))
                .map(|((values, reading), words)| values.cells_of_labels(*reading, reader, words)),
        );
        grow(&mut cells, rows * width, TITLE)?;
        let step = (BLOCK_CELLS / width.max(1)).max(8);
        cells
            .par_chunks_mut(step * width.max(1))
            .enumerate()
            .for_each(|(block, cells)| {
                for (slot, (values, _)) in columns.iter().enumerate() {
                    let (out, first) = (cells[slot..].iter_mut().step_by(width), block * step);
                    match values {
                        Values::Numbers(own) | Values::Truths(own) | Values::Times(own, _) => {
                            out.zip(&own[first..])
                                .for_each(|(out, &x)| *out = reader.number(x));
                        }
                        Values::Text(own) | Values::Categories(own) => {
                            let cell = |code: i32| {
                                of_labels[slot].get(code as usize).map_or(f64::NAN, |&x| x)
                            };
                            out.zip(&own.codes[first..])
                                .for_each(|(out, &code)| *out = cell(code));
                        }
                        Values::Nested(_) => out.for_each(|out| *out = f64::NAN),
                    }
                }
            });
        let mut table = Self::of_rows(rows, cells, words)?;
        for (column, (values, _)) in table.columns.iter_mut().zip(columns) {
            match values {
                Values::Numbers(_) => {}
                Values::Truths(_) => {
                    column.spellings = vec![(0.0, "False".into()), (1.0, "True".into())]
                }
                Values::Times(_, unit) => column.unit = Some(unit.clone()),
                Values::Text(_) => column.declared = Declared::LooseLabels,
                Values::Categories(_) => column.declared = Declared::OrderedLabels,
                Values::Nested(_) => column.declared = Declared::Unusable("lists or records"),
            }
        }
        Ok(table)
    }
}
