//! Turns sparse rows into the words that the device reads, in float32 and in range.

use std::ops::Range;

use rayon::prelude::*;

use super::lists::Lists;
use super::slices::{Builder, PIECE, Rounds, Run, Word};
use crate::backend::gpu::kernels::job::HOLE;
use crate::backend::gpu::kernels::shape::SLICE_LANES;
use crate::backend::gpu::rows::conversion::{LARGEST_SHIFT, RECORD_HEAD, place};
use crate::data::{Features, Frame, Parts};

const LANES: usize = SLICE_LANES as usize;
/// Columns of such a spread stay in their own units, in which an indicator needs no value.
const OWN_UNITS: Range<f64> = 1e-5..1e5;
/// The dense columns that a thread sums in one round.
const DENSE_PIECE: usize = 1024;
/// The most that an entry takes in both copies, which is when it is alone in its column.
const ENTRY_BYTES: u64 = 48;
const ROW_BYTES: u64 = 64;
const TASK_ROWS: usize = 1024;
const SCATTERED: u32 = u32::MAX;

pub struct SparsePacker {
    /// The stored coordinates. Only the dense columns are centred.
    pub frame: Frame,
    /// The columns that are stored for every row. Their coefficients follow a record's own again.
    pub dense: Vec<usize>,
    /// Each column's place among those.
    ranks: Vec<u32>,
}

/// How to sum over some packed rows.
pub struct Layout {
    pub by_rows: Rounds,
    pub by_columns: Rounds,
    /// The entries and dense cells, in one copy.
    pub cells: usize,
}

impl SparsePacker {
    /// The host centres the sums of the other columns, which cancels digits if the mean is far from
    /// 0. Such a column has few zeros, so it is stored as a dense one.
    pub fn new(parts: &Parts<'_>, wanted: &Frame) -> Self {
        let (mut frame, mut dense) = (wanted.clone(), Vec::new());
        let mut ranks = vec![SCATTERED; parts.columns];
        parts.dense_places().iter().for_each(|&j| ranks[j] = 0);
        for (j, rank) in ranks.iter_mut().enumerate() {
            if *rank != SCATTERED || frame.center[j].abs() > LARGEST_SHIFT * frame.scale[j] {
                *rank = dense.len() as u32;
                dense.push(j);
                continue;
            }
            frame.center[j] = 0.0;
            if OWN_UNITS.contains(&frame.scale[j]) {
                frame.scale[j] = 1.0;
            }
        }
        Self {
            frame,
            dense,
            ranks,
        }
    }

    /// The vec4s of a record's coefficients, before those of the dense columns.
    pub fn own_vectors(&self) -> u32 {
        self.ranks.len().div_ceil(4) as u32
    }

    /// And with them.
    pub fn vectors(&self) -> u32 {
        self.own_vectors() + self.dense.len().div_ceil(4) as u32
    }

    /// A high guess of what a row takes once it is packed.
    pub fn row_bytes(&self, parts: &Parts<'_>, row: usize) -> u64 {
        let sparse = parts.sparse.as_ref().map_or(0, |all| all.span(row).len());
        ROW_BYTES
            + ENTRY_BYTES * (sparse + parts.factors.len()) as u64
            + 9 * self.dense.len() as u64
    }

    pub fn pack(&self, features: &Features<'_>, rows: Range<usize>) -> (Layout, Vec<Word>) {
        let (lists, dense) = self.read(features, rows);
        let mut words = Vec::new();
        let layout = Layout {
            by_rows: self.by_rows(Builder::new(&mut words), &lists, &dense),
            by_columns: self.by_columns(Builder::new(&mut words), &lists, &dense),
            cells: lists.indices.len() + lists.ends.len() + dense.len(),
        };
        (layout, words)
    }

    fn stored(&self, column: usize, value: f64) -> f32 {
        let z = ((value - self.frame.center[column]) / self.frame.scale[column]) as f32;
        if z.abs() < HOLE { z } else { HOLE }
    }

    /// The entries by their places in a record, and the dense cells row by row.
    fn read(&self, features: &Features<'_>, rows: Range<usize>) -> (Lists, Vec<f32>) {
        let zeros: Vec<f32> = self.dense.iter().map(|&j| self.stored(j, 0.0)).collect();
        let task = |first: usize| {
            let (mut lists, mut dense) = (Lists::default(), Vec::new());
            features.each_row(first..rows.end.min(first + TASK_ROWS), |_, entries| {
                let start = dense.len();
                dense.extend_from_slice(&zeros);
                for &(j, value) in entries.iter().filter(|entry| entry.1 != 0.0) {
                    if self.ranks[j] == SCATTERED {
                        lists.indices.push(place(1 + j) as u32);
                        lists.values.push(self.stored(j, value));
                    } else {
                        dense[start + self.ranks[j] as usize] = self.stored(j, value);
                    }
                }
                lists.end_list();
            });
            (lists, dense)
        };
        let firsts = rows.clone().into_par_iter().step_by(TASK_ROWS);
        let (mut lists, mut dense) = (Lists::default(), Vec::new());
        for part in firsts.map(task).collect::<Vec<_>>() {
            lists.append(part.0);
            dense.extend(part.1);
        }
        (lists, dense)
    }

    /// The first round reaches every row, and adds its intercept.
    fn by_rows(&self, mut builder: Builder<'_>, lists: &Lists, dense: &[f32]) -> Rounds {
        let (width, rows) = (self.dense.len(), Vec::from_iter(0..lists.ends.len() as u32));
        for first in (0..width).step_by(DENSE_PIECE) {
            let run = |goals| Run {
                first: 4 * (RECORD_HEAD + self.own_vectors()) + first as u32,
                steps: DENSE_PIECE.min(width - first).div_ceil(4),
                goals,
            };
            let value = |slice: usize, lane: usize, along: usize| {
                let row = &dense[(slice * LANES + lane) * width..][..width];
                row.get(first + along).copied().unwrap_or(0.0)
            };
            builder.add_runs(&Vec::from_iter(rows.chunks(LANES).map(run)), Some(value));
            builder.end_round();
        }
        builder.add_lists(lists, width == 0);
        builder.finish()
    }

    fn by_columns(&self, mut builder: Builder<'_>, lists: &Lists, dense: &[f32]) -> Rounds {
        let (width, rows) = (self.dense.len(), lists.ends.len());
        let lanes = rows.div_ceil(PIECE).min(LANES);
        let stripes = (0..rows).step_by(lanes * PIECE);
        // The intercept is a column of ones.
        let columns = self.dense.iter().map(|&j| 1 + j).chain([0]);
        for (rank, parameter) in columns.enumerate() {
            let goals = builder.partials(place(parameter) as u32, stripes.len() * lanes);
            let goals = Vec::from_iter(goals);
            let run = |(first, goals): (usize, _)| Run {
                first: first as u32,
                steps: (rows - first).div_ceil(4 * lanes).min(PIECE / 4),
                goals,
            };
            let value = |stripe: usize, lane: usize, along: usize| {
                let row = (stripe * PIECE + along) * lanes + lane;
                dense.get(row * width + rank).copied().unwrap_or(0.0)
            };
            let runs = Vec::from_iter(stripes.clone().zip(goals.chunks(lanes)).map(run));
            builder.add_runs(&runs, (rank < width).then_some(value));
        }
        builder.add_lists(&lists.transposed(place(1 + self.ranks.len())), false);
        builder.finish()
    }
}
