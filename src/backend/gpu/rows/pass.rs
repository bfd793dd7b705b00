//! The loss and gradient: by a fused kernel where one fits, and otherwise in stages.

use super::bound::Bound;
use super::stored::Piece;
use crate::Result;
use crate::backend::gpu::device::tally::{Awaited, Tally};
use crate::backend::gpu::device::workspace::{Area, Dispatch, Workspace};
use crate::backend::gpu::kernels::job::{Job, Sum, VEC4_BYTES, Vec4};
use crate::backend::gpu::kernels::kernel::{Kernel, RowLoss};
use crate::backend::gpu::kernels::shape::{Capacity, Fused, Predict, uses_in_pass};
use crate::backend::gpu::kernels::stages::{Goal, Stage, Stages};
use crate::backend::{LossSums, Query, Sample};

/// The rows that a slot adds in one dispatch of a gradient, which keeps float32 sums short.
const GRADIENT_ROWS: u64 = 1024;
/// A workgroup sums at least this many rows for each output, or writing its sums would dominate.
const LEAST_ROWS: u32 = 16;

pub fn losses(
    bound: &Bound<'_>,
    workspace: &mut Workspace,
    queries: &[Query],
    sample: Sample,
) -> Result<Vec<LossSums>> {
    let fitting = bound.rows.budget.unit / VEC4_BYTES / query_width(bound) as u64;
    let mut all = Vec::with_capacity(queries.len());
    for queries in queries.chunks(fitting.clamp(1, 1024) as usize) {
        all.extend(Evaluation::start(bound, workspace, queries, sample)?.finish(bound, workspace)?);
    }
    Ok(all)
}

/// The vec4s of a query's parameters, and of its sums.
fn query_width(bound: &Bound<'_>) -> usize {
    bound.loss.outputs as usize * bound.conversion.record_width
}

/// A pass that has been submitted.
pub struct Evaluation {
    sums: Awaited,
    /// Whether float32 holds each query.
    in_range: Vec<bool>,
}

impl Evaluation {
    pub fn start(
        bound: &Bound<'_>,
        workspace: &mut Workspace,
        queries: &[Query],
        sample: Sample,
    ) -> Result<Self> {
        let mut records = Vec::new();
        let in_range = (queries.iter())
            .map(|query| bound.conversion.push_query(&mut records, query))
            .collect();
        let pass = Pass::new(bound, queries.len() as u32, Goal::Loss, bound.row_count());
        Self::of(&pass, workspace, &records, in_range, sample)
    }

    pub fn of(
        pass: &Pass<'_>,
        workspace: &mut Workspace,
        records: &[Vec4],
        in_range: Vec<bool>,
        sample: Sample,
    ) -> Result<Self> {
        workspace.write(Area::Theta, records)?;
        let mut tally = pass.start(workspace)?;
        pass.bound.sweep(workspace, sample, |workspace, piece| {
            pass.add(workspace, &mut tally, piece)
        })?;
        let sums = tally.request(workspace)?;
        Ok(Self { sums, in_range })
    }

    pub fn finish(self, bound: &Bound<'_>, workspace: &mut Workspace) -> Result<Vec<LossSums>> {
        let (width, unit) = (query_width(bound), bound.response.weight_unit);
        let sums = self.sums.receive(workspace, width)?;
        let of_query = |(records, in_range): (&[Sum], bool)| {
            let factor = if in_range { unit } else { f64::NAN };
            LossSums {
                weight: unit * records[0][1],
                loss: factor * records[0][0],
                gradient: factor * bound.conversion.gradient(records),
            }
        };
        Ok(sums
            .chunks(width)
            .zip(self.in_range)
            .map(of_query)
            .collect())
    }
}

/// The kernels of a pass of this many queries.
pub fn kernels(vectors: u32, loss: RowLoss, queries: u32, device: &Capacity) -> Vec<Kernel> {
    let stages = Stages::new(vectors, loss, queries, Goal::Loss, device);
    match stages.fused(device) {
        Some(shape) => vec![Kernel::Fused(loss, shape)],
        None => stages.kernels(),
    }
}

