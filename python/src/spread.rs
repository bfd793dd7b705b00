//! A formula on the partitions of a data frame: learning it, and then fitting it.

use std::sync::{Arc, Mutex, PoisonError};

use gradfit::internal::analysis::SpreadRows;
use gradfit::internal::cluster;
use gradfit::internal::design::Training;
use gradfit::{Error, Warning};
use pyo3::prelude::*;

use crate::cluster::Partition;
use crate::dataset::DeviceChoice;
use crate::fit::{Fit, Options, Outcome};
use crate::model::Model;
use crate::roles::Roles;
use crate::runner::run;
use crate::table::Frame;

/// A partition, while the formula is learnt.
#[pyclass(frozen, module = "gradfit._native")]
pub struct Share(Mutex<cluster::Share>);

#[pymethods]
impl Share {
    #[new]
    fn new(py: Python<'_>, frame: Frame, roles: Roles, threads: Option<usize>) -> PyResult<Self> {
        run(py, threads, |_| {
            let (built, family) = roles.build()?;
            Ok(Self(Mutex::new(cluster::Share::load(
                frame.source(&roles.na),
                &built,
                family,
            )?)))
        })
    }

    fn answer(&self, py: Python<'_>, call: &[u8], threads: Option<usize>) -> PyResult<Vec<u8>> {
        run(py, threads, |_| {
            (self.0.lock().unwrap_or_else(PoisonError::into_inner)).answer(call)
        })
    }
}

pub fn load(frame: Frame, roles: &Roles, learnt: &str) -> gradfit::Result<Training> {
    let learnt = serde_json::from_str(learnt).map_err(|cause| Error::Data(cause.to_string()))?;
    Training::load_as(frame.source(&roles.na), &roles.build()?.0, learnt)
}

/// A partition, once the formula is `learnt`.
#[pyfunction]
pub fn frame_partition(
    py: Python<'_>,
    frame: Frame,
    roles: Roles,
    learnt: &str,
    device: DeviceChoice,
    index: usize,
    threads: Option<usize>,
) -> PyResult<Partition> {
    run(py, threads, |_| {
        let Training {
            data,
            response,
            targets,
            family,
            ..
        } = load(frame, &roles, learnt)?;
        let data = data.on(device.into());
        let rows = match targets {
            Some(targets) => cluster::Partition::of_targets(data, targets),
            None => cluster::Partition::new(data, response, family),
        };
        Ok(Partition::owning(rows?.numbered(index)))
    })
}

/// The driver's side, which holds one row.
#[pyclass(frozen, module = "gradfit._native")]
pub struct Header {
    training: Training,
    warnings: Vec<Warning>,
    #[pyo3(get)]
    learnt: String,
}

#[pymethods]
impl Header {
    /// Learns the formula from the `Share`s behind `exchange`.
    #[new]
    fn new(
        py: Python<'_>,
        row: Bound<'_, PyAny>,
        roles: Roles,
        exchange: Py<PyAny>,
    ) -> PyResult<Self> {
        let (first, second, exchange): (Frame, Frame, _) =
            (row.extract()?, row.extract()?, &exchange);
        run(py, None, |caller| {
            let (built, family) = roles.build()?;
            let (learnt, warnings) = cluster::learn(
                first.source(&roles.na),
                &built,
                family,
                &caller.carry(exchange),
            )?;
            let learnt = serde_json::json!(learnt).to_string();
            Ok(Self {
                training: load(second, &roles, &learnt)?,
                warnings,
                learnt,
            })
        })
    }

    #[getter]
    fn family(&self) -> String {
        self.training.family.to_string()
    }

    #[getter]
    fn features(&self) -> usize {
        self.training.data.features().columns()
    }

    /// `asker` makes, of a model, an exchange with the same rows as `Scored`.
    fn fit(
        &self,
        py: Python<'_>,
        options: Options,
        exchange: Py<PyAny>,
        asker: Py<PyAny>,
    ) -> PyResult<Fit> {
        let (training, exchange, asker) = (&self.training, &exchange, &asker);
        let mut fit = run(py, options.threads, |caller| {
            let (options, carry) = (options.build()?, caller.carry(exchange));
            let exchange = cluster::abridging(&carry);
            let mut fit = cluster::fit_table(&options, training, &exchange, caller.observer())?;
            if options.awaits_effects(&fit) {
                let model = Model(fit.model.clone());
                let rows = caller.ask(move |py| asker.call1(py, (model,)))?;
                fit.add_marginal_effects(&SpreadRows(caller.carry(Arc::new(rows))))?;
            }
            Ok(fit)
        })?;
        fit.report.warnings.splice(..0, self.warnings.clone());
        Fit::new(py, Outcome::Fit(fit))
    }
}
