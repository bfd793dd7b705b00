//! The library's errors and messages, in Python's terms.

use gradfit::internal::base::settings::{
    COEFFICIENTS_CSV, MISSING_MARKERS, Setting, TO_JSON, Value,
};
use gradfit::{Error, Warning};
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(
    gradfit,
    DeviceError,
    PyRuntimeError,
    "There is no usable adapter, the device failed, or the process was forked after using it."
);
create_exception!(
    gradfit,
    DivergenceError,
    PyValueError,
    "The learning rate is too large for these data."
);

/// A setting as a keyword argument, or as the attribute that stands for it.
pub fn as_keyword(setting: Setting, value: Option<Value>) -> String {
    let name = match setting {
        COEFFICIENTS_CSV => "coef_".into(),
        MISSING_MARKERS => "na".into(),
        TO_JSON => "report_".into(),
        _ => setting.name(),
    };
    match value {
        None => name,
        Some(Value::Switch(on)) => format!("{name}={}", if on { "True" } else { "False" }),
        Some(Value::Plain(number)) if number.parse::<f64>().is_ok() => format!("{name}={number}"),
        Some(Value::Plain(word)) => format!("{name}={word:?}"),
        Some(Value::Texts(texts)) => format!("{name}={texts:?}"),
    }
}

pub fn messages(warnings: impl IntoIterator<Item = Warning>) -> Vec<String> {
    warnings
        .into_iter()
        .map(|warning| warning.message)
        .collect()
}

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Device(_) => DeviceError::new_err(message),
        Error::Diverged { .. } => DivergenceError::new_err(message),
        // From the number, Python picks the subclass, such as FileNotFoundError.
        Error::Io { path, cause, .. } => match cause.raw_os_error() {
            Some(number) if cfg!(unix) => {
                PyOSError::new_err((number, cause.to_string(), path.into_os_string()))
            }
            _ => std::io::Error::new(cause.kind(), message).into(),
        },
        _ => PyValueError::new_err(message),
    }
}
