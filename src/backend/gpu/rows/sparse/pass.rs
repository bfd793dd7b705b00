//! Losses, gradients and products of sparse rows: by rows, through the loss, and by columns.

use ndarray::Array2;

use super::rounds::{Part, Sums};
use crate::Result;
use crate::backend::gpu::device::tally::Tally;
use crate::backend::gpu::device::workspace::{Dispatch, Workspace};
use crate::backend::gpu::kernels::job::{Job, VEC4_BYTES, Vec4};
use crate::backend::gpu::kernels::kernel::RowLoss;
use crate::backend::gpu::kernels::shape::THREADS;
use crate::backend::gpu::kernels::stages::{Goal, Stages};
use crate::backend::gpu::rows::bound::Bound;
use crate::backend::gpu::rows::conversion::RECORD_HEAD;
use crate::backend::gpu::rows::layout::chunks::{Home, SparseChunk, SparseChunks};
use crate::backend::gpu::rows::product::unit_of;
use crate::backend::{LossSums, Query, Sample};

const MOST_QUERIES: u64 = 1024;
/// The rows that are worth a workgroup of the loss.
const SLOT_ROWS: u32 = 4 * THREADS;

/// The rows of a pass.
#[derive(Clone, Copy)]
pub enum Over<'l> {
    Sample(Sample),
    /// These are packed anew, since the copy in column order cannot be gathered.
    Listed(&'l [usize]),
}

#[derive(Clone, Copy)]
pub struct Pass<'b> {
    pub bound: &'b Bound<'b>,
    pub chunks: &'b SparseChunks,
    pub loss: RowLoss,
    pub over: Over<'b>,
}

