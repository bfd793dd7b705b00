//! A fitted model.

use ndarray::{Array2, ArrayView1, ArrayView2, s};
use serde::{Deserialize, Serialize};

use crate::backend::cpu;
use crate::data::Frame;
use crate::{Dataset, Family, Result, StopReason};

/// Coefficients in the data's own units, with the names and labels that go with them.
///
/// There is one output, except that a multinomial model has one for each class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    family: Family,
    target: String,
    classes: Option<Vec<String>>,
    feature_names: Vec<String>,
    /// Outputs x (1 + columns), the intercept first.
    parameters: Array2<f64>,
    stop_reason: StopReason,
}

impl Model {
    /// `response` is the one that was fitted, with its classes worked out.
    pub(crate) fn new(
        family: Family,
        response: &crate::Response<'_>,
        feature_names: Vec<String>,
        parameters: Array2<f64>,
        stop_reason: StopReason,
    ) -> Self {
        Self {
            family,
            target: response.name.clone(),
            classes: response.classes.clone(),
            feature_names,
            parameters,
            stop_reason,
        }
    }

    /// The kind of regression.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The name of the target.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The labels of the classes. A logistic model gives the probability of the last.
    pub fn classes(&self) -> Option<&[String]> {
        self.classes.as_deref()
    }

    /// The names of the columns.
    pub fn feature_names(&self) -> &[String] {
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

    /// Why the fit that made this model ended.
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }

    /// The predicted mean or probabilities: rows x outputs.
    pub fn predict<'d>(&self, data: impl Into<Dataset<'d>>) -> Result<Array2<f64>> {
        let data = data.into();
        let frame = Frame::identity(self.feature_names.len());
        let mut eta = cpu::predict(data.features(), &frame, &self.parameters);
        for mut row in eta.outer_iter_mut() {
            row.as_slice_mut()
                .into_iter()
                .for_each(|eta| self.family.mean(eta));
        }
        Ok(eta)
    }
}
