//! Bulk uploads. Threads fill one mapped buffer while the device copies the ones before it.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use wgpu::WriteOnly;

use super::context::{Context, Wait, failure};
use super::memory::Buffer;
use crate::Result;
use crate::base::sync::lock;
use crate::base::work::Meter;
use crate::data::Scratch;

const STAGES: usize = 4;
/// What a thread packs in its cache before one sequential copy, which mapped memory needs.
const BLOCK_BYTES: usize = 128 << 10;
/// The fewest rows of a task, so that its notes on every column are small beside its rows.
const TASK_ROWS: usize = 128;

pub type Mapping = Receiver<Result<(), wgpu::BufferAsyncError>>;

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
    /// Writes the rows from the given index on, until the slice is full. It may add to the notes
    /// of its task, whose rows do not depend on the threads.
    pub fill: F,
}

/// The staging buffers of one operation, oldest first.
pub struct Staging {
    stages: VecDeque<Stage>,
    most_bytes: u64,
    /// Where the buffers go back to. Under a memory limit they are not shared.
    pool: Option<Arc<Mutex<Vec<Stage>>>>,
}

impl Staging {
    pub fn new(most_bytes: u64, pool: Option<Arc<Mutex<Vec<Stage>>>>) -> Self {
        Self {
            stages: VecDeque::new(),
            most_bytes,
            pool,
        }
    }

    /// Writes `rows` to the start of `target`, after everything submitted so far.
    pub fn upload<N, F>(
        &mut self,
        context: &Context,
        meter: &Meter,
        target: &wgpu::Buffer,
        rows: Rows<F>,
    ) -> Result<Vec<N>>
    where
        N: Default + Send,
        F: Fn(usize, &mut [f32], &mut Scratch, &mut N) + Sync,
    {
        let row_bytes = rows.width * size_of::<f32>();
        if rows.count * row_bytes <= BLOCK_BYTES / 16 {
            let mut values = vec![0.0; rows.count * rows.width];
            let mut notes = N::default();
            (rows.fill)(0, &mut values, &mut Scratch::default(), &mut notes);
            (context.queue).write_buffer(target, 0, bytemuck::cast_slice(&values));
            return Ok(vec![notes]);
        }
        let mut notes = Vec::new();
        let stage_rows = (self.most_bytes as usize / row_bytes).max(1);
        for first in (0..rows.count).step_by(stage_rows) {
            let bytes = (stage_rows.min(rows.count - first) * row_bytes) as u64;
            let buffer = self.mapped_buffer(context, meter, bytes)?;
            let mut view = buffer.get_mapped_range_mut(..bytes).map_err(failure)?;
            notes.extend(fill_in_parallel(view.slice(..), first, &rows));
            drop(view);
            buffer.unmap();

            let mut encoder = context.device.create_command_encoder(&Default::default());
            encoder.copy_buffer_to_buffer(&buffer, 0, target, (first * row_bytes) as u64, bytes);
            context.submit(encoder, meter);
            let mapping = map(&buffer, wgpu::MapMode::Write, buffer.size());
            self.stages.push_back(Stage { buffer, mapping });
        }
        Ok(notes)
    }

    /// The oldest buffer if its copy is over or there are enough, and otherwise a new one.
    fn mapped_buffer(&mut self, context: &Context, meter: &Meter, bytes: u64) -> Result<Buffer> {
        if let Some(pool) = self.pool.as_ref().filter(|_| self.stages.is_empty()) {
            self.stages.extend(lock(pool).drain(..));
        }
        if let Some(oldest) = self.stages.front() {
            let mapped = match self.stages.len() {
                STAGES => Some(
                    meter
                        .waiting
                        .timing(|| context.wait(&oldest.mapping, Wait::Earlier))?,
                ),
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
    pub fn release(&mut self) {
        if let Some(pool) = &self.pool {
            let mut spare = lock(pool);
            spare.extend(self.stages.drain(..));
            spare.truncate(STAGES);
        }
    }
}

fn fill_in_parallel<N, F>(mapped: WriteOnly<'_, [u8]>, first: usize, rows: &Rows<F>) -> Vec<N>
where
    N: Default + Send,
    F: Fn(usize, &mut [f32], &mut Scratch, &mut N) + Sync,
{
    let row_bytes = rows.width * size_of::<f32>();
    let block_rows = (BLOCK_BYTES / row_bytes).max(1);
    let task_rows = (2 * block_rows).max(TASK_ROWS);
    let tasks: Vec<_> = parts(mapped, task_rows * row_bytes).collect();
    let fill_task = |(values, scratch): &mut (Vec<f32>, Scratch), (task, mapped)| {
        let mut notes = N::default();
        for (index, mut block) in parts(mapped, block_rows * row_bytes).enumerate() {
            values.resize(block.len() / size_of::<f32>(), 0.0);
            let first = first + task * task_rows + index * block_rows;
            (rows.fill)(first, values, scratch, &mut notes);
            block.copy_from_slice(bytemuck::cast_slice(values));
        }
        notes
    };
    let tasks = tasks.into_par_iter().enumerate();
    tasks.map_init(Default::default, fill_task).collect()
}

fn parts(mapped: WriteOnly<'_, [u8]>, bytes: usize) -> impl Iterator<Item = WriteOnly<'_, [u8]>> {
    let mut rest = Some(mapped);
    std::iter::from_fn(move || {
        let whole = rest.take().filter(|rest| !rest.is_empty())?;
        let bytes = bytes.min(whole.len());
        let (part, later) = whole.split_at(bytes);
        rest = Some(later);
        Some(part)
    })
}
