//! What a kernel is told. The twins of these structs are in `shaders/shared/job.wgsl`.

use bytemuck::{Pod, Zeroable};

use crate::backend::Sample;
use crate::data::Column;
use crate::family::{Bending, Loss};

/// A `vec4f`.
pub type Vec4 = [f32; 4];
pub const VEC4_BYTES: u64 = size_of::<Vec4>() as u64;

/// Stored for any value that is this large or not a number. Unlike those, it vanishes times 0.
pub const HOLE: f32 = 1e30;

/// A vec4, added up in float64.
pub type Sum = [f64; 4];

const RUN: u32 = Sample::RUN as u32;

/// Rows of one buffer: runs of [`Sample::RUN`] rows, with `gap` rows skipped after each run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Span {
    pub first: u32,
    /// The place of `first` within its run.
    pub phase: u32,
    pub gap: u32,
    pub count: u32,
}

/// Where each number sits in a row of the response. The target is at 0, so 0 means "absent".
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Fields {
    pub stride: u32,
    pub weight: u32,
    pub offset: u32,
    pub fold: u32,
}

/// One round of the sums over sparse rows.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Round {
    pub first_slice: u32,
    pub slices: u32,
    pub is_first: u32,
    pub reads_partials: u32,
    pub first_record: u32,
    pub record_width: u32,
    pub first_partial: u32,
    pub partials: u32,
}

/// The family and the link of a composed loss.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Law {
    pub family: u32,
    pub link: u32,
    pub parameter: f32,
    pub lowest: f32,
    pub highest: f32,
    pub is_share: u32,
    pub is_expected: u32,
    pub unused: u32,
}

impl Law {
    pub fn of(loss: Loss) -> Self {
        let parts = loss.parts();
        let [lowest, highest] = parts.range.map(|end| (end as f32).clamp(-HOLE, HOLE));
        Self {
            family: parts.family as u32,
            link: parts.link as u32,
            parameter: parts.parameter as f32,
            lowest,
            highest,
            is_share: parts.is_share.into(),
            is_expected: (parts.bending == Bending::Expected).into(),
            unused: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Job {
    pub span: Span,
    pub fields: Fields,
    pub law: Law,
    pub round: Round,
    pub vectors: u32,
    pub first_item: u32,
    pub items: u32,
    pub slot_width: u32,
    pub used_slots: u32,
    pub stamp: u32,
    pub lanes: u32,
    pub first_step: u32,
    pub batch_size: u32,
    pub gradient_scale: f32,
    pub origin_low: u32,
    pub origin_high: u32,
}

/// The twin of `Column` in `shaders/generate.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ScaledColumn {
    pub column: Column,
    pub center: f32,
    pub center_rest: f32,
    pub inverse_spread: f32,
}

impl Span {
    pub fn contiguous(first: usize, count: usize) -> Self {
        Self {
            first: first as u32,
            count: count as u32,
            ..Self::default()
        }
    }

    /// How far the span's row number `index` is from its first row.
    pub fn distance(self, index: u32) -> u32 {
        index + (self.phase + index) / RUN * self.gap
    }

    /// Consecutive parts of at most `most` rows.
    pub fn parts(self, most: u64) -> impl Iterator<Item = Self> {
        let most = most.clamp(1, u32::MAX.into()) as u32;
        let starts = (0..self.count).step_by(most as usize);
        starts.map(move |start| Self {
            first: self.first + self.distance(start),
            phase: (self.phase + start) % RUN,
            gap: self.gap,
            count: most.min(self.count - start),
        })
    }

    /// As few parts, but of equal size, so that the last one still fills the device.
    pub fn even_parts(self, most: u64) -> impl Iterator<Item = Self> {
        let count = u64::from(self.count);
        self.parts(count.div_ceil(count.div_ceil(most).max(1)))
    }
}

impl Sample {
    /// The most sampled rows whose distance from the first fits a shader's index.
    pub(in crate::backend::gpu) fn longest_span(self) -> usize {
        ((1 << 30) / self.period() * Self::RUN).max(1)
    }

    /// `count` sampled rows from the `index`th on, which is row `first` of its buffer.
    pub(in crate::backend::gpu) fn span(self, index: usize, count: usize, first: usize) -> Span {
        Span {
            phase: (index % Self::RUN) as u32,
            // A gap this long is never crossed within a span.
            gap: u32::try_from(self.period() - Self::RUN).unwrap_or(0),
            ..Span::contiguous(first, count)
        }
    }
}
