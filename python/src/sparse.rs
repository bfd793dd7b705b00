//! A SciPy matrix of compressed rows, borrowed.

use gradfit::{SparseIndex, SparseRows, SparseValue};
use numpy::prelude::*;
use numpy::{Element, PyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::errors::exception;

/// The rows, and the arrays that they borrow from, which must be kept as long as they are.
pub fn borrow<'py>(
    matrix: &Bound<'py, PyAny>,
) -> PyResult<(SparseRows<'static>, Bound<'py, PyAny>)> {
    let (py, (rows, columns)) = (
        matrix.py(),
        matrix.getattr("shape")?.extract::<(usize, _)>()?,
    );
    let require = py.import("numpy")?.getattr("require")?;
    let array = |name: &str| require.call1((matrix.getattr(name)?, py.None(), "CA"));
    let arrays = [array("indptr")?, array("indices")?, array("data")?];
    let [starts, indices, values] = &arrays;
    if starts.len()? != rows + 1 {
        let fault = "a sparse matrix needs one more row start than it has rows";
        return Err(PyValueError::new_err(fault));
    }
    let sparse = match slice::<i32>(starts) {
        Ok(starts) => with_starts(columns, starts, indices, values),
        Err(_) => with_starts(columns, slice::<i64>(starts)?, indices, values),
    };
    Ok((sparse?, PyTuple::new(py, arrays)?.into_any()))
}

fn with_starts<S: SparseIndex + Sync>(
    columns: usize,
    starts: &'static [S],
    indices: &Bound<'_, PyAny>,
    values: &Bound<'_, PyAny>,
) -> PyResult<SparseRows<'static>> {
    match (slice::<i32>(indices), slice::<f32>(values)) {
        (Ok(short), Ok(single)) => checked(values.py(), columns, (starts, short, single)),
        (Ok(short), Err(_)) => {
            checked(values.py(), columns, (starts, short, slice::<f64>(values)?))
        }
        (Err(_), Ok(single)) => checked(
            values.py(),
            columns,
            (starts, slice::<i64>(indices)?, single),
        ),
        (Err(_), Err(_)) => {
            let arrays = (starts, slice::<i64>(indices)?, slice::<f64>(values)?);
            checked(values.py(), columns, arrays)
        }
    }
}

fn checked<S: SparseIndex + Sync, I: SparseIndex + Sync, V: SparseValue>(
    py: Python<'_>,
    columns: usize,
    (starts, indices, values): (&'static [S], &'static [I], &'static [V]),
) -> PyResult<SparseRows<'static>> {
    (py.detach(|| SparseRows::new(columns, starts, indices, values))).map_err(exception)
}

fn slice<T: Element>(array: &Bound<'_, PyAny>) -> PyResult<&'static [T]> {
    let array = array.cast::<PyArray1<T>>()?;
    // SAFETY: whoever keeps the rows keeps a reference to the array, and NumPy neither frees nor
    // resizes an array that is referenced. The documentation forbids writing to it meanwhile.
    let view = unsafe { array.as_raw_array().deref_into_view() };
    (view.to_slice()).ok_or_else(|| PyValueError::new_err("the array is not contiguous"))
}
