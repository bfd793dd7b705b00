//! A target that is an expression, such as `log(wage)`, as a table of its own.

use ndarray::Array2;

use super::formula::{
    Columns, Formula, Kind, LocalSample, evaluate_saved, parse_saved, settle_all,
};
use crate::base::wording::{list, quote};
use crate::table::{Column, ColumnView, Lines, Matrix, Table, Words};
use crate::{Error, Result};

/// The columns that a formula's left side reads.
pub struct TargetColumns<'a> {
    table: &'a Table,
    /// Each with the name that the formula has for it.
    columns: &'a [(usize, String)],
    /// The rows that have weight.
    live: &'a [bool],
}

impl<'a> TargetColumns<'a> {
    pub fn new(table: &'a Table, columns: &'a [(usize, String)], live: &'a [bool]) -> Self {
        Self {
            table,
            columns,
            live,
        }
    }

    fn find(&self, name: &str) -> Option<ColumnView<'a>> {
        let (index, _) = self.columns.iter().find(|(_, own)| own == name)?;
        Some(self.table.column(*index))
    }

    /// The formula's targets, as a recipe holds them.
    pub fn settle(&self, formula: &Formula) -> Result<Vec<String>> {
        let sample = LocalSample {
            columns: self,
            fitted: self.live,
            seen: self.live,
        };
        settle_all(&formula.targets, &formula.text, &sample)
    }

    /// A column for each of a recipe's targets.
    pub fn compute(&self, values: &[String], names: &[String]) -> Result<Table> {
        let rows = self.table.rows();
        let (mut cells, mut columns) = (Array2::zeros((rows, values.len())), Vec::new());
        for (at, (value, name)) in values.iter().zip(names).enumerate() {
            let (series, expr) = (evaluate_saved(value, self, true)?, parse_saved(value)?);
            let read = Vec::from_iter(expr.columns().into_iter().filter_map(|own| self.find(own)));
            let is_complete = |row| read.iter().all(|own| own.label(own.cell(row)).is_some());
            let is_faulty =
                |&row: &usize| self.live[row] && !series.at(row).is_finite() && is_complete(row);
            if let Some(row) = (0..rows).find(is_faulty) {
                return Err(undefined(name, self.table, &read, row));
            }
            let (mut column, mut words) = (Column::at(at, Vec::new()), Words::default());
            for (row, cell) in cells.column_mut(at).into_iter().enumerate() {
                *cell = match (series.at(row), &series.kind) {
                    (gap, _) if gap.is_nan() => f64::NAN,
                    (code, Kind::Labels(labels)) => words.cell(&labels[code as usize]),
                    (number, _) => number,
                };
            }
            if series.kind == Kind::Truths {
                column.spellings = [0.0, 1.0].map(|x| (x, series.kind.label(x))).into();
            }
            (column.name, column.words) = (name.clone(), words.into_list());
            columns.push(column);
        }
        let jumps = self.table.lines.jumps.clone();
        Ok(Table {
            file: self.table.file.clone(),
            lines: Lines { jumps },
            ..Table::new(Matrix::Owned(cells), columns)
        })
    }

    /// The labels of a column that has words, those first, and each row's place among them.
    fn labels(&self, column: ColumnView<'_>) -> Option<(Vec<String>, Vec<f64>)> {
        let distinct = (!column.words.is_empty()).then(|| column.distinct(self.live))?;
        let mut order = Vec::from_iter(0..distinct.values.len());
        order.sort_by_key(|&code| distinct.values[code].number.is_some());
        order
            .first()
            .filter(|&&code| distinct.values[code].number.is_none())?;
        let mut places = vec![0.0; order.len()];
        (order.iter().enumerate()).for_each(|(place, &code)| places[code] = place as f64);
        let place = |code: &Option<u32>| code.map_or(f64::NAN, |code| places[code as usize]);
        Some((
            order
                .iter()
                .map(|&code| distinct.values[code].label.clone())
                .collect(),
            distinct.codes.iter().map(place).collect(),
        ))
    }
}

impl Columns for TargetColumns<'_> {
    fn kind(&self, name: &str) -> Option<Kind> {
        let column = self.find(name)?;
        Some((self.labels(column)).map_or(Kind::of_numbers(&column), |own| Kind::Labels(own.0)))
    }

    fn cells(&self, name: &str, _: bool) -> Vec<f64> {
        let cells = |column| {
            self.labels(column)
                .map_or_else(|| column.cells(), |own| own.1)
        };
        self.find(name).map(cells).unwrap_or_default()
    }
}

/// The refusal of a row whose `columns` give a part of the formula no value. R would drop some
/// such rows, but they mostly mean that the formula is wrong for the data.
pub(super) fn undefined(
    name: &str,
    table: &Table,
    columns: &[ColumnView<'_>],
    row: usize,
) -> Error {
    let cell = |own: &ColumnView<'_>| {
        let label = own.label(own.cell(row)).unwrap_or_else(|| "missing".into());
        match own.word(own.cell(row)) {
            Some(word) => format!("{} is {}", quote(&own.name), quote(word)),
            None => format!("{} is {label}", quote(&own.name)),
        }
    };
    let mut cells = Vec::from_iter(columns.iter().map(cell));
    cells.dedup();
    Error::Data(format!(
        "{}, {}: {} has no finite value where {}; change the formula, or leave such rows out",
        table.file,
        table.place(row),
        quote(name),
        list(cells.into_iter())
    ))
}
