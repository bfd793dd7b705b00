//! A few rows at a time, whose entries stay in the cache between the two products with them.

use ndarray::{ArrayView2, ArrayViewMut2, aview_mut1, aview1};

use super::source::{Planes, SparseSource};
use super::{kernels, shares};
use crate::backend::cpu::schedule::Rows;
use crate::data::Scratch;
use crate::math::line::{LANES, Line};
use crate::math::product::add_product;

/// About this many entries make a batch.
const BATCH_ENTRIES: usize = 1 << 13;
const MOST_ROWS: usize = 512;
/// From this many multiplies a row, a blocked matrix product beats a plain loop.
const BLOCKED: usize = 32;

pub(super) struct Batch<'b> {
    source: &'b SparseSource<'b>,
    pub rows: Vec<usize>,
    /// Rows x [`SparseSource::front`]: a 1, and the full columns in the frame.
    pub front: Vec<f64>,
    /// Rows x planes.
    by_row: Vec<f64>,
    scratch: Scratch,
}

impl SparseSource<'_> {
    /// Shares `rows` among threads. Each task has `planes` sums for every column.
    pub(super) fn reduce<T: Send>(
        &self,
        (rows, planes): (&Rows<'_>, usize),
        task: &(dyn Fn(&Rows<'_>) -> T + Sync),
        merge: &(dyn Fn(&mut T, T) + Sync),
    ) -> T {
        let work = shares::entries(self.parts, rows).saturating_mul(planes.max(1));
        let tasks = shares::tasks(work, planes * self.inverse.len());
        shares::reduce(self.parts, (rows, tasks), task, merge)
    }

    /// Calls `visit` with batches of those `rows` that `keep` leaves.
    pub(super) fn walk(
        &self,
        rows: &Rows<'_>,
        keep: &dyn Fn(&mut Vec<usize>),
        visit: &mut dyn FnMut(&mut Batch<'_>),
    ) {
        let mut batch = Batch {
            source: self,
            rows: Vec::new(),
            front: Vec::new(),
            by_row: Vec::new(),
            scratch: Scratch::default(),
        };
        self.features.meter.host_rows.add(rows.len());
        let each = self.parts.entries() / self.parts.rows.max(1) + self.full.len();
        let step = (BATCH_ENTRIES / each.max(1)).clamp(2 * LANES, MOST_ROWS) / LANES * LANES;
        for first in (0..rows.len()).step_by(step) {
            batch.rows.clear();
            match rows.part(first, step) {
                Rows::Sampled(sample, all) if sample.every <= 1 => batch.rows.extend(all),
                Rows::Sampled(sample, all) => batch.rows.extend(all.map(|at| sample.row(at))),
                Rows::Listed(listed) => batch.rows.extend(listed),
            }
            keep(&mut batch.rows);
            if !batch.rows.is_empty() {
                batch.read_front();
                visit(&mut batch);
            }
        }
    }
}

impl Batch<'_> {
    fn read_front(&mut self) {
        let (source, width) = (self.source, self.source.front());
        self.front.resize(self.rows.len() * width, 1.0);
        if source.full.is_empty() {
            return;
        }
        let (parts, frame) = (source.parts, source.frame);
        if let Some(dense) = &parts.dense {
            let mut outs = self.front.chunks_exact_mut(width);
            // Reading over a small gap is cheaper than starting another read.
            for run in self.rows.chunk_by(|a, b| a < b && b - a <= LANES) {
                let block = (dense.source).read(run[0]..run[run.len() - 1] + 1, &mut self.scratch);
                for (row, out) in run.iter().zip(&mut outs) {
                    block.each_in_row(row - run[0], |j, value| out[1 + j] = value);
                }
            }
        }
        let dense = parts.dense_places().len();
        for (slot, &j) in source.full.iter().enumerate() {
            let (center, inverse) = (frame.center[j], frame.scale[j].recip());
            for (out, &row) in self.front.chunks_exact_mut(width).zip(&self.rows) {
                let value = match slot < dense {
                    true => out[1 + slot],
                    false => parts.scattered_value(row, j),
                };
                out[1 + slot] = (value - center) * inverse;
            }
        }
    }

    /// Rows x planes.
    pub fn predict_rows(&mut self, theta: &Planes) -> &mut [f64] {
        let (source, planes, width) = (self.source, theta.count, self.source.front());
        let (front, by_place) = theta.values.split_at(planes * width);
        self.by_row.clear();
        self.by_row.resize(self.rows.len() * planes, 0.0);
        let z = self.front.chunks_exact(width);
        if width == 1 {
            (self.by_row.iter_mut().zip(front.iter().cycle())).for_each(|(eta, own)| *eta = *own);
        } else if planes == 1 {
            (self.by_row.iter_mut().zip(z))
                .for_each(|(eta, z)| *eta = aview1(z).dot(&aview1(front)));
        } else {
            let (z, front) = (matrix(&self.front, width), matrix(front, planes));
            add_product(matrix_mut(&mut self.by_row, planes), 1.0, z, front);
        }
        let at = (source.parts, &self.rows[..]);
        kernels::gather(source.level, at, by_place, &mut self.by_row);
        &mut self.by_row
    }

    /// Makes `eta` a line for each plane of each group of rows.
    pub fn predict(&mut self, theta: &Planes, eta: &mut Vec<Line>) {
        let planes = theta.count;
        eta.clear();
        eta.resize(self.rows.len().div_ceil(LANES) * planes, Line::default());
        let by_row = self.predict_rows(theta);
        if planes == 1 {
            return bytemuck::cast_slice_mut(eta)[..by_row.len()].copy_from_slice(by_row);
        }
        for (index, values) in by_row.chunks_exact(planes).enumerate() {
            for (line, &value) in eta[index / LANES * planes..].iter_mut().zip(values) {
                line.0[index % LANES] = value;
            }
        }
    }

    /// Adds each row times its `shares`, which are laid out as [`Self::predict`] gives them.
    pub fn accumulate(&mut self, shares: &[Line], sums: &mut Planes) {
        let (planes, mut by_row) = (sums.count, std::mem::take(&mut self.by_row));
        if planes == 1 {
            self.accumulate_rows(&bytemuck::cast_slice(shares)[..self.rows.len()], sums);
        } else {
            by_row.clear();
            for index in 0..self.rows.len() {
                let lines = &shares[index / LANES * planes..][..planes];
                by_row.extend(lines.iter().map(|line| line.0[index % LANES]));
            }
            self.accumulate_rows(&by_row, sums);
        }
        self.by_row = by_row;
    }

    /// The same for `shares` of rows x planes.
    pub fn accumulate_rows(&self, shares: &[f64], sums: &mut Planes) {
        self.accumulate_from(0, shares, sums);
    }

    /// The same for as many rows as there are `shares` for, after the first `skipped`.
    pub fn accumulate_from(&self, skipped: usize, shares: &[f64], sums: &mut Planes) {
        let (source, planes, width) = (self.source, sums.count, self.source.front());
        let own = &self.rows[skipped..][..shares.len() / planes];
        let z = &self.front[skipped * width..][..own.len() * width];
        let (front, by_place) = sums.values.split_at_mut(planes * width);
        if planes * width == 1 {
            front[0] += aview1(shares).sum();
        } else if planes * width < BLOCKED || planes == 1 {
            let rows = z.chunks_exact(width).zip(shares.chunks_exact(planes));
            rows.for_each(|(z, shares)| add_outer(front, z, shares));
        } else {
            let (z, shares) = (matrix(z, width), matrix(shares, planes));
            add_product(matrix_mut(front, planes), 1.0, z.t(), shares);
        }
        kernels::scatter(source.level, (source.parts, own), shares, by_place);
    }
}

fn add_outer(sums: &mut [f64], z: &[f64], shares: &[f64]) {
    if let [share] = shares {
        return aview_mut1(sums).scaled_add(*share, &aview1(z));
    }
    for (sums, z) in sums.chunks_exact_mut(shares.len()).zip(z) {
        (sums.iter_mut().zip(shares)).for_each(|(sum, share)| *sum += z * share);
    }
}

/// Whole rows of this `width`, which is not 0.
pub(super) fn matrix(values: &[f64], width: usize) -> ArrayView2<'_, f64> {
    ArrayView2::from_shape((values.len() / width, width), values).expect("the rows are whole")
}

pub(super) fn matrix_mut(values: &mut [f64], width: usize) -> ArrayViewMut2<'_, f64> {
    ArrayViewMut2::from_shape((values.len() / width, width), values).expect("the rows are whole")
}
