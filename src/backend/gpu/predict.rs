//! Linear predictors of every row.

use ndarray::{Array2, ArrayView1, s};

use super::DeviceRows;
use super::context::failure;
use super::job::{Job, VEC4_BYTES};
use super::kernel::Kernel;
use super::pack::HOLE;
use super::rows::Bindings;
use super::shape::Predict;
use super::workspace::{Area, Dispatch, Workspace};
use crate::Result;
use crate::backend::{Fold, Query, Sample};
use crate::data::Frame;

impl DeviceRows<'_> {
    /// `theta z` of every row, without offsets: rows x `theta.nrows()`.
    pub fn predict(&self, frame: &Frame, theta: &Array2<f64>) -> Result<Array2<f64>> {
        let features = &self.packer.features;
        let mut eta = Array2::from_elem((features.rows(), theta.nrows()), f64::NAN);
        if eta.is_empty() {
            return Ok(eta);
        }
        let mut records = Vec::new();
        let query = Query {
            theta: theta.clone(),
            fold: Fold::All,
        };
        if self.conversion(frame).push_query(&mut records, &query) {
            self.working(|workspace| {
                workspace.write(Area::Theta, &records)?;
                self.predict_in_range(workspace, &mut eta)
            })?;
        }

        // Float32 has no answer for a row with a missing or enormous value, and float64 may.
        let known = |value: &f64| value.abs() < HOLE.into();
        let rows = eta.outer_iter_mut().enumerate();
        for (row, mut eta) in rows.filter(|(_, eta)| !eta.iter().all(known)) {
            let x = features.row(row).unwrap_or_default();
            let z = (&ArrayView1::from(&x) - &ArrayView1::from(&frame.center))
                / ArrayView1::from(&frame.scale);
            eta.assign(&(theta.slice(s![.., 1..]).dot(&z) + theta.column(0)));
        }
        Ok(eta)
    }

    fn predict_in_range(&self, workspace: &mut Workspace, eta: &mut Array2<f64>) -> Result<()> {
        let (outputs, vectors) = (eta.ncols() as u32, self.packer.vectors);
        let shape = Predict::new(vectors, outputs, &self.device);
        let most_rows = (self.budget.unit / (4 * u64::from(outputs))).min(shape.most_rows());
        // This kernel reads no response.
        let groups: Vec<_> = (self.chunks.0.iter())
            .map(|chunk| {
                workspace
                    .context
                    .rows_group(&chunk.features, &chunk.features)
            })
            .collect();
        let bindings = Bindings {
            groups: &groups,
            response: None,
        };
        let mut done = 0;
        self.sweep(workspace, bindings, Sample::ALL, |workspace, piece| {
            for span in piece.span.parts(most_rows) {
                let (count, stamp) = (span.count as usize, workspace.next_stamp());
                let stamp_at = count * outputs as usize;
                let room = Predict::output_bytes(outputs, count as u64).div_ceil(VEC4_BYTES);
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
                    seconds: self.device.seconds(read, 4 * u64::from(outputs)),
                })?;
                let mut part = eta.slice_mut(s![done..done + count, ..]);
                let finished = workspace.read(Area::Eta, 0..room, |planes| {
                    let planes = planes.as_flattened();
                    for ((row, output), value) in part.indexed_iter_mut() {
                        *value = planes[output * count + row].into();
                    }
                    planes[stamp_at] == stamp as f32
                })?;
                if !finished {
                    return Err(failure("a prediction was cut short"));
                }
                done += count;
            }
            Ok(())
        })
    }
}
