//! Options in, model and report out.

mod options;
mod report;

use std::ops::ControlFlow;

pub use options::{Covariance, FitOptions, Solver};
pub use report::{Estimate, Fit, Inference, Report, Seconds, Verification};

use crate::{Dataset, Progress, Response, Result};

impl FitOptions {
    /// Fits a model to an array, a view or a [`Dataset`].
    pub fn fit<'d, 'r>(
        &self,
        data: impl Into<Dataset<'d>>,
        response: impl Into<Response<'r>>,
    ) -> Result<Fit> {
        self.fit_observed(data, response, |_| ControlFlow::Continue(()))
    }

    /// The same, calling `observer` on this thread between passes. `Break` cancels the fit.
    pub fn fit_observed<'d, 'r>(
        &self,
        _data: impl Into<Dataset<'d>>,
        _response: impl Into<Response<'r>>,
        _observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Fit> {
        Err(crate::Error::Cancelled)
    }
}
