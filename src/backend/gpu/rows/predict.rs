//! Linear predictors of every row.

use std::ops::Range;
use std::sync::Arc;

use ndarray::Array2;
use rayon::prelude::*;

use super::stored::{Bindings, DeviceRows};
use crate::Result;
use crate::backend::gpu::device::context::failure;
use crate::backend::gpu::device::workspace::{Area, Dispatch, Pending, Workspace};
use crate::backend::gpu::kernels::job::{HOLE, Job, VEC4_BYTES};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::gpu::kernels::shape::{Predict, uses_in_pass};
use crate::backend::{Query, Sample, View};
use crate::base::work::Meter;
use crate::data::Frame;

const TASK_ROWS: usize = 1 << 14;

impl DeviceRows<'_> {
    /// `theta z` of every row, without offsets: rows x `theta.nrows()`. Nothing has checked it.
    ///
    /// It is NaN where float32 has no answer, as for a row with a missing or enormous value.
    pub fn predict(&self, frame: &Frame, theta: &Array2<f64>) -> Result<Array2<f64>> {
        let mut eta = Array2::zeros((self.packer.features.rows(), theta.nrows()));
        let values = eta.as_slice_mut().unwrap_or_default();
        self.add_predictions(&Arc::default(), frame, theta, values)?;
        Ok(eta)
    }

    /// Adds the same to `eta`, and returns the root mean square of what was added, NaN aside.
    pub(crate) fn add_predictions(
        &self,
        meter: &Arc<Meter>,
        frame: &Frame,
        theta: &Array2<f64>,
        eta: &mut [f64],
    ) -> Result<f64> {
        // A power of two keeps tiny and huge parameters in range, and rounds nothing.
        let largest = theta.fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most));
        let unit = libm::scalbn(1.0, libm::ilogb(largest));
        let query = Query {
            theta: theta / unit,
            view: View::ALL,
        };
        let mut records = Vec::new();
        if eta.is_empty() || !self.conversion(frame).push_query(&mut records, &query) {
            eta.fill(f64::NAN);
            return Ok(f64::NAN);
        }
        let (outputs, mut squares) = (theta.nrows(), 0.0);
        let reader = &mut |first: usize, planes: &[f32]| {
            let (part, rows) = (
                &mut eta[first * outputs..][..planes.len()],
                planes.len() / outputs,
            );
            let add = |(task, part): (usize, &mut [f64])| {
                let mut squares = 0.0;
                for (output, plane) in planes.chunks(rows).enumerate() {
                    let sums = part[output..].iter_mut().step_by(outputs);
                    for (sum, &value) in sums.zip(&plane[task * TASK_ROWS..]) {
                        let (is_known, value) = (value.abs() < HOLE, f64::from(value));
                        *sum += if is_known { unit * value } else { f64::NAN };
                        squares += if is_known { value * value } else { 0.0 };
                    }
                }
                squares
            };
            let tasks = part.par_chunks_mut(TASK_ROWS * outputs).enumerate();
            squares += tasks.map(add).collect::<Vec<_>>().iter().sum::<f64>();
        };
        self.working(meter, |workspace| match &self.sparse.0 {
            Some(chunks) => chunks.each_part((self, workspace), (records, outputs), reader),
            None => {
                workspace.write(Area::Theta, &records)?;
                self.each_part(workspace, outputs as u32, reader)
            }
        })?;
        Ok(unit * (squares / eta.len() as f64).sqrt())
    }

    /// Shows `reader` the first row of each part, and its predictions an output after another.
    fn each_part(
        &self,
        workspace: &mut Workspace,
        outputs: u32,
        reader: &mut dyn FnMut(usize, &[f32]),
    ) -> Result<()> {
        let vectors = self.packer.vectors;
        let shape = Predict::new(vectors, outputs, &self.device);
        let room_rows = self.budget.unit / (4 * u64::from(outputs));
        let most_rows = room_rows.min(shape.most_rows(vectors, outputs, &self.device));
        // This kernel reads no response.
        let context = &workspace.context;
        let groups: Vec<_> = (self.chunks.0.iter())
            .map(|chunk| context.rows_group(&chunk.features, &chunk.features))
            .collect();
        let bindings = Bindings {
            groups: &groups,
            response: None,
        };
        // Parts are asked for until they fill a buffer, and then received in one round trip.
        let mut asked: Vec<(Pending, Range<usize>, u32)> = Vec::new();
        let mut receive = |workspace: &mut Workspace, asked: &mut Vec<_>| {
            for (pending, rows, stamp) in asked.drain(..).rev() {
                let (rows, stamp): (Range<usize>, u32) = (rows, stamp);
                let finished = workspace.receive(pending, |planes| {
                    let values = rows.len() * outputs as usize;
                    let (planes, after) = planes.as_flattened().split_at(values);
                    reader(rows.start, planes);
                    after[0] == stamp as f32
                })?;
                if !finished {
                    return Err(failure("a prediction was cut short"));
                }
            }
            Ok(())
        };
        let mut done = 0;
        self.sweep(workspace, bindings, Sample::ALL, |workspace, piece| {
            for span in piece.span.parts(most_rows) {
                let (rows, stamp) = (done..done + span.count as usize, workspace.next_stamp());
                let waiting = asked
                    .first()
                    .map_or(0, |(_, first, _)| rows.end - first.start);
                if waiting as u64 > room_rows {
                    receive(workspace, &mut asked)?;
                }
                let room = Predict::output_bytes(outputs, span.count.into()).div_ceil(VEC4_BYTES);
                workspace.reserve(Area::Eta, room * VEC4_BYTES)?;
                let read = u64::from(span.count) * u64::from(vectors);
                workspace.dispatch(Dispatch {
                    kernel: Kernel::Predict(shape),
                    rows: Some(piece.group),
                    job: Job {
                        span,
                        vectors,
                        items: outputs,
                        stamp,
                        ..Job::default()
                    },
                    grid: shape.grid(outputs, span.count),
                    seconds: self.device.seconds(read, uses_in_pass(outputs)),
                })?;
                done = rows.end;
                asked.push((workspace.request(Area::Eta, 0..room)?, rows, stamp));
            }
            Ok(())
        })?;
        receive(workspace, &mut asked)
    }
}
