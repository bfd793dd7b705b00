//! Settings that each column may have its own value of: bounds, and factors of the penalty.

use std::collections::HashMap;

use crate::base::column_list::FeatureNames;
use crate::base::settings::Setting;
use crate::base::wording::quote;
use crate::{Error, Result};

/// A number for each column: the same for all, a list in their order, or some by name.
///
/// ```
/// use gradfit::{Family, FitOptions, PerColumn};
///
/// let options = FitOptions::new(Family::Linear)
///     .l1(0.1)
///     .lower_bounds(PerColumn::from(0.0).with("price", f64::NEG_INFINITY))
///     .penalty_factors([1.0, 0.0, 2.5]);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct PerColumn {
    all: Option<f64>,
    listed: Option<Vec<f64>>,
    named: Vec<(String, f64)>,
}

impl PerColumn {
    /// Gives the column of this name its own value. The name of a categorical column stands for
    /// all its indicators, which are called `name=level`. Of two values, the later counts.
    pub fn with(mut self, name: impl Into<String>, value: f64) -> Self {
        self.named.push((name.into(), value));
        self
    }

    /// All that were given.
    pub(super) fn values(&self) -> impl Iterator<Item = f64> {
        let listed = self.all.iter().chain(self.listed.iter().flatten());
        listed
            .copied()
            .chain(self.named.iter().map(|named| named.1))
    }

    /// The value of each column, with `default` where none was given.
    pub(super) fn resolve(
        &self,
        setting: Setting,
        names: &FeatureNames,
        default: f64,
    ) -> Result<Vec<f64>> {
        let mut values = match &self.listed {
            None => vec![self.all.unwrap_or(default); names.len()],
            Some(listed) if listed.len() == names.len() => listed.clone(),
            Some(listed) => {
                let (given, columns) = (listed.len(), names.len());
                return Err(Error::Options(format!(
                    "{setting} has {given} values, but there are {columns} columns"
                )));
            }
        };
        if self.named.is_empty() {
            return Ok(values);
        }
        let exact: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        for (name, value) in &self.named {
            let is_level = |&j: &usize| {
                names[j]
                    .strip_prefix(name)
                    .is_some_and(|rest| rest.starts_with('='))
            };
            let columns: Vec<usize> = match exact.get(&**name) {
                Some(&column) => vec![column],
                None => (0..names.len()).filter(is_level).collect(),
            };
            if columns.is_empty() {
                let name = quote(name);
                return Err(Error::Options(format!(
                    "{setting} names {name}, which is not among the features"
                )));
            }
            columns
                .into_iter()
                .for_each(|column| values[column] = *value);
        }
        Ok(values)
    }
}

impl From<f64> for PerColumn {
    fn from(value: f64) -> Self {
        Self {
            all: Some(value),
            ..Self::default()
        }
    }
}

impl From<Vec<f64>> for PerColumn {
    fn from(values: Vec<f64>) -> Self {
        Self {
            listed: Some(values),
            ..Self::default()
        }
    }
}

impl From<&[f64]> for PerColumn {
    fn from(values: &[f64]) -> Self {
        values.to_vec().into()
    }
}

impl<const N: usize> From<[f64; N]> for PerColumn {
    fn from(values: [f64; N]) -> Self {
        values.to_vec().into()
    }
}
