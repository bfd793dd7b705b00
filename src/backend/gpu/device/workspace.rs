//! One operation's working buffers, and the dispatches that it has yet to submit.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use wgpu::BufferUsages as Usage;

use super::context::{Context, Wait, failure};
use super::memory::{Budget, Buffer, STORAGE};
use super::shared::Shared;
use super::staging::{self, Mapping, Rows, Staging};
use crate::Result;
use crate::backend::gpu::kernels::job::{Job, VEC4_BYTES, Vec4};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::gpu::kernels::shape::MAX_DISPATCH_SECONDS;
use crate::base::work::Meter;
use crate::data::Scratch;

/// The largest alignment that a device may ask of a uniform's offset.
const JOB_STRIDE: usize = 256;
/// The dispatches in a submission. The host records the next ones while these run.
const MAX_JOBS: usize = 128;
/// Watchdogs end submissions that take seconds.
const MAX_SECONDS: f64 = 4.0 * MAX_DISPATCH_SECONDS;

/// The working buffers, in the order of their bindings.
#[derive(Clone, Copy)]
pub enum Area {
    /// Parameters, or a list of rows to gather.
    Theta,
    Partials,
    Eta,
    /// The Hessian's roots, the state of a descent, or the gradients of sparse rows.
    Extra,
}

pub struct Dispatch<'r> {
    pub kernel: Kernel,
    /// Features and response, for a kernel that reads them.
    pub rows: Option<&'r wgpu::BindGroup>,
    pub job: Job,
    pub grid: [u32; 2],
    /// A high guess of its duration.
    pub seconds: f64,
}

struct Recorded {
    pipeline: wgpu::ComputePipeline,
    groups: [wgpu::BindGroup; 2],
    grid: [u32; 2],
}

/// Room for rows that are not resident, or that are gathered into batches.
pub struct Window {
    pub features: Buffer,
    pub response: Buffer,
    pub group: wgpu::BindGroup,
}

/// Sums on their way to the host.
pub struct Pending {
    buffer: Buffer,
    bytes: u64,
    mapping: Mapping,
    number: u64,
}

pub struct Workspace {
    pub context: Arc<Shared>,
    /// Of the operation in hand.
    pub meter: Arc<Meter>,
    areas: [Buffer; 4],
    jobs: Buffer,
    readbacks: Vec<Buffer>,
    /// The numbers of the last request, and of the last that is known to be answered.
    requested: u64,
    answered: u64,
    group: wgpu::BindGroup,
    no_rows: wgpu::BindGroup,
    window: Option<Arc<Window>>,
    staging: Staging,
    recorded: Vec<Recorded>,
    job_bytes: Vec<u8>,
    seconds: f64,
    stamp: u32,
}

fn work_group(
    context: &Context,
    jobs: &wgpu::Buffer,
    areas: [&wgpu::Buffer; 4],
) -> wgpu::BindGroup {
    let job = wgpu::BindingResource::Buffer(wgpu::BufferBinding {
        buffer: jobs,
        offset: 0,
        size: wgpu::BufferSize::new(size_of::<Job>() as u64),
    });
    let areas = areas.map(wgpu::Buffer::as_entire_binding);
    context.bind_group(&context.work_layout, [job].into_iter().chain(areas))
}

impl Workspace {
    pub fn new(context: &Arc<Shared>, budget: &Budget) -> Result<Self> {
        let area = || Buffer::new(context, 256, STORAGE);
        let areas = [area()?, area()?, area()?, area()?];
        let job_room = (MAX_JOBS * JOB_STRIDE) as u64;
        let jobs = Buffer::new(context, job_room, Usage::UNIFORM | Usage::COPY_DST)?;
        let nothing = area()?;
        Ok(Self {
            context: context.clone(),
            meter: Arc::default(),
            group: work_group(context, &jobs, areas.each_ref().map(|area| &**area)),
            no_rows: context.rows_group(&nothing, &nothing),
            areas,
            jobs,
            readbacks: Vec::new(),
            requested: 0,
            answered: 0,
            window: None,
            staging: Staging::new(
                budget.unit,
                (!budget.is_limited).then(|| context.spare_stages.clone()),
            ),
            recorded: Vec::new(),
            job_bytes: Vec::new(),
            seconds: 0.0,
            stamp: 0,
        })
    }

