//! The centred and scaled float64 form that the kernels see rows in, a cacheful at a time.

use std::slice::ChunksExact;

use fearless_simd::{Level, prelude::*};
use ndarray::{Array2, ArrayView2};

use super::lookahead::{Cursor, Lookahead};
use super::stored::Stored;
use crate::data::{Features, Frame};
use crate::math::line::{LANES, Line};

/// Eight columns of a group of eight rows: a line for each row.
pub type Panel = [Line; LANES];

/// Features, and the frame to see them in.
pub struct Source<'a> {
    pub features: &'a Features<'a>,
    pub level: Level,
    /// The lines of a row: its columns, then the intercept's 1, then zeros. With the intercept
    /// last, columns keep their alignment.
    pub lines: usize,
    pub center: Vec<Line>,
    pub inverse_scale: Vec<Line>,
    /// For each whole line of float32 columns, in float32: the centres, the inverse scales, and
    /// what makes up for the rounding of the centres.
    pub in_single: Vec<[Line; 3]>,
}

impl<'a> Source<'a> {
    pub fn new(features: &'a Features<'a>, frame: &Frame, level: Level) -> Self {
        let lines = features.columns() / LANES + 1;
        let inverse = frame.scale.iter().map(|scale| scale.recip());
        let in_single = |line: usize| {
            let each = |value: fn(f64, f64) -> f64| {
                let columns = std::array::from_fn(|lane| line * 2 * LANES + lane);
                let values: [f32; 2 * LANES] =
                    columns.map(|j| value(frame.center[j], frame.scale[j]) as f32);
                Line(bytemuck::cast(values))
            };
            [
                each(|center, _| center),
                each(|_, scale| scale.recip()),
                each(|center, scale| (f64::from(center as f32) - center) / scale),
            ]
        };
        Self {
            features,
            level,
            lines,
            in_single: (0..features.columns() / (2 * LANES))
                .map(in_single)
                .collect(),
            center: Line::pack(frame.center.iter().copied(), lines),
            inverse_scale: Line::pack(inverse, lines),
        }
    }

    /// Where in a row's lines a parameter is, counting the intercept as parameter 0.
    pub fn position(&self, parameter: usize) -> usize {
        parameter.checked_sub(1).unwrap_or(self.features.columns())
    }

    /// The rows of `theta`, one after another, each laid out like a row of a tile.
    pub fn pack(&self, theta: &Array2<f64>) -> Vec<Line> {
        let mut packed = vec![Line::default(); theta.nrows() * self.lines];
        for (row, lines) in theta.outer_iter().zip(packed.chunks_mut(self.lines)) {
            for (parameter, &value) in row.iter().enumerate() {
                let at = self.position(parameter);
                lines[at / LANES].0[at % LANES] = value;
            }
        }
        packed
    }

    /// The inverse of [`Self::pack`].
    pub fn unpack(&self, packed: &[Line]) -> Array2<f64> {
        let shape = (packed.len() / self.lines, 1 + self.features.columns());
        Array2::from_shape_fn(shape, |(output, parameter)| {
            let at = self.position(parameter);
            packed[output * self.lines + at / LANES].0[at % LANES]
        })
    }

    /// Room for this many groups, with the intercept's 1 in place.
    pub fn blank_groups(&self, groups: usize) -> Vec<Panel> {
        let mut panels = vec![Panel::default(); groups * self.lines];
        let one = self.position(0);
        for group in panels.chunks_mut(self.lines) {
            for line in &mut group[one / LANES] {
                line.0[one % LANES] = 1.0;
            }
        }
        panels
    }

    /// Centres and scales a group of rows, and prefetches `pace` cache lines for each panel.
    #[inline(always)]
    pub fn stage<S: Simd, T: Stored>(
        &self,
        simd: S,
        group: [&[T]; LANES],
        panels: &mut [Panel],
        mut cursor: Cursor,
        pace: usize,
    ) {
        let (whole, rest) = (group[0].len() / LANES, group[0].len() % LANES);
        let (center, scale) = (&self.center[..=whole], &self.inverse_scale[..=whole]);
        let panels = &mut panels[..=whole];
        for j in 0..whole {
            (0..pace).for_each(|_| cursor.advance());
            let (center, scale) = (center[j].load(simd), scale[j].load(simd));
            for (row, line) in group.iter().zip(&mut panels[j]) {
                // Subtracting first keeps the digits of a column that is far from 0.
                line.store((T::widen(simd, &row.as_chunks().0[j]) - center) * scale);
            }
        }
        (0..pace).for_each(|_| cursor.advance());
        for lane in 0..rest {
            let (center, scale) = (center[whole].0[lane], scale[whole].0[lane]);
            for (row, line) in group.iter().zip(&mut panels[whole]) {
                line.0[lane] = (row[whole * LANES + lane].into() - center) * scale;
            }
        }
    }
}

/// Some groups of eight rows. The last group is filled up with copies of the last row.
#[derive(Clone, Copy)]
pub struct Tile<'t> {
    /// The index of each row among the features.
    pub rows: &'t [usize],
    pub level: Level,
    pub lines: usize,
    pub ahead: &'t Lookahead,
    pub panels: &'t [Panel],
}

impl<'t> Tile<'t> {
    /// The panels of each group.
    #[inline(always)]
    pub fn groups(&self) -> ChunksExact<'t, Panel> {
        self.panels.chunks_exact(self.lines)
    }
}

/// Eight rows of a block, of which the last is repeated if there are too few.
#[inline(always)]
pub fn group_of<'x, T>(x: &'x ArrayView2<'_, T>, rows: &[usize], first: usize) -> [&'x [T]; LANES] {
    let mut group = [&[][..]; LANES];
    for (lane, slot) in group.iter_mut().enumerate() {
        let row = x.row(rows[lane.min(rows.len() - 1)] - first);
        *slot = &row.to_slice().unwrap_or_default()[..x.ncols()];
    }
    group
}
