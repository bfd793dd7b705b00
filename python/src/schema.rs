//! A data frame as the features of an estimator. A design crosses as the JSON of a model file.

use gradfit::internal::design::{Design, Missing};
use gradfit::ndarray::Array2;
use gradfit::{Error, Features};
use numpy::{IntoPyArray, PyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::errors::{exception, messages};
use crate::runner::run;
use crate::table::Frame;

#[pyfunction]
pub fn learn_design(
    py: Python<'_>,
    frame: Frame,
    imputes: bool,
) -> PyResult<(String, Vec<String>)> {
    let missing = if imputes {
        Missing::Impute
    } else {
        Missing::Drop
    };
    let (design, warnings) = run(py, None, |_| {
        Design::of_features(frame.source(&[]), missing)
    })?;
    Ok((serde_json::json!(design).to_string(), messages(warnings)))
}

fn parse(design: &str) -> gradfit::Result<Design> {
    serde_json::from_str(design).map_err(|cause| Error::ModelFile(cause.to_string()))
}

#[pyfunction]
pub fn feature_names(design: &str) -> PyResult<Vec<String>> {
    Ok(parse(design).map_err(exception)?.feature_names())
}

enum Matrix {
    Dense(Array2<f64>),
    /// The values, the columns and the rows' starts.
    Sparse(Vec<f64>, Vec<i32>, Vec<i64>),
}

/// A row that is not `kept` has NaN in its first column, so that it cannot be used by mistake.
fn matrix(features: &Features<'_>, kept: &[bool]) -> Matrix {
    let (rows, columns) = (features.rows(), features.columns());
    let no_value = &[(0, f64::NAN)][..columns.min(1)];
    if features.parts().is_none() {
        let mut cells = Array2::zeros((rows, columns));
        features.each_row(0..rows, |row, entries| {
            for &(column, value) in if kept[row] { entries } else { no_value } {
                cells[[row, column]] = value;
            }
        });
        return Matrix::Dense(cells);
    }
    let (mut values, mut places, mut starts, mut own) =
        (Vec::new(), Vec::new(), vec![0], Vec::new());
    features.each_row(0..rows, |row, entries| {
        (if kept[row] { entries } else { no_value }).clone_into(&mut own);
        own.sort_unstable_by_key(|entry| entry.0);
        places.extend(own.iter().map(|entry| entry.0 as i32));
        values.extend(own.iter().map(|entry| entry.1));
        starts.push(values.len() as i64);
    });
    Matrix::Sparse(values, places, starts)
}

/// An array, or the three arrays of compressed rows, with the messages of any warnings.
#[pyfunction]
pub fn encode_frame(
    py: Python<'_>,
    design: &str,
    frame: Frame,
    was_learnt: bool,
) -> PyResult<(Py<PyAny>, Vec<String>)> {
    let (matrix, warnings) = run(py, None, |_| {
        let design = parse(design)?;
        let source = frame.source(&design.missing_markers);
        let (features, kept, warnings) = design.features_of(source, was_learnt)?;
        Ok((matrix(&features, &kept), warnings))
    })?;
    let arrays = match matrix {
        Matrix::Dense(cells) => cells.into_pyarray(py).into_py_any(py),
        Matrix::Sparse(values, places, starts) => (
            values.into_pyarray(py),
            places.into_pyarray(py),
            starts.into_pyarray(py),
        )
            .into_py_any(py),
    };
    Ok((arrays?, messages(warnings)))
}

#[pyfunction]
pub fn rows_without_gaps(
    py: Python<'_>,
    frame: Frame,
) -> PyResult<(Bound<'_, PyArray1<bool>>, Vec<String>)> {
    let (kept, warning) = run(py, None, |_| frame.source(&[]).rows_without_gaps())?;
    Ok((kept.into_pyarray(py), messages(warning)))
}
