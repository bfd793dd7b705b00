//! Links under which some linear predictors give no possible mean.
//!
//! The line search keeps a fit inside that range, which is enough if it starts inside and the
//! optimum is there too. Otherwise a barrier holds the rows in, and is lowered tenfold at a time.

use super::trial::Trials;
use crate::backend::{Query, Sample, View};
use crate::base::settings::LINK;
use crate::family::Barrier;
use crate::progress::Observer;
use crate::{Error, Link, Result, StopReason, Warning, WarningKind};

/// A row this near the end of the range, as a share of a typical one's distance, is at the end.
const AT_THE_END: f64 = 1e-6;
/// Nearer than this share, rounding could put a row outside.
const ROUNDING: f64 = 1e-13;
/// The powers of ten that the barrier is lowered by: before a row is known to be clear of the end,
/// and at most.
const DECADES: [i32; 2] = [9, 13];
/// A search that has taken this many iterations is creeping along the end of the range.
const PATIENCE: usize = 30;

impl Trials<'_> {
    /// Fits, within the range. At an optimum on its boundary, the plan keeps its last barrier.
    pub fn fit_within_range(&mut self, observer: &mut Observer<'_>) -> Result<()> {
        if !self.plan.options.loss().has_walls() {
            return self.fit(observer).map(drop);
        }
        let start = self.plan.head_start.clone();
        if self.plan.options.barrier.take().is_none() && self.is_inside(0.0)? {
            self.plan.options.max_iter = Some(PATIENCE);
            let stop = self.fit(observer)?.stop;
            self.plan.options.max_iter = None;
            let has_ended = matches!(stop, StopReason::Converged | StopReason::Separation);
            if has_ended && self.is_inside(AT_THE_END)? {
                return Ok(());
            }
            self.plan.head_start = start;
        }
        self.lower_barrier(observer)?;
        if !self.is_inside(0.0)? {
            let loss = self.plan.options.loss();
            return Err(Error::Data(format!(
                "no coefficients were found that give every row a mean that the {loss} family \
                 allows; check the offsets, keep the intercept, or use {}",
                LINK.to(if loss.is_binary() {
                    Link::Logit
                } else {
                    Link::Log
                })
            )));
        }
        if self.is_inside(AT_THE_END)? {
            (self.plan.options.barrier, self.plan.drift) = (None, 0.0);
        }
        Ok(())
    }

    /// Leaves the plan at the last barrier whose rows float64 could still tell to be inside.
    fn lower_barrier(&mut self, observer: &mut Observer<'_>) -> Result<()> {
        let (size, tol) = (self.plan.typical_eta(), self.plan.limits().tol);
        let bend = (self.plan.options.loss()).typical_curvature(self.plan.typical_mean());
        let (mut before, mut last_inside) = (self.space.pack(&self.plan.start()), None);
        for decade in 1..=DECADES[1] {
            let share = 10f64.powi(-decade);
            self.plan.options.barrier = Some(Barrier {
                height: share * bend * size * size,
                reach: share.sqrt() * size,
                margin: (share * share).max(ROUNDING) * size,
            });
            let theta = self.fit(observer)?.theta;
            // The steps shrink by the root of 10 at least, so they have less than this to go.
            self.plan.drift = 0.5 * self.space.relative_size(&(&theta - &before), &theta);
            before = theta;
            if self.is_inside(0.5 * ROUNDING)? {
                let is_settled = self.plan.drift <= 0.1 * tol;
                if is_settled && (decade >= DECADES[0] || !self.is_inside(AT_THE_END)?) {
                    break;
                }
                last_inside = Some(self.plan.clone());
            } else if let Some(plan) = last_inside {
                self.plan = plan;
                break;
            }
        }
        Ok(())
    }

    /// Whether every row is further from the ends of the range than this share of a typical one.
    pub fn is_inside(&self, share: f64) -> Result<bool> {
        let loss = (self.plan.options.loss()).narrowed(share * self.plan.typical_eta());
        let query = Query {
            theta: self.theta(),
            view: View::ALL,
        };
        self.passes.update(|passes| passes + 1.0);
        let sums = (self.backends.exact.under(loss)?).losses(&[query], Sample::ALL)?;
        Ok(sums.iter().all(|sums| sums.loss.is_finite()))
    }

    pub fn about_boundary(&self) -> Option<Warning> {
        self.plan.options.barrier?;
        let loss = self.plan.options.loss();
        let (end, usual) = match loss.is_binary() {
            true => ("a probability of 0 or 1", Link::Logit),
            false => ("a mean at the end of its range", Link::Log),
        };
        let message = format!(
            "the best fit lies on the boundary, where some rows have {end}; the usual standard \
             errors and tests do not hold there, and new rows may get impossible predictions; {} \
             has no boundary",
            LINK.to(usual)
        );
        Some(Warning::new(WarningKind::Boundary, message))
    }
}
