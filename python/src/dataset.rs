//! A NumPy array or a SciPy matrix, borrowed as the library's data set.

use gradfit::internal::backend::cpu;
use gradfit::internal::data::{Element, Frame};
use gradfit::{Device, Features};
use numpy::prelude::*;
use numpy::{PyArray2, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::runner::run;

#[pyclass(frozen, module = "gradfit._native")]
pub struct Dataset {
    /// Borrows from `_array`, so whoever keeps a clone must keep this object too.
    pub data: gradfit::Dataset<'static>,
    _array: Py<PyAny>,
}

/// A backend, an adapter's index or name, and the most bytes to use there.
#[derive(FromPyObject)]
pub struct DeviceChoice(String, Option<String>, Option<u64>);

impl From<DeviceChoice> for Device {
    fn from(DeviceChoice(backend, adapter, memory_limit): DeviceChoice) -> Self {
        let mut device = match &*backend {
            "cpu" => Self::cpu(),
            "gpu" => Self::gpu(),
            _ => Self::auto(),
        };
        if let Some(name) = adapter {
            device = device.named(name);
        }
        if let Some(bytes) = memory_limit {
            device = device.memory_limit(bytes);
        }
        device
    }
}

#[pymethods]
impl Dataset {
    #[new]
    fn new(
        mut array: Bound<'_, PyAny>,
        names: Option<Vec<String>>,
        backend: String,
        adapter: Option<String>,
        memory_limit: Option<u64>,
    ) -> PyResult<Self> {
        let device = DeviceChoice(backend, adapter, memory_limit).into();
        let features = match array.cast::<PyArray2<f32>>() {
            Ok(single) => borrow(single)?,
            Err(_) if array.hasattr("indptr")? => {
                let rows;
                (rows, array) = crate::sparse::borrow(&array)?;
                rows.into()
            }
            Err(_) => borrow(array.cast::<PyArray2<f64>>()?)?,
        };
        let mut data = gradfit::Dataset::new(features);
        if let Some(names) = names {
            data = data.with_names(names);
        }
        Ok(Self {
            data: data.on(device),
            _array: array.unbind(),
        })
    }

    /// Rows x outputs in float64, for parameters that are outputs x (1 + columns).
    fn linear_predictor<'py>(
        &self,
        py: Python<'py>,
        parameters: PyReadonlyArray2<'py, f64>,
        threads: Option<usize>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (features, parameters) = (self.data.features(), parameters.to_owned_array());
        if parameters.ncols() != 1 + features.columns() {
            return Err(PyValueError::new_err(
                "coef_ does not have one entry for each column of X",
            ));
        }
        let frame = Frame::identity(features.columns());
        let eta = run(py, threads, |_| {
            Ok(cpu::predict(features, &frame, &parameters))
        })?;
        Ok(eta.into_pyarray(py))
    }
}

fn borrow<T: Element + numpy::Element>(
    array: &Bound<'_, PyArray2<T>>,
) -> PyResult<Features<'static>> {
    if !array.is_aligned() {
        return Err(PyValueError::new_err("the array is not aligned"));
    }
    // SAFETY: the data set holds a reference to the array, and NumPy neither frees nor resizes an
    // array that is referenced. The documentation forbids writing to it meanwhile.
    Ok(unsafe { array.as_raw_array().deref_into_view() }.into())
}

/// The adapters, as JSON.
#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<String> {
    run(py, Some(1), |_| {
        Ok(serde_json::json!(Device::adapters()).to_string())
    })
}
