//! The dispatches of `sparse_sums`, and the proof that all of them ran.

use crate::Result;
use crate::backend::Sample;
use crate::backend::gpu::device::context::failure;
use crate::backend::gpu::device::workspace::{Area, Dispatch, Workspace};
use crate::backend::gpu::kernels::job::{Job, Round, Span, VEC4_BYTES, Vec4};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::gpu::kernels::shape::{
    MAX_DISPATCH_SECONDS, MAX_GROUPS, SLICE_LANES, THREADS, sparse_block,
};
use crate::backend::gpu::rows::conversion::{RECORD_HEAD, place};
use crate::backend::gpu::rows::layout::chunks::{Home, SparseChunk, SparseChunks, send};
use crate::backend::gpu::rows::pack::ResponsePacker;
use crate::backend::gpu::rows::stored::DeviceRows;

/// The twin is in `shaders/sparse_sums.wgsl`.
const WITNESS_BASE: u32 = 1 << 23;
const GROUP_SLICES: u32 = THREADS / SLICE_LANES;
/// What a slow card moves for an entry and a plane: its own words, and a factor from anywhere.
const ENTRY_VECTORS: u64 = 2;

/// Some rows of a chunk that a kernel can read now.
#[derive(Clone, Copy)]
pub struct Part<'c> {
    pub chunk: &'c SparseChunk,
    pub group: &'c wgpu::BindGroup,
    pub span: Span,
}

/// The rounds of one operation.
pub struct Sums<'r> {
    rows: &'r DeviceRows<'r>,
    /// The planes of linear predictors, and all that [`Area::Eta`] holds before the partial sums.
    predicted: u32,
    kept: u32,
    stamp: u32,
    witness: u32,
}

impl SparseChunk {
    /// Its sampled rows, if it has any.
    pub fn span(&self, sample: Sample) -> Option<Span> {
        let [start, end] = [self.rows.start, self.rows.end].map(|row| sample.before(row));
        (start < end).then(|| sample.span(start, end - start, sample.row(start) - self.rows.start))
    }

    /// Where kernels find these rows. If they are streamed, that is the window, which this fills.
    pub fn bring(
        &self,
        workspace: &mut Workspace,
        response: Option<&ResponsePacker<'_>>,
        row_of: impl Fn(usize) -> usize + Sync,
    ) -> Result<wgpu::BindGroup> {
        let words = match &self.home {
            Home::Device(buffer) => return Ok(workspace.context.rows_group(buffer, buffer)),
            Home::Host(words) => words,
        };
        let (count, fields) = (self.rows.len(), response.map_or(0, |own| own.fields.stride));
        let window = workspace.window(count, words.len().div_ceil(count) as u32, fields)?;
        send(workspace, &window.features, words)?;
        if let Some(response) = response {
            let row_of = |i| Some(row_of(self.rows.start + i));
            response.upload(workspace, &window.response, count, row_of)?;
        }
        Ok(window.group.clone())
    }
}

impl<'r> Sums<'r> {
    /// Uploads the parameters, and clears the gradients of `summed` planes. `further` planes follow
    /// those of the records.
    pub fn start(
        (rows, chunks): (&'r DeviceRows<'r>, &SparseChunks),
        workspace: &mut Workspace,
        mut records: Vec<Vec4>,
        (summed, further): (u32, u32),
    ) -> Result<Self> {
        let (head, width) = (RECORD_HEAD as usize, Self::record_width(rows) as usize);
        for record in records.chunks_mut(width) {
            let (own, dense) = record.split_at_mut(head + chunks.packer.own_vectors() as usize);
            for (copy, &j) in (dense.as_flattened_mut().iter_mut()).zip(&chunks.packer.dense) {
                *copy = own.as_flattened()[place(1 + j)];
            }
        }
        // The kernels of the loss take these for the records of rows without columns.
        let heads = Vec::from_iter(records.chunks(width).flat_map(|own| &own[..head]).copied());
        let predicted = (records.len() / width) as u32;
        records.splice(..0, heads);
        workspace.write(Area::Theta, &records)?;
        workspace.clear(
            Area::Extra,
            (summed as usize * width).max(1) as u64 * VEC4_BYTES,
        )?;
        Ok(Self {
            rows,
            predicted,
            kept: predicted + further,
            stamp: workspace.next_stamp(),
            witness: 0,
        })
    }

