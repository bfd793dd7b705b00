//! What a plan will ask of a backend: how much work, and which kernels.

use super::{Plan, Solver};
use crate::Response;
use crate::backend::Resamples;
use crate::backend::cost::{Demand, ROWS_PER_COLUMN};
use crate::backend::gpu::Forecast;
use crate::inference::bootstrap;
use crate::solver::methods::{descent, sgd};

/// The fits of a cross-validation.
#[derive(Clone, Copy)]
pub struct PathShape<'f> {
    pub resamples: Resamples<'f>,
    pub folds: usize,
    /// The folds that share a pass.
    pub at_once: usize,
    pub penalties: usize,
    pub l1_ratio: f64,
}

impl Plan {
    pub fn demand(&self, path: Option<PathShape<'_>>) -> Demand {
        if self.expects_working_sets(path) {
            return self.demand_of_working_sets(path);
        }
        let is_ridge = path.map_or(self.options.l1 == 0.0 && self.options.l2 > 0.0, |path| {
            path.l1_ratio == 0.0
        });
        if (is_ridge || self.options.least_norm)
            && self.options.solver == Solver::Auto
            && self.prefers_row_space()
        {
            // The host solves this sooner than a device could iterate.
            return Demand::default();
        }
        let (options, (outputs, width)) = (&self.options, self.shape());
        let sampled = ((ROWS_PER_COLUMN * width) as f64 / self.summary.rows as f64).min(1.0);
        let at_most = |usual: usize| options.max_iter.unwrap_or(usual).min(usual) as f64;
        let (dense, (evaluations, products)) = (
            self.expects_hessians(path),
            self.size()
                .conjugate_work(path.is_some() || options.l2 > 0.0),
        );
        let (passes, hessians) = match options.solver {
            Solver::Auto if dense => (4.0 + 5.0 * sampled, 1.2 * sampled),
            Solver::Auto => (evaluations + products, 0.0),
            Solver::Lbfgs => (at_most(50), 0.0),
            Solver::Newton if options.loss().is_quadratic() => (2.0, 1.0),
            Solver::Newton => (at_most(6), at_most(6)),
            Solver::Gd => (at_most(300), 0.0),
            Solver::Sgd => (at_most(10), 0.0),
        };
        let mut demand = Demand {
            passes,
            planes: outputs as f64,
            hessians,
            parameters: (outputs * width) as f64,
            round_trips: passes + hessians + 5.0,
            epochs: self.batch_size().map(|size| (passes, size)),
            checks: if options.verify {
                1.0 + hessians.min(1.0)
            } else {
                0.0
            },
        };
        if let Some(path) = path.filter(|_| !self.has_quadratic_path()) {
            let fits = (path.penalties * path.folds.div_ceil(path.at_once)) as f64;
            let passes = fits * if dense { 3.0 } else { 20.0 };
            demand.passes += passes;
            demand.round_trips += passes;
            demand.planes *= path.at_once as f64;
            demand.hessians += if dense { 0.5 * fits * sampled } else { 0.0 };
            demand.checks *= 2.0;
        } else if path.is_some() {
            demand.hessians += 2.0;
        } else if self.has_bootstrap() {
            let at_once = bootstrap::at_once(options.replicates, outputs);
            let passes = 4.0 * options.replicates.div_ceil(at_once) as f64;
            // The fit's own passes have one query, and are little beside these.
            demand.passes = passes + demand.passes / at_once as f64;
            demand.round_trips += passes;
            demand.planes *= at_once as f64;
        }
        demand
    }

    pub fn forecast<'r>(
        &self,
        response: &'r Response<'_>,
        path: Option<PathShape<'_>>,
    ) -> Forecast<'r> {
        let (options, (outputs, width)) = (&self.options, self.shape());
        let descent = matches!(options.solver, Solver::Gd | Solver::Sgd);
        let dense = self.expects_hessians(path);
        let is_screened = options.verify && self.can_screen() && !options.is_penalised();
        Forecast {
            has_folds: path.is_some() || self.has_bootstrap(),
            queries: path.map_or(1, |path| path.at_once),
            products: !dense || descent && outputs * width > descent::SMALL_HESSIAN,
            hessians: dense,
            design_grams: is_screened
                || !dense && outputs > 1
                || path.is_some() && self.has_quadratic_path(),
            descent,
            batch_size: self.batch_size(),
            predictions: options.metrics && options.verify,
            ..Forecast::of(options.loss(), outputs, response)
        }
    }

    /// Whether one Gram matrix a fold serves a whole path of penalties.
    pub fn has_quadratic_path(&self) -> bool {
        self.options.loss().is_quadratic() && self.holds_hessian(false)
    }

    fn expects_working_sets(&self, path: Option<PathShape<'_>>) -> bool {
        let options = &self.options;
        match path {
            Some(path) => self.has_working_sets(Solver::Auto, path.l1_ratio, 1.0 - path.l1_ratio),
            None => self.has_working_sets(options.solver, options.l1, options.l2),
        }
    }

    /// Their Hessians are the host's work on any device, so only the passes count.
    fn demand_of_working_sets(&self, path: Option<PathShape<'_>>) -> Demand {
        let fits = path.map_or(0, |path| path.penalties * path.folds.div_ceil(path.at_once));
        let passes = 10.0 + 2.0 * fits as f64;
        Demand {
            passes,
            planes: (self.outputs * path.map_or(1, |path| path.at_once)) as f64,
            round_trips: passes + 5.0,
            checks: f64::from(self.options.verify),
            ..Demand::default()
        }
    }

    fn expects_hessians(&self, path: Option<PathShape<'_>>) -> bool {
        match path {
            _ if self.expects_working_sets(path) => false,
            None if self.options.l1 > 0.0 && self.holds_hessian_with_l1() => true,
            Some(_) => self.has_quadratic_path() || self.holds_hessian(true),
            None => self.holds_hessian(self.options.l2 > 0.0 && self.options.l1 == 0.0),
        }
    }

    fn batch_size(&self) -> Option<usize> {
        let size = sgd::batch_size(self.options.batch_size, self.summary.rows);
        (self.options.solver == Solver::Sgd).then_some(size)
    }
}
