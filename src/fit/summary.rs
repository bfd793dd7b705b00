//! What a fit must know of the rows before it starts. Summaries of parts merge.

use ndarray::{Axis, aview1};
use serde::{Deserialize, Serialize};

use crate::backend::cpu;
use crate::data::Moments;
use crate::{Dataset, Error, Family, Features, Response, Result};

/// Counts and moments of some rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub rows: usize,
    /// The rows of positive weight.
    pub rows_used: usize,
    pub features: Moments,
    /// One column: the target, less its offset if the family is linear.
    pub target: Moments,
    /// The weight of each class.
    pub classes: Vec<f64>,
    /// `Σ weight * exp(offset)`, for Poisson.
    pub exposure: f64,
}

impl Summary {
    /// `response` has been checked. The error names a feature that is not finite.
    pub fn of(data: &Dataset<'_>, response: &Response<'_>, family: Family) -> Result<Self> {
        let weights = response.weights.as_deref();
        let features = data.moments(weights);
        if let Some(column) = features.first_non_finite() {
            return Err(non_finite_feature(data, response, column));
        }
        let mut summary = Self {
            rows: response.target.len(),
            rows_used: 0,
            features,
            target: Moments::empty(1),
            classes: vec![0.0; response.classes.as_ref().map_or(0, Vec::len)],
            exposure: 0.0,
        };
        for row in response.used_rows() {
            summary.rows_used += 1;
            if family.has_classes() {
                summary.classes[response.target[row] as usize] += response.weight(row);
            } else if family == Family::Poisson {
                summary.exposure += response.weight(row) * response.offset(row).exp();
            }
        }
        if !family.has_classes() {
            let mut target = ndarray::CowArray::from(aview1(&response.target));
            if let Some(offsets) = response
                .offsets
                .as_deref()
                .filter(|_| family == Family::Linear)
            {
                target -= &aview1(offsets);
            }
            summary.target = cpu::moments(&Features::from(target.insert_axis(Axis(1))), weights);
        }
        Ok(summary)
    }

    pub fn merge(&mut self, other: &Self) {
        self.rows += other.rows;
        self.rows_used += other.rows_used;
        self.features.merge(&other.features);
        self.target.merge(&other.target);
        self.classes
            .iter_mut()
            .zip(&other.classes)
            .for_each(|(a, b)| *a += b);
        self.exposure += other.exposure;
    }
}

fn non_finite_feature(data: &Dataset<'_>, response: &Response<'_>, column: usize) -> Error {
    let name = &data.names()[column];
    let value_in = |row: usize| Some((row, data.features().row(row)?[column]));
    let mut values = response.used_rows().filter_map(value_in);
    Error::Data(match values.find(|(_, value)| !value.is_finite()) {
        Some((row, value)) => format!(
            "column {name} is {value} in row {}: features must be finite numbers",
            row + 1
        ),
        None => format!("column {name} holds numbers too large to square; give it larger units"),
    })
}
