//! Targets, weights, offsets and folds, eight rows at a time.

use fearless_simd::{f64x8, prelude::*};

use crate::backend::Draws;
use crate::family::Loss;
use crate::math::line::{LANES, Line};

use crate::backend::{Problem, Resamples, View, Weights};

/// The responses of a group of rows. A row that only fills the group up has weight 0.
#[derive(Clone, Copy, Default)]
pub struct Responses {
    pub y: Line,
    pub weight: Line,
    pub offset: Line,
    fold: Line,
    /// For a bootstrap.
    keys: [u32; LANES],
}

impl Responses {
    /// Fills `groups` with the responses of these rows, which `view` has kept.
    pub fn gather(problem: &Problem<'_>, rows: &[usize], view: View, groups: &mut Vec<Self>) {
        groups.resize(rows.len().div_ceil(LANES), Self::default());
        let is_plain = !problem.has_own_column(view) && !matches!(view.weights, Weights::Drawn(_));
        for (rows, group) in rows.chunks(LANES).zip(groups) {
            // Narrow rows would otherwise spend a third of their time here.
            match <[usize; LANES]>::try_from(rows) {
                Ok(whole) if is_plain && group.observe_together(problem, whole) => {}
                _ => group.observe(problem, rows, view),
            }
        }
    }

    /// Takes a whole group's responses, unless some row has no weight.
    #[inline(always)]
    fn observe_together(&mut self, problem: &Problem<'_>, rows: [usize; LANES]) -> bool {
        let (response, frame) = (problem.response, problem.frame);
        let pick = |values: &[f64]| std::array::from_fn(|lane| values[rows[lane]]);
        self.weight.0 = [1.0; _];
        if let Some(weights) = &response.weights {
            self.weight.0 = pick(weights);
            if self.weight.0.contains(&0.0) {
                return false;
            }
        }
        let (y, offset) = (
            pick(&response.target),
            response.offsets.as_deref().map(pick),
        );
        (self.y.0, self.offset.0) = (y, offset.unwrap_or_default());
        if problem.loss.is_quadratic() {
            let offset = std::mem::take(&mut self.offset.0);
            let moved = |lane: usize| y[lane] - offset[lane] - frame.target_center;
            self.y.0 = std::array::from_fn(|lane| moved(lane) / frame.target_scale);
        } else if frame.target_unit != 1.0 {
            self.y.0 = y.map(|y| y * frame.target_unit.recip());
            if let Some(offset) = offset {
                self.offset.0 = offset.map(|offset| offset / frame.target_scale);
            }
        }
        if let Resamples::Folds(folds) = problem.resamples {
            self.fold = Line(rows.map(|row| folds[row].into()));
        }
        if let Resamples::Drawn(draws) = problem.resamples {
            self.keys = rows.map(|row| draws.key(row));
        }
        true
    }

    /// Takes a group's responses one row at a time.
    pub fn observe(&mut self, problem: &Problem<'_>, rows: &[usize], view: View) {
        self.weight = Line::default();
        for (lane, &row) in rows.iter().enumerate().take(LANES) {
            let seen = problem.observation(row, view);
            self.y.0[lane] = seen.y;
            self.weight.0[lane] = seen.weight;
            self.offset.0[lane] = seen.offset;
            if let Resamples::Folds(folds) = problem.resamples {
                self.fold.0[lane] = folds[row].into();
            }
            if let Resamples::Drawn(draws) = problem.resamples {
                self.keys[lane] = draws.key(row);
            }
        }
    }

    /// Returns the losses, and replaces `eta` (a line for each output) by the residuals.
    #[inline(always)]
    pub fn losses<S: Simd>(&self, simd: S, loss: Loss, eta: &mut [Line]) -> f64x8<S> {
        loss.losses(eta, self.y.load(simd), self.offset.load(simd))
    }

    /// Replaces `eta` by the root of the curvature, or by the probabilities of several classes.
    #[inline(always)]
    pub fn curvature_factors<S: Simd>(&self, simd: S, loss: Loss, eta: &mut [Line]) {
        loss.curvature_factors(eta, self.y.load(simd), self.offset.load(simd));
    }

    /// The weights, with 0 for the rows whose fold is not `wanted`, or as a replicate draws them.
    #[inline(always)]
    pub fn weight_in<S: Simd>(&self, simd: S, wanted: Weights) -> f64x8<S> {
        let (weight, fold) = (self.weight.load(simd), self.fold.load(simd));
        let zero = f64x8::splat(simd, 0.0);
        match wanted {
            Weights::All => weight,
            Weights::Kept(other) => fold.simd_eq(f64::from(other)).select(zero, weight),
            Weights::LeftOut(other) => fold.simd_eq(f64::from(other)).select(weight, zero),
            Weights::Drawn(salt) => {
                let mut times = Line::default();
                for (times, &key) in times.0.iter_mut().zip(&self.keys) {
                    *times = f64::from(Draws::times(key, salt) as i32);
                }
                weight * times.load(simd)
            }
        }
    }
}

impl Problem<'_> {
    /// Whether a view needs more than the response and each row's fold.
    #[inline]
    pub(super) fn has_own_column(&self, view: View) -> bool {
        let has_shares = match self.resamples {
            Resamples::None | Resamples::Folds(_) => false,
            Resamples::Shares(_) => true,
            Resamples::Drawn(draws) => draws.has_counts,
        };
        view.target.is_some() || has_shares && view.weights != Weights::All
    }

    /// The targets as they are stored, if these are whole groups of neighbours that need no more.
    #[inline]
    pub(super) fn plain_targets(&self, rows: &[usize], view: View) -> Option<&[[f64; LANES]]> {
        let (response, first) = (self.response, *rows.first()?);
        let gaps = (rows.iter().zip(first..)).fold(0, |gaps, (row, next)| gaps | (row ^ next));
        let is_plain =
            view == View::ALL && response.weights.is_none() && response.offsets.is_none();
        let is_unscaled = !self.loss.is_quadratic() && self.frame.target_unit == 1.0;
        (is_plain && gaps == 0 && is_unscaled && rows.len().is_multiple_of(LANES))
            .then(|| response.target[first..][..rows.len()].as_chunks().0)
    }

    /// Keeps the rows that have weight in any of these views.
    pub(super) fn keep(&self, rows: &mut Vec<usize>, views: &[View]) {
        if let Some(weights) = &self.response.weights {
            retain(rows, |row| weights[row] > 0.0);
        }
        // Of several replicates, nearly every row is in some.
        let are_drawn = matches!(self.resamples, Resamples::Drawn(_)) && views.len() > 1;
        if !are_drawn && views.iter().all(|view| view.weights != Weights::All) {
            let counts = |row, view: &View| self.resamples.share(row, view.weights) > 0.0;
            retain(rows, |row| {
                views
                    .iter()
                    .fold(false, |any, view| any | counts(row, view))
            });
        }
    }
}

/// `Vec::retain` without a branch, which shuffled folds would make unpredictable.
fn retain(rows: &mut Vec<usize>, wanted: impl Fn(usize) -> bool) {
    let mut kept = 0;
    for index in 0..rows.len() {
        let row = rows[index];
        rows[kept] = row;
        kept += usize::from(wanted(row));
    }
    rows.truncate(kept);
}