    /// A number from 1 to 4,093 that the last few thousand passes did not have.
    pub fn next_stamp(&mut self) -> u32 {
        self.stamp = self.stamp % 4093 + 1;
        self.stamp
    }

    /// Makes room in an area, whose contents may be lost.
    pub fn reserve(&mut self, area: Area, bytes: u64) -> Result<()> {
        if self.areas[area as usize].reserve(&self.context, bytes)? {
            self.group = self.group_with(&[]);
        }
        Ok(())
    }

    /// A bind group in which other buffers stand in for some areas.
    pub fn group_with(&self, others: &[(Area, &wgpu::Buffer)]) -> wgpu::BindGroup {
        let mut areas = self.areas.each_ref().map(|area| &**area);
        for &(area, buffer) in others {
            areas[area as usize] = buffer;
        }
        work_group(&self.context, &self.jobs, areas)
    }

    /// A window with room for this many rows and their response.
    pub fn window(&mut self, rows: usize, vectors: u32, fields: u32) -> Result<Arc<Window>> {
        let feature_bytes = rows as u64 * VEC4_BYTES * u64::from(vectors);
        let response_bytes = rows as u64 * VEC4_BYTES.max(4 * u64::from(fields));
        let roomy = |window: &Arc<Window>| {
            window.features.size() >= feature_bytes && window.response.size() >= response_bytes
        };
        if let Some(window) = self.window.take().filter(roomy) {
            return Ok(self.window.insert(window).clone());
        }
        let features = Buffer::new(&self.context, feature_bytes, STORAGE)?;
        let response = Buffer::new(&self.context, response_bytes, STORAGE)?;
        let window = Window {
            group: self.context.rows_group(&features, &response),
            features,
            response,
        };
        Ok(self.window.insert(Arc::new(window)).clone())
    }

    /// Fills an area with a little data, after the dispatches so far.
    pub fn write<T: Pod>(&mut self, area: Area, values: &[T]) -> Result<()> {
        self.reserve(area, size_of_val(values) as u64)?;
        let target = self.areas[area as usize].clone();
        self.write_to(&target, values);
        Ok(())
    }

    /// Fills the start of an area with zeros, after the dispatches so far.
    pub fn clear(&mut self, area: Area, bytes: u64) -> Result<()> {
        self.reserve(area, bytes)?;
        let mut encoder = self.encode();
        encoder.clear_buffer(&self.areas[area as usize], 0, Some(bytes));
        self.context.submit(encoder, &self.meter);
        Ok(())
    }

    pub fn write_to<T: Pod>(&mut self, target: &wgpu::Buffer, values: &[T]) {
        self.flush();
        (self.context.queue).write_buffer(target, 0, bytemuck::cast_slice(values));
    }

    /// Fills a buffer with rows, after the dispatches so far. Returns each task's notes, in order.
    pub fn upload<N, F>(&mut self, target: &wgpu::Buffer, rows: Rows<F>) -> Result<Vec<N>>
    where
        N: Default + Send,
        F: Fn(usize, &mut [f32], &mut Scratch, &mut N) + Sync,
    {
        self.flush();
        (self.meter.uploaded_bytes).add(rows.count * rows.width * size_of::<f32>());
        (self.staging).upload(&self.context, &self.meter, target, rows)
    }

    pub fn dispatch(&mut self, dispatch: Dispatch<'_>) -> Result<()> {
        self.dispatch_in(self.group.clone(), dispatch)
    }

