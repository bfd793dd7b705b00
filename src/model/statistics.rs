//! What a model keeps of its fit's standard errors, for tables, tests and intervals made later.

use ndarray::Array1;
use serde::{Deserialize, Serialize};

use super::Model;
use crate::base::settings::STD_ERRORS;
use crate::inference::length;
use crate::math::tail::Tail;
use crate::{Error, Estimate, Mark, Metrics, Result};

/// The most parameters whose covariance a model file holds. Its size grows with their square.
const SAVED_COVARIANCE: usize = 500;

/// Its lists have an entry for each parameter: output after output, the intercept first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    /// The kind of standard errors, as words that begin a sentence.
    pub method: String,
    pub degrees_of_freedom: Option<f64>,
    /// The fewest of any way of clustering.
    pub clusters: Option<usize>,
    pub rows: usize,
    pub metrics: Option<Metrics>,
    pub estimates: Vec<Option<Estimate>>,
    /// What casts doubt on a parameter, in a word or two.
    pub marks: Vec<Option<String>>,
    /// Times its own transpose, this is the covariance. It keeps the digits that the covariance
    /// would lose to a column that lies far from 0.
    pub root: Option<Vec<Vec<f64>>>,
}

impl Statistics {
    /// As a file holds them.
    pub(super) fn within_limit(&self) -> Self {
        let root = self
            .root
            .as_ref()
            .filter(|root| root.len() <= SAVED_COVARIANCE);
        Self {
            method: self.method.clone(),
            estimates: self.estimates.clone(),
            marks: self.marks.clone(),
            root: root.cloned(),
            ..*self
        }
    }

    pub(super) fn is_sound(&self, parameters: usize) -> bool {
        let is_rectangle = |root: &Vec<Vec<f64>>| {
            root.len() == parameters && root.iter().all(|row| row.len() == root[0].len())
        };
        self.estimates.len() == parameters
            && self.marks.len() == parameters
            && self.degrees_of_freedom.is_none_or(|freedom| freedom > 0.0)
            && self.root.as_ref().is_none_or(is_rectangle)
    }
}

/// The covariance of a model's parameters.
pub struct Spread<'m> {
    pub statistics: &'m Statistics,
    root: &'m [Vec<f64>],
    /// The parameters that have no finite value. One that is held at 0 is known exactly.
    is_unknown: Vec<bool>,
    pub tail: Tail,
    /// The standard errors that a 95% interval reaches to each side.
    reach: f64,
}

impl Spread<'_> {
    /// The root's part in `Σ factor * parameter`, whose length is that sum's standard error.
    pub fn combine(&self, factors: impl IntoIterator<Item = (usize, f64)>) -> Option<Array1<f64>> {
        let mut sum = Array1::zeros(self.root.first()?.len());
        for (parameter, factor) in factors.into_iter().filter(|(_, factor)| *factor != 0.0) {
            (!self.is_unknown[parameter]).then_some(())?;
            sum.scaled_add(factor, &ndarray::aview1(&self.root[parameter]));
        }
        Some(sum)
    }

    pub fn std_error(&self, factors: impl IntoIterator<Item = (usize, f64)>) -> Option<f64> {
        Some(length(self.combine(factors)?.view())).filter(|error| error.is_finite())
    }

    pub fn interval(&self, value: f64, std_error: f64) -> [f64; 2] {
        [-1.0, 1.0].map(|side| value + side * self.reach * std_error)
    }

    pub fn test(&self, value: f64, std_error: f64) -> Estimate {
        Estimate::new(value, std_error, &self.tail, self.reach)
    }
}

#[doc(hidden)]
impl Model {
    pub fn statistics(&self) -> Option<&Statistics> {
        self.statistics.as_deref()
    }

    /// `purpose` is what needs it, as the subject of a sentence.
    pub(crate) fn spread(&self, purpose: &str) -> Result<Spread<'_>> {
        let refuse = |reason: String| {
            Error::Options(format!(
                "{purpose} needs the coefficients' covariance, {reason}"
            ))
        };
        let statistics = (self.statistics())
            .ok_or_else(|| refuse(format!("which this model lacks; fit it with {STD_ERRORS}")))?;
        let root = statistics.root.as_deref().ok_or_else(|| {
            refuse(match self.has_several_targets() {
                true => "which a model of several targets lacks".into(),
                false => format!(
                    "which is saved for at most {SAVED_COVARIANCE} parameters, and this model has {}",
                    self.parameters.len()
                ),
            })
        })?;
        let tail = Tail::new(statistics.degrees_of_freedom);
        let is_unknown = |((output, place), _)| {
            self.estimate(output, place).is_none() && !self.is_held(output, place)
        };
        Ok(Spread {
            statistics,
            root,
            is_unknown: self.parameters.indexed_iter().map(is_unknown).collect(),
            reach: tail.quantile(0.025),
            tail,
        })
    }

    /// `place` is 0 for the intercept, and otherwise 1 more than the column.
    pub fn estimate(&self, output: usize, place: usize) -> Option<Estimate> {
        self.statistics()?.estimates[output * self.parameters.ncols() + place]
    }

    pub fn mark(&self, output: usize, place: usize) -> Option<&str> {
        self.statistics()?.marks[output * self.parameters.ncols() + place].as_deref()
    }

    /// Whether a parameter was held at 0, and not estimated.
    pub fn is_held(&self, output: usize, place: usize) -> bool {
        self.parameters[[output, place]] == 0.0
            && self.estimate(output, place).is_none()
            && self
                .mark(output, place)
                .is_none_or(|mark| !mark.contains(&Mark::Separated.to_string()))
    }

    pub fn name_at(&self, place: usize) -> &str {
        (place.checked_sub(1)).map_or("(intercept)", |column| &self.feature_names[column])
    }

    /// With its class or target before it, where there are several.
    pub fn parameter_name(&self, output: usize, place: usize) -> String {
        match self.output_names() {
            Some(outputs) => format!("{}: {}", outputs[output], self.name_at(place)),
            None => self.name_at(place).into(),
        }
    }

    /// The class of a multinomial model that is held at zero.
    pub fn reference_output(&self) -> Option<usize> {
        self.loss().is_softmax().then_some(())?;
        let is_zero = |output: &usize| {
            self.parameters
                .row(*output)
                .iter()
                .all(|&value| value == 0.0)
                && self.estimate(*output, 0).is_none()
        };
        (0..self.parameters.nrows()).find(is_zero)
    }

    /// All the others.
    pub fn contrasted_outputs(&self) -> impl Iterator<Item = usize> + use<> {
        let reference = self.reference_output();
        (0..self.parameters.nrows()).filter(move |&output| Some(output) != reference)
    }
}
