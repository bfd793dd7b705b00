//! From a fit that holds its redundant columns at 0, to the equally good one of least norm.

use ndarray::{Array2, Axis, s};

use super::Plan;
use crate::backend::{ExactBackend, Gram, Query, View};
use crate::base::settings::{L2, LEAST_NORM};
use crate::math::linalg;
use crate::solver::Space;
use crate::solver::checks::redundancy::Redundant;
use crate::{Error, Result};

/// The most columns whose QR factor is held: 512 MiB.
const MOST_COLUMNS: usize = 8192;

impl Plan {
    /// Whether the least norm comes from the rows' space, so that no column need be screened.
    pub(super) fn finds_least_norm_by_rows(
        &self,
        exact: Option<&dyn ExactBackend>,
    ) -> Result<bool> {
        let is_held = || exact.is_some_and(|exact| exact.holds_all_rows());
        let by_rows = self.options.least_norm && self.prefers_row_space() && is_held();
        if self.options.least_norm && !by_rows && self.names.len() >= MOST_COLUMNS {
            return Err(Error::Limit(format!(
                "{LEAST_NORM} needs fewer than {MOST_COLUMNS} columns, or up to as many rows in \
                 one process; a small penalty such as {} comes close to it",
                L2.to(1e-6)
            )));
        }
        Ok(by_rows)
    }

    /// Moves `theta` along the combinations of columns that are zero, which changes no prediction.
    pub(super) fn shorten(
        &self,
        theta: &mut Array2<f64>,
        (space, redundant): (&Space, &[Redundant]),
        exact: &dyn ExactBackend,
    ) -> Result<()> {
        let query = Query {
            theta: theta.clone(),
            view: View::ALL,
        };
        let free = space.penalty.free.row((self.reference + 1) % self.outputs);
        let mut order = Vec::from_iter((0..free.len()).filter(|&j| free[j]));
        let (kept, extra) = (order.len(), redundant.len());
        order.extend(redundant.iter().map(|found| found.column));
        let factor = exact.triangular_factor(Gram::Design, &query)?;
        let factor = linalg::triangular_factor(factor.select(Axis(1), &order).view());

        // The combinations, and then the outputs: a column for each.
        let mut system = Array2::zeros((order.len(), extra + self.outputs));
        for own in 0..extra {
            let upper = factor.slice(s![..kept, ..kept]);
            let mix = linalg::back_substitute(upper, factor.slice(s![..kept, kept + own]));
            // A column in small units would multiply its rounding into the norm.
            let mix = mix.mapv(|share| if share.abs() < 1e-13 { 0.0 } else { share });
            system.slice_mut(s![..kept, own]).assign(&mix);
            system[[kept + own, own]] = -1.0;
        }
        (system.slice_mut(s![.., extra..])).assign(&theta.select(Axis(1), &order).t());
        let ridges = self.penalty(0.0, 1.0).l2.slice_move(s![..1, ..]);
        let roots = ridges.select(Axis(1), &order).sqrt();
        let reduced = linalg::triangular_factor((&system * &roots.t()).view());
        let upper = reduced.slice(s![..extra, ..extra]);
        for (output, mut own) in theta.outer_iter_mut().enumerate() {
            let shares = linalg::back_substitute(upper, reduced.slice(s![..extra, extra + output]));
            for (&j, change) in order.iter().zip(system.slice(s![.., ..extra]).dot(&shares)) {
                own[j] -= change;
            }
        }
        Ok(())
    }
}