    /// Dispatches with a bind group from [`Self::group_with`].
    pub fn dispatch_in(&mut self, group: wgpu::BindGroup, dispatch: Dispatch<'_>) -> Result<()> {
        debug_assert!(
            dispatch.seconds <= 1.01 * MAX_DISPATCH_SECONDS || dispatch.job.span.count == 1
        );
        self.meter.dispatches.add(1);
        if dispatch.kernel.reads_features() {
            (self.meter.device_rows).add(dispatch.job.span.count as usize);
        }
        if self.recorded.len() == MAX_JOBS || self.seconds + dispatch.seconds > MAX_SECONDS {
            self.flush();
        }
        (self.job_bytes).resize(self.recorded.len() * JOB_STRIDE, 0);
        (self.job_bytes).extend_from_slice(bytemuck::bytes_of(&dispatch.job));
        self.recorded.push(Recorded {
            pipeline: self.context.pipelines.get(dispatch.kernel, &self.meter)?,
            groups: [dispatch.rows.unwrap_or(&self.no_rows).clone(), group],
            grid: dispatch.grid,
        });
        self.seconds += dispatch.seconds;
        Ok(())
    }

    fn encode(&mut self) -> wgpu::CommandEncoder {
        let mut encoder = (self.context.device).create_command_encoder(&Default::default());
        if !self.recorded.is_empty() {
            (self.context.queue).write_buffer(&self.jobs, 0, &self.job_bytes);
            let mut pass = encoder.begin_compute_pass(&Default::default());
            for (index, recorded) in self.recorded.drain(..).enumerate() {
                pass.set_pipeline(&recorded.pipeline);
                pass.set_bind_group(0, &recorded.groups[0], &[]);
                pass.set_bind_group(1, &recorded.groups[1], &[(index * JOB_STRIDE) as u32]);
                pass.dispatch_workgroups(recorded.grid[0], recorded.grid[1], 1);
            }
        }
        self.seconds = 0.0;
        encoder
    }

    /// Submits the recorded dispatches, without waiting for them.
    fn flush(&mut self) {
        if !self.recorded.is_empty() {
            let encoder = self.encode();
            self.context.submit(encoder, &self.meter);
        }
    }

    /// Submits the recorded dispatches, and asks for some vec4s of an area after them.
    pub fn request(&mut self, area: Area, vectors: Range<u64>) -> Result<Pending> {
        let (start, bytes) = (
            vectors.start * VEC4_BYTES,
            (vectors.end - vectors.start) * VEC4_BYTES,
        );
        let buffer = match self.readbacks.pop().filter(|spare| spare.size() >= bytes) {
            Some(spare) => spare,
            None => Buffer::new(&self.context, bytes, Usage::MAP_READ | Usage::COPY_DST)?,
        };
        let mut encoder = self.encode();
        encoder.copy_buffer_to_buffer(&self.areas[area as usize], start, &buffer, 0, bytes);
        self.context.submit(encoder, &self.meter);
        self.requested += 1;
        Ok(Pending {
            mapping: staging::map(&buffer, wgpu::MapMode::Read, bytes),
            buffer,
            bytes,
            number: self.requested,
        })
    }

    /// Waits for a request, and shows `reader` the answer. Requests are answered in order, so
    /// receiving the last one first makes them all one round trip.
    pub fn receive<T>(&mut self, pending: Pending, reader: impl FnOnce(&[Vec4]) -> T) -> Result<T> {
        (self.meter.round_trips).add(usize::from(pending.number > self.answered));
        self.answered = self.answered.max(pending.number);
        let wait = || self.context.wait(&pending.mapping, Wait::Latest);
        self.meter.waiting.timing(wait)?.map_err(failure)?;
        let view = (pending.buffer.get_mapped_range(..pending.bytes)).map_err(failure)?;
        let value = bytemuck::try_cast_slice(&view).map(reader).map_err(failure);
        drop(view);
        pending.buffer.unmap();
        self.readbacks.push(pending.buffer);
        value
    }

    /// A request and its answer.
    pub fn read<T>(
        &mut self,
        area: Area,
        vectors: Range<u64>,
        reader: impl FnOnce(&[Vec4]) -> T,
    ) -> Result<T> {
        let pending = self.request(area, vectors)?;
        self.receive(pending, reader)
    }

    /// Ends an operation, so that another can use the workspace.
    pub fn release(&mut self) {
        self.flush();
        self.staging.release();
    }
}
