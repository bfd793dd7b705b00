//! The rows that a model's effects and plots are made from.

use gradfit::Response;
use gradfit::internal::analysis::{Asked, ModelRows};
use gradfit::internal::design::{Inputs, NewRows, Training};
use pyo3::prelude::*;

use crate::errors::messages;
use crate::model::Model;
use crate::roles::Roles;
use crate::runner::run;
use crate::spread::load;
use crate::table::Frame;

/// Labelled rows, which answer questions about a model.
#[pyclass(frozen, module = "gradfit._native")]
pub struct Scored {
    model: gradfit::Model,
    inputs: Inputs,
    response: Response<'static>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

impl Scored {
    pub fn of_training(model: &Model, training: &Training) -> gradfit::Result<Self> {
        Ok(Self {
            model: model.0.clone(),
            inputs: training.inputs()?,
            response: training.response.clone(),
            warnings: Vec::new(),
        })
    }
}

#[pymethods]
impl Scored {
    /// With what was `learnt`, these are the fit's own rows. Otherwise they are new to it.
    #[new]
    fn new(
        py: Python<'_>,
        model: &Model,
        frame: Frame,
        roles: Roles,
        learnt: Option<&str>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        run(py, threads, |_| {
            if let Some(learnt) = learnt {
                return Self::of_training(model, &load(frame, &roles, learnt)?);
            }
            let source = frame.source(&model.0.design().missing_markers);
            let (rows, response) = NewRows::labelled(&model.0, source, &roles.build()?.0)?;
            Ok(Self {
                model: model.0.clone(),
                inputs: rows.inputs()?,
                response,
                warnings: messages(rows.warnings("dropped")),
            })
        })
    }

    fn answer(&self, py: Python<'_>, call: &[u8], threads: Option<usize>) -> PyResult<Vec<u8>> {
        run(py, threads, |_| {
            ModelRows::new(&self.model, self.inputs.clone(), (&self.response).into())?
                .answer_bytes(call)
        })
    }
}
