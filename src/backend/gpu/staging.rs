//! Bulk uploads. Threads fill one mapped buffer while the device copies the ones before it.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, channel};

use rayon::prelude::*;

use super::context::{Context, Wait, failure, lock};
use super::memory::Buffer;
use crate::Result;
use crate::data::Scratch;

const STAGES: usize = 4;
/// What a thread packs in its cache before one sequential copy, which mapped memory needs.
const BLOCK_BYTES: usize = 128 << 10;

type Mapping = Receiver<Result<(), wgpu::BufferAsyncError>>;

/// Asks for the first `bytes` of a buffer to be mapped once the device has finished with it.
pub fn map(buffer: &wgpu::Buffer, mode: wgpu::MapMode, bytes: u64) -> Mapping {
    let (sender, mapping) = channel();
    buffer.map_async(mode, ..bytes, move |outcome| _ = sender.send(outcome));
    mapping
}

/// A staging buffer whose copy has been submitted.
pub struct Stage {
    buffer: Buffer,
    mapping: Mapping,
}

/// Rows of float32 that are made on the host.
pub struct Rows<F> {
    pub count: usize,
    /// The numbers in a row.
    pub width: usize,
    /// Writes the rows from the given index on, until the slice is full.
    pub fill: F,
}

/// The staging buffers of one operation, oldest first.
pub struct Staging {
    stages: VecDeque<Stage>,
    most_bytes: u64,
    /// Whether the buffers go back to the device's pool. Under a memory limit they do not.
    pooled: bool,
}

impl Staging {
    pub fn new(most_bytes: u64, pooled: bool) -> Self {
        Self {
            stages: VecDeque::new(),
            most_bytes,
            pooled,
        }
    }

    /// Writes `rows` to the start of `target`, after everything submitted so far.
    pub fn upload<F>(
        &mut self,
        context: &Context,
        target: &wgpu::Buffer,
        rows: Rows<F>,
    ) -> Result<()>
    where
        F: Fn(usize, &mut [f32], &mut Scratch) + Sync,
    {
        let row_bytes = rows.width * size_of::<f32>();
        if rows.count * row_bytes <= BLOCK_BYTES / 16 {
            let mut values = vec![0.0; rows.count * rows.width];
            (rows.fill)(0, &mut values, &mut Scratch::default());
            (context.queue).write_buffer(target, 0, bytemuck::cast_slice(&values));
            return Ok(());
        }
        let stage_rows = (self.most_bytes as usize / row_bytes).max(1);
        for first in (0..rows.count).step_by(stage_rows) {
            let bytes = (stage_rows.min(rows.count - first) * row_bytes) as u64;
            let buffer = self.mapped_buffer(context, bytes)?;
            let mut view = buffer.get_mapped_range_mut(..bytes).map_err(failure)?;
            fill_in_parallel(view.slice(..), first, &rows);
            drop(view);
            buffer.unmap();

            let mut encoder = context.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&buffer, 0, target, (first * row_bytes) as u64, bytes);
            context.queue.submit([encoder.finish()]);
            let mapping = map(&buffer, wgpu::MapMode::Write, buffer.size());
            self.stages.push_back(Stage { buffer, mapping });
        }
        Ok(())
    }

    /// The oldest buffer if its copy is over or there are enough, and otherwise a new one.
    fn mapped_buffer(&mut self, context: &Context, bytes: u64) -> Result<Buffer> {
        if self.pooled && self.stages.is_empty() {
            self.stages.extend(lock(&context.spare_stages).drain(..));
        }
        if let Some(oldest) = self.stages.front() {
            let mapped = match self.stages.len() {
                STAGES => Some(context.wait(&oldest.mapping, Wait::Earlier)?),
                _ => context.try_receive(&oldest.mapping)?,
            };
            if mapped.transpose().map_err(failure)?.is_some()
                && let Some(oldest) = self.stages.pop_front()
                && oldest.buffer.size() >= bytes
            {
                return Ok(oldest.buffer);
            }
        }
        let usage = wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC;
        let size = bytes.next_power_of_two().min(self.most_bytes).max(bytes);
        Buffer::new(context, size, usage)
    }

    /// Ends an operation.
    pub fn release(&mut self, context: &Context) {
        if self.pooled && !self.stages.is_empty() {
            let mut spare = lock(&context.spare_stages);
            spare.extend(self.stages.drain(..));
            spare.truncate(STAGES);
        }
    }
}

fn fill_in_parallel<F>(mut mapped: wgpu::WriteOnly<'_, [u8]>, first: usize, rows: &Rows<F>)
where
    F: Fn(usize, &mut [f32], &mut Scratch) + Sync,
{
    let row_bytes = rows.width * size_of::<f32>();
    let block_rows = (BLOCK_BYTES / row_bytes).max(1);
    let mut blocks = Vec::new();
    while !mapped.is_empty() {
        let bytes = mapped.len().min(block_rows * row_bytes);
        let (block, rest) = mapped.split_at(bytes);
        blocks.push(block);
        mapped = rest;
    }
    blocks.into_par_iter().enumerate().for_each_init(
        || (Vec::new(), Scratch::default()),
        |(values, scratch), (index, mut block)| {
            values.resize(block.len() / size_of::<f32>(), 0.0);
            (rows.fill)(first + index * block_rows, values, scratch);
            block.copy_from_slice(bytemuck::cast_slice(values));
        },
    );
}
