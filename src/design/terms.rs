//! A design as terms and predictors, whether or not a formula made it.

use std::collections::HashMap;
use std::ops::Range;

use super::formula::{Coding, parse_saved};
use super::inputs::Change;
use super::learnt::{Design, Input};
use crate::table::numeric_value;

/// Features that are tested together. Without a formula, each input is one.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// As R prints it.
    pub name: String,
    /// Places among the features, which do not count the intercept.
    pub features: Range<usize>,
    /// What it is the product of, in rising order: a formula's variables, or else inputs.
    pub variables: Vec<usize>,
    /// The inputs that those read, in rising order.
    pub inputs: Vec<usize>,
}

impl Term {
    /// Whether this is an interaction of `other` with more, as `a:b` is of `a`.
    pub fn contains(&self, other: &Self) -> bool {
        self.variables.len() > other.variables.len()
            && other.variables.iter().all(|v| self.variables.contains(v))
    }
}

/// A column that some term reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Predictor {
    pub input: usize,
    pub name: String,
    /// For a factor, its levels from the reference on, and the change that sets each.
    /// Empty for a number.
    pub levels: Vec<(String, Change)>,
}

impl Design {
    pub fn terms(&self) -> Vec<Term> {
        let mut end = 0;
        let mut term = |name, width, variables, inputs| {
            end += width;
            Term {
                name,
                features: end - width..end,
                variables,
                inputs,
            }
        };
        let Some(recipe) = &self.formula else {
            let inputs = self.inputs.iter().enumerate();
            return (inputs
                .map(|(at, own)| term(own.name().into(), own.width(), vec![at], vec![at])))
            .collect();
        };
        let places: HashMap<_, _> = self.inputs.iter().map(Input::name).zip(0..).collect();
        let inputs_of = |variable: &usize| {
            let value = parse_saved(&recipe.variables[*variable].value);
            let columns = value.iter().flat_map(|value| value.columns());
            Vec::from_iter(columns.filter_map(|name| places.get(name).copied()))
        };
        let of_product = |own: &super::formula::Product| {
            let mut inputs = Vec::from_iter(own.variables.iter().flat_map(inputs_of));
            inputs.sort_unstable();
            inputs.dedup();
            term(
                recipe.name_of(own),
                recipe.width_of(own),
                own.variables.clone(),
                inputs,
            )
        };
        recipe.terms.iter().map(of_product).collect()
    }

    /// In the order of the inputs. One that only an offset reads is none.
    pub fn predictors(&self) -> Vec<Predictor> {
        let mut used = Vec::from_iter(self.terms().into_iter().flat_map(|term| term.inputs));
        used.sort_unstable();
        used.dedup();
        // A formula may make a factor of numbers, or put another level first.
        let mut factors = HashMap::new();
        for variable in self
            .formula
            .iter()
            .flat_map(|recipe| &recipe.variables)
            .rev()
        {
            if let (Coding::Factor { levels }, Ok(value)) =
                (&variable.coding, parse_saved(&variable.value))
            {
                factors.extend(value.column().map(|name| (name.to_owned(), levels)));
            }
        }
        let predictor = |input: usize| {
            let name = self.inputs[input].name().to_owned();
            let ordered = factors
                .get(&name)
                .map(|levels| levels.iter().map(String::as_str));
            let levels = match &self.inputs[input] {
                Input::Category(category) => {
                    let codes: HashMap<_, _> = category.coded_labels().zip(0..).collect();
                    let level =
                        |label: &str| Some((label.into(), Change::Level(*codes.get(label)?)));
                    match ordered {
                        Some(labels) => labels.filter_map(level).collect(),
                        None => category.coded_labels().filter_map(level).collect(),
                    }
                }
                Input::Number { .. } => {
                    let level =
                        |label: &str| Some((label.into(), Change::Value(numeric_value(label)?)));
                    ordered.into_iter().flatten().filter_map(level).collect()
                }
            };
            Predictor {
                input,
                name,
                levels,
            }
        };
        used.into_iter().map(predictor).collect()
    }
}
