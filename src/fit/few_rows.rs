//! Linear fits of more columns than rows, which are solved in the rows' space.

use super::{Backends, Plan, Solver};
use crate::backend::cpu::HeldRows;
use crate::backend::{Precision, View};
use crate::base::settings::{L2, LEAST_NORM};
use crate::progress::Observer;
use crate::solver::row_space::{Kernel, RowFit};
use crate::solver::{Objective, Outcome, Space};
use crate::{Error, Progress, Result, Stage, StopReason};

/// The most rows whose inner products are held: 512 MiB. Beyond, iterating is cheaper too.
const MOST_ROWS: usize = 8192;
/// Up to this many columns, their own space is small enough.
const FEW_COLUMNS: usize = 64;
/// Up to this many rows, float32 products would save less than a further correction costs.
const FEW_ROWS: usize = 256;

impl Plan {
    /// Whether the rows' space can hold a ridge fit of these rows.
    pub fn admits_row_space(&self) -> bool {
        self.options.loss().is_quadratic()
            && !self.restraints.has_bounds()
            && self.summary.rows_used <= MOST_ROWS
    }

    /// Whether it is also the smaller space.
    pub fn prefers_row_space(&self) -> bool {
        let is_cheap = self.size().affords_inner_products() || self.options.least_norm;
        is_cheap
            && self.admits_row_space()
            && self.names.len() >= self.summary.rows_used.max(FEW_COLUMNS)
    }

    pub fn measure_kernel(
        &self,
        rows: &HeldRows<'_>,
        precision: Precision,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Option<Kernel>> {
        Kernel::new(rows, &Space::new(self.penalty(0.0, 1.0)), precision, tick)
    }

    /// `None` where another method has to make the fit.
    pub(super) fn solve_in_row_space(
        &self,
        objective: &Objective<'_>,
        backends: Backends<'_>,
        observer: &mut Observer<'_>,
    ) -> Result<Option<Outcome>> {
        let options = &self.options;
        let is_wide_ridge = options.l1 == 0.0
            && options.l2 > 0.0
            && options.solver == Solver::Auto
            && options.max_iter != Some(0)
            && backends.search.precision() == Precision::Double;
        let is_wanted = (is_wide_ridge || options.least_norm) && self.prefers_row_space();
        let Some(rows) = &is_wanted.then(|| backends.exact.held_rows()).flatten() else {
            return Ok(None);
        };
        let mut fit = |precision| self.fit_rows(objective, backends, (rows, precision), observer);
        if options.least_norm {
            let run = fit(Precision::Double)?.ok_or_else(|| {
                Error::Data(format!(
                    "some rows are too nearly combinations of others for {LEAST_NORM} to tell; \
                     use a small penalty such as {}",
                    L2.to(1e-6)
                ))
            });
            return run.map(Some);
        }
        let tries_single = rows.used.len() > FEW_ROWS && self.kernel.is_none();
        for precision in [Precision::Single, Precision::Double]
            .into_iter()
            .skip(usize::from(!tries_single))
        {
            // Without a tolerance, the end that rounding sets is the one that was asked for.
            let is_done = |run: &Outcome| {
                run.stop == StopReason::Converged
                    || options.tol == 0.0 && run.error.is_some_and(|error| error < 1e-12)
            };
            if let Some(run) = fit(precision)?.filter(is_done) {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    fn fit_rows(
        &self,
        objective: &Objective<'_>,
        backends: Backends<'_>,
        (rows, precision): (&HeldRows<'_>, Precision),
        observer: &mut Observer<'_>,
    ) -> Result<Option<Outcome>> {
        let tick = &mut || Progress::starting(Stage::Solve).tell(observer);
        let kernel = match &self.kernel {
            Some(known) => Some(known.clone()),
            None => self.measure_kernel(rows, precision, tick)?.map(Into::into),
        };
        let Some(kernel) = kernel else {
            return Ok(None);
        };
        let mut objective = *objective;
        objective.sums.main = backends.exact;
        objective
            .sums
            .passes
            .update(|passes| passes + f64::from(self.kernel.is_none()));
        let weights = rows.observed(View::ALL, |seen| seen.weight);
        let at_baseline =
            0.5 * rows.observed(View::ALL, |seen| seen.y).pow2().dot(&weights) / weights.sum();
        let fit = RowFit::new(&kernel, rows, self.options.l2, tick)?;
        (fit.map(|fit| fit.outcome(&objective, at_baseline, self.limits(), tick))).transpose()
    }
}
