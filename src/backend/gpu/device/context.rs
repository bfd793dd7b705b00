//! An open device: its layouts, and the turning of its faults into errors.

use std::sync::atomic::AtomicU64;
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use wgpu::wgt::PollType;

use crate::backend::gpu::adapter::{Adapter, DeviceInfo, DeviceKind, TENSOR};
use crate::backend::gpu::fork;
use crate::backend::gpu::kernels::job::Job;
use crate::base::settings::{BACKEND, GPU_MEMORY};
use crate::base::work::Meter;
use crate::{Error, Result};

pub const COHERENT: wgpu::Features = wgpu::Features::MEMORY_DECORATION_COHERENT;

const UNTIL_IDLE: PollType<u64> = PollType::Wait {
    submission_index: None,
    timeout: Some(Duration::from_secs(1)),
};

pub struct Context {
    pub info: DeviceInfo,
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// Group 0 of every kernel: features and response.
    pub rows_layout: wgpu::BindGroupLayout,
    /// Group 1 of every kernel: the job, and four buffers that it may write.
    pub work_layout: wgpu::BindGroupLayout,
    pub ledger: Arc<Ledger>,
    pub pipeline_layout: wgpu::PipelineLayout,
    /// Why the device is gone.
    loss: Arc<OnceLock<String>>,
}

/// How to pass the time until the device has finished.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// For the last thing submitted.
    Latest,
    /// For something that other work is queued behind.
    Earlier,
}

pub fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Device(format!(
        "the GPU failed ({cause}); try again, update its driver, or use {}",
        BACKEND.to("cpu")
    ))
}

pub fn out_of_memory() -> Error {
    Error::Device(format!(
        "the GPU is out of memory; set {GPU_MEMORY} below what is free, and the rows that do not \
         fit will stream through it, or use {}",
        BACKEND.to("cpu")
    ))
}

/// The bytes in a device's buffers.
#[derive(Default)]
pub struct Ledger {
    pub live: AtomicU64,
    pub peak: AtomicU64,
    /// Unless 0, the device acts as if it had no more than this.
    pub pretended_size: AtomicU64,
}

