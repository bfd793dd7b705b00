//! A data frame as a source of the library's tables. `_table.py` gives its columns.

use std::borrow::Cow;

use gradfit::Error;
use gradfit::internal::table::{CellReader, Coded, Reader, Source, Table, Values, Wanted};
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

/// Only the columns that are wanted are ever converted.
#[derive(FromPyObject)]
pub struct Frame {
    names: Vec<String>,
    rows: usize,
    column: Py<PyAny>,
}

#[derive(FromPyObject)]
struct Column<'py> {
    kind: String,
    numbers: PyReadonlyArray1<'py, f64>,
    codes: PyReadonlyArray1<'py, i32>,
    labels: Vec<String>,
    unit: String,
}

impl Column<'_> {
    fn values(&mut self, rows: usize) -> PyResult<Values<'_>> {
        let numbers = Cow::Borrowed(self.numbers.as_slice()?);
        let coded = Coded {
            codes: Cow::Borrowed(self.codes.as_slice()?),
            labels: std::mem::take(&mut self.labels),
        };
        Ok(match &*self.kind {
            "numbers" => Values::Numbers(numbers),
            "truths" => Values::Truths(numbers),
            "times" => Values::Times(numbers, self.unit.clone()),
            "text" => Values::Text(coded),
            "categories" => Values::Categories(coded),
            _ => Values::Nested(rows),
        })
    }
}

impl Frame {
    pub fn source(self, markers: &[String]) -> Source {
        Source::in_memory(&self.names.clone(), markers, self)
    }
}

impl Reader for Frame {
    fn read(self: Box<Self>, wanted: &[Wanted], cells: &CellReader) -> gradfit::Result<Table> {
        let unreadable = |place: usize| {
            let name = &self.names[place];
            move |cause: PyErr| Error::Data(format!("column {name:?} cannot be read: {cause}"))
        };
        Python::attach(|py| {
            let fetch = |place: usize| self.column.bind(py).call1((place,))?.extract();
            let columns = wanted
                .iter()
                .map(|&(place, _)| fetch(place).map_err(unreadable(place)));
            let mut columns: Vec<Column<'_>> = columns.collect::<Result<_, _>>()?;
            let values = (columns.iter_mut().zip(wanted))
                .map(|(column, &(place, _))| column.values(self.rows).map_err(unreadable(place)));
            let values = values.collect::<Result<Vec<_>, _>>()?;
            let readings = wanted.iter().map(|&(_, reading)| reading);
            let (chosen, rows) = (Vec::from_iter(values.iter().zip(readings)), self.rows);
            py.detach(|| Table::of_columns(rows, &chosen, cells))
        })
    }
}
