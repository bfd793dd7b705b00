//! Options in, model and report out: summarise, plan, solve, verify, score.

mod answers;
mod asked;
mod columns;
#[allow(missing_docs, reason = "internal")]
pub(crate) mod effects;
mod effects_report;
mod expected;
mod family_options;
mod few_rows;
mod findings;
mod firth;
mod formula;
mod kinked;
mod least_norm;
#[allow(missing_docs, reason = "internal")]
mod leave_one_out;
mod local;
mod options;
mod per_column;
mod plan;
mod questions;
mod report;
mod restraints;
mod scoring;
mod solve;
mod staged;
mod start;
mod stopwatch;
mod summary;
#[allow(missing_docs, reason = "internal")]
mod svd;
mod target_unit;
#[allow(missing_docs, reason = "mostly internal")]
mod targets;
mod term_tests;
mod theta;
mod trial;
mod uncertainty;
mod units;
mod walls;
mod warm_start;
mod warnings;

use std::ops::ControlFlow;

pub use columns::Columns;
pub use effects_report::{EffectCount, EffectsReport};
pub use expected::PathShape;
pub use formula::Formula;
pub use local::{LocalRows, Place};
pub use options::{FitOptions, Solver};
pub use per_column::PerColumn;
pub use plan::Plan;
pub use report::{Fit, Report, Seconds, TargetReport, Verification};
pub use solve::{Backends, Solved};
pub use stopwatch::Stopwatch;
pub use summary::{Summary, no_splits};
pub use targets::{HeldTargets, TargetMoments, TargetRows};

use crate::{Dataset, Progress, Response, Result};

impl FitOptions {
    /// Fits a model to an array, a view or a [`Dataset`].
    ///
    /// A fit that does not converge is no error: see [`Report::converged`].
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
        data: impl Into<Dataset<'d>>,
        response: impl Into<Response<'r>>,
        mut observer: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Fit> {
        let stopwatch = &mut Stopwatch::start();
        let (data, response) = (data.into(), response.into());
        if !data.features().groups().is_empty() {
            return effects::fit_held(self, data, response, stopwatch, &mut observer);
        }
        LocalRows::new(self, data, response, stopwatch)?.fit(stopwatch, &mut observer)
    }

    /// The weight that each row keeps in the fit, if there is a holdout.
    #[doc(hidden)]
    pub fn weights_beside_holdout(
        &self,
        data: &Dataset<'_>,
        response: &Response<'_>,
    ) -> Result<Option<Vec<f64>>> {
        if self.holdout.is_none() {
            return Ok(None);
        }
        let rows = LocalRows::new(self, data.clone(), response.into(), &Stopwatch::start())?;
        Ok(rows.response.weights.map(Into::into))
    }
}
