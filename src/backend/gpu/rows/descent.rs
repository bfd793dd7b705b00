//! Runs of descent steps. The parameters stay on the device, and the host only queues work.

use ndarray::{Array2, ArrayView1, Zip};

use super::bound::Bound;
use super::conversion::place;
use super::gather::Gatherer;
use super::pass::Pass;
use super::stored::Piece;
use crate::Result;
use crate::backend::gpu::device::tally::Tally;
use crate::backend::gpu::device::workspace::{Area, Dispatch, Workspace};
use crate::backend::gpu::kernels::job::{HOLE, Job, Span, Vec4};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::gpu::kernels::shape::Fused;
use crate::backend::gpu::kernels::stages::Goal;
use crate::backend::{Batches, Descent, Query, Sample, View};

/// After this many steps the displacement is folded into the base, before its rounding adds up.
const FULL_STEPS: usize = 256;
const BATCH_STEPS: usize = 4096;
/// A step adds up this many slots itself sooner than another dispatch could.
const BEARABLE_SLOTS: u32 = 32;
/// The planes before the displacement in `shaders/shared/step.wgsl`.
const FIXED_PLANES: usize = 7;

pub fn descend(
    bound: &Bound<'_>,
    workspace: &mut Workspace,
    theta: &mut Array2<f64>,
    run: &Descent<'_>,
) -> Result<Vec<f64>> {
    let log_room = (1 << 16) / (1 + theta.nrows()) + 1;
    let mut objectives = Vec::new();
    match run.batches {
        Batches::All => {
            for rates in run.rates.chunks(FULL_STEPS.min(log_room)) {
                let run = Descent { rates, ..*run };
                let weight = bound.response.total_weight;
                let Some(mut leg) = Leg::start(bound, workspace, theta, &run, weight)? else {
                    objectives.extend(rates.iter().map(|_| f64::NAN));
                    continue;
                };
                leg.full_steps(rates.len())?;
                objectives.extend(leg.finish(theta)?);
            }
        }
        Batches::Listed {
            rows,
            size,
            mean_weight,
        } => {
            let (size, steps) = (size.max(1), BATCH_STEPS.min(log_room));
            for (rates, rows) in
                (run.rates.chunks(steps)).zip(rows.chunks(size.saturating_mul(steps)))
            {
                let rows = &rows[..rows.len().min(size.saturating_mul(rates.len()))];
                let run = Descent { rates, ..*run };
                let weight = size as f64 * mean_weight;
                if let Some(mut leg) = Leg::start(bound, workspace, theta, &run, weight)? {
                    leg.listed_steps(rows, size.min(rows.len()))?;
                    leg.finish(theta)?;
                }
            }
        }
    }
    Ok(objectives)
}

/// The steps between two visits of the parameters to the host.
struct Leg<'l> {
    bound: &'l Bound<'l>,
    workspace: &'l mut Workspace,
    gradient_scale: f32,
    /// The pass of each step so far.
    tallies: Vec<Tally>,
}

impl<'l> Leg<'l> {
    /// `None`, with `theta` set to NaN, if it has left float32's range.
    fn start(
        bound: &'l Bound<'l>,
        workspace: &'l mut Workspace,
        theta: &mut Array2<f64>,
        run: &Descent<'_>,
        batch_weight: f64,
    ) -> Result<Option<Self>> {
        let conversion = &bound.conversion;
        let Some(stored) = conversion.stored_theta(theta) else {
            theta.fill(f64::NAN);
            return Ok(None);
        };
        let mut records = Vec::new();
        let query = Query {
            theta: theta.clone(),
            view: View::ALL,
        };
        conversion.push_query(&mut records, &query);
        workspace.write(Area::Theta, &records)?;

        let zeros = Array2::zeros(theta.dim());
        let bounded = |penalty: &Array2<f64>| penalty.mapv(|value| value.min(HOLE.into()));
        let fixed: [_; FIXED_PLANES] = [
            query.theta,
            stored,
            bounded(&run.penalty.l1),
            bounded(&run.penalty.l2),
            run.penalty.free.mapv(f64::from),
            &zeros + &ArrayView1::from(&conversion.stretch),
            &zeros + &ArrayView1::from(&conversion.shift),
        ];
        let mut state = Vec::new();
        for plane in fixed.iter().chain([&zeros]) {
            conversion.push_records(&mut state, plane);
        }
        for &rate in run.rates {
            state.push(Vec4::default());
            state.extend((0..theta.nrows()).map(|_| [rate as f32, 0.0, 0.0, 0.0]));
        }
        workspace.write(Area::Extra, &state)?;
        Ok(Some(Self {
            bound,
            workspace,
            gradient_scale: (bound.response.weight_unit / batch_weight) as f32,
            tallies: Vec::new(),
        }))
    }

