//! Sums of outer products, as tiles of the lower triangle of each pair of outputs.

use std::ops::Range;

use ndarray::{Array2, s};

use super::bound::Bound;
use crate::backend::gpu::device::tally::Tally;
use crate::backend::gpu::device::workspace::{Area, Dispatch, Workspace};
use crate::backend::gpu::kernels::gram_shape::GramShape;
use crate::backend::gpu::kernels::job::{Job, Sum, VEC4_BYTES};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::gpu::kernels::shape::{MAX_GROUPS, Predict, THREADS, uses_in_pass};
use crate::backend::gpu::kernels::tiles::{triangle, triangle_place};
use crate::backend::{Gram, GramSums, Precision, Query, Sample};
use crate::base::settings::SOLVER;
use crate::base::sync::lock;
use crate::family::Bending;
use crate::{Error, Result};

/// The most rows in the matrix. Its tiles are then easy to number in 32 bits.
const MAX_SIZE: usize = 1 << 15;
/// A workgroup sums at least this many rows, or writing its tile would dominate.
const LEAST_ROWS: u32 = 256;
/// The rows on which a tensor-core kernel is first held against its twin.
const PROOF_ROWS: usize = 1024;
/// Rounding both factors to float16 moves a product by up to 1e-3.
const HALF_ROUNDING: f64 = 2e-3;
/// The mean squares that float16 holds with all its digits, and with room for outliers.
const HALF_SQUARES: Range<f64> = 1e-7..1e6;

pub fn gram(
    bound: &Bound<'_>,
    workspace: &mut Workspace,
    kind: Gram,
    query: &Query,
    sample: Sample,
    precision: Precision,
) -> Result<GramSums> {
    let loss = match kind {
        Gram::Hessian => bound.loss,
        Gram::Information => {
            let expected = &bound.with_loss(bound.response.problem.loss.bending(Bending::Expected));
            return gram(expected, workspace, Gram::Hessian, query, sample, precision);
        }
        Gram::Design => bound.loss.of_design(),
        Gram::Scores => {
            let message = "sandwich estimates are summed in float64, on the CPU";
            return Err(Error::Options(message.into()));
        }
    };
    let size = loss.outputs as usize * bound.conversion.stretch.len();
    if size > MAX_SIZE {
        return Err(Error::Limit(format!(
            "a Hessian on the GPU has at most {MAX_SIZE} parameters, not {size}; use {}",
            SOLVER.to("lbfgs")
        )));
    }
    let (vectors, device) = (bound.vectors(), &bound.rows.device);
    let portable = GramJob {
        bound,
        query,
        sample,
        shape: GramShape::new(vectors, loss, device),
    };
    let tensor = GramShape::tensor(vectors, loss, sample.before(bound.row_count()), device);
    if let Some(shape) = tensor.filter(|_| precision == Precision::Half) {
        let tensor = GramJob { shape, ..portable };
        if tensor.agrees_with(portable, workspace)? {
            let sums = tensor.run(workspace)?;
            // A column without curvature has none in any precision.
            let is_held = |&sum: &f64| sum == 0.0 || HALF_SQUARES.contains(&(sum / sums.weight));
            if sums.matrix.diag().iter().all(is_held) && sums.matrix[[0, 0]] > 0.0 {
                return Ok(sums);
            }
        }
    }
    portable.run(workspace)
}

#[derive(Clone, Copy)]
struct GramJob<'b> {
    bound: &'b Bound<'b>,
    query: &'b Query,
    sample: Sample,
    shape: GramShape,
}

