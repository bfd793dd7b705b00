//! What each coefficient rests on: digits, events and clusters.
//!
//! A coefficient is, to first order, a weighted sum of the rows' residuals. Where a few units hold
//! most of its variance, `(Σ part)² / Σ part²` counts them, however the columns are coded.

use ndarray::{Array1, Array2, Axis};

use super::ask;
use super::bread::{Bread, as_rows, in_own_units};
use super::estimates::{Inference, length};
use super::subject::Subject;
use super::verdict::{Mark, Verdict};
use crate::backend::Sample;
use crate::backend::inquiry::{Term, Terms, Unit};
use crate::family::Dispersion;
use crate::math::linalg;
use crate::{Result, WeightKind};

const FEW_EVENTS: f64 = 5.0;
const FEW_CLUSTERS: usize = 10;
const FEW_EFFECTIVE_CLUSTERS: f64 = 5.0;
/// The most parameters whose units are counted: each costs an output in a pass.
const MOST_COUNTED: usize = 512;

/// A fit, and the means of judging its parameters. These are indexed like flattened `theta`.
pub struct Support<'s> {
    subject: &'s Subject<'s>,
    theta: &'s Array1<f64>,
    bread: &'s Bread,
    /// The bread's root, in the data's units.
    spread: Array2<f64>,
    weight: f64,
}

impl<'s> Support<'s> {
    pub fn new(
        subject: &'s Subject<'s>,
        theta: &'s Array1<f64>,
        bread: &'s Bread,
        weight: f64,
    ) -> Self {
        Self {
            spread: in_own_units(subject.frame, subject.objective.space, &bread.root),
            subject,
            theta,
            bread,
            weight,
        }
    }

    /// Fills in the verdicts of the parameters that have an estimate.
    pub fn judge(
        &self,
        inference: &Inference,
        verdicts: &mut Array2<Option<Verdict>>,
    ) -> Result<()> {
        let width = verdicts.ncols();
        let estimated = inference.estimates.iter().enumerate();
        let estimated = Vec::from_iter(estimated.filter_map(|(i, known)| known.and(Some(i))));
        let mut edit = |i: usize, change: &dyn Fn(&mut Verdict)| {
            verdicts[[i / width, i % width]].iter_mut().for_each(change)
        };
        for (&i, digits) in estimated.iter().zip(self.digits(&estimated)?) {
            edit(i, &|verdict| verdict.digits = Some(digits));
        }
        let rare = self.may_lack_events(inference, &estimated);
        for (&i, events) in rare
            .iter()
            .zip(self.units(&rare, || Ok(Unit::Observation))?)
        {
            let mark = (events < FEW_EVENTS).then_some(Mark::FewEvents);
            edit(i, &|verdict| verdict.marks.extend(mark));
        }
        let mut effective = vec![f64::INFINITY; estimated.len()];
        for way in 0..inference.clusters.len() {
            let unit = || ask::clusters(self.subject.rows, [way == 0, way == 1]);
            let counts = effective.iter_mut().zip(self.units(&estimated, unit)?);
            counts.for_each(|(least, count)| *least = least.min(count));
        }
        let are_few = inference.clusters.iter().any(|way| way.1 < FEW_CLUSTERS);
        for (&i, effective) in estimated.iter().zip(effective) {
            let mark = (are_few || effective < FEW_EFFECTIVE_CLUSTERS).then_some(Mark::FewClusters);
            edit(i, &|verdict| {
                verdict.effective_clusters = effective.is_finite().then_some(effective);
                verdict.marks.extend(mark);
                verdict.marks.sort();
            });
        }
        Ok(())
    }

    /// No parameter is further from the optimum than its row of the root times the length of a
    /// Newton step, in the measure of the information. Rounding blurs that length.
    fn digits(&self, parameters: &[usize]) -> Result<Vec<u8>> {
        let Subject {
            objective, frame, ..
        } = self.subject;
        let point = objective.at(self.theta.clone())?;
        let step = length(point.gradient.dot(&self.bread.root).view());
        let residual = (2.0 * point.value.abs()).sqrt().max(1.0);
        let widest = self.bread.root.outer_iter().map(length).fold(1.0, f64::max);
        let centre = (frame.target_center / frame.target_scale).abs();
        let rounding = 4.0 * f64::EPSILON * (self.theta.abs().sum() + centre + residual * widest);
        let values = frame.in_own_units(&objective.space.unpack(self.theta));
        let values = values.flatten();
        let digits = |&i: &usize| {
            let error = length(self.spread.row(i)) * (2.0 * step + rounding);
            // Far from the optimum, a Newton step says little of the way there.
            let is_near = step < 0.1 || objective.loss.is_quadratic();
            let digits = (values[i].abs() / error).log10().min(15.0);
            if is_near && error.is_finite() {
                digits as u8
            } else {
                0
            }
        };
        Ok(parameters.iter().map(digits).collect())
    }

    /// An indicator with `m` events has a variance of at least `1 / m`, so most need no counting.
    fn may_lack_events(&self, inference: &Inference, parameters: &[usize]) -> Vec<usize> {
        let Subject {
            objective, moments, ..
        } = self.subject;
        let facts = objective.loss.facts();
        if facts.separation.is_none() || facts.dispersion == Dispersion::Estimated {
            return Vec::new();
        }
        let size = match inference.weight_kind {
            WeightKind::Sampling => inference.observations,
            _ => self.weight,
        };
        let is_wide = |&i: &usize| {
            let Some(column) = (i % objective.space.shape().1).checked_sub(1) else {
                return false;
            };
            let (mean, sd) = (moments.mean[column], moments.population_sd(column));
            let is_indicator = (sd * sd - mean * (1.0 - mean)).abs() <= 1e-6 * sd * sd;
            let step = length(self.spread.row(i)) * if is_indicator { 1.0 } else { sd };
            step * step / size > FEW_EVENTS.recip()
        };
        let mut wide = Vec::from_iter(parameters.iter().copied().filter(is_wide));
        if !wide.is_empty() && parameters.first() == Some(&0) {
            wide.push(0);
        }
        wide.truncate(MOST_COUNTED);
        wide
    }

    /// The effective number of units behind each parameter, or none where they are not counted.
    fn units(&self, parameters: &[usize], unit: impl Fn() -> Result<Unit>) -> Result<Vec<f64>> {
        let (objective, space) = (&self.subject.objective, self.subject.objective.space);
        if parameters.is_empty() || parameters.len() > MOST_COUNTED || space.shape().0 > 1 {
            return Ok(Vec::new());
        }
        let mut directions = self.spread.select(Axis(0), parameters);
        for mut row in directions.outer_iter_mut() {
            row /= length(row.view());
        }
        let terms = Terms {
            theta: space.unpack(self.theta),
            kind: Term::Variance,
            projection: Some(linalg::product(
                &directions,
                &as_rows(space, &self.bread.root),
            )),
            scale: self.weight.recip(),
        };
        objective.sums.count(Sample::ALL);
        let sums = ask::sums(self.subject.rows, &terms, unit()?)?.products;
        Ok((sums.row(0).pow2() / sums.row(1)).to_vec())
    }
}
