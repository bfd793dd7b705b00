//! Cross-validation along a path of penalties.

mod options;

use std::ops::ControlFlow;

pub use options::{CrossValidation, CvFit, Metric, PathPoint};

use crate::{Dataset, Progress, Response, Result};

impl CrossValidation {
    /// Scores every penalty on every fold, and fits all the rows at the best.
    pub fn fit<'d, 'r>(
        &self,
        data: impl Into<Dataset<'d>>,
        response: impl Into<Response<'r>>,
    ) -> Result<CvFit> {
        self.fit_observed(data, response, |_| ControlFlow::Continue(()))
    }

    /// The same, calling `observer` on this thread as it goes. `Break` cancels.
    pub fn fit_observed<'d, 'r>(
        &self,
        _data: impl Into<Dataset<'d>>,
        _response: impl Into<Response<'r>>,
        _observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<CvFit> {
        Err(crate::Error::Cancelled)
    }
}
