//! A bootstrap of rows or of clusters. Replicates are fitted together, first on the GPU if there is
//! one; the few that this does not settle are fitted alone.

mod spread;
mod together;

use std::collections::HashSet;

use ndarray::{Array1, Array2};

use super::ask;
use super::bread::Bread;
use super::estimates::{Bootstrap, length};
use super::subject::Subject;
use crate::backend::Draws;
use crate::backend::inquiry::{Reweighing, are_independent};
use crate::backend::{Gram, Precision, Query, Sample, View};
use crate::base::settings::BOOTSTRAP;
use crate::solver::{Objective, Sums};
use crate::{Error, Result};
pub use spread::Spread;
use together::{OF_SPREAD, Replicate};

/// The outputs of the replicates that share a read.
const PLANES_AT_ONCE: usize = 256;
/// Those of a device's replicates that float64 checks in each batch.
const CHECKED: usize = 8;
/// The tolerance that float32 can be held to.
const SINGLE_TOL: f64 = 1e-6;
/// The most values of all replicates together.
const REPLICATE_VALUES: usize = 1 << 26;

/// Refuses a bootstrap whose replicates would not fit in memory.
pub fn check_replicates(replicates: usize, parameters: usize) -> Result<()> {
    match replicates.saturating_mul(parameters) {
        ..=REPLICATE_VALUES => Ok(()),
        _ => Err(Error::Limit(format!(
            "replicates times parameters are limited to {REPLICATE_VALUES}, and this model has \
             {parameters} parameters; lower {BOOTSTRAP}"
        ))),
    }
}

/// The replicates that share a read.
pub fn at_once(replicates: usize, outputs: usize) -> usize {
    let batches = replicates.div_ceil((PLANES_AT_ONCE / outputs).max(1));
    replicates.div_ceil(batches.max(1)).max(1)
}

impl Subject<'_> {
    /// The counts, and how far each replicate lies from `theta`.
    pub fn bootstrap(&self, theta: &Array1<f64>, bread: &Bread) -> Result<(Bootstrap, Spread)> {
        let space = self.objective.space;
        let mut counts = Bootstrap {
            replicates: self.replicates,
            seed: self.seed,
            ..Bootstrap::default()
        };
        let mut spread = Spread::new(self.replicates, space.shape());
        let salts = Vec::from_iter((0..self.replicates).map(|index| Draws::salt(self.seed, index)));
        let batch = at_once(self.replicates, space.shape().0);
        for (first, salts) in (0..).step_by(batch).zip(salts.chunks(batch)) {
            let whole = self.with_independent_columns(salts)?;
            let start = |&salt: &u32| Replicate::new(salt, theta);
            let mut replicates =
                Vec::from_iter(salts.iter().filter(|s| whole.contains(s)).map(start));
            let on_device = self.settle_on_device(&bread.root, &mut replicates)?;
            counts.finished_on_cpu += on_device.map_or(0, |settled| salts.len() - settled);
            together::settle(
                &self.objective,
                &bread.root,
                self.tol.max(1e-12),
                &mut replicates,
            )?;

            for (index, &salt) in (first..).zip(salts) {
                let settled = replicates
                    .iter()
                    .find(|one| one.salt == salt && one.is_settled);
                if let Some(settled) = settled {
                    spread.set(
                        index,
                        self.frame,
                        &space.unpack(&(&settled.theta - theta)),
                        &[],
                    );
                    continue;
                }
                let how = Reweighing {
                    replicate: Some(salt),
                    escapes: Vec::new(),
                };
                let Some(alone) = self.finite_part(how, theta)? else {
                    counts.failed += 1;
                    continue;
                };
                let is_separated = !alone.how.escapes.is_empty();
                counts.separated += usize::from(is_separated);
                counts.incomplete += usize::from(!is_separated && alone.touched.contains(&true));
                let change = alone.theta - space.unpack(theta);
                spread.set(index, self.frame, &change, &alone.touched);
            }
        }
        Ok((counts, spread))
    }

    /// The replicates whose rows determine every parameter. In any other, steps around a shared
    /// Hessian would leave a parameter where it started, as if it had no variance.
    fn with_independent_columns(&self, salts: &[u32]) -> Result<HashSet<u32>> {
        let columns = self.free_columns();
        let mut whole = HashSet::new();
        for (&salt, is_shown) in salts
            .iter()
            .zip(ask::independent(self.rows, &columns, salts)?)
        {
            let in_all_rows = || -> Result<bool> {
                let query = Query {
                    theta: Array2::zeros(self.objective.space.shape()),
                    view: View::drawn(salt),
                };
                (self.objective.sums.pulse)()?;
                self.objective.sums.count(Sample::ALL);
                let sums =
                    (self.rows).gram(Gram::Design, &query, Sample::ALL, Precision::Double)?;
                Ok(are_independent(&sums.matrix, &columns))
            };
            if is_shown || in_all_rows()? {
                whole.insert(salt);
            }
        }
        Ok(whole)
    }

    /// The number that stay settled, if there is a device.
    fn settle_on_device(
        &self,
        root: &Array2<f64>,
        replicates: &mut [Replicate],
    ) -> Result<Option<usize>> {
        let Some((device, verify)) = self.device else {
            return Ok(None);
        };
        let sums = Sums {
            main: device,
            ..self.objective.sums
        };
        let objective = Objective {
            sums,
            ..self.objective
        };
        together::settle(&objective, root, self.tol.max(SINGLE_TOL), replicates)?;
        let is_near = |one: &Replicate, distance: f64| {
            (one.spread).is_some_and(|spread| distance <= 3.0 * OF_SPREAD * spread)
        };
        let mut is_believed = !verify || self.tol >= SINGLE_TOL;
        let settled = Vec::from_iter(replicates.iter().filter(|one| one.is_settled));
        if verify && is_believed && !settled.is_empty() {
            let pick = |turn: usize| settled[turn * (settled.len() - 1) / (CHECKED - 1)];
            let checked = Vec::from_iter((0..CHECKED).map(pick));
            let points = together::evaluate(&self.objective, &checked)?;
            let mut pairs = checked.iter().zip(points);
            is_believed = pairs.all(|(one, point)| {
                point.is_finite() && is_near(one, length(point.gradient.dot(root).view()))
            });
        }
        if !is_believed {
            for one in replicates.iter_mut() {
                one.is_settled = false;
            }
        }
        Ok(Some(replicates.iter().filter(|one| one.is_settled).count()))
    }
}
