//! Rows on a device: the chunks that stay there, and the streaming of the rest.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::chunks::{self, Chunk};
use super::conversion::{Conversion, LARGEST_SHIFT};
use super::generate::Recipe;
use super::layout::chunks::{Home, SparseChunks, working_room};
use super::layout::packer::SparsePacker;
use super::pack::{FeaturePacker, ResponsePacker};
use crate::backend::gpu::device::handle::Gpu;
use crate::backend::gpu::device::memory::{Budget, Buffer};
use crate::backend::gpu::device::workspace::Workspace;
use crate::backend::gpu::fork::Held;
use crate::backend::gpu::kernels::job::Span;
use crate::backend::gpu::kernels::shape::Capacity;
use crate::backend::{Sample, cpu};
use crate::base::settings::BACKEND;
use crate::base::sync::lock;
use crate::base::work::Meter;
use crate::data::{Features, Frame, Moments, Parts};
use crate::{Error, Result};

/// Wider rows would need more loop iterations than every driver allows a thread.
const MAX_COLUMNS: usize = 1 << 20;
/// Enough to place and scale the columns as well as float32 needs.
const FRAME_ROWS: usize = 4096;

/// Rows on a device, centred and scaled.
pub struct DeviceRows<'a> {
    pub(super) packer: FeaturePacker<'a>,
    pub(super) device: Capacity,
    pub(super) budget: Budget,
    /// The first rows. Any after them are streamed.
    pub(super) chunks: Held<Vec<Chunk>>,
    /// Takes the place of those for rows that are mostly zeros.
    pub(super) sparse: Held<Option<SparseChunks>>,
    recipe: Held<Option<Recipe>>,
    idle: Held<Mutex<Vec<Workspace>>>,
    /// The last fit's buffers of responses. Making one costs more than filling it.
    pub(super) spare_responses: Held<Mutex<Vec<Buffer>>>,
    pub gpu: Gpu,
}

/// Rows that a kernel can read now.
#[derive(Clone, Copy)]
pub(super) struct Piece<'g> {
    pub group: &'g wgpu::BindGroup,
    pub span: Span,
}

/// What goes with the features in a sweep.
#[derive(Clone, Copy)]
pub(super) struct Bindings<'b> {
    /// One for each chunk.
    pub groups: &'b [wgpu::BindGroup],
    pub response: Option<&'b ResponsePacker<'b>>,
}

impl<'a> DeviceRows<'a> {
    /// Stores the rows in `storage`'s coordinates.
    pub fn upload(gpu: &Gpu, features: &Features<'a>, storage: &Frame) -> Result<Self> {
        if let Some(parts) = features.parts() {
            return Self::upload_sparse(gpu, (features, parts), storage);
        }
        let rows = Self::allocate(gpu, features, storage)?;
        rows.fill_chunks(&features.meter)?;
        Ok(rows)
    }

    /// Stores the rows about z-scored, and returns their exact moments, mostly from one read.
    pub fn upload_measuring(
        gpu: &Gpu,
        features: &Features<'a>,
        weights: Option<&[f64]>,
    ) -> Result<(Self, Moments)> {
        if features.parts().is_some() {
            // A sample would miss the rare columns.
            let moments = cpu::moments(features, weights);
            let rows = Self::upload(gpu, features, &Frame::of(&moments, true))?;
            return Ok((rows, moments));
        }
        let sample = Sample::of(FRAME_ROWS, features.rows());
        let mut moments = cpu::sample_moments(features, weights, sample);
        let mut rows = Self::allocate(gpu, features, &Frame::of(&moments, true))?;
        if sample == Sample::ALL || rows.recipe.0.is_some() {
            rows.fill_chunks(&features.meter)?;
            if sample != Sample::ALL {
                moments = cpu::moments(features, weights);
            }
        } else {
            moments = rows.fill_chunks_measuring(features, weights)?;
        }
        // A sample can mislead, as where the rows that it leaves out have all the weight.
        let exact = Frame::of(&moments, true);
        if moments.first_non_finite().is_none() && !rows.suits(&exact) {
            drop(rows);
            rows = Self::upload(gpu, features, &exact)?;
        }
        Ok((rows, moments))
    }

