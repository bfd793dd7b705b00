//! The Hessian of a working set and the factor of its active part, kept for as long as they hold.

use ndarray::{Array1, Array2, Axis, CowArray, s};

use super::choice::typical_residual;
use super::{Proposal, WorkingSets};
use crate::Result;
use crate::backend::{Sample, Subset};
use crate::math::factor::Factor;
use crate::solver::steps::proximal::Model;
use crate::solver::{Objective, Point, shift};

/// Beyond this condition number, a step is more rounding than measurement.
const CONDITION_LIMIT: f64 = 1e14;

/// A linear fit's holds at every point and under every penalty, and only ever gains a few rows.
#[derive(Default)]
pub struct Block {
    /// Among the free parameters.
    parameters: Vec<usize>,
    /// Of the mean loss.
    hessian: Array2<f64>,
    measured_at: Array1<f64>,
    factor: Factor,
    /// The ridge of each free parameter in `factor`.
    ridge: Array1<f64>,
}

impl Block {
    pub(super) fn propose(
        &mut self,
        problem: &WorkingSets<'_>,
        point: &Point,
        chosen: &[usize],
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Proposal> {
        let (objective, space) = (&problem.objective, problem.objective.space);
        self.cover(problem, &point.theta, chosen)?;
        let own = |all: &Array1<f64>| all.select(Axis(0), &self.parameters);
        let mut hessian = CowArray::from(self.hessian.view());
        if self.ridge != space.l2 || !space.shift_groups.is_empty() {
            self.factor.clear();
            self.ridge = space.l2.clone();
        }
        let smooth = self.smooth_shifts(problem, point);
        if !smooth.is_empty() {
            let mut pinned = self.hessian.clone();
            shift::pin(&mut pinned, &smooth);
            hessian = pinned.into();
        }
        let model = Model {
            hessian: hessian.view(),
            ridge: &own(&space.l2),
            kinks: &problem.kinks.select(&self.parameters),
            theta: &own(&point.theta),
            gradient: &own(&point.gradient),
            residual: typical_residual(objective, point),
        };
        let minimum = model.minimise(&mut self.factor, tick)?;
        let mut theta = point.theta.clone();
        (self.parameters.iter().zip(&minimum.theta)).for_each(|(&j, &value)| theta[j] = value);
        let length = (&minimum.theta - model.theta)
            .dot(&minimum.bent)
            .abs()
            .sqrt();
        let is_sound = minimum.is_reached
            && length.is_finite()
            && model.condition(&self.factor) <= CONDITION_LIMIT
            // Far cells in one row make columns only seem alike.
            && !(minimum.is_tied && space.far_columns().len() > 1);
        let mut covered = self.parameters.clone();
        covered.sort_unstable();
        Ok(Proposal {
            theta,
            covered,
            doubt: if is_sound { 0.0 } else { f64::INFINITY },
            bend: (length, hessian.diag().fold(0.0, |top, &bend| bend.max(top))),
            is_unique: is_sound && !minimum.is_tied,
        })
    }

    /// The places here of each column's parameters that a softmax lets shift without meeting a kink.
    fn smooth_shifts(&self, problem: &WorkingSets<'_>, point: &Point) -> Vec<Vec<usize>> {
        let place = |&j: &usize| {
            (!problem.kinks.holds(j, point.theta[j])).then_some(())?;
            self.parameters.binary_search(&j).ok()
        };
        let groups = problem.objective.space.shift_groups.iter();
        groups
            .filter_map(|group| group.iter().map(place).collect())
            .collect()
    }

    /// Makes this the Hessian at `theta` of the `chosen` parameters at least.
    fn cover(
        &mut self,
        problem: &WorkingSets<'_>,
        theta: &Array1<f64>,
        chosen: &[usize],
    ) -> Result<()> {
        let objective = &problem.objective;
        if !self.holds_at(objective, theta) {
            *self = Self::default();
        }
        let mut is_known = vec![false; theta.len()];
        self.parameters.iter().for_each(|&j| is_known[j] = true);
        if chosen.iter().all(|&j| is_known[j]) {
            return Ok(());
        }
        if !objective.loss.is_quadratic() {
            *self = Self::default();
            is_known.fill(false);
        }
        // Room is made by dropping those that are neither chosen nor in the factor.
        let mut is_kept = Vec::from_iter(
            self.parameters
                .iter()
                .map(|j| chosen.binary_search(j).is_ok()),
        );
        self.factor
            .members()
            .iter()
            .for_each(|&place| is_kept[place] = true);
        let kept: Vec<usize> = (0..is_kept.len()).filter(|&place| is_kept[place]).collect();
        self.factor
            .renumber(|old| kept.partition_point(|&place| place < old));
        self.parameters = kept.iter().map(|&place| self.parameters[place]).collect();
        self.parameters
            .extend(chosen.iter().filter(|&&j| !is_known[j]));

        let (known, size) = (kept.len(), self.parameters.len());
        let subset = Subset {
            query: objective.query(theta),
            parameters: self
                .parameters
                .iter()
                .map(|&j| objective.space.free[j])
                .collect(),
            known,
        };
        objective.sums.count(Sample::of(size, theta.len()));
        let (losses, mut added) = problem.rows.subset_sums(&subset)?;
        added *= losses.weight.recip();
        self.measured_at = theta.clone();
        if known == 0 && added.is_standard_layout() {
            self.hessian = added;
            return Ok(());
        }
        let mut hessian = Array2::zeros((size, size));
        for (mut row, &place) in hessian.outer_iter_mut().zip(&kept) {
            let old = self.hessian.row(place);
            row.iter_mut()
                .zip(&kept)
                .for_each(|(value, &j)| *value = old[j]);
        }
        hessian.slice_mut(s![known.., ..]).assign(&added);
        hessian
            .slice_mut(s![..known, known..])
            .assign(&added.slice(s![.., ..known]).t());
        self.hessian = hessian;
        Ok(())
    }

    fn holds_at(&self, objective: &Objective<'_>, theta: &Array1<f64>) -> bool {
        // No z-score is over the root of the rows, so within this reach no margin moves far.
        let reach = 0.02 / (objective.sums.rows as f64).sqrt();
        let is_near = || (theta - &self.measured_at).abs().sum() <= reach;
        self.measured_at.len() == theta.len()
            && (objective.loss.is_quadratic() || !objective.space.has_far_cells() && is_near())
    }
}
