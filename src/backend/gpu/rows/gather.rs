//! Brings listed rows together in the window, wherever they are.

use std::sync::Arc;

use rayon::prelude::*;

use super::bound::Bound;
use crate::Result;
use crate::backend::gpu::device::memory::{Buffer, STORAGE};
use crate::backend::gpu::device::workspace::{Area, Dispatch, Window, Workspace};
use crate::backend::gpu::kernels::job::{Job, Span};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::gpu::kernels::shape::THREADS;

/// A row of a chunk, and its place in the window.
type Move = [u32; 2];
const TASK_ROWS: usize = 8192;

pub struct Gatherer<'b> {
    bound: &'b Bound<'b>,
    window: Arc<Window>,
    moves: Buffer,
    outputs: wgpu::BindGroup,
    /// The most rows at once.
    pub room: usize,
}

impl<'b> Gatherer<'b> {
    pub fn new(bound: &'b Bound<'b>, workspace: &mut Workspace, rows: usize) -> Result<Self> {
        let fields = bound.response.fields.stride;
        let room = bound.rows.window_rows(fields).min(rows);
        let window = workspace.window(room, bound.vectors(), fields)?;
        let bytes = (room * size_of::<Move>()) as u64;
        let moves = Buffer::new(&workspace.context, bytes, STORAGE)?;
        let outputs = workspace.group_with(&[
            (Area::Theta, &moves),
            (Area::Eta, &window.features),
            (Area::Extra, &window.response),
        ]);
        Ok(Self {
            bound,
            window,
            moves,
            outputs,
            room,
        })
    }

    /// Where kernels find the gathered rows.
    pub fn group(&self) -> &wgpu::BindGroup {
        &self.window.group
    }

    /// The host supplies the rows that are not resident, and then each chunk supplies its own.
    pub fn gather(&self, workspace: &mut Workspace, rows: &[usize]) -> Result<Span> {
        let (bound, window) = (self.bound, &self.window);
        let (chunks, resident) = (&bound.rows.chunks.0, bound.rows.resident_rows());
        let chunk_rows = chunks.first().map_or(1, |chunk| chunk.rows.len());
        let sort = |(task, rows): (usize, &[usize])| {
            let mut by_chunk = vec![Vec::<Move>::new(); chunks.len()];
            let places = (task * TASK_ROWS) as u32..;
            for (place, &row) in places.zip(rows).filter(|&(_, &row)| row < resident) {
                by_chunk[row / chunk_rows].push([(row % chunk_rows) as u32, place]);
            }
            by_chunk
        };
        let by_task: Vec<_> = rows.par_chunks(TASK_ROWS).enumerate().map(sort).collect();
        let of_chunk =
            |chunk: usize| Vec::from_iter(by_task.iter().map(|task| &task[chunk][..])).concat();
        let by_chunk: Vec<Vec<Move>> = (0..chunks.len()).map(of_chunk).collect();
        let moves = by_chunk.concat();
        if moves.len() < rows.len() {
            let streamed = |i: usize| Some(rows[i]).filter(|&row| row >= resident);
            (bound.rows.packer).upload(workspace, &window.features, rows.len(), streamed)?;
            (bound.response).upload(workspace, &window.response, rows.len(), streamed)?;
        }
        workspace.write_to(&self.moves, &moves);

        let mut first = 0;
        for (moves, group) in by_chunk.iter().zip(&bound.groups.0) {
            let span = Span::contiguous(first, moves.len());
            first += moves.len();
            let threads = span.count * (bound.vectors() + 1);
            let dispatch = Dispatch {
                kernel: Kernel::Gather,
                rows: Some(group),
                job: Job {
                    span,
                    ..bound.job()
                },
                grid: [threads.div_ceil(THREADS), 1],
                seconds: bound.rows.device.seconds(2 * u64::from(threads), 0),
            };
            if !moves.is_empty() {
                workspace.dispatch_in(self.outputs.clone(), dispatch)?;
            }
        }
        Ok(Span::contiguous(0, rows.len()))
    }
}