    fn allocate(gpu: &Gpu, features: &Features<'a>, storage: &Frame) -> Result<Self> {
        let columns = features.columns();
        if columns > MAX_COLUMNS {
            return Err(Error::Limit(format!(
                "the GPU takes at most {MAX_COLUMNS} columns, not {columns}; use {}",
                BACKEND.to("cpu")
            )));
        }
        let packer = FeaturePacker::new(features, storage);
        let (budget, chunks) = (gpu.context).guarded(|| chunks::allocate(gpu, &packer))?;
        let mut rows = Self::new(gpu, packer, budget, chunks);
        let recipe = |workspace: &mut _| Recipe::new(workspace, &rows.packer);
        rows.recipe.0 = rows.working(&features.meter, recipe)?;
        Ok(rows)
    }

    fn upload_sparse(
        gpu: &Gpu,
        (features, parts): (&Features<'a>, &Parts<'_>),
        storage: &Frame,
    ) -> Result<Self> {
        let (budget, _room) = (gpu.context).guarded(|| working_room(gpu, parts))?;
        let sparse = SparsePacker::new(parts, storage);
        let mut packer = FeaturePacker::new(features, &sparse.frame);
        packer.vectors = sparse.vectors();
        let mut rows = Self::new(gpu, packer, budget, Vec::new());
        let upload =
            |workspace: &mut _| SparseChunks::upload(workspace, &budget, (features, parts), sparse);
        rows.sparse.0 = Some(rows.working(&features.meter, upload)?);
        Ok(rows)
    }

    fn new(gpu: &Gpu, packer: FeaturePacker<'a>, budget: Budget, chunks: Vec<Chunk>) -> Self {
        Self {
            packer,
            device: gpu.capacity(),
            budget,
            chunks: Held(chunks),
            sparse: Held(None),
            recipe: Held(None),
            idle: Held::default(),
            spare_responses: Held::default(),
            gpu: gpu.clone(),
        }
    }

    /// Nothing waits for the last copy: the first pass is queued behind it.
    fn fill_chunks(&self, meter: &Arc<Meter>) -> Result<()> {
        self.working(meter, |workspace| {
            (self.chunks.0.iter()).try_for_each(|chunk| {
                self.fill(workspace, &chunk.features, Sample::ALL, chunk.rows.clone())
            })
        })
    }

    fn fill_chunks_measuring(
        &self,
        features: &Features<'_>,
        weights: Option<&[f64]>,
    ) -> Result<Moments> {
        let resident = self.resident_rows();
        let streamed = weights.map(|weights| &weights[resident..]);
        let mut all = cpu::moments(&features.skip(resident), streamed);
        self.working(&features.meter, |workspace| {
            for chunk in &self.chunks.0 {
                let (target, rows) = (&chunk.features, chunk.rows.clone());
                all.merge(&(self.packer).upload_measuring(workspace, target, rows, weights)?);
            }
            Ok(all)
        })
    }

    /// Whether the stored rows keep enough digits for columns centred and scaled like `frame`.
    pub fn suits(&self, frame: &Frame) -> bool {
        // A stretch only risks float32's range.
        let Conversion { stretch, shift, .. } = self.conversion(frame);
        shift.iter().all(|shift| shift.abs() <= LARGEST_SHIFT)
            && stretch.iter().all(|stretch| (1e-6..=1e6).contains(stretch))
    }

    /// The coordinates that the rows are stored in.
    pub fn frame(&self) -> &Frame {
        &self.packer.frame
    }

    /// How many rows stay on the device. The rest stream through it on every pass.
    pub fn resident_rows(&self) -> usize {
        self.resident().last().map_or(0, |(rows, _)| rows.end)
    }

