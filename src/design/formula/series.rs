//! The values of an expression.

use rayon::prelude::*;

use super::syntax::number_text;
use crate::table::{Column, truth_value};

/// The rows that repay the start of a task.
const TASK_ROWS: usize = 1 << 14;

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Numbers,
    /// 0 and 1, which are numbers in arithmetic and a factor in a term.
    Truths,
    /// Indices into these, whose order is that of a factor's levels.
    Labels(Vec<String>),
}

/// A cell for each row, or one for them all. NaN is no value.
#[derive(Clone, Debug)]
pub struct Series {
    pub cells: Vec<f64>,
    pub kind: Kind,
}

impl Kind {
    /// Of a column without words.
    pub fn of_numbers(column: &Column) -> Self {
        match column
            .spellings
            .first()
            .and_then(|(_, text)| truth_value(text))
        {
            Some(_) => Self::Truths,
            None => Self::Numbers,
        }
    }

    /// What a cell is called as a level.
    pub fn label(&self, cell: f64) -> String {
        match self {
            Self::Labels(labels) => labels[cell as usize].clone(),
            Self::Truths => if cell == 0.0 { "FALSE" } else { "TRUE" }.into(),
            // Codes keep all their digits.
            Self::Numbers if cell.fract() == 0.0 && cell.abs() < 1e19 => (cell + 0.0).to_string(),
            Self::Numbers => number_text(rounded(cell, 15)),
        }
    }
}

/// To so many significant digits.
pub fn rounded(number: f64, digits: usize) -> f64 {
    format!("{number:.*e}", digits - 1)
        .parse()
        .unwrap_or(number)
}

impl Series {
    pub fn constant(cell: f64, kind: Kind) -> Self {
        let cells = vec![cell];
        Self { cells, kind }
    }

    pub fn at(&self, row: usize) -> f64 {
        self.cells[if self.cells.len() == 1 { 0 } else { row }]
    }

    /// A cell without a value stays so, here and in [`Self::zip`].
    pub fn map(mut self, kind: Kind, change: impl Fn(f64) -> f64 + Sync) -> Self {
        let cells = self.cells.par_iter_mut().with_min_len(TASK_ROWS);
        cells.filter(|x| !x.is_nan()).for_each(|x| *x = change(*x));
        Self { kind, ..self }
    }

    pub fn zip(self, other: Self, kind: Kind, join: impl Fn(f64, f64) -> f64 + Sync) -> Self {
        Self::from_rows(&[&self, &other], kind, |row| {
            let (a, b) = (self.at(row), other.at(row));
            match a.is_nan() || b.is_nan() {
                true => f64::NAN,
                false => join(a, b),
            }
        })
    }

    /// With as many cells as `parts` have.
    pub fn from_rows(parts: &[&Self], kind: Kind, cell: impl Fn(usize) -> f64 + Sync) -> Self {
        let mut lengths = parts.iter().map(|part| part.cells.len());
        let rows = (0..lengths.find(|&length| length != 1).unwrap_or(1)).into_par_iter();
        let cells = rows.with_min_len(TASK_ROWS).map(&cell).collect();
        Self { cells, kind }
    }

    /// The same labels, as indices into `all`, which is sorted and has them.
    pub fn among(self, all: &[String]) -> Self {
        let Kind::Labels(own) = &self.kind else {
            return self;
        };
        let places = Vec::from_iter(own.iter().map(|l| all.partition_point(|other| other < l)));
        self.map(Kind::Labels(all.to_vec()), |cell| {
            places[cell as usize] as f64
        })
    }
}
