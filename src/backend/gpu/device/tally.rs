//! The partial sums of one pass: which slots hold some, and how many rows went into them.

use super::context::failure;
use super::workspace::{Area, Dispatch, Pending, Workspace};
use crate::Result;
use crate::backend::gpu::kernels::job::{Job, Sum, VEC4_BYTES};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::gpu::kernels::shape::{MAX_GROUPS, THREADS};

/// The twin is in `shaders/shared/partials.wgsl`.
const COUNT_BASE: f64 = 4096.0;

#[derive(Clone, Copy)]
pub struct Tally {
    slot_width: u32,
    used_slots: u32,
    /// Each adds the stamp to the count of rows.
    stamped_slots: u32,
    stamp: u32,
    rows: u64,
}

impl Tally {
    /// Starts a pass that may use this many slots, of this many vec4s.
    pub fn new(workspace: &mut Workspace, slot_width: u32, slots: u32) -> Result<Self> {
        let bytes = u64::from(slot_width) * u64::from(slots) * VEC4_BYTES;
        workspace.reserve(Area::Partials, bytes)?;
        Ok(Self {
            slot_width,
            used_slots: 0,
            stamped_slots: 0,
            stamp: workspace.next_stamp(),
            rows: 0,
        })
    }

    /// Tells a job about the slots.
    pub fn job(&self, job: Job) -> Job {
        Job {
            slot_width: self.slot_width,
            used_slots: self.used_slots,
            stamp: self.stamp,
            ..job
        }
    }

    /// Notes that rows have been summed into the first `slots` slots.
    pub fn add(&mut self, slots: u32, rows: u32) {
        self.used_slots = self.used_slots.max(slots);
        self.stamped_slots = self.used_slots;
        self.rows += u64::from(rows);
    }

    /// Sums the slots down to a few, if there are more than `bearable`.
    pub fn reduce(&mut self, workspace: &mut Workspace, bearable: u32) -> Result<()> {
        if self.used_slots <= bearable {
            return Ok(());
        }
        let kept = self.few();
        // Each thread adds about four slots, and four lanes still read whole cache lines.
        let teams = self.used_slots.div_ceil(4 * kept).next_power_of_two();
        let lanes = (THREADS / teams).max(4);
        workspace.dispatch(Dispatch {
            kernel: Kernel::Reduce,
            rows: None,
            job: self.job(Job {
                lanes,
                ..Job::default()
            }),
            grid: [self.slot_width.div_ceil(lanes).min(MAX_GROUPS), kept],
            seconds: 0.0,
        })?;
        self.used_slots = kept;
        Ok(())
    }

    /// The slots that are worth adding on the host instead.
    fn few(&self) -> u32 {
        (1024 / self.slot_width).clamp(1, 4)
    }

    /// Ends the pass, and asks for its sums.
    pub fn request(mut self, workspace: &mut Workspace) -> Result<Awaited> {
        // A small readback costs less than another dispatch.
        self.reduce(workspace, (1024 / self.slot_width).max(1))?;
        let vectors = u64::from(self.slot_width) * u64::from(self.used_slots);
        let pending = (vectors > 0).then(|| workspace.request(Area::Partials, 0..vectors));
        Ok(Awaited(self, pending.transpose()?))
    }

    pub fn read(self, workspace: &mut Workspace, period: usize) -> Result<Vec<Sum>> {
        self.request(workspace)?.receive(workspace, period)
    }

    /// A watchdog can end a pass early without any error, and a zero gradient looks like success.
    pub fn check(&self, header: &Sum) -> Result<()> {
        let stamps = f64::from(self.stamp) * f64::from(self.stamped_slots);
        let counted = header[2] + COUNT_BASE * header[3] - stamps;
        if counted == self.rows as f64 {
            return Ok(());
        }
        Err(failure(format_args!(
            "a pass over {} rows was cut short, perhaps by the driver's watchdog",
            self.rows
        )))
    }
}

/// A pass whose sums have been asked for, if it had any rows.
pub struct Awaited(Tally, Option<Pending>);

impl Awaited {
    /// The sum of the slots. It has a header every `period` vec4s.
    pub fn receive(self, workspace: &mut Workspace, period: usize) -> Result<Vec<Sum>> {
        let mut sums = vec![Sum::default(); self.0.slot_width as usize];
        let Self(tally, Some(pending)) = self else {
            return Ok(sums);
        };
        workspace.receive(pending, |slots| {
            for slot in slots.chunks(sums.len()) {
                let pairs = sums.as_flattened_mut().iter_mut().zip(slot.as_flattened());
                pairs.for_each(|(sum, &part)| *sum += f64::from(part));
            }
        })?;
        (sums.iter().step_by(period)).try_for_each(|header| tally.check(header))?;
        Ok(sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::gpu::Gpu;

    #[test]
    fn zeros_missing_rows_and_the_sums_of_an_earlier_pass_are_errors() {
        let gpu = Gpu::open(None).unwrap();
        let workspace = &mut Workspace::new(&gpu.context, &gpu.budget(None)).unwrap();
        let mut pass = |counted: Option<f32>| {
            let mut tally = Tally::new(workspace, 1, 1)?;
            tally.add(1, 100);
            if let Some(rows) = counted {
                workspace.write(Area::Partials, &[7.0, 0.0, rows + tally.stamp as f32, 0.0])?;
            }
            tally.read(workspace, 1).map(|sums| sums[0][0])
        };
        let is_cut = |outcome: Result<f64>| outcome.unwrap_err().to_string().contains("watchdog");
        assert!(is_cut(pass(None)));
        assert!(is_cut(pass(Some(99.0))));
        assert_eq!(pass(Some(100.0)).unwrap(), 7.0);
        assert!(is_cut(pass(None)));
    }

    #[test]
    fn one_slot_of_an_earlier_pass_is_an_error() {
        let gpu = Gpu::open(None).unwrap();
        let workspace = &mut Workspace::new(&gpu.context, &gpu.budget(None)).unwrap();
        let mut pass = |fresh_slots: usize| {
            let mut tally = Tally::new(workspace, 1, 2)?;
            tally.add(2, 100);
            let header = [0.0, 0.0, 50.0 + tally.stamp as f32, 0.0];
            workspace.write(Area::Partials, &header.repeat(fresh_slots))?;
            tally.read(workspace, 1)
        };
        assert!(pass(2).is_ok());
        assert!(pass(1).is_err());
    }
}
