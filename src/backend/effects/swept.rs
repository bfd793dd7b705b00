//! The swept rows as an ordinary problem, so that ordinary sums give their scores and metrics.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::{Level, dispatch};
use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::panel::{Panel, masks};
use super::point::{Move, Point};
use crate::backend::Problem;
use crate::data::{Features, Frame, Response};
use crate::math::line::Line;

const BATCH: usize = 128;

/// The swept columns, with offsets that give them the point's linear predictors at its slopes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Swept<'s> {
    pub point: Cow<'s, Point>,
    /// Unless empty, one more column, which has this value in each main group.
    pub by_group: Vec<f64>,
}

impl<'s> Swept<'s> {
    pub fn at(point: &'s Point) -> Self {
        Self {
            point: Cow::Borrowed(point),
            by_group: Vec::new(),
        }
    }

    fn columns(&self) -> usize {
        self.point.slopes.len() + usize::from(!self.by_group.is_empty())
    }

    pub fn theta(&self) -> Array2<f64> {
        let slope = |j: usize| self.point.slopes.get(j.checked_sub(1)?).copied();
        Array2::from_shape_fn((1, 1 + self.columns()), |(_, j)| slope(j).unwrap_or(0.0))
    }
}

impl Panel<'_> {
    pub fn with_swept<T>(&self, swept: &Swept<'_>, task: impl FnOnce(Problem<'_>) -> T) -> T {
        let (cells, point, width) = (&*self.cells, &*swept.point, swept.columns());
        let (masks, unit) = (masks(point.slopes.len()), self.frame.unit_of_eta());
        let mut values = Array2::<f64>::zeros((cells.count(), width));
        let mut offsets = vec![0.0; cells.count()];
        let fill = |((values, offsets), runs): ((&mut [f64], &mut [f64]), &Range<usize>)| {
            let (all, mut run) = (cells.of_runs(runs.clone()), runs.start);
            let mut left = vec![Line::default(); BATCH * masks.len()];
            for (first, eta) in all.clone().step_by(BATCH).zip(offsets.chunks_mut(BATCH)) {
                let place = (first..first + eta.len(), cells.run_of(first));
                let out = (&mut left[..], &mut *eta);
                dispatch!(Level::new(), simd => self.swept(simd, (point, &masks), place, out));
                for (row, (eta, left)) in
                    (first..).zip(eta.iter_mut().zip(left.chunks(masks.len())))
                {
                    run += usize::from(row == cells.of_run(run).end);
                    let out = &mut values[(row - all.start) * width..][..width];
                    let left: &[f64] = bytemuck::cast_slice(left);
                    for ((out, left), slope) in out.iter_mut().zip(left).zip(&point.slopes) {
                        *out = *left;
                        *eta -= left * slope;
                    }
                    *eta = *eta * unit + self.response.offset(row);
                    if let Some(&value) = swept.by_group.get(cells.groups[run] as usize) {
                        out[width - 1] = value;
                    }
                }
            }
        };
        let flat = values.as_slice_mut().unwrap_or_default();
        (cells.pieces(flat, |runs| cells.of_runs(runs).len() * width))
            .into_par_iter()
            .zip(cells.pieces(&mut offsets, |runs| cells.of_runs(runs).len()))
            .zip(&cells.tasks)
            .for_each(fill);

        let features = Features::from(values).metered(&self.features.meter);
        task(Problem {
            response: &Response::from(&self.response).with_offsets(offsets),
            ..self.problem(&features, &self.frame.of_scaled(width))
        })
    }

    /// The same with one column, the linear predictor, whose slope is 1.
    pub fn with_predictors<T>(&self, fitted: &Move, task: impl FnOnce(Problem<'_>) -> T) -> T {
        let cells = &*self.cells;
        let mut eta = Array2::<f64>::zeros((cells.count(), 1));
        let flat = eta.as_slice_mut().unwrap_or_default();
        let pieces = cells.pieces(flat, |runs| cells.of_runs(runs).len());
        (pieces.into_par_iter().zip(&cells.tasks)).for_each(|(eta, runs)| {
            let first = cells.of_runs(runs.clone()).start;
            self.each_change(fitted, runs.clone(), |row, value| eta[row - first] = value);
        });
        task(self.problem(&eta.into(), &self.frame.of_scaled(1)))
    }
}

impl Frame {
    /// The same target, beside columns that need no scaling.
    fn of_scaled(&self, columns: usize) -> Self {
        let mut frame = self.clone();
        (frame.center, frame.scale) = (vec![0.0; columns], vec![1.0; columns]);
        frame
    }

    /// What a change of 1 in the linear predictor is in the data's own units.
    pub fn unit_of_eta(&self) -> f64 {
        self.of_scaled(0).change_in_own_units(&Array2::ones((1, 1)))[[0, 0]]
    }
}
