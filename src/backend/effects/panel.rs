//! A copy of the rows that are fitted, in the fit's frame and in the order of their main group.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{f64x8, prelude::*};
use rayon::prelude::*;

use super::cells::{Cells, Layout};
use super::point::{Move, Point};
use crate::backend::{MarginRange, Problem, Resamples};
use crate::data::{Features, Frame, Response, in_frame};
use crate::family::Loss;
use crate::math::line::{LANES, Line};

pub struct Panel<'p> {
    /// One for each row.
    pub cells: Arc<Cells>,
    /// Row after row, and then enough zeros for the last to be loaded as whole lines.
    values: Vec<f64>,
    /// The same rows where they came from, for their width and their meter.
    pub(super) features: Features<'p>,
    pub(super) response: Response<'static>,
    pub(super) frame: Frame,
    pub(super) loss: Loss,
}

impl<'p> Panel<'p> {
    /// Of the rows of positive weight. `has_weights` is false where those are all 1.
    pub fn new(
        features: &Features<'p>,
        (response, has_weights): (&Response<'_>, bool),
        (loss, frame): (Loss, &Frame),
        layout: &Layout,
    ) -> Self {
        let codes = Vec::from_iter(features.groups().iter().map(|own| own.codes()));
        let used = (0..features.rows()).filter(|&row| response.weight(row) > 0.0);
        let (cells, order) = Cells::sorted(layout, &codes, used, features.columns());
        let padding = Point::lines_for(features.columns()) * LANES;
        let (values, mut response) = rayon::join(
            || in_frame(features, frame, &order, padding),
            || response.select(&order),
        );
        response.weights.take_if(|_| !has_weights);
        Self {
            cells: Arc::new(cells),
            values,
            features: features.clone(),
            response,
            frame: frame.clone(),
            loss,
        }
    }

    pub(super) fn problem<'a>(
        &'a self,
        features: &'a Features<'a>,
        frame: &'a Frame,
    ) -> Problem<'a> {
        Problem {
            features,
            response: &self.response,
            targets: &[],
            resamples: Resamples::None,
            loss: self.loss,
            outputs: 1,
            frame,
        }
    }

    #[inline(always)]
    fn times(&self, row: usize, slopes: &[f64]) -> f64 {
        let values = &self.values[row * slopes.len()..][..slopes.len()];
        (values.iter().zip(slopes)).fold(0.0, |sum, (value, slope)| sum + value * slope)
    }

    /// Writes some rows less their levels' rows of the table, and their linear predictors without
    /// offsets. `run` is that of the first row, and `masks` has 1 in the columns' lanes.
    #[inline(always)]
    pub(super) fn swept<S: Simd>(
        &self,
        simd: S,
        (point, masks): (&Point, &[Line]),
        (rows, mut run): (Range<usize>, usize),
        (out, eta): (&mut [Line], &mut [f64]),
    ) {
        let (cells, lines, columns) = (&*self.cells, masks.len(), point.slopes.len());
        let (main, others) = point.table.split_at(cells.layout.main_levels() * lines);
        let mut end = cells.of_run(run).end;
        for ((row, out), eta) in rows.clone().zip(out.chunks_exact_mut(lines)).zip(&mut *eta) {
            if row == end {
                run += 1;
                end = cells.of_run(run).end;
            }
            let (group, levels) = (cells.groups[run] as usize, cells.others(row..row + 1));
            for (k, (out, mask)) in out.iter_mut().zip(masks).enumerate() {
                let own =
                    f64x8::from_slice(simd, &self.values[row * columns + k * LANES..][..LANES]);
                let mut left = own * mask.load(simd) - main[group * lines + k].load(simd);
                for &level in levels {
                    left -= others[level as usize * lines + k].load(simd);
                }
                out.store(left);
            }
            *eta = self.times(row, &point.slopes);
        }
        for (eta, out) in eta.iter_mut().zip(out.chunks_exact(lines)).take(rows.len()) {
            *eta -= out[columns / LANES].0[columns % LANES];
        }
    }

    /// Visits the rows of some runs with what `step` adds to their linear predictors.
    #[inline(always)]
    pub(super) fn each_change(
        &self,
        step: &Move,
        runs: Range<usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        let cells = &*self.cells;
        let (main, others) = step.effects.split_at(cells.layout.main_levels());
        self.features
            .meter
            .host_rows
            .add(cells.of_runs(runs.clone()).len());
        for run in runs {
            let own = main[cells.groups[run] as usize];
            for row in cells.of_run(run) {
                let levels = cells.others(row..row + 1).iter();
                let effects = levels.fold(own, |sum, &level| sum + others[level as usize]);
                visit(row, self.times(row, &step.slopes) + effects);
            }
        }
    }

    /// How the rows' margins change along `step`.
    pub fn margins(&self, step: &Move) -> MarginRange {
        let cells = &*self.cells;
        let of_task = |runs: &Range<usize>| {
            let (mut range, description) = (MarginRange::default(), &*self.loss);
            self.each_change(step, runs.clone(), |row, change| {
                // Most rows move less than the range so far, whichever way their target leans.
                if change.abs() > range.highest.min(-range.lowest) {
                    let (lowest, highest) =
                        description.margin_range(&[change], self.response.target[row]);
                    range.merge(&MarginRange { lowest, highest });
                }
            });
            range
        };
        let ranges = cells.tasks.par_iter().map(of_task);
        ranges.reduce(MarginRange::default, |mut all, more| {
            all.merge(&more);
            all
        })
    }
}

/// 1 in the lanes of the columns.
pub(super) fn masks(columns: usize) -> Vec<Line> {
    Line::pack(std::iter::repeat_n(1.0, columns), Point::lines_for(columns))
}
