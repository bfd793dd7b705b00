//! Synthetic rows, made straight in device memory.

use bytemuck::Zeroable;

use super::pack::FeaturePacker;
use crate::Result;
use crate::backend::gpu::device::memory::{Buffer, STORAGE};
use crate::backend::gpu::device::workspace::{Area, Dispatch, Workspace};
use crate::backend::gpu::kernels::job::{Job, ScaledColumn, Span};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::gpu::kernels::shape::{Capacity, MAX_GROUPS, THREADS};

/// A thread makes a whole row, so wider rows leave too few threads and loop for too long.
pub const MAX_VECTORS: u32 = 4096;
/// What making a number costs, in multiplies.
const USES: u64 = 64;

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
        let most =
            (device.rows_in_time(self.vectors, USES)).min((MAX_GROUPS * THREADS).into()) as u32;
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
                seconds: device.seconds(u64::from(part.count) * u64::from(self.vectors), USES),
            };
            workspace.dispatch_in(group.clone(), dispatch)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Synthetic;
    use crate::backend::gpu::Gpu;
    use crate::backend::gpu::device::context::Wait;
    use crate::backend::gpu::device::staging::map;
    use crate::data::{Features, Frame};

    #[test]
    fn the_shader_makes_the_same_bits_as_the_cpu_past_four_billion_rows() {
        let gpu = Gpu::open(None).unwrap();
        let context = &gpu.context;
        let workspace = &mut Workspace::new(context, &gpu.budget(None)).unwrap();
        for (columns, correlation, messy) in [(1, 0.0, false), (37, 0.9, true), (128, -0.5, true)] {
            let synthetic = Synthetic::new(1, columns).correlation(correlation);
            let (features, _) = synthetic.messy(messy).generate().unwrap();
            let mut generator = features.generator().unwrap().clone();
            generator.rows = 1 << 41;
            let features = Features::from_source(generator);
            let packer = FeaturePacker::new(&features, &Frame::identity(columns));
            let recipe = Recipe::new(workspace, &packer).unwrap().unwrap();

            let bytes = 300 * 4 * packer.width() as u64;
            let target = Buffer::new(context, bytes, STORAGE).unwrap();
            for origin in [0, (1 << 32) / columns - 9, (1 << 32) - 9, 1 << 40] {
                let rows = (origin, Span::contiguous(0, 300));
                (recipe.generate(workspace, &gpu.capacity(), &target, rows)).unwrap();
                workspace.release();

                let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
                let copy = Buffer::new(context, bytes, usage).unwrap();
                let mut encoder = context.device.create_command_encoder(&Default::default());
                encoder.copy_buffer_to_buffer(&target, 0, &copy, 0, bytes);
                context.queue.submit([encoder.finish()]);
                let mapping = map(&copy, wgpu::MapMode::Read, bytes);
                context.wait(&mapping, Wait::Latest).unwrap().unwrap();
                let view = copy.get_mapped_range(..).unwrap();
                let made = bytemuck::cast_slice::<_, f32>(&view).chunks(packer.width());
                for (row, made) in (origin..).zip(made) {
                    let mut wanted = features.row(row).unwrap();
                    wanted.resize(made.len(), 0.0);
                    assert!(made.iter().map(|&x| f64::from(x)).eq(wanted), "row {row}");
                }
            }
        }
    }
}