    fn job(&self) -> Job {
        Job {
            items: 1,
            first_step: self.tallies.len() as u32,
            gradient_scale: self.gradient_scale,
            ..self.bound.job()
        }
    }

    fn step(&mut self, mut tally: Tally) -> Result<()> {
        let outputs = self.bound.loss.outputs;
        tally.reduce(self.workspace, BEARABLE_SLOTS)?;
        self.workspace.dispatch(Dispatch {
            kernel: Kernel::Step { outputs },
            rows: None,
            job: tally.job(self.job()),
            grid: [outputs, 1],
            seconds: 0.0,
        })?;
        self.tallies.push(tally);
        Ok(())
    }

    fn full_steps(&mut self, steps: usize) -> Result<()> {
        let pass = Pass::new(self.bound, 1, Goal::Loss, self.bound.row_count());
        for _ in 0..steps {
            let mut tally = pass.start(self.workspace)?;
            (self.bound).sweep(self.workspace, Sample::ALL, |workspace, piece| {
                pass.add(workspace, &mut tally, piece)
            })?;
            self.step(tally)?;
        }
        Ok(())
    }

    /// Gathers as many batches as fit side by side in the window, and then steps through them.
    fn listed_steps(&mut self, rows: &[usize], size: usize) -> Result<()> {
        let gatherer = Gatherer::new(self.bound, self.workspace, rows.len())?;
        let (group, room) = (gatherer.group(), gatherer.room);
        let pass = Pass::new(self.bound, 1, Goal::Loss, size);
        if size > room {
            for batch in rows.chunks(size) {
                let mut tally = pass.start(self.workspace)?;
                for part in batch.chunks(room) {
                    let span = gatherer.gather(self.workspace, part)?;
                    pass.add(self.workspace, &mut tally, Piece { group, span })?;
                }
                self.step(tally)?;
            }
            return Ok(());
        }
        let (bound, device) = (self.bound, &self.bound.rows.device);
        let fused = Fused::new(bound.vectors(), bound.loss.outputs, 1, device);
        let small = fused.and_then(|shape| shape.for_small_batches(size));
        for batches in rows.chunks(room / size * size) {
            let span = gatherer.gather(self.workspace, batches)?;
            if let Some(shape) = small {
                self.small_steps(&pass, shape, Piece { group, span }, size)?;
                continue;
            }
            for span in span.parts(size as u64) {
                let mut tally = pass.start(self.workspace)?;
                pass.add(self.workspace, &mut tally, Piece { group, span })?;
                self.step(tally)?;
            }
        }
        Ok(())
    }

    fn small_steps(
        &mut self,
        pass: &Pass<'_>,
        shape: Fused,
        piece: Piece<'_>,
        size: usize,
    ) -> Result<()> {
        let (loss, device) = (self.bound.loss, &self.bound.rows.device);
        let steps = shape.steps_per_dispatch(size, device);
        for span in piece.span.parts((steps * size) as u64) {
            let empty = pass.start(self.workspace)?;
            let job = Job {
                span,
                batch_size: size as u32,
                ..self.job()
            };
            self.workspace.dispatch(Dispatch {
                kernel: Kernel::SmallBatches(loss, shape),
                rows: Some(piece.group),
                job: empty.job(job),
                grid: [1, 1],
                seconds: 2e-5 * (steps as f64) * f64::from(loss.outputs),
            })?;
            self.tallies
                .extend(span.parts(size as u64).map(|batch: Span| {
                    let mut tally = empty;
                    tally.add(1, batch.count);
                    tally
                }));
        }
        Ok(())
    }

    /// Moves `theta` by the displacement, and returns the objective before each step.
    fn finish(self, theta: &mut Array2<f64>) -> Result<Vec<f64>> {
        let (outputs, record_width) = (theta.nrows(), self.bound.conversion.record_width);
        let plane = outputs * record_width;
        let start = FIXED_PLANES * plane;
        let end = start + plane + self.tallies.len() * (1 + outputs);
        let state = (self.workspace).read(Area::Extra, start as u64..end as u64, <[_]>::to_vec)?;
        let (displacement, log) = state.split_at(plane);

        let objectives =
            (self.tallies.iter().zip(log.chunks(1 + outputs))).map(|(tally, entry)| {
                let header = entry[0].map(f64::from);
                tally.check(&header)?;
                let penalty: f64 = entry[1..].iter().map(|output| f64::from(output[1])).sum();
                Ok(header[0] / header[1] + penalty)
            });
        let objectives = objectives.collect::<Result<_>>()?;
        Zip::indexed(theta).for_each(|(output, j), value| {
            let moved = displacement[output * record_width..].as_flattened()[place(j)];
            // An L1 penalty cancels the rounded base, and that must be an exact 0 here too.
            let is_zero = moved != 0.0 && moved == -(*value as f32);
            *value = if is_zero {
                0.0
            } else {
                *value + f64::from(moved)
            };
        });
        Ok(objectives)
    }
}
