//! A formula with all that it learnt from the rows, as a model file holds it.

use std::collections::HashSet;

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::parse::parse_saved;
use super::polynomial::Recurrence;
use super::spline::Spline;
use crate::base::limits;

/// Expressions are kept as text, with the numbers that they learnt written in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// As the user wrote it.
    pub text: String,
    pub intercept: bool,
    /// Empty where the target is a column as it stands.
    pub targets: Vec<String>,
    pub variables: Vec<Variable>,
    /// Their features, in this order, are the model's.
    pub terms: Vec<Product>,
    pub offsets: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// As R prints it.
    pub name: String,
    /// The expression that `coding` turns into columns.
    pub value: String,
    #[serde(flatten)]
    pub coding: Coding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Coding {
    Number,
    /// The reference comes first.
    Factor {
        levels: Vec<String>,
    },
    Powers {
        degree: usize,
    },
    Polynomial(Recurrence),
    Spline(Spline),
}

/// A term: every product of one column from each of its variables, the first changing fastest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Product {
    pub variables: Vec<usize>,
    /// The factors among them whose reference has a column too.
    pub with_reference: Vec<usize>,
}

impl Coding {
    /// The number of its columns, a factor's reference included.
    pub fn width(&self) -> usize {
        match self {
            Self::Number => 1,
            Self::Factor { levels } => levels.len(),
            Self::Powers { degree } => *degree,
            Self::Polynomial(recurrence) => recurrence.centers.len(),
            Self::Spline(spline) => spline.width(),
        }
    }

    fn is_sound(&self) -> bool {
        match self {
            Self::Factor { levels } => HashSet::<_>::from_iter(levels).len() == levels.len(),
            Self::Polynomial(own) => own.norms.len() == own.centers.len() + 1,
            Self::Spline(spline) => spline.is_sound(),
            Self::Number | Self::Powers { .. } => true,
        }
    }

    /// Rows x columns, for all but a factor.
    pub fn columns(&self, values: Vec<f64>) -> Array2<f64> {
        const TASK_ROWS: usize = 1 << 12;
        let width = self.width();
        if *self == Self::Number {
            return ndarray::Array1::from(values).insert_axis(ndarray::Axis(1));
        }
        let mut columns = Array2::zeros((values.len(), width));
        let basis = match self {
            Self::Spline(spline) => Some(spline.basis()),
            _ => None,
        };
        let blocks = (columns.as_slice_mut().unwrap_or_default()).par_chunks_mut(TASK_ROWS * width);
        blocks
            .zip(values.par_chunks(TASK_ROWS))
            .for_each(|(block, values)| {
                let mut room = vec![0.0; basis.as_ref().map_or(0, |basis| basis.room())];
                for (out, &x) in block.chunks_exact_mut(width).zip(values) {
                    match (self, &basis) {
                        (_, Some(basis)) => basis.fill(x, &mut room, out),
                        (Self::Polynomial(own), _) => _ = own.walk(x, |at, value| out[at] = value),
                        _ => {
                            let powers = std::iter::successors(Some(x), |power| Some(power * x));
                            out.iter_mut()
                                .zip(powers)
                                .for_each(|(out, power)| *out = power);
                        }
                    }
                }
            });
        columns
    }
}

impl Recipe {
    /// The columns of `variable` that `term` has.
    pub fn columns_in(&self, term: &Product, variable: usize) -> std::ops::Range<usize> {
        let coding = &self.variables[variable].coding;
        let is_factor = matches!(coding, Coding::Factor { .. });
        usize::from(is_factor && !term.with_reference.contains(&variable))..coding.width()
    }

    /// How many features of one row may not be zero. A factor gives one, whatever its levels.
    pub fn cells_in_a_row(&self) -> usize {
        let cells = |&variable: &usize| match &self.variables[variable].coding {
            Coding::Factor { .. } => 1,
            coding => coding.width(),
        };
        let of_term = |term: &Product| {
            term.variables
                .iter()
                .map(cells)
                .fold(1, usize::saturating_mul)
        };
        self.terms
            .iter()
            .map(of_term)
            .fold(0, usize::saturating_add)
    }

    pub fn width_of(&self, term: &Product) -> usize {
        let widths = term
            .variables
            .iter()
            .map(|&v| self.columns_in(term, v).len());
        widths.fold(1, usize::saturating_mul)
    }

    pub fn width(&self) -> usize {
        (self.terms.iter().map(|term| self.width_of(term))).fold(0, usize::saturating_add)
    }

    pub fn name_of(&self, term: &Product) -> String {
        Vec::from_iter(term.variables.iter().map(|&v| &*self.variables[v].name)).join(":")
    }

    pub fn feature_names(&self) -> Vec<String> {
        let of_term = |term: &Product| {
            let mut names = vec![String::new(); self.width_of(term).min(1)];
            for (place, &index) in term.variables.iter().enumerate() {
                let Variable { name, coding, .. } = &self.variables[index];
                let joint = if place == 0 { "" } else { ":" };
                let own = self.columns_in(term, index).map(|column| match coding {
                    Coding::Factor { levels } => format!("{joint}{name}{}", levels[column]),
                    _ if coding.width() == 1 => format!("{joint}{name}"),
                    _ => format!("{joint}{name}{}", column + 1),
                });
                let longer =
                    own.flat_map(|own| names.iter().map(move |front| format!("{front}{own}")));
                names = longer.collect();
            }
            names
        };
        self.terms.iter().flat_map(of_term).collect()
    }

    /// Whether its parts agree, and it reads no column but the `inputs`.
    pub fn is_sound(&self, inputs: &HashSet<&str>) -> bool {
        let reads_inputs = |text: &String| {
            parse_saved(text).is_ok_and(|own| own.columns().iter().all(|c| inputs.contains(c)))
        };
        let has_columns = |coding: &Coding| (1..=limits::FEATURES).contains(&coding.width());
        let is_sound = |v: &Variable| v.coding.is_sound() && has_columns(&v.coding);
        let is_known = |term: &Product| {
            term.variables.is_sorted_by(|a, b| a < b)
                && (term.variables.last()).is_some_and(|&last| last < self.variables.len())
        };
        self.variables
            .iter()
            .all(|v| is_sound(v) && reads_inputs(&v.value))
            && self.offsets.iter().all(reads_inputs)
            && self.targets.iter().all(|text| parse_saved(text).is_ok())
            && self.terms.iter().all(is_known)
    }
}