    /// The rows and the buffer of each chunk that stays on the device.
    pub(super) fn resident(&self) -> impl Iterator<Item = (&Range<usize>, &Buffer)> {
        let dense = (self.chunks.0.iter()).map(|chunk| (&chunk.rows, &chunk.features));
        let sparse = self.sparse.0.iter().flat_map(|chunks| &chunks.all);
        dense.chain(sparse.map_while(|chunk| match &chunk.home {
            Home::Device(buffer) => Some((&chunk.rows, buffer)),
            Home::Host(_) => None,
        }))
    }

    pub(super) fn conversion(&self, frame: &Frame) -> Conversion {
        Conversion::new(&self.packer.frame, frame, self.packer.vectors)
    }

    /// Runs one operation, in a workspace that no other thread has.
    pub(super) fn working<T>(
        &self,
        meter: &Arc<Meter>,
        work: impl FnOnce(&mut Workspace) -> Result<T>,
    ) -> Result<T> {
        let context = &self.gpu.context;
        // After a fault the workspace is dropped, since its state is unknown.
        let (value, workspace) = context.guarded(|| {
            let idle = lock(&self.idle.0).pop();
            let mut workspace = idle.map_or_else(|| Workspace::new(context, &self.budget), Ok)?;
            workspace.meter = meter.clone();
            let value = work(&mut workspace)?;
            workspace.release();
            Ok((value, workspace))
        })?;
        lock(&self.idle.0).push(workspace);
        Ok(value)
    }

    /// The most rows in a window, with this many fields in a response.
    pub(super) fn window_rows(&self, fields: u32) -> usize {
        let bytes = self.budget.unit.min(self.budget.chunk);
        let row_bytes = self.packer.row_bytes() + 4 * u64::from(fields.saturating_sub(4));
        (bytes / row_bytes).max(1) as usize
    }

    /// Writes some sampled rows side by side at the start of `target`.
    fn fill(
        &self,
        workspace: &mut Workspace,
        target: &wgpu::Buffer,
        sample: Sample,
        indices: Range<usize>,
    ) -> Result<()> {
        let (first, count) = (indices.start, indices.len());
        if let Some(recipe) = &self.recipe.0 {
            let rows = (sample.row(first), sample.span(first, count, 0));
            return recipe.generate(workspace, &self.device, target, rows);
        }
        self.packer
            .upload(workspace, target, count, |i| Some(sample.row(first + i)))
    }

    /// Shows `visit` every sampled row once, in order.
    pub(super) fn sweep(
        &self,
        workspace: &mut Workspace,
        bindings: Bindings<'_>,
        sample: Sample,
        mut visit: impl FnMut(&mut Workspace, Piece<'_>) -> Result<()>,
    ) -> Result<()> {
        for (chunk, group) in self.chunks.0.iter().zip(bindings.groups) {
            let [start, end] = [chunk.rows.start, chunk.rows.end].map(|row| sample.before(row));
            if start < end {
                let first = sample.row(start) - chunk.rows.start;
                let span = sample.span(start, end - start, first);
                visit(workspace, Piece { group, span })?;
            }
        }

        let start = sample.before(self.resident_rows());
        let end = sample.before(self.packer.features.rows());
        let fields = bindings.response.map_or(0, |packer| packer.fields.stride);
        let most = self.window_rows(fields).min(sample.longest_span());
        for first in (start..end).step_by(most) {
            let count = most.min(end - first);
            // One window is enough: the queue runs in order, and the host works ahead in staging.
            let window = workspace.window(count, self.packer.vectors, fields)?;
            self.fill(workspace, &window.features, sample, first..first + count)?;
            if let Some(response) = bindings.response {
                let row_of = |i| Some(sample.row(first + i));
                response.upload(workspace, &window.response, count, row_of)?;
            }
            let (group, span) = (&window.group, Span::contiguous(0, count));
            visit(workspace, Piece { group, span })?;
        }
        Ok(())
    }
}
