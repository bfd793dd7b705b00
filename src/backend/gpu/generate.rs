//! Synthetic rows, made straight in device memory.

use bytemuck::{Pod, Zeroable};

use super::job::{Job, Span};
use super::kernel::Kernel;
use super::memory::{Buffer, STORAGE};
use super::pack::FeaturePacker;
use super::shape::{Capacity, MAX_GROUPS, THREADS};
use super::workspace::{Area, Dispatch, Workspace};
use crate::Result;
use crate::data::Column;

/// A thread makes a whole row, so wider rows leave too few threads and loop for too long.
const MAX_VECTORS: u32 = 4096;

/// The twin of `Column` in `shaders/generate.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct ScaledColumn {
    pub column: Column,
    pub center: f32,
    pub center_rest: f32,
    pub inverse_spread: f32,
}

/// A generator and the stored frame, on the device.
pub struct Recipe {
    buffer: Buffer,
    vectors: u32,
}

impl Recipe {
    /// `None` where the rows have to come from the host.
    pub fn new(workspace: &mut Workspace, packer: &FeaturePacker<'_>) -> Result<Option<Self>> {
        let (frame, vectors) = (&packer.frame, packer.vectors);
        let Some(generator) = (packer.features.generator()).filter(|_| vectors <= MAX_VECTORS)
        else {
            return Ok(None);
        };
        let mut columns = vec![ScaledColumn::zeroed(); packer.width()];
        for (j, &column) in generator.columns.iter().enumerate() {
            let center = frame.center[j] as f32;
            columns[j] = ScaledColumn {
                column,
                center,
                center_rest: (frame.center[j] - f64::from(center)) as f32,
                inverse_spread: frame.scale[j].recip() as f32,
            };
        }
        let [first_seed, second_seed] = generator.seed;
        let head = [first_seed, second_seed, generator.carry.cast_unsigned(), 0];
        let words = [&head, bytemuck::cast_slice(&columns)].concat();
        let buffer = Buffer::new(&workspace.context, size_of_val(&*words) as u64, STORAGE)?;
        workspace.write_to(&buffer, &words);
        Ok(Some(Self { buffer, vectors }))
    }

    /// Makes the rows of `span`, counted from row `origin`, side by side at the start of `target`.
    pub fn generate(
        &self,
        workspace: &mut Workspace,
        device: &Capacity,
        target: &wgpu::Buffer,
        (origin, span): (usize, Span),
    ) -> Result<()> {
        let group = workspace.group_with(&[(Area::Theta, &self.buffer), (Area::Eta, target)]);
        let most = ((1 << 24) / self.vectors).min(MAX_GROUPS * THREADS);
        for (index, part) in (0..).zip(span.parts(most.into())) {
            let origin = origin as u64 + u64::from(part.first);
            let job = Job {
                span: Span {
                    first: index * most,
                    ..part
                },
                vectors: self.vectors,
                origin_low: origin as u32,
                origin_high: (origin >> 32) as u32,
                ..Job::default()
            };
            let dispatch = Dispatch {
                kernel: Kernel::Generate,
                rows: None,
                job,
                grid: [part.count.div_ceil(THREADS), 1],
                seconds: device.seconds((part.count * self.vectors).into(), 64),
            };
            workspace.dispatch_in(group.clone(), dispatch)?;
        }
        Ok(())
    }
}
