//! The speed of a plain read, which no pass over the rows can beat.

use std::time::Instant;

use super::job::{Job, Span, VEC4_BYTES};
use super::kernel::Kernel;
use super::memory::{Buffer, STORAGE, out_of_memory};
use super::shape::THREADS;
use super::staging::Rows;
use super::tally::Tally;
use super::workspace::{Dispatch, Workspace};
use super::{DeviceKind, Gpu};
use crate::Result;
use crate::data::Scratch;

/// What a workgroup reads in one round.
const TURN: u32 = 4 * THREADS;
const TURN_BYTES: u64 = TURN as u64 * VEC4_BYTES;
const TRIALS: usize = 3;

impl Gpu {
    /// The measured speed of a plain read of device memory, in bytes a second.
    #[doc(hidden)]
    pub fn read_bandwidth(&self) -> Result<f64> {
        self.context.guarded(|| {
            let budget = self.budget(self.memory_limit);
            let mut workspace = Workspace::new(&self.context, &budget)?;
            let buffer = self.filled_buffer(&mut workspace, budget.chunk.min(budget.resident))?;
            // The first read compiles the kernel, and the rest hide the round trip among many.
            self.time_reads(&mut workspace, &buffer, 1)?;
            let reads = match self.info().kind {
                DeviceKind::Software => 1,
                _ => 16,
            };
            let mut best = f64::INFINITY;
            for _ in 0..TRIALS {
                best = best.min(self.time_reads(&mut workspace, &buffer, reads)?);
            }
            workspace.release();
            Ok(f64::from(reads) * buffer.size() as f64 / best)
        })
    }

    /// As large as possible, to defeat caches, and not zeros, which some memory compresses.
    fn filled_buffer(&self, workspace: &mut Workspace, most_bytes: u64) -> Result<Buffer> {
        let mut turns = (most_bytes / TURN_BYTES).max(1);
        let buffer = loop {
            match Buffer::try_new(&self.context, turns * TURN_BYTES, STORAGE)? {
                Some(buffer) => break buffer,
                None if turns == 1 => return Err(out_of_memory()),
                None => turns /= 2,
            }
        };
        let (count, width) = (turns as usize * TURN as usize, 4);
        let fill = |first: usize, out: &mut [f32], _: &mut Scratch| {
            for (i, value) in (first * width..).zip(out) {
                *value = (i as u32).wrapping_mul(0x9e37_79b9).cast_signed() as f32 * 1e-9;
            }
        };
        workspace.upload(&buffer, Rows { count, width, fill })?;
        Ok(buffer)
    }

    fn time_reads(&self, workspace: &mut Workspace, buffer: &Buffer, reads: u32) -> Result<f64> {
        let (device, vectors) = (self.capacity(), buffer.size() / VEC4_BYTES);
        let (span, slots) = (Span::contiguous(0, vectors as usize), device.groups);
        let group = self.context.rows_group(buffer, buffer);
        let mut tally = Tally::new(workspace, 1, slots)?;
        let start = Instant::now();
        for _ in 0..reads {
            workspace.dispatch(Dispatch {
                kernel: Kernel::Read,
                rows: Some(&group),
                job: tally.job(Job {
                    span,
                    ..Job::default()
                }),
                grid: [slots, 1],
                seconds: device.seconds(vectors, 0),
            })?;
            tally.add(slots, span.count);
        }
        tally.read(workspace, 1)?;
        Ok(start.elapsed().as_secs_f64())
    }
}