impl Context {
    pub fn new(adapter: &Adapter) -> Result<Self> {
        let mut wanted = wgpu::Features::SUBGROUP | wgpu::Features::PIPELINE_CACHE;
        if adapter.fragment.is_some() {
            wanted |= TENSOR;
        }
        wanted.set(COHERENT, adapter.info.api == "vulkan");
        let request = adapter.handle.request_device(&wgpu::DeviceDescriptor {
            required_features: adapter.handle.features() & wanted,
            required_limits: adapter.handle.limits(),
            // SAFETY: wgpu asks for this before it gives cooperative matrices. Only one kernel uses
            // them, within its own workgroup arrays, and its results are checked before use.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            // Large buffers get their own blocks, and small data should not pay for big ones.
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        });
        let (device, queue) = pollster::block_on(request).map_err(failure)?;

        let loss = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (loss.clone(), loss.clone());
        device.set_device_lost_callback(move |_, why| _ = on_loss.set(why));
        // Without a handler, an error that escapes `guarded` is a panic.
        device.on_uncaptured_error(Arc::new(move |why: wgpu::Error| {
            _ = on_error.set(why.to_string());
        }));

        let entry = |binding, ty| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty,
            count: None,
        };
        let storage = |read_only| wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only },
            has_dynamic_offset: false,
            min_binding_size: None,
        };
        let job = wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: true,
            min_binding_size: wgpu::BufferSize::new(size_of::<Job>() as u64),
        };
        let layout = |entries: &[_]| {
            let label = None;
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label, entries })
        };
        let rows_layout = layout(&[0, 1].map(|i| entry(i, storage(true))));
        let work_layout =
            layout(&[0, 1, 2, 3, 4].map(|i| entry(i, if i == 0 { job } else { storage(false) })));
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&rows_layout), Some(&work_layout)],
            immediate_size: 0,
        });
        Ok(Self {
            info: adapter.info.clone(),
            device,
            queue,
            rows_layout,
            work_layout,
            ledger: Arc::default(),
            pipeline_layout,
            loss,
        })
    }

    pub fn is_lost(&self) -> bool {
        self.loss.get().is_some()
    }

    fn check_alive(&self) -> Result<()> {
        let Some(why) = self.loss.get() else {
            return Ok(());
        };
        let why = if why.is_empty() {
            "no reason given"
        } else {
            why
        };
        Err(Error::Device(format!(
            "the device {:?} was lost ({why}), perhaps to a driver reset; \
             try again, or use {}",
            self.info.name,
            BACKEND.to("cpu")
        )))
    }

    /// Runs `work`, and returns what wgpu reported meanwhile on this thread, if anything.
    pub fn catching<T>(&self, work: impl FnOnce() -> T) -> (T, Option<wgpu::Error>) {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let scopes = [Validation, Internal, OutOfMemory].map(|f| self.device.push_error_scope(f));
        let value = work();
        // Running out of memory comes first, since it leaves invalid objects behind.
        let [validation, internal, memory] = scopes;
        let [memory, internal, validation] =
            [memory, internal, validation].map(|scope| pollster::block_on(scope.pop()));
        (value, memory.or(internal).or(validation))
    }

    /// Runs `work`, and turns any fault of the device into an error.
    pub fn guarded<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        fork::check()?;
        self.check_alive()?;
        let (result, reported) = self.catching(work);
        if result.is_err() || reported.is_some() {
            // A loss may be announced only once the queue has drained.
            _ = self.poll(UNTIL_IDLE);
        }
        self.check_alive()?;
        match reported {
            None => result,
            Some(wgpu::Error::OutOfMemory { .. }) => Err(out_of_memory()),
            Some(other) => Err(failure(other)),
        }
    }

    /// Through wgpu-core, because `wgpu::Device::poll` panics when the device is lost.
    fn poll(&self, how: PollType<u64>) -> Result<()> {
        let core = (self.device.as_core()).ok_or_else(|| failure("it cannot be polled"))?;
        match core.poll(how) {
            Err(error) if error.to_poll_error().is_none() => Err(failure(error)),
            _ => Ok(()),
        }
    }

    pub fn submit(&self, encoder: wgpu::CommandEncoder, meter: &Meter) {
        // A software driver waits inside a submission for the one before, which is not host time.
        if self.info.kind == DeviceKind::Software {
            _ = meter.waiting.timing(|| self.poll(UNTIL_IDLE));
        }
        self.queue.submit([encoder.finish()]);
    }

    /// Polls the device until a callback has sent its message.
    pub fn wait<T>(&self, message: &Receiver<T>, wait: Wait) -> Result<T> {
        // Sleeping doubles the cost of a round trip, but a software adapter needs the core.
        let spin = match self.info.kind {
            DeviceKind::Software => Duration::ZERO,
            _ => Duration::from_millis(3),
        };
        let start = Instant::now();
        loop {
            if let Some(value) = self.try_receive(message)? {
                return Ok(value);
            }
            if start.elapsed() < spin {
                std::hint::spin_loop();
            } else if wait == Wait::Earlier {
                std::thread::sleep(Duration::from_micros(100));
            } else {
                self.poll(UNTIL_IDLE)?;
            }
        }
    }

    pub fn try_receive<T>(&self, message: &Receiver<T>) -> Result<Option<T>> {
        self.poll(PollType::Poll)?;
        self.check_alive()?;
        match message.try_recv() {
            Ok(value) => Ok(Some(value)),
            Err(TryRecvError::Empty) => Ok(None),
            Err(TryRecvError::Disconnected) => Err(failure("it dropped a request")),
        }
    }

    pub fn rows_group(&self, features: &wgpu::Buffer, response: &wgpu::Buffer) -> wgpu::BindGroup {
        let resources = [features, response].map(wgpu::Buffer::as_entire_binding);
        self.bind_group(&self.rows_layout, resources)
    }

    pub fn bind_group<'r>(
        &self,
        layout: &wgpu::BindGroupLayout,
        resources: impl IntoIterator<Item = wgpu::BindingResource<'r>>,
    ) -> wgpu::BindGroup {
        let entries: Vec<_> = ((0..).zip(resources))
            .map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout,
            entries: &entries,
        })
    }
}
