//! Sparse rows in chunks: the first on the device, and the rest packed on the host for streaming.

use std::ops::Range;

use super::packer::{Layout, SparsePacker};
use super::slices::Word;
use crate::Result;
use crate::backend::gpu::device::context::out_of_memory;
use crate::backend::gpu::device::handle::Gpu;
use crate::backend::gpu::device::memory::{Budget, Buffer, STORAGE};
use crate::backend::gpu::device::staging::Rows;
use crate::backend::gpu::device::workspace::Workspace;
use crate::backend::gpu::kernels::job::VEC4_BYTES;
use crate::data::{Features, Parts, Scratch};

pub struct SparseChunks {
    pub packer: SparsePacker,
    pub all: Vec<SparseChunk>,
}

pub struct SparseChunk {
    pub rows: Range<usize>,
    pub layout: Layout,
    pub home: Home,
}

pub enum Home {
    Device(Buffer),
    /// Packing takes far longer than a pass, so it is done once.
    Host(Vec<Word>),
}

/// A budget whose working buffers the device has granted. Holding them while the rows are stored
/// keeps their room free.
pub fn working_room(gpu: &Gpu, parts: &Parts<'_>) -> Result<(Budget, Vec<Buffer>)> {
    let needed = 8 * VEC4_BYTES * (parts.entries() + parts.rows + parts.columns) as u64;
    let mut budget = gpu.budget(gpu.memory_limit);
    loop {
        let units = budget.working().min(needed).div_ceil(budget.unit);
        let unit = |_| Buffer::try_new(&gpu.context, budget.unit.min(needed), STORAGE);
        if let Some(room) = (0..units).map(unit).collect::<Result<Option<_>>>()? {
            return Ok((budget, room));
        }
        let smaller = gpu.budget(Some(2 * budget.working()));
        if smaller.unit == budget.unit {
            return Err(out_of_memory());
        }
        budget = smaller;
    }
}

impl SparseChunks {
    pub fn upload(
        workspace: &mut Workspace,
        budget: &Budget,
        (features, parts): (&Features<'_>, &Parts<'_>),
        packer: SparsePacker,
    ) -> Result<Self> {
        let mut chunks = Self {
            packer,
            all: Vec::new(),
        };
        let (mut first, mut room, mut responses) = (0, budget.resident, Vec::new());
        while first < parts.rows {
            let bytes = room.max(budget.unit).min(budget.chunk);
            // The linear predictors of a product fit in a working buffer.
            let most = parts.rows.min(first + (budget.unit / VEC4_BYTES) as usize);
            let rows = first..first + chunks.fitting(parts, first..most, bytes);
            let (layout, words) = chunks.packer.pack(features, rows.clone());
            let sizes = [words.len(), rows.len()].map(|count| count as u64 * VEC4_BYTES);
            let mut buffers = Vec::new();
            if sizes[0] + sizes[1] <= room {
                for bytes in sizes {
                    buffers.extend(Buffer::try_new(&workspace.context, bytes, STORAGE)?);
                }
            }
            let home = match <[_; 2]>::try_from(buffers) {
                Ok([buffer, response]) => {
                    send(workspace, &buffer, &words)?;
                    responses.push(response);
                    room -= sizes[0] + sizes[1];
                    Home::Device(buffer)
                }
                // These rows were cut for the device, and may be too many for the window.
                Err(_) if std::mem::take(&mut room) > budget.unit => continue,
                Err(_) => Home::Host(words),
            };
            first = rows.end;
            chunks.all.push(SparseChunk { rows, layout, home });
        }
        Ok(chunks)
    }

    /// How many of these rows are sure to fit in `bytes`, and at least 1.
    pub fn fitting(
        &self,
        parts: &Parts<'_>,
        rows: impl Iterator<Item = usize>,
        bytes: u64,
    ) -> usize {
        let rooms = rows.scan(bytes, |room, row| {
            *room = room.checked_sub(self.packer.row_bytes(parts, row))?;
            Some(())
        });
        rooms.count().max(1)
    }
}

/// Writes packed rows at the start of `target`.
pub fn send(workspace: &mut Workspace, target: &wgpu::Buffer, words: &[Word]) -> Result<()> {
    let fill = |first: usize, out: &mut [f32], _: &mut Scratch, _: &mut ()| {
        out.copy_from_slice(bytemuck::cast_slice(&words[first..first + out.len() / 4]));
    };
    let (count, width) = (words.len(), 4);
    (workspace.upload(target, Rows { count, width, fill })).map(drop)
}
