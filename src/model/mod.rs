//! A fitted model.

mod compact;
mod effects;
mod file;
#[allow(missing_docs, reason = "internal")]
mod new_rows;
mod predict;
#[allow(missing_docs, reason = "internal")]
mod statistics;
#[allow(missing_docs, reason = "internal")]
mod training;

use std::sync::Arc;

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use serde::{Deserialize, Serialize};

pub use self::effects::{Effect, LEAST_SLACK};
use self::file::ModelFile;
pub use self::new_rows::NewRows;
pub use self::statistics::{Spread, Statistics};
pub use self::training::Training;
use crate::base::column_list::FeatureNames;
use crate::base::settings::{POWER, THETA};
use crate::design::Design;
use crate::family::Loss;
use crate::table::LabelIndex;
use crate::{Family, Link, StopReason};

/// Coefficients in the data's own units, with the names and labels that go with them.
///
/// There is one output, except that a multinomial model has one for each class, and a linear
/// model one for each of its targets.
/// With serde, it takes the form of the model file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "ModelFile", try_from = "ModelFile")]
pub struct Model {
    loss: Loss,
    /// One or more.
    targets: Vec<String>,
    classes: Option<Vec<String>>,
    feature_names: FeatureNames,
    /// Outputs x (1 + columns), the intercept first.
    parameters: Array2<f64>,
    pub(crate) effects: Vec<Effect>,
    stop_reason: StopReason,
    pub(crate) encoding: Design,
    pub(crate) statistics: Option<Arc<Statistics>>,
}

impl Model {
    /// `response` is the one that was fitted, with its classes worked out.
    pub(crate) fn new(
        loss: Loss,
        response: &crate::Response<'_>,
        feature_names: FeatureNames,
        parameters: Array2<f64>,
        stop_reason: StopReason,
    ) -> Self {
        Self {
            loss: loss.with_barrier(None),
            targets: vec![response.name.clone()],
            classes: response.classes.clone(),
            encoding: Design::plain(&feature_names, response.offsets.is_some()),
            feature_names,
            parameters,
            effects: Vec::new(),
            stop_reason,
            statistics: None,
        }
    }

    /// With an output for each of these targets.
    pub(crate) fn of_targets(self, names: &[String]) -> Self {
        Self {
            targets: names.to_vec(),
            ..self
        }
    }

    #[doc(hidden)]
    pub fn loss(&self) -> Loss {
        self.loss
    }

    /// The kind of regression.
    pub fn family(&self) -> Family {
        self.loss.family()
    }

    /// The function of the mean that is linear in the columns.
    pub fn link(&self) -> Link {
        self.loss.link()
    }

    /// The power of a Tweedie model.
    pub fn power(&self) -> Option<f64> {
        self.loss.parameter(POWER)
    }

    /// The theta of a negative binomial model, whether it was estimated or fixed.
    pub fn theta(&self) -> Option<f64> {
        self.loss.parameter(THETA)
    }

    /// What the model learnt of its columns, for a front end that prepares them itself.
    #[doc(hidden)]
    pub fn design(&self) -> &Design {
        &self.encoding
    }

    #[doc(hidden)]
    pub fn design_mut(&mut self) -> &mut Design {
        &mut self.encoding
    }

    /// The formula that it was fitted with, if any.
    pub fn formula(&self) -> Option<&str> {
        Some(&self.encoding.formula.as_ref()?.text)
    }

    /// The name of the target, or of the first of several.
    pub fn target(&self) -> &str {
        &self.targets[0]
    }

    /// The names of the targets. Only a linear model can have more than one.
    pub fn targets(&self) -> &[String] {
        &self.targets
    }

    #[doc(hidden)]
    pub fn has_several_targets(&self) -> bool {
        self.targets.len() > 1
    }

    /// The classes or the targets, where each has an output of its own.
    #[doc(hidden)]
    pub fn output_names(&self) -> Option<&[String]> {
        match self.has_several_targets() {
            true => Some(&self.targets),
            false => self.classes().filter(|_| self.loss().is_softmax()),
        }
    }

    /// Outputs x (1 + columns), the intercept first.
    #[doc(hidden)]
    pub fn parameters(&self) -> &Array2<f64> {
        &self.parameters
    }

    /// The labels of the classes. A logistic model gives the probability of the last.
    pub fn classes(&self) -> Option<&[String]> {
        self.classes.as_deref()
    }

    /// The names of the columns. An indicator of a text column is named `column=level`, or by
    /// R's rules in a formula.
    pub fn feature_names(&self) -> &[String] {
        &self.feature_names
    }

    /// The same, of which one can be had without making the others.
    #[doc(hidden)]
    pub fn names(&self) -> &FeatureNames {
        &self.feature_names
    }

    /// The intercept of each output.
    pub fn intercepts(&self) -> ArrayView1<'_, f64> {
        self.parameters.column(0)
    }

    /// Outputs x columns.
    pub fn coefficients(&self) -> ArrayView2<'_, f64> {
        self.parameters.slice(s![.., 1..])
    }

    /// The fixed effects, in the order in which they were given. With any, the intercept is 0.
    pub fn effects(&self) -> &[Effect] {
        &self.effects
    }

    /// `purpose` would need their uncertainty, or rows that have been changed.
    pub(crate) fn refuse_effects(&self, purpose: &str) -> crate::Result<()> {
        let fault =
            format!("{purpose} is not available with fixed effects; fit the groups as factors");
        (self.effects.is_empty().then_some(())).ok_or(crate::Error::Options(fault))
    }

    /// Why the fit that made this model ended.
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }

    /// Whether the model was fitted with offsets, and so needs [`Self::predict_with_offsets`].
    pub fn uses_offset(&self) -> bool {
        self.encoding.has_offsets()
    }
}