impl GramJob<'_> {
    /// Whether these tensor-core kernels have matched their twins on a few rows, now or before.
    /// A failure is not remembered, since it may be that of these rows in float16.
    fn agrees_with(self, twin: Self, workspace: &mut Workspace) -> Result<bool> {
        let (context, kernels) = (workspace.context.clone(), self.shape.kernels());
        if (kernels.iter()).all(|kernel| lock(&context.proven).contains(kernel)) {
            return Ok(true);
        }
        let sample = Sample::of(PROOF_ROWS, self.bound.row_count());
        let wanted = Self { sample, ..twin }.run(workspace)?.matrix;
        let Ok(found) = Self { sample, ..self }.run(workspace) else {
            return Ok(false);
        };
        let sizes = wanted.diag().sqrt();
        let agrees = (wanted.indexed_iter()).all(|((i, j), wanted)| {
            (found.matrix[[i, j]] - wanted).abs() <= HALF_ROUNDING * sizes[i] * sizes[j]
        });
        if agrees && sizes[0] > 0.0 {
            lock(&context.proven).extend(kernels);
        }
        Ok(agrees)
    }

    fn run(&self, workspace: &mut Workspace) -> Result<GramSums> {
        let (bound, shape, loss) = (self.bound, &self.shape, self.shape.loss);
        let (conversion, unit) = (&bound.conversion, bound.response.weight_unit);
        let (outputs, width) = (loss.outputs as usize, conversion.stretch.len());
        let mut records = Vec::new();
        let in_range =
            conversion.push_query(&mut records, self.query) || loss.family.is_quadratic();
        workspace.write(Area::Theta, &records)?;

        // An item is one tile of one pair. Each sweep takes as many as fit in a slot.
        let (tiles, tile_width) = (shape.tiles(), shape.diagonal.width());
        let items = triangle(loss.outputs) * tiles;
        let fitting = bound.rows.budget.unit / (VEC4_BYTES * u64::from(tile_width));
        let at_once = fitting.clamp(1, 4096) as u32;
        let mut sums = GramSums::zero(outputs * width);
        sums.is_half = shape.diagonal.tensor_lanes.is_some();
        let range = |output: usize| output * width..(output + 1) * width;
        for first in (0..items).step_by(at_once as usize) {
            let found = self.sweep(workspace, first..items.min(first + at_once))?;
            sums.weight = unit * found[0][1];
            for (item, tile) in (first..).zip(found.chunks(tile_width as usize)) {
                let (a, b) = triangle_place(item / tiles);
                let block = sums.matrix.slice_mut(s![range(a), range(b)]);
                shape.unpack(item % tiles, tile, block);
            }
        }

        let factor = if in_range { unit } else { f64::NAN };
        for (a, b) in (0..triangle(loss.outputs)).map(triangle_place) {
            let mut block = sums.matrix.slice_mut(s![range(a), range(b)]);
            // The shader sums the curvature's size, and between two classes it is negative.
            conversion.complete_gram(block.view_mut(), if a == b { factor } else { -factor });
            if a != b {
                let mirror: Array2<f64> = block.to_owned();
                (sums.matrix.slice_mut(s![range(b), range(a)])).assign(&mirror);
            }
        }
        Ok(sums)
    }

    /// The sums of some items, from one sweep of the rows.
    fn sweep(&self, workspace: &mut Workspace, items: Range<u32>) -> Result<Vec<Sum>> {
        let (bound, shape, count) = (self.bound, &self.shape, items.len() as u32);
        let (device, budget) = (&bound.rows.device, &bound.rows.budget);
        let (vectors, outputs, predict) = (bound.vectors(), shape.loss.outputs, shape.predict);
        let first_pair = items.start / shape.tiles();
        let pairs = items.end.div_ceil(shape.tiles()) - first_pair;

        // The tiles off the diagonal are most of the work, so they alone should fill the device.
        let rows = self.sample.before(bound.row_count()).max(1) as u64;
        let main = shape.off_diagonal.unwrap_or(shape.diagonal);
        let lesser = (shape.off_diagonal).map_or(0, |_| count * main.panels / shape.tiles());
        let slot_rows = LEAST_ROWS.max(main.stage_rows);
        let slot_width = count * main.width();
        let groups = match main.tensor_lanes {
            Some(_) => device.groups / 4,
            None => device.groups,
        };
        let most_slots = (groups / (count - lesser).max(1)).clamp(1, budget.slots(slot_width));
        let most_slots = rows.div_ceil(slot_rows.into()).min(most_slots.into());
        // What a row costs each kernel, as a multiple of the work on one vec4.
        let predict_uses = uses_in_pass(outputs);
        let curvature_uses = 8 * u64::from(pairs) * u64::from(outputs);
        let product_uses = (u64::from(count) * main.uses()).div_ceil(vectors.into());
        let most_rows = (most_slots * main.rows_per_group())
            .min(budget.unit / u64::from(8 * pairs.max(outputs)))
            .min(predict.most_rows(vectors, outputs, device))
            .min(device.rows_in_time(1, curvature_uses))
            .min(device.rows_in_time(vectors, product_uses))
            .clamp(1, rows.min((MAX_GROUPS * THREADS).into()));
        if !shape.finds_own_roots() {
            workspace.reserve(Area::Extra, 8 * u64::from(pairs) * most_rows)?;
        }
        if shape.needs_eta() {
            workspace.reserve(Area::Eta, Predict::output_bytes(outputs, most_rows))?;
        }

        let mut tally = Tally::new(workspace, slot_width, most_slots as u32)?;
        let kernels = shape.kernels();
        bound.sweep(workspace, self.sample, |workspace, piece| {
            for span in piece.span.even_parts(most_rows) {
                let (slots, rows) = (span.count.div_ceil(slot_rows), span.count);
                let slots = slots.min(most_slots as u32);
                for &kernel in &kernels {
                    let (items, grid, (vectors, uses)) = match kernel {
                        Kernel::Predict(_) => (
                            0..outputs,
                            predict.grid(outputs, rows),
                            (vectors, predict_uses),
                        ),
                        Kernel::Curvature(_) => {
                            let grid = [rows.div_ceil(THREADS), pairs];
                            (first_pair..first_pair + pairs, grid, (1, curvature_uses))
                        }
                        _ => (items.clone(), [count, slots], (vectors, product_uses)),
                    };
                    let job = Job {
                        span,
                        first_item: items.start,
                        items: items.len() as u32,
                        ..bound.job()
                    };
                    workspace.dispatch(Dispatch {
                        kernel,
                        rows: Some(piece.group),
                        job: tally.job(job),
                        grid,
                        seconds: device.seconds(u64::from(rows) * u64::from(vectors), uses),
                    })?;
                }
                tally.add(slots, rows);
            }
            Ok(())
        })?;
        tally.read(workspace, main.width() as usize)
    }
}