    fn record_width(rows: &DeviceRows<'_>) -> u32 {
        RECORD_HEAD + rows.packer.vectors
    }

    /// The most rows whose planes fit in a working buffer.
    pub fn most_rows(&self) -> u64 {
        self.rows.budget.unit / (4 * u64::from(self.predicted))
    }

    /// Leaves the linear predictors in [`Area::Eta`].
    pub fn predict(&mut self, workspace: &mut Workspace, part: Part<'_>) -> Result<()> {
        let layout = &part.chunk.layout;
        let partials = layout.by_rows.partials.max(layout.by_columns.partials);
        let values = u64::from(self.kept) * u64::from(part.span.count)
            + u64::from(self.planes_at_once(part)) * u64::from(partials);
        workspace.reserve(Area::Eta, 4 * values)?;
        self.run(workspace, part, self.predicted, true)
    }

    /// Adds the columns times the first planes of [`Area::Eta`] to the gradients.
    pub fn add_gradients(
        &mut self,
        workspace: &mut Workspace,
        part: Part<'_>,
        planes: u32,
    ) -> Result<()> {
        self.run(workspace, part, planes, false)
    }

    fn seconds(&self, part: Part<'_>) -> f64 {
        (self.rows.device).seconds(ENTRY_VECTORS * part.chunk.layout.cells as u64, 0)
    }

    fn planes_at_once(&self, part: Part<'_>) -> u32 {
        let in_time = (MAX_DISPATCH_SECONDS / self.seconds(part)) as u32;
        in_time.min(self.predicted).clamp(1, MAX_GROUPS)
    }

    fn run(
        &mut self,
        workspace: &mut Workspace,
        part: Part<'_>,
        planes: u32,
        by_rows: bool,
    ) -> Result<()> {
        let (layout, at_once) = (&part.chunk.layout, self.planes_at_once(part));
        let rounds = if by_rows {
            &layout.by_rows
        } else {
            &layout.by_columns
        };
        let block = sparse_block(planes);
        workspace.meter.device_rows.add(part.span.count as usize);
        for first_item in (0..planes).step_by(at_once as usize) {
            let items = at_once.min(planes - first_item);
            for (index, round) in rounds.all.iter().enumerate() {
                let most = MAX_GROUPS * GROUP_SLICES;
                for first_slice in round.headers.clone().step_by(most as usize) {
                    let round = Round {
                        first_slice,
                        slices: most.min(round.headers.end - first_slice),
                        is_first: (index == 0).into(),
                        reads_partials: round.reads_partials.into(),
                        first_record: 4 * RECORD_HEAD * self.predicted,
                        record_width: 4 * Self::record_width(self.rows),
                        first_partial: self.kept * part.span.count,
                        partials: rounds.partials,
                    };
                    let share = if round.reads_partials == 0 { 1.0 } else { 0.01 };
                    let seconds = share * f64::from(items) * self.seconds(part);
                    workspace.dispatch(Dispatch {
                        kernel: Kernel::sparse_sums(by_rows, planes),
                        rows: Some(part.group),
                        job: Job {
                            span: part.span,
                            round,
                            first_item,
                            items,
                            stamp: self.stamp,
                            ..Job::default()
                        },
                        grid: [round.slices.div_ceil(GROUP_SLICES), items.div_ceil(block)],
                        seconds: seconds.min(MAX_DISPATCH_SECONDS),
                    })?;
                    self.witness = (self.witness + self.stamp) % WITNESS_BASE;
                }
            }
        }
        Ok(())
    }

    /// Shows `reader` the records of the first gradients, if every round got to its end.
    pub fn finish<T>(
        self,
        workspace: &mut Workspace,
        planes: u32,
        reader: impl FnOnce(&[Vec4]) -> T,
    ) -> Result<T> {
        let vectors = u64::from(planes) * u64::from(Self::record_width(self.rows));
        let read =
            |records: &[Vec4]| (records[0][0] == self.witness as f32).then(|| reader(records));
        (workspace.read(Area::Extra, 0..vectors.max(1), read)?).ok_or_else(|| {
            failure("a pass over sparse rows was cut short, perhaps by the driver's watchdog")
        })
    }
}
