//! The model file.

use std::path::PathBuf;

use gradfit::internal::base::column_list::FeatureNames;
use gradfit::internal::design::Input;
use gradfit::internal::output::ratio_names;
use gradfit::ndarray::Array2;
use numpy::{PyArray1, PyArray2, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyType;

use crate::errors::exception;

/// The number of outputs, and the bytes of their parameters.
type Parameters<Bytes> = (usize, Bytes);

#[pyclass(frozen, module = "gradfit._native")]
pub struct Model(pub gradfit::Model);

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (json, parameters = None))]
    fn new(json: &str, parameters: Option<Parameters<PyBackedBytes>>) -> PyResult<Self> {
        let Some((outputs, bytes)) = parameters else {
            return gradfit::Model::from_json(json).map(Self).map_err(exception);
        };
        let values = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes));
        let parameters = Array2::from_shape_vec((outputs, values.len() / outputs.max(1)), values);
        let parameters = parameters.map_err(|fault| PyValueError::new_err(fault.to_string()))?;
        (gradfit::Model::from_outline(json, parameters.view()).map(Self)).map_err(exception)
    }

    /// A pickle holds the model file, with its parameters as little-endian float64. Later releases
    /// promise to read that, and the whole file that earlier pickles hold.
    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> (Bound<'py, PyType>, (String, Parameters<Vec<u8>>)) {
        let parameters = self.0.parameters();
        let bytes = parameters
            .iter()
            .flat_map(|value| value.to_le_bytes())
            .collect();
        (
            py.get_type::<Self>(),
            (self.0.to_outline(), (parameters.nrows(), bytes)),
        )
    }

    /// The classes or the targets, where each has an output of its own.
    #[getter]
    fn output_names(&self) -> Option<Vec<String>> {
        self.0.output_names().map(<[String]>::to_vec)
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        gradfit::Model::load(path).map(Self).map_err(exception)
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        self.0.save(path).map_err(exception)
    }

    #[getter]
    fn family(&self) -> String {
        self.0.family().to_string()
    }

    #[getter]
    fn link(&self) -> String {
        self.0.link().to_string()
    }

    #[getter]
    fn power(&self) -> Option<f64> {
        self.0.power()
    }

    #[getter]
    fn theta(&self) -> Option<f64> {
        self.0.theta()
    }

    /// Whether the exponentials of its coefficients are odds ratios or their like.
    #[getter]
    fn has_ratios(&self) -> bool {
        ratio_names(&self.0).is_some()
    }

    #[getter]
    fn classes(&self) -> Option<Vec<String>> {
        self.0.classes().map(<[String]>::to_vec)
    }

    #[getter]
    fn feature_names(&self) -> Vec<String> {
        self.0.feature_names().to_vec()
    }

    /// Whether its features are named by their positions from 1, which says nothing.
    #[getter]
    fn is_unnamed(&self) -> bool {
        let names = self.0.names();
        *names == FeatureNames::numbered(1..names.len() + 1) && !self.0.design().named_by_numbers
    }

    /// What the model learnt of its columns, as the `encoding` of its file.
    #[getter]
    fn encoding(&self) -> String {
        serde_json::json!(self.0.design()).to_string()
    }

    /// Whether its columns are plain numbers.
    #[getter]
    fn is_plain(&self) -> bool {
        let design = self.0.design();
        let is_plain = |input: &Input| matches!(input, Input::Number { impute: None, .. });
        design.formula.is_none()
            && design.units.is_empty()
            && design.missing_markers.is_empty()
            && design.inputs.listed().iter().all(is_plain)
    }

    /// Whether it was fitted with an offset, and whether with an exposure.
    #[getter]
    fn terms(&self) -> (bool, bool) {
        let has = |log| self.0.design().offsets().any(|offset| offset.log == log);
        (has(false), has(true))
    }

    #[getter]
    fn formula(&self) -> Option<&str> {
        self.0.formula()
    }

    /// Only a formula can say that there is none.
    #[getter]
    fn has_intercept(&self) -> bool {
        let recipe = self.0.design().formula.as_ref();
        recipe.is_none_or(|recipe| recipe.intercept) && self.0.effects().is_empty()
    }

    /// Each fixed effect's name, groups and values.
    #[getter]
    fn effects(&self) -> Vec<(&str, &[String], &[f64])> {
        let effects = self.0.effects().iter();
        (effects.map(|own| (own.name(), own.groups(), own.values()))).collect()
    }

    #[getter]
    fn target(&self) -> &str {
        self.0.target()
    }

    /// The same model, with another `encoding` that gives its features.
    fn with_encoding(&self, json: &str) -> PyResult<Self> {
        let mut model = self.0.clone();
        *model.design_mut() =
            serde_json::from_str(json).map_err(|e| PyValueError::new_err(e.to_string()))?;
        Ok(Self(model))
    }

    #[getter]
    fn uses_offset(&self) -> bool {
        self.0.uses_offset()
    }

    #[getter]
    fn intercepts<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        self.0.intercepts().to_pyarray(py)
    }

    #[getter]
    fn coefficients<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        self.0.coefficients().to_pyarray(py)
    }
}
