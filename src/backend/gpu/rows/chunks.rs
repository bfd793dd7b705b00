//! The buffers of the rows that stay on the device.

use std::ops::Range;

use super::pack::FeaturePacker;
use crate::backend::gpu::device::context::out_of_memory;
use crate::backend::gpu::device::handle::Gpu;
use crate::backend::gpu::device::memory::{Budget, Buffer, STORAGE};
use crate::backend::gpu::kernels::job::VEC4_BYTES;
use crate::base::settings::GPU_MEMORY;
use crate::{Error, Result};

/// Small data need less than the budget's working buffers: a staging buffer, rounded up, and sums.
const WORKING_PER_BYTE: u64 = 4;

/// Consecutive rows in one buffer. All chunks but the last have the same length.
pub struct Chunk {
    pub rows: Range<usize>,
    pub features: Buffer,
}

/// Makes chunks for as many of the first rows as fit.
pub fn allocate(gpu: &Gpu, packer: &FeaturePacker<'_>) -> Result<(Budget, Vec<Chunk>)> {
    let (mut limit, row_bytes) = (gpu.memory_limit, packer.row_bytes());
    if let Some(limit) = limit.filter(|&limit| limit < row_bytes) {
        return Err(Error::Options(format!(
            "a GPU memory limit of {limit} bytes cannot hold one row of {row_bytes}; \
             raise {GPU_MEMORY}"
        )));
    }
    loop {
        let budget = gpu.budget(limit);
        match attempt(gpu, packer, &budget)? {
            Attempt::Made(chunks) => return Ok((budget, chunks)),
            Attempt::Full { given } if given < row_bytes => return Err(out_of_memory()),
            // Other programs hold some of the memory, so what the device gave becomes the limit.
            Attempt::Full { given } => limit = Some(given),
        }
    }
}

enum Attempt {
    Made(Vec<Chunk>),
    /// Always less than was asked for.
    Full {
        given: u64,
    },
}

fn attempt(gpu: &Gpu, packer: &FeaturePacker<'_>, budget: &Budget) -> Result<Attempt> {
    let feature_bytes = u64::from(packer.vectors) * VEC4_BYTES;
    let resident = (packer.features.rows()).min((budget.resident / packer.row_bytes()) as usize);
    let chunk_rows = (budget.chunk / feature_bytes).max(1) as usize;
    let ranges = (0..resident).step_by(chunk_rows);
    let ranges = ranges.map(|start| start..resident.min(start + chunk_rows));

    // Rows that only just fit would leave no room to work in, so ask for that room too.
    let all_bytes = packer.features.rows() as u64 * packer.row_bytes();
    let working = budget.working().min(WORKING_PER_BYTE * all_bytes);
    let later = resident as u64 * VEC4_BYTES + if resident > 0 { working } else { 0 };
    let sizes = (ranges.clone()).map(|rows| rows.len() as u64 * feature_bytes);
    let piece = later.min(budget.chunk.max(budget.unit));
    let (mut buffers, mut given) = (Vec::new(), 0);
    for bytes in sizes.chain((0..later.div_ceil(piece.max(1))).map(|_| piece)) {
        let Some(buffer) = Buffer::try_new(&gpu.context, bytes, STORAGE)? else {
            // Part of what was refused may be free.
            let given = given + bytes / 2;
            return Ok(Attempt::Full { given });
        };
        buffers.push(buffer);
        given += bytes;
    }
    let chunks = (ranges.zip(buffers)).map(|(rows, features)| Chunk { rows, features });
    Ok(Attempt::Made(chunks.collect()))
}
