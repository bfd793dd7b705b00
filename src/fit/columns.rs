//! Named columns in memory, for formulas.

use std::sync::Arc;

use ndarray::Array2;

use crate::design::Roles;
use crate::model::NewRows;
use crate::table::{CellReader, Coded, Reader, Source, Table, Values, Wanted};
use crate::{Device, Model, Result};

/// Named columns of equal length, for [`FitOptions::fit_formula`](crate::FitOptions::fit_formula)
/// and [`Model::predict_columns`]. Cloning shares them.
///
/// They are read as a file's would be. NaN and empty text are missing values.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Columns {
    names: Vec<String>,
    values: Vec<Arc<Values<'static>>>,
    pub(super) device: Option<Device>,
}

impl Columns {
    /// No columns yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a column of numbers.
    pub fn numbers(self, name: &str, values: impl IntoIterator<Item: Into<f64>>) -> Self {
        self.with(
            name,
            Values::Numbers(values.into_iter().map(Into::into).collect()),
        )
    }

    /// Adds a column of text. Its levels are in byte order.
    pub fn text(self, name: &str, values: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.with(
            name,
            Values::Text(Coded::of(Vec::new(), values.into_iter().map(Some))),
        )
    }

    /// Adds a factor: its levels, the reference first, and each row's index among them.
    /// An index past the last level is a missing value.
    pub fn factor(
        self,
        name: &str,
        levels: impl IntoIterator<Item: Into<String>>,
        codes: impl IntoIterator<Item = usize>,
    ) -> Self {
        let coded = Coded {
            codes: codes
                .into_iter()
                .map(|code| code.try_into().unwrap_or(-1))
                .collect(),
            labels: levels.into_iter().map(Into::into).collect(),
        };
        self.with(name, Values::Categories(coded))
    }

    /// Chooses the device. The default is [`Device::auto`].
    pub fn on(mut self, device: Device) -> Self {
        self.device = Some(device);
        self
    }

    fn with(mut self, name: &str, values: Values<'static>) -> Self {
        self.names.push(name.into());
        self.values.push(Arc::new(values));
        self
    }

    #[doc(hidden)]
    pub fn source(&self, markers: &[String]) -> Source {
        Source::in_memory(&self.names, markers, self.clone())
    }
}

impl Reader for Columns {
    fn read(self: Box<Self>, wanted: &[Wanted], cells: &CellReader) -> Result<Table> {
        let chosen = wanted
            .iter()
            .map(|&(column, reading)| (&*self.values[column], reading));
        let rows = self.values.first().map_or(0, |values| values.rows());
        Table::of_columns(rows, &Vec::from_iter(chosen), cells)
    }
}

impl Model {
    /// As [`Self::predict`], for columns that are found by name and treated as the fit's were.
    /// Offsets come from their columns too.
    ///
    /// A row with a missing value, or with a level that the fit has not seen, gets NaN.
    pub fn predict_columns(&self, columns: &Columns) -> Result<Array2<f64>> {
        let device = columns.device.clone().unwrap_or_else(Device::auto);
        self.new_rows(columns)?.predict(device)
    }

    /// Likewise, as [`Self::predict_intervals`].
    pub fn predict_column_intervals(&self, columns: &Columns) -> Result<Array2<f64>> {
        self.new_rows(columns)?.intervals()
    }

    fn new_rows(&self, columns: &Columns) -> Result<NewRows<'_>> {
        let source = columns.source(&self.encoding.missing_markers);
        NewRows::for_prediction(self, source, &Roles::default(), &[])
    }
}
