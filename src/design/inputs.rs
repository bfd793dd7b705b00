//! The columns that a design reads, with their labels matched and their gaps filled.

use std::collections::HashMap;
use std::sync::Arc;

use super::formula::{Columns, Kind};
use super::learnt::{Design, Input};
use crate::data::Factor;
use crate::table::{ColumnView, Table};

/// Some rows, ready for [`Design::encode`]. Cloning shares them.
#[derive(Clone)]
pub struct Inputs {
    pub(super) table: Arc<Table>,
    pub(super) held: Vec<Held>,
    /// An input, and what is added to it in each row.
    pub(super) nudge: Option<(usize, Arc<[f64]>)>,
}

#[derive(Clone)]
pub(super) enum Held {
    /// Numbers as the table has them, with what fills any gaps.
    Column(Option<f64>),
    Constant(f64),
    /// Places among a category's labels, or [`Factor::NONE`].
    Codes(Arc<Vec<u32>>),
}

/// What to do to one input, in every row.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Change {
    /// Sets a category to the label in this place, the reference being 0.
    Level(u32),
    /// Sets a number.
    Value(f64),
}

impl Held {
    pub(super) fn cells(&self, column: ColumnView<'_>, nudge: Option<&[f64]>) -> Vec<f64> {
        let mut cells = match self {
            Self::Column(_) => column.cells(),
            Self::Constant(value) => vec![*value; column.table.rows()],
            Self::Codes(codes) => {
                let cell = |&code: &u32| {
                    if code == Factor::NONE {
                        f64::NAN
                    } else {
                        code.into()
                    }
                };
                codes.iter().map(cell).collect()
            }
        };
        if let Self::Column(Some(mean)) = self {
            (cells.iter_mut().filter(|cell| cell.is_nan())).for_each(|cell| *cell = *mean);
        }
        if let Some(by) = nudge {
            cells.iter_mut().zip(by).for_each(|(cell, by)| *cell += by);
        }
        cells
    }
}

impl Inputs {
    pub(super) fn new(table: &Arc<Table>, held: Vec<Held>) -> Self {
        Self {
            table: table.clone(),
            held,
            nudge: None,
        }
    }

    /// The same rows, with one input changed.
    pub fn with(&self, input: usize, change: Change) -> Self {
        let mut changed = self.clone();
        match change {
            Change::Level(code) => {
                changed.held[input] = Held::Codes(Arc::new(vec![code; self.table.rows()]));
            }
            Change::Value(value) => changed.held[input] = Held::Constant(value),
        }
        changed
    }

    /// The same rows, with these steps added to a number, to measure a slope. What jumps with it,
    /// such as `x > 3` and `cut(x)`, stays as it is.
    pub fn nudged(&self, input: usize, steps: Arc<[f64]>) -> Self {
        Self {
            nudge: Some((input, steps)),
            ..self.clone()
        }
    }

    /// What is added to this input.
    pub(super) fn nudge_of(&self, input: usize) -> Option<&[f64]> {
        let (_, steps) = self.nudge.as_ref().filter(|(nudged, _)| *nudged == input)?;
        Some(steps)
    }

    /// An input's numbers, or its places among its labels. A dropped row may hold anything.
    pub fn values(&self, input: usize) -> Vec<f64> {
        self.held[input].cells(self.table.column(input), None)
    }

    pub(super) fn named<'a>(&'a self, design: &'a Design) -> NamedInputs<'a> {
        NamedInputs {
            inputs: self,
            design,
            places: design.inputs.iter().map(Input::name).zip(0..).collect(),
        }
    }
}

/// Inputs as a formula finds them.
pub(super) struct NamedInputs<'a> {
    pub inputs: &'a Inputs,
    design: &'a Design,
    places: HashMap<&'a str, usize>,
}

impl NamedInputs<'_> {
    /// Where the matrix has the numbers of this name, and what fills their gaps.
    pub fn in_place(&self, name: &str) -> Option<(usize, Option<f64>)> {
        let (inputs, index) = (self.inputs, *self.places.get(name)?);
        match inputs.held[index] {
            Held::Column(impute) if inputs.nudge_of(index).is_none() => {
                Some((inputs.table.columns[index].at, impute))
            }
            _ => None,
        }
    }
}

impl Columns for NamedInputs<'_> {
    fn kind(&self, name: &str) -> Option<Kind> {
        let index = *self.places.get(name)?;
        Some(match &self.design.inputs[index] {
            Input::Category(own) => Kind::Labels(own.coded_labels().map(Into::into).collect()),
            Input::Number { impute: None, .. } => {
                Kind::of_numbers(&self.inputs.table.columns[index])
            }
            Input::Number { .. } => Kind::Numbers,
        })
    }

    fn cells(&self, name: &str, unmoved: bool) -> Vec<f64> {
        let (Inputs { table, held, .. }, index) = (self.inputs, self.places[name]);
        let nudge = self.inputs.nudge_of(index).filter(|_| !unmoved);
        held[index].cells(table.column(index), nudge)
    }
}
