//! The buffers of the rows that stay on the device.

use std::ops::Range;

use super::Gpu;
use super::job::VEC4_BYTES;
use super::memory::{Budget, Buffer, STORAGE, out_of_memory};
use super::pack::FeaturePacker;
use crate::{Error, Result};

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
             raise --gpu-memory"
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

    // Large data must leave room for responses and working buffers, so ask for that room too.
    let later = match resident as u64 * feature_bytes > budget.working() {
        true => resident as u64 * VEC4_BYTES + budget.working(),
        false => 0,
    };
    let sizes = (ranges.clone()).map(|rows| rows.len() as u64 * feature_bytes);
    let (mut buffers, mut given) = (Vec::new(), 0);
    for bytes in sizes.chain((0..later / budget.unit).map(|_| budget.unit)) {
        let Some(buffer) = Buffer::try_new(&gpu.context, bytes, STORAGE)? else {
            let given = if given == 0 { bytes / 2 } else { given };
            return Ok(Attempt::Full { given });
        };
        buffers.push(buffer);
        given += bytes;
    }
    let chunks = (ranges.zip(buffers)).map(|(rows, features)| Chunk { rows, features });
    Ok(Attempt::Made(chunks.collect()))
}
