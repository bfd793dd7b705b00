//! The speeds of a plain read and of plain arithmetic, which no kernel can beat.

use std::time::Instant;

use super::context::out_of_memory;
use super::handle::Gpu;
use super::memory::{Buffer, STORAGE};
use super::staging::Rows;
use super::tally::Tally;
use super::workspace::{Dispatch, Workspace};
use crate::Result;
use crate::backend::gpu::adapter::DeviceKind;
use crate::backend::gpu::kernels::job::{Job, Span, VEC4_BYTES};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::gpu::kernels::shape::THREADS;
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
            let in_time = self.capacity().rows_in_time(1, 0) * VEC4_BYTES;
            let most_bytes = match self.info().kind {
                DeviceKind::Software => 256 << 20,
                _ => in_time,
            };
            let most_bytes = most_bytes.min(budget.chunk).min(budget.resident);
            let buffer = self.filled_buffer(&mut workspace, most_bytes)?;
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

    /// The measured speed of float32 multiply-adds, in those a second.
    pub fn multiply_rate(&self) -> Result<f64> {
        self.context.guarded(|| {
            let mut workspace = Workspace::new(&self.context, &self.budget(self.memory_limit))?;
            let (device, mut best) = (self.capacity(), f64::INFINITY);
            let (rounds, repeats) = match self.info().kind {
                DeviceKind::Software => (256, 1),
                _ => (512, 16),
            };
            let threads = device.groups * THREADS;
            let multiplies = 64.0 * f64::from(rounds) * f64::from(threads);
            // The first trial compiles the kernel.
            for _ in 0..=TRIALS {
                let mut tally = Tally::new(&mut workspace, 1, device.groups)?;
                let start = Instant::now();
                for _ in 0..repeats {
                    workspace.dispatch(Dispatch {
                        kernel: Kernel::Multiply,
                        rows: None,
                        job: tally.job(Job {
                            span: Span::contiguous(0, rounds as usize),
                            gradient_scale: 0.5,
                            ..Job::default()
                        }),
                        grid: [device.groups, 1],
                        seconds: multiplies / device.multiplies_per_second,
                    })?;
                    tally.add(device.groups, threads);
                }
                tally.read(&mut workspace, 1)?;
                best = best.min(start.elapsed().as_secs_f64());
            }
            Ok(f64::from(repeats) * multiplies / best)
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
        let fill = |first: usize, out: &mut [f32], _: &mut Scratch, _: &mut ()| {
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
