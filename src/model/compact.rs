//! The file of a very wide model, which leaves out what the rest of it implies.

use serde::{Deserialize, Serialize};

use super::Model;
use crate::base::column_list::{ColumnList, FeatureNames};
use crate::base::limits;
use crate::design::{Design, Input};
use crate::table::are_numbered;

/// Up to this many features, a file spells them all out, as the first release could read it.
const MOST_SPELT: usize = 100_000;
const MOST_PARAMETERS: usize = 1 << 31;

/// What stands in for the names of the features, and for their zeros.
#[derive(Serialize, Deserialize)]
pub struct Compact {
    features: usize,
    /// The number that names the first, if the inputs are plain numbers that count up from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    numbered_from: Option<usize>,
    /// The places of the features whose coefficients are written, unless all are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nonzero: Option<Vec<usize>>,
}

/// The parts of a file that have something for each feature.
pub type Tables<'t> = (&'t mut FeatureNames, &'t mut Vec<Vec<f64>>, &'t mut Design);

impl Compact {
    pub fn is_needed(model: &Model) -> bool {
        model.feature_names.len() > MOST_SPELT
    }

    pub fn pack((names, coefficients, design): Tables<'_>) -> Self {
        let features = std::mem::take(names).len();
        let is_used = |&j: &usize| coefficients.iter().any(|row| row[j] != 0.0);
        let nonzero = Some(Vec::from_iter((0..features).filter(is_used)));
        let nonzero = nonzero.filter(|places| 2 * places.len() <= features);
        if let Some(places) = &nonzero {
            (coefficients.iter_mut())
                .for_each(|row| *row = places.iter().map(|&j| row[j]).collect());
        }
        let numbered_from = first_number(design).filter(|_| design.formula.is_none());
        if numbered_from.is_some() {
            design.inputs = ColumnList::default();
        }
        Self {
            features,
            numbered_from,
            nonzero,
        }
    }

    pub fn unpack(self, (names, coefficients, design): Tables<'_>) -> Result<(), &'static str> {
        let parameters = self.features.saturating_mul(coefficients.len());
        if self.features > limits::SPARSE_COLUMNS || parameters > MOST_PARAMETERS {
            return Err("it has too many features");
        }
        match self.numbered_from {
            Some(first @ (0 | 1)) if design.inputs.is_empty() => {
                design.inputs = ColumnList::numbered(first..first + self.features);
            }
            None => {}
            Some(_) => {
                return Err("its numbered features start at neither 0 nor 1, or are listed too");
            }
        }
        if design.width() != Some(self.features) {
            return Err("its encoding does not give its features");
        }
        *names = design.names();
        let Some(places) = self.nonzero else {
            return Ok(());
        };
        let is_within = places.last().is_none_or(|&last| last < self.features);
        let are_matched = coefficients.iter().all(|row| row.len() == places.len());
        if !(is_within && are_matched && places.is_sorted_by(|a, b| a < b)) {
            return Err("its coefficients do not match their places");
        }
        for row in coefficients {
            let written = std::mem::replace(row, vec![0.0; self.features]);
            (places.iter().zip(written)).for_each(|(&j, value)| row[j] = value);
        }
        Ok(())
    }
}

fn first_number(design: &Design) -> Option<usize> {
    if let Some(numbers) = design.inputs.numbers() {
        return Some(numbers.start);
    }
    let is_plain = |input: &Input| matches!(input, Input::Number { impute: None, .. });
    let first = (0..2).find(|&first| are_numbered(design.inputs.iter().map(Input::name), first));
    first.filter(|_| design.inputs.iter().all(is_plain))
}
