//! Everything that can go wrong, each with a message that says what to do.

use std::path::PathBuf;

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. The message is written for the end user.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data cannot be read or fitted as they are.
    #[error("{0}")]
    Data(String),
    /// An option is out of range, or two options do not go together.
    #[error("{0}")]
    Options(String),
    /// The input is past one of the documented limits.
    #[error("{0}")]
    Limit(String),
    /// A model file is damaged, or comes from a newer release.
    #[error("{0}")]
    ModelFile(String),
    /// A file could not be opened, read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: std::io::Error,
    },
    /// There is no usable adapter, or the device failed.
    #[error("{0}")]
    Device(String),
    /// The learning rate is too large for these data.
    #[error(
        "the fit diverged at learning rate {rate}; try {suggested_rate}, \
         or give no rate and one is chosen for you"
    )]
    #[non_exhaustive]
    Diverged {
        /// The rate that was used.
        rate: f64,
        /// A rate that is expected to work.
        suggested_rate: f64,
        /// The objective after each iteration, for as long as it was finite.
        loss_history: Vec<f64>,
    },
    /// The observer asked the fit to stop.
    #[error("the fit was cancelled")]
    Cancelled,
}

impl Error {
    /// For `map_err`: attaches the file's name to an I/O error.
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        |cause| Self::Io {
            path: path.into(),
            cause,
        }
    }
}
