//! The library's errors and messages, in Python's terms.

use gradfit::Error;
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

/// Messages advise in the command line's words. A longer phrase comes before its prefix.
const WORDING: &[(&str, &str)] = &[
    ("--l2 0", "l2=0"),
    ("--l2", "l2"),
    ("--max-iter", "max_iter"),
    ("--solver auto", "solver=\"auto\""),
    ("--solver lbfgs", "solver=\"lbfgs\""),
    ("--standardize", "standardize=True"),
    ("--no-verify", "verify=False"),
    ("--robust-se", "std_errors=\"robust\""),
    ("--backend cpu", "backend=\"cpu\""),
    ("--gpu-memory", "gpu_memory"),
    ("--penalties", "penalties"),
];

pub fn reword(message: &str) -> String {
    let replace = |text: String, (flag, parameter): &(&str, &str)| text.replace(flag, parameter);
    WORDING.iter().fold(message.to_owned(), replace)
}

pub fn exception(error: Error) -> PyErr {
    let message = reword(&error.to_string());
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
