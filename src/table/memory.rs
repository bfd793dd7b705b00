//! Tables that are built in memory.

use super::cell::{CellReader, Words, tidy};
use super::columns::Table;
use super::matrix::grow;
use super::names::Names;
use super::source::{Reader, Source, Wanted};
use crate::{Error, Result};

/// The values of a column. NaN and `None` are missing.
pub enum Values {
    Numbers(Vec<f64>),
    Text(Vec<Option<String>>),
}

impl Source {
    /// Named columns, whose text `cells` reads as it would a file's. Messages call them `title`.
    pub fn in_memory(title: &str, columns: Vec<(&str, Values)>, cells: CellReader) -> Self {
        let names = columns.iter().map(|(name, _)| tidy(name).into()).collect();
        let values = Vec::from_iter(columns.into_iter().map(|(_, values)| values));
        Self::new(Names::new(title, names), cells, values)
    }
}

impl Reader for Vec<Values> {
    fn read(self: Box<Self>, wanted: &[Wanted], reader: &CellReader) -> Result<Table> {
        let length = |values: &Values| match values {
            Values::Numbers(numbers) => numbers.len(),
            Values::Text(texts) => texts.len(),
        };
        let (rows, width) = (self.first().map_or(0, length), wanted.len());
        if self.iter().any(|values| length(values) != rows) {
            return Err(Error::Data("the columns differ in length".into()));
        }
        let (mut cells, mut words) = (Vec::new(), vec![Words::default(); width]);
        grow(&mut cells, rows * width, "the data")?;
        for row in 0..rows {
            for (slot, &(column, reading)) in wanted.iter().enumerate() {
                cells[row * width + slot] = match &self[column] {
                    Values::Numbers(numbers) => reader.number(numbers[row]),
                    Values::Text(texts) => {
                        let text = texts[row].as_deref().unwrap_or_default();
                        reader.read(text, reading, |word| words[slot].cell(word))
                    }
                };
            }
        }
        Table::of_rows(rows, cells, words)
    }
}
