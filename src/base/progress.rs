//! What a long call tells its observer.

use std::ops::ControlFlow;

use crate::{Error, Result};

/// Where a fit has got to.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The work in hand.
    pub stage: Stage,
    /// The iterations done in this stage, or the penalties done on a path.
    pub done: usize,
    /// The most that `done` can reach, where that is a useful measure of the work left.
    pub total: Option<usize>,
    /// The latest value of the objective.
    pub objective: Option<f64>,
}

/// A part of a fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Measuring and screening the columns.
    Prepare,
    /// Copying rows to the device.
    Upload,
    /// Iterating.
    Solve,
    /// Checking the answer in float64.
    Verify,
    /// Cross-validating along a path of penalties.
    Path,
}

/// Hears of progress, and may cancel.
pub type Observer<'o> = dyn FnMut(&Progress) -> ControlFlow<()> + 'o;

impl Progress {
    pub(crate) fn starting(stage: Stage) -> Self {
        Self {
            stage,
            done: 0,
            total: None,
            objective: None,
        }
    }

    pub(crate) fn tell(self, observer: &mut Observer<'_>) -> Result<()> {
        match observer(&self) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::Cancelled),
        }
    }
}