impl Pass<'_> {
    pub fn losses(&self, workspace: &mut Workspace, queries: &[Query]) -> Result<Vec<LossSums>> {
        let mut all = Vec::with_capacity(queries.len());
        for queries in queries.chunks(self.most_queries(1)) {
            all.extend(self.evaluate(workspace, queries.iter(), Goal::Loss)?);
        }
        Ok(all)
    }

    /// The weight, and the Hessian times each vector in place of the gradient.
    pub fn products(
        &self,
        workspace: &mut Workspace,
        query: &Query,
        vectors: &[Array2<f64>],
    ) -> Result<Vec<LossSums>> {
        let mut all = Vec::with_capacity(vectors.len());
        for vectors in vectors.chunks(self.most_queries(2)) {
            let units = Vec::from_iter(vectors.iter().map(unit_of));
            let change = |(vector, &unit): (&Array2<f64>, _)| Query {
                theta: vector / unit,
                view: query.view,
            };
            let changes = Vec::from_iter(vectors.iter().zip(&units).map(change));
            let queries = std::iter::repeat_n(query, vectors.len()).chain(&changes);
            let products = self.evaluate(workspace, queries, Goal::Product)?;
            for (mut sums, unit) in products.into_iter().zip(units) {
                sums.gradient *= unit;
                all.push(sums);
            }
        }
        Ok(all)
    }

    /// As many as have room for their records, and for their planes of a whole chunk.
    fn most_queries(&self, records: u64) -> usize {
        let rows = self.chunks.all.first().map_or(0, |chunk| chunk.rows.len());
        let plane = (4 * rows as u64).max(self.bound.conversion.record_width as u64 * VEC4_BYTES);
        let query = records * u64::from(self.loss.outputs) * plane;
        (self.bound.rows.budget.unit / query).clamp(1, MOST_QUERIES) as usize
    }

    fn evaluate<'q>(
        &self,
        workspace: &mut Workspace,
        queries: impl Iterator<Item = &'q Query>,
        goal: Goal,
    ) -> Result<Vec<LossSums>> {
        let (bound, conversion, mut records) = (self.bound, &self.bound.conversion, Vec::new());
        let in_range = Vec::from_iter(queries.map(|own| conversion.push_query(&mut records, own)));
        let count = in_range.len() >> u32::from(goal == Goal::Product);
        let stages = Stages::new(1, self.loss, count as u32, goal, &bound.rows.device);
        let (planes, rows) = (stages.planes(), (bound.rows, self.chunks));
        // A softmax leaves two more planes for each query: its rows' losses and weights.
        let mut sums = Sums::start(rows, workspace, records, (planes, 2 * count as u32))?;

        let slot_width = planes * RECORD_HEAD;
        let most_slots = (bound.rows.device.groups).min(bound.rows.budget.slots(slot_width));
        let most_slots = most_slots.min(bound.row_count().div_ceil(SLOT_ROWS as usize) as u32);
        let mut tally = Tally::new(workspace, slot_width, most_slots)?;
        let most_rows = (sums.most_rows().min(stages.most_rows(&bound.rows.device))).max(1);
        self.sweep(workspace, |workspace, whole| {
            for span in whole.span.even_parts(most_rows) {
                let part = Part { span, ..whole };
                sums.predict(workspace, part)?;
                let slots = span.count.div_ceil(SLOT_ROWS).min(most_slots);
                for stage in stages.of_losses(span.count, slots) {
                    let job = Job {
                        span,
                        vectors: 0,
                        first_item: stage.first_item,
                        items: stage.items,
                        ..bound.job()
                    };
                    workspace.dispatch(Dispatch {
                        kernel: stage.kernel,
                        rows: Some(part.group),
                        job: tally.job(job),
                        grid: stage.grid,
                        seconds: bound.rows.device.seconds(span.count.into(), stage.uses),
                    })?;
                }
                // The slots have their stamps, and the rounds a count of their own.
                tally.add(slots, 0);
                sums.add_gradients(workspace, part, planes)?;
            }
            Ok(())
        })?;

        let (outputs, unit) = (self.loss.outputs as usize, bound.response.weight_unit);
        let totals = tally.request(workspace)?;
        let gradients = sums.finish(workspace, planes, |records| {
            let of_query = |records: &[Vec4]| conversion.gradient(records);
            Vec::from_iter(
                records
                    .chunks(outputs * conversion.record_width)
                    .map(of_query),
            )
        })?;
        let period = outputs * RECORD_HEAD as usize;
        let totals = totals.receive(workspace, period)?;
        let of_query = |(index, gradient): (usize, Array2<f64>)| {
            let is_held = in_range[index..].iter().step_by(count).all(|&held| held);
            let factor = if is_held { unit } else { f64::NAN };
            LossSums {
                weight: unit * totals[index * period][1],
                loss: factor * totals[index * period][0],
                gradient: factor * gradient,
            }
        };
        Ok(gradients.into_iter().enumerate().map(of_query).collect())
    }

    fn sweep(
        &self,
        workspace: &mut Workspace,
        mut visit: impl FnMut(&mut Workspace, Part<'_>) -> Result<()>,
    ) -> Result<()> {
        let (bound, response) = (self.bound, Some(&self.bound.response));
        let mut show = |workspace: &mut _, chunk: &SparseChunk, group: &_, sample| {
            let part = chunk.span(sample).map(|span| Part { chunk, group, span });
            part.map_or(Ok(()), |part| visit(workspace, part))
        };
        match self.over {
            Over::Sample(sample) => {
                let resident = self.chunks.all.iter().zip(&bound.groups.0);
                for (chunk, group) in resident {
                    show(workspace, chunk, group, sample)?;
                }
                let streamed = self.chunks.all[bound.groups.0.len()..].iter();
                for chunk in streamed.filter(|chunk| chunk.span(sample).is_some()) {
                    let group = chunk.bring(workspace, response, |row| row)?;
                    show(workspace, chunk, &group, sample)?;
                }
            }
            Over::Listed(mut rows) => {
                let (features, budget) = (bound.response.problem.features, &bound.rows.budget);
                while let Some(parts) = features.parts().filter(|_| !rows.is_empty()) {
                    let bytes = budget.unit.min(budget.chunk);
                    let count = self.chunks.fitting(parts, rows.iter().copied(), bytes);
                    let (own, later) = rows.split_at(count);
                    let (layout, words) = self.chunks.packer.pack(&features.select(own), 0..count);
                    let chunk = SparseChunk {
                        rows: 0..count,
                        layout,
                        home: Home::Host(words),
                    };
                    let group = chunk.bring(workspace, response, |index| own[index])?;
                    show(workspace, &chunk, &group, Sample::ALL)?;
                    rows = later;
                }
            }
        }
        Ok(())
    }
}
