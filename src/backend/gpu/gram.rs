//! Sums of outer products, as tiles of the lower triangle of each pair of outputs.

use std::ops::Range;

use ndarray::{Array2, ArrayViewMut2, s};

use super::bound::Bound;
use super::job::{Job, VEC4_BYTES};
use super::kernel::{Kernel, RowLoss};
use super::shape::{MAX_GROUPS, Predict, THREADS};
use super::tally::{Sum, Tally};
use super::tiles::{Tiles, triangle, triangle_place};
use super::workspace::{Area, Dispatch, Workspace};
use crate::backend::{Gram, GramSums, Query, Sample};
use crate::{Error, Family, Result};

/// The most rows in the matrix. Its tiles are then easy to number in 32 bits.
const MAX_SIZE: usize = 1 << 15;
/// A workgroup sums at least this many rows, or writing its tile would dominate.
const LEAST_ROWS: u32 = 256;

pub fn gram(
    bound: &Bound<'_>,
    workspace: &mut Workspace,
    kind: Gram,
    query: &Query,
    sample: Sample,
) -> Result<GramSums> {
    let loss = match kind {
        Gram::Hessian => bound.loss,
        Gram::Design => RowLoss {
            family: Family::Linear,
            outputs: 1,
            ..bound.loss
        },
        Gram::Scores => {
            let message = "sandwich estimates are summed in float64, on the CPU";
            return Err(Error::Options(message.into()));
        }
    };
    let (conversion, unit) = (&bound.conversion, bound.response.weight_unit);
    let (outputs, width) = (loss.outputs as usize, conversion.stretch.len());
    if outputs * width > MAX_SIZE {
        return Err(Error::Limit(format!(
            "a Hessian on the GPU has at most {MAX_SIZE} parameters, not {}; use --solver lbfgs",
            outputs * width
        )));
    }
    let job = GramJob::new(bound, loss, sample);
    let mut records = Vec::new();
    let in_range = conversion.push_query(&mut records, query) || !job.needs_eta();
    workspace.write(Area::Theta, &records)?;

    // An item is one tile of one pair. Each sweep takes as many as fit in a slot.
    let (tiles, tile_width) = (job.tiles(), job.diagonal.width());
    let items = triangle(loss.outputs) * tiles;
    let fitting = bound.rows.budget.unit / (VEC4_BYTES * u64::from(tile_width));
    let at_once = fitting.clamp(1, 4096) as u32;
    let mut sums = GramSums::zero(outputs * width);
    let range = |output: usize| output * width..(output + 1) * width;
    for first in (0..items).step_by(at_once as usize) {
        let found = job.sweep(workspace, first..items.min(first + at_once))?;
        sums.weight = unit * found[0][1];
        for (item, tile) in (first..).zip(found.chunks(tile_width as usize)) {
            let (a, b) = triangle_place(item / tiles);
            let block = sums.matrix.slice_mut(s![range(a), range(b)]);
            job.unpack(item % tiles, tile, block);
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

struct GramJob<'b> {
    bound: &'b Bound<'b>,
    loss: RowLoss,
    sample: Sample,
    diagonal: Tiles,
    /// Where there are several panels.
    off_diagonal: Option<Tiles>,
}

impl<'b> GramJob<'b> {
    fn new(bound: &'b Bound<'b>, loss: RowLoss, sample: Sample) -> Self {
        let tiles = |diagonal| Tiles::new(bound.vectors(), diagonal, &bound.rows.device);
        let diagonal = tiles(true);
        Self {
            bound,
            loss,
            sample,
            diagonal,
            off_diagonal: (diagonal.panels > 1).then(|| tiles(false)),
        }
    }

    fn needs_eta(&self) -> bool {
        self.loss.family != Family::Linear
    }

    /// The tiles of one pair of outputs.
    fn tiles(&self) -> u32 {
        triangle(self.diagonal.panels)
    }

    /// The sums of some items, from one sweep of the rows.
    fn sweep(&self, workspace: &mut Workspace, items: Range<u32>) -> Result<Vec<Sum>> {
        let (bound, outputs, count) = (self.bound, self.loss.outputs, items.len() as u32);
        let (device, budget) = (&bound.rows.device, &bound.rows.budget);
        let first_pair = items.start / self.tiles();
        let pairs = items.end.div_ceil(self.tiles()) - first_pair;
        let predict = Predict::new(bound.vectors(), outputs, device);

        // The tiles off the diagonal are most of the work, so they alone should fill the device.
        let rows = self.sample.before(bound.row_count()).max(1) as u64;
        let main = self.off_diagonal.unwrap_or(self.diagonal);
        let main_items = count
            - self
                .off_diagonal
                .map_or(0, |_| count * main.panels / self.tiles());
        let slot_rows = LEAST_ROWS.max(main.stage_rows);
        let slot_width = count * main.width();
        let most_slots = (device.groups / main_items.max(1)).clamp(1, budget.slots(slot_width));
        let most_slots = rows.div_ceil(slot_rows.into()).min(most_slots.into());
        let most_rows = (most_slots * main.rows_per_group())
            .min(budget.unit / u64::from(8 * pairs.max(outputs)))
            .min(predict.most_rows().min((MAX_GROUPS * THREADS).into()))
            .clamp(1, rows);
        workspace.reserve(Area::Extra, 8 * u64::from(pairs) * most_rows)?;
        if self.needs_eta() {
            workspace.reserve(Area::Eta, Predict::output_bytes(outputs, most_rows))?;
        }

        let mut tally = Tally::new(workspace, slot_width, most_slots as u32)?;
        bound.sweep(workspace, self.sample, |workspace, piece| {
            for span in piece.span.even_parts(most_rows) {
                let slots = span.count.div_ceil(slot_rows).min(most_slots as u32);
                let mut dispatch = |kernel, first_item, items, grid, uses: u64| {
                    let job = Job {
                        span,
                        first_item,
                        items,
                        ..bound.job()
                    };
                    let seconds = device.seconds(u64::from(span.count), uses);
                    workspace.dispatch(Dispatch {
                        kernel,
                        rows: Some(piece.group),
                        job: tally.job(job),
                        grid,
                        seconds,
                    })
                };
                if self.needs_eta() {
                    let grid = predict.grid(outputs, span.count);
                    let uses = 16 * u64::from(bound.vectors() * outputs);
                    dispatch(Kernel::Predict(predict), 0, outputs, grid, uses)?;
                }
                let grid = [span.count.div_ceil(THREADS), pairs];
                let uses = 8 * u64::from(pairs) * u64::from(outputs);
                dispatch(Kernel::Curvature(self.loss), first_pair, pairs, grid, uses)?;
                for tiles in self.off_diagonal.into_iter().chain([self.diagonal]) {
                    let uses = 16 * u64::from(count * tiles.blocks());
                    dispatch(
                        Kernel::Hessian(tiles),
                        items.start,
                        count,
                        [count, slots],
                        uses,
                    )?;
                }
                tally.add(slots, span.count);
            }
            Ok(())
        })?;
        tally.read(workspace, main.width() as usize)
    }

    /// Copies a tile's sums into the lower triangle of its pair's block.
    fn unpack(&self, tile: u32, sums: &[Sum], mut block: ArrayViewMut2<'_, f64>) {
        let panels = triangle_place(tile);
        let shape = match self.off_diagonal {
            Some(shape) if panels.0 != panels.1 => shape,
            _ => self.diagonal,
        };
        let (half, blocks, width) = (shape.half as usize, shape.blocks() as usize, block.nrows());
        // The parameter of the first number in a panel's vec4.
        let parameter = |panel: usize, vector: usize| 1 + 4 * (panel * 2 * half + vector);
        let mut put = |i: usize, first: usize, values: &[f64]| {
            for (j, &value) in (first..width).zip(values).filter(|_| i < width) {
                block[[i.max(j), i.min(j)]] = value;
            }
        };
        let (border, planes) = sums[1..].split_at(2 * half);
        if shape.diagonal {
            put(0, 0, &sums[0][..1]);
            put(0, parameter(panels.0, 0), border.as_flattened());
        }
        for index in 0..blocks {
            let (a, b) = match shape.diagonal {
                true => triangle_place(index as u32),
                false => (index / half, index % half),
            };
            for plane in 0..16 {
                let i = parameter(panels.0, a + plane / 8 * half) + plane % 4;
                let first = parameter(panels.1, b + plane / 4 % 2 * half);
                put(i, first, &planes[plane * blocks + index]);
            }
        }
    }
}
