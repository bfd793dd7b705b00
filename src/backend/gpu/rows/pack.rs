//! Rows and responses as the device stores them: in float32, and in range.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use ndarray::ArrayView2;
use rayon::prelude::*;

use crate::backend::cpu::MomentSums;
use crate::backend::gpu::device::staging::Rows;
use crate::backend::gpu::device::workspace::Workspace;
use crate::backend::gpu::kernels::job::{Fields, HOLE, VEC4_BYTES};
use crate::backend::{Problem, Resamples, View};
use crate::data::{Block, Element, Features, Frame, Moments, Scratch};
use crate::family::Loss;
use crate::{Response, Result};

/// Centres and scales rows in float64, and then rounds them.
pub struct FeaturePacker<'a> {
    pub features: Features<'a>,
    pub frame: Frame,
    inverse_scale: Vec<f64>,
    /// The vec4s in a stored row.
    pub vectors: u32,
}

impl<'a> FeaturePacker<'a> {
    pub fn new(features: &Features<'a>, frame: &Frame) -> Self {
        Self {
            // These rows outlive the fit that uploads them, so each operation counts its own reads.
            features: features.metered(&Default::default()),
            frame: frame.clone(),
            inverse_scale: frame.scale.iter().map(|scale| scale.recip()).collect(),
            vectors: features.columns().div_ceil(4).max(1) as u32,
        }
    }

    /// The numbers in a stored row.
    pub fn width(&self) -> usize {
        4 * self.vectors as usize
    }

    /// The bytes of a stored row, with the largest response.
    pub fn row_bytes(&self) -> u64 {
        u64::from(self.vectors + 1) * VEC4_BYTES
    }

    /// Writes the rows that `row_of` names. Where it names none, `target` gets arbitrary numbers.
    pub fn upload(
        &self,
        workspace: &mut Workspace,
        target: &wgpu::Buffer,
        count: usize,
        row_of: impl Fn(usize) -> Option<usize> + Sync,
    ) -> Result<()> {
        let (width, features) = (self.width(), self.features.metered(&workspace.meter));
        let fill = |first: usize, out: &mut [f32], scratch: &mut Scratch, _: &mut ()| {
            self.pack(&features, |i| row_of(first + i), out, scratch);
        };
        workspace
            .upload(target, Rows { count, width, fill })
            .map(drop)
    }

    /// Writes consecutive rows, and takes their moments while they are in the cache.
    pub fn upload_measuring(
        &self,
        workspace: &mut Workspace,
        target: &wgpu::Buffer,
        rows: Range<usize>,
        weights: Option<&[f64]>,
    ) -> Result<Moments> {
        let (width, features) = (self.width(), self.features.metered(&workspace.meter));
        let fill = |first: usize, out: &mut [f32], scratch: &mut Scratch, sums: &mut MomentSums| {
            let rows = rows.start + first..rows.start + first + out.len() / width;
            let block = features.read(rows.clone(), scratch);
            sums.add(block, weights.map(|weights| &weights[rows]));
            self.round_block(block, out);
        };
        let (count, mut all) = (rows.len(), Moments::empty(features.columns()));
        for sums in workspace.upload(target, Rows { count, width, fill })? {
            all.merge(&sums.all);
        }
        Ok(all)
    }

    /// Reads neighbouring rows together.
    fn pack(
        &self,
        features: &Features<'_>,
        row_of: impl Fn(usize) -> Option<usize>,
        out: &mut [f32],
        scratch: &mut Scratch,
    ) {
        let (width, count) = (self.width(), out.len() / self.width());
        let mut start = 0;
        while start < count {
            let mut end = start + 1;
            if let Some(first) = row_of(start) {
                while end < count && row_of(end) == Some(first + end - start) {
                    end += 1;
                }
                let out = &mut out[start * width..end * width];
                self.round_block(features.read(first..first + end - start, scratch), out);
            }
            start = end;
        }
    }

    fn round_block(&self, block: Block<'_>, out: &mut [f32]) {
        match block {
            Block::F32(rows) => dispatch!(Level::new(), _ => self.round(rows, out)),
            Block::F64(rows) => dispatch!(Level::new(), _ => self.round(rows, out)),
        }
    }

    #[inline(always)]
    fn round<T: Element>(&self, rows: ArrayView2<'_, T>, out: &mut [f32]) {
        for (row, out) in rows.outer_iter().zip(out.chunks_exact_mut(self.width())) {
            let row = row.to_slice().unwrap_or_default();
            let (out, padding) = out.split_at_mut(row.len());
            let frame = self.frame.center.iter().zip(&self.inverse_scale);
            for ((out, &x), (center, inverse_scale)) in out.iter_mut().zip(row).zip(frame) {
                let z = ((x.into() - center) * inverse_scale) as f32;
                *out = if z.abs() < HOLE { z } else { HOLE };
            }
            padding.fill(0.0);
        }
    }
}

/// Interleaves each row's target with whichever of weight, offset, fold or shares and further
/// targets the problem has. Those targets come last, in reverse order.
#[derive(Clone, Copy)]
pub struct ResponsePacker<'p> {
    pub problem: Problem<'p>,
    pub fields: Fields,
    /// What a stored weight of 1 stands for: a power of two near the largest weight.
    pub weight_unit: f64,
    pub total_weight: f64,
}