/// The dispatches that sum some rows, for the queries in [`Area::Theta`].
pub struct Pass<'b> {
    bound: &'b Bound<'b>,
    queries: u32,
    fused: Option<Fused>,
    pub stages: Stages,
    slot_width: u32,
    most_slots: u32,
    /// The fewest rows that are worth a slot.
    slot_rows: u32,
    /// The most rows in a dispatch.
    most_rows: u64,
}

impl<'b> Pass<'b> {
    /// For passes over at most `rows` rows.
    pub fn new(bound: &'b Bound<'b>, queries: u32, goal: Goal, rows: usize) -> Self {
        let (device, budget) = (&bound.rows.device, &bound.rows.budget);
        let (vectors, outputs) = (bound.vectors(), bound.loss.outputs);
        let planes = queries * outputs;
        let stages = Stages::new(vectors, bound.loss, queries, goal, device);
        let fused = stages.fused(device);
        let (groups, slot_rows) = match fused {
            Some(shape) => {
                let planes = queries.min(shape.queries()) * outputs;
                (device.groups, shape.turn().max(LEAST_ROWS * planes))
            }
            None => stages.slots(device),
        };
        let slot_width = planes * bound.conversion.record_width as u32;
        let needed = rows.div_ceil(slot_rows as usize).max(1);
        let most_slots = needed.min(groups.min(budget.slots(slot_width)) as usize) as u32;
        let most_rows = match fused {
            Some(shape) => {
                let uses = uses_in_pass(queries.min(shape.queries()) * outputs);
                (u64::from(most_slots) * shape.rows_per_group(device))
                    .min(device.rows_in_time(vectors, uses))
            }
            None => (u64::from(most_slots) * GRADIENT_ROWS)
                .min(budget.unit / (4 * u64::from(stages.predicted_planes())))
                .min(stages.most_rows(device)),
        };
        Self {
            bound,
            queries,
            fused,
            stages,
            slot_width,
            most_slots,
            slot_rows,
            most_rows: most_rows.min(rows as u64).max(1),
        }
    }

    pub fn start(&self, workspace: &mut Workspace) -> Result<Tally> {
        if self.fused.is_none() {
            // A softmax leaves two more planes for each query: its rows' losses and weights.
            let planes = self.stages.predicted_planes() + 2 * self.queries;
            workspace.reserve(Area::Eta, Predict::output_bytes(planes, self.most_rows))?;
        }
        Tally::new(workspace, self.slot_width, self.most_slots)
    }

    pub fn add(
        &self,
        workspace: &mut Workspace,
        tally: &mut Tally,
        piece: Piece<'_>,
    ) -> Result<()> {
        let (bound, loss, vectors) = (self.bound, self.bound.loss, self.bound.vectors());
        for span in piece.span.even_parts(self.most_rows) {
            let slots = span.count.div_ceil(self.slot_rows).min(self.most_slots);
            let read = u64::from(span.count) * u64::from(vectors);
            let mut dispatch = |stage: Stage| {
                let job = Job {
                    span,
                    first_item: stage.first_item,
                    items: stage.items,
                    ..bound.job()
                };
                workspace.dispatch(Dispatch {
                    kernel: stage.kernel,
                    rows: Some(piece.group),
                    job: tally.job(job),
                    grid: stage.grid,
                    seconds: bound.rows.device.seconds(read, stage.uses),
                })
            };
            if let Some(shape) = self.fused {
                for first in (0..self.queries).step_by(shape.queries() as usize) {
                    let items = (self.queries - first).min(shape.queries());
                    let stage = Stage {
                        kernel: Kernel::Fused(loss, shape),
                        first_item: first,
                        items,
                        grid: [slots, 1],
                        uses: uses_in_pass(items * loss.outputs),
                    };
                    dispatch(stage)?;
                }
            } else {
                for stage in self.stages.all(span.count, slots) {
                    dispatch(stage)?;
                }
            }
            tally.add(slots, span.count);
        }
        Ok(())
    }
}
