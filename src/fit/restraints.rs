//! What holds each column's coefficient back: its bounds, and its factor of the penalty.

use super::FitOptions;
use crate::base::column_list::FeatureNames;
use crate::base::settings::{LOWER_BOUNDS, PENALTY_FACTORS, UPPER_BOUNDS};
use crate::{Error, Result};

/// A value for each column, in the data's own units.
#[derive(Clone)]
pub struct Restraints {
    pub factors: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    has_bounds: bool,
}

impl Restraints {
    pub fn new(options: &FitOptions, names: &FeatureNames) -> Result<Self> {
        let lower = (options.lower_bounds).resolve(LOWER_BOUNDS, names, f64::NEG_INFINITY)?;
        let upper = (options.upper_bounds).resolve(UPPER_BOUNDS, names, f64::INFINITY)?;
        if let Some(j) = (0..names.len()).find(|&j| lower[j] > upper[j]) {
            return Err(Error::Options(format!(
                "the lower bound of {} is {}, which is above its upper bound of {}",
                names[j], lower[j], upper[j]
            )));
        }
        Ok(Self {
            factors: (options.penalty_factors).resolve(PENALTY_FACTORS, names, 1.0)?,
            has_bounds: lower.iter().chain(&upper).any(|bound| bound.is_finite()),
            lower,
            upper,
        })
    }

    pub fn has_bounds(&self) -> bool {
        self.has_bounds
    }

    pub fn is_bounded(&self, column: usize) -> bool {
        self.lower[column].is_finite() || self.upper[column].is_finite()
    }

    /// Whether nothing holds a column back, under penalties of this sum.
    pub fn leaves_free(&self, column: usize, penalty: f64) -> bool {
        penalty * self.factors[column] == 0.0 && !self.is_bounded(column)
    }
}