impl Fields {
    pub fn of(response: &Response<'_>, loss: Loss, resample_fields: usize) -> Self {
        let mut stride = 1;
        let present = [
            response.weights.is_some(),
            // A linear target has its offset taken off already.
            response.offsets.is_some() && !loss.is_quadratic(),
            resample_fields > 0,
        ];
        let [weight, offset, fold] = present.map(|present| {
            stride += u32::from(present);
            if present { stride - 1 } else { 0 }
        });
        Self {
            stride: stride + resample_fields.saturating_sub(1) as u32,
            weight,
            offset,
            fold,
        }
    }
}

impl<'p> ResponsePacker<'p> {
    pub fn new(problem: Problem<'p>) -> Self {
        let response = problem.response;
        let resample_fields = match problem.resamples {
            Resamples::None => 0,
            Resamples::Folds(_) => 1,
            Resamples::Shares(shares) => shares.len(),
            Resamples::Drawn(_) => 2,
        };
        let mut fields = Fields::of(response, problem.loss, resample_fields);
        fields.stride += problem.targets.len() as u32;
        let (largest, total_weight) = match &response.weights {
            Some(weights) => largest_and_sum(weights),
            None => (1.0, problem.features.rows() as f64),
        };
        Self {
            problem,
            fields,
            weight_unit: libm::scalbn(1.0, libm::ilogb(largest.max(f64::MIN_POSITIVE))),
            total_weight,
        }
    }

    /// Like [`FeaturePacker::upload`].
    pub fn upload(
        &self,
        workspace: &mut Workspace,
        target: &wgpu::Buffer,
        count: usize,
        row_of: impl Fn(usize) -> Option<usize> + Sync,
    ) -> Result<()> {
        let width = self.fields.stride as usize;
        let fill = |first: usize, out: &mut [f32], _: &mut Scratch, _: &mut ()| {
            self.pack(|i| row_of(first + i), out);
        };
        workspace
            .upload(target, Rows { count, width, fill })
            .map(drop)
    }

    /// The same for consecutive rows, which is faster where they have only a target.
    pub fn upload_range(
        &self,
        workspace: &mut Workspace,
        target: &wgpu::Buffer,
        rows: Range<usize>,
    ) -> Result<()> {
        let (response, frame, count) = (self.problem.response, self.problem.frame, rows.len());
        if self.fields.stride > 1 || response.offsets.is_some() {
            return self.upload(workspace, target, count, |i| Some(rows.start + i));
        }
        let (center, inverse_scale) = match self.problem.loss.is_quadratic() {
            true => (frame.target_center, frame.target_scale.recip()),
            false => (0.0, frame.target_unit.recip()),
        };
        let fill = |first: usize, out: &mut [f32], _: &mut Scratch, _: &mut ()| {
            let pairs = out.iter_mut().zip(&response.target[rows.start + first..]);
            dispatch!(Level::new(), _ => for (out, y) in pairs {
                *out = ((y - center) * inverse_scale) as f32;
            });
        };
        let width = 1;
        workspace
            .upload(target, Rows { count, width, fill })
            .map(drop)
    }

    fn pack(&self, row_of: impl Fn(usize) -> Option<usize>, out: &mut [f32]) {
        let (fields, inverse_unit) = (self.fields, self.weight_unit.recip());
        for (index, out) in out.chunks_exact_mut(fields.stride as usize).enumerate() {
            let Some(row) = row_of(index) else { continue };
            let seen = self.problem.observation(row, View::ALL);
            // An absent field lands on the target's place, which is written last.
            out[fields.weight as usize] = (seen.weight * inverse_unit) as f32;
            out[fields.offset as usize] = seen.offset as f32;
            let resampled = &mut out[fields.fold as usize..];
            match self.problem.resamples {
                Resamples::None => {}
                Resamples::Folds(folds) => resampled[0] = folds[row] as f32,
                Resamples::Drawn(draws) => {
                    resampled[0] = f32::from_bits(draws.key(row));
                    resampled[1] = draws.count(row) as f32;
                }
                Resamples::Shares(shares) => {
                    let pairs = resampled.iter_mut().zip(shares);
                    pairs.for_each(|(out, shares)| *out = shares[row] as f32);
                }
            }
            for (out, target) in out.iter_mut().rev().zip(0..self.problem.targets.len()) {
                let view = View {
                    target: Some(target),
                    ..View::ALL
                };
                *out = self.problem.observation(row, view).y as f32;
            }
            out[0] = seen.y as f32;
        }
    }
}

/// In blocks of a fixed size, so that the sum does not depend on the threads.
fn largest_and_sum(weights: &[f64]) -> (f64, f64) {
    let merge = |a: (f64, f64), b: (f64, f64)| (a.0.max(b.0), a.1 + b.1);
    let blocks: Vec<_> = (weights.par_chunks(1 << 14))
        .map(|block| block.iter().map(|&w| (w, w)).fold((0.0, 0.0), merge))
        .collect();
    blocks.into_iter().fold((0.0, 0.0), merge)
}
