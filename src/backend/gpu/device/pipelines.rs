//! Compiled kernels: made side by side, shared by the process, and kept on disk.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;

use super::context::{COHERENT, Context};
use crate::backend::gpu::adapter::{Adapter, DeviceKind};
use crate::backend::gpu::kernels::kernel::Kernel;
use crate::backend::kept;
use crate::base::sync::lock;
use crate::base::work::Meter;
use crate::{Error, Result};

/// Each width has kernels of its own, so the file on disk starts again at this size.
const MOST_KEPT_BYTES: usize = 16 << 20;
/// Drivers' compilers expect a main thread's stack.
const STACK_BYTES: usize = 8 << 20;

/// A pipeline or the compiler's complaint, once there is either.
type Compiled = Arc<OnceLock<Result<wgpu::ComputePipeline, String>>>;

pub struct Pipelines {
    context: Arc<Context>,
    compiled: Mutex<HashMap<Kernel, Compiled>>,
    /// With its file's name, and the size last seen there.
    cache: Option<(wgpu::PipelineCache, String, Mutex<usize>)>,
    /// For tests: text of the shaders, and what replaces it.
    pub faults: Mutex<Vec<(String, String)>>,
}

impl Pipelines {
    pub fn new(adapter: &Adapter, context: &Arc<Context>) -> Self {
        let device = &context.device;
        let worth_keeping = device.features().contains(wgpu::Features::PIPELINE_CACHE)
            && adapter.info.kind != DeviceKind::Software;
        let name = wgpu::util::pipeline_cache_key(&adapter.handle.get_info());
        let cache = name.filter(|_| worth_keeping).map(|name| {
            let data = kept::load(&name).filter(|data| data.len() < MOST_KEPT_BYTES);
            let descriptor = wgpu::PipelineCacheDescriptor {
                label: None,
                data: data.as_deref(),
                fallback: true,
            };
            // SAFETY: the checksum shows that these are the bytes that `get_data` gave for this key.
            let cache = unsafe { device.create_pipeline_cache(&descriptor) };
            (cache, name, Mutex::new(data.map_or(0, |data| data.len())))
        });
        Self {
            context: context.clone(),
            compiled: Mutex::default(),
            cache,
            faults: Mutex::default(),
        }
    }

    fn entry(&self, kernel: Kernel) -> Compiled {
        lock(&self.compiled).entry(kernel).or_default().clone()
    }

    fn save(&self) {
        if let Some((cache, name, size)) = &self.cache
            && let Some(data) = cache.get_data()
            && std::mem::replace(&mut *lock(size), data.len()) != data.len()
        {
            kept::save(name, &data);
        }
    }

    /// Runs `work` while other threads compile those of `kernels` that are new.
    pub fn compiling<T>(&self, kernels: &[Kernel], meter: &Meter, work: impl FnOnce() -> T) -> T {
        let entries = (HashSet::<_>::from_iter(kernels).into_iter())
            .map(|&kernel| (kernel, self.entry(kernel)));
        let new: Vec<_> = entries.filter(|(_, entry)| entry.get().is_none()).collect();
        if new.is_empty() {
            return work();
        }
        let compile_all = || {
            thread::scope(|scope| {
                for (kernel, entry) in &new {
                    let compile = || _ = entry.get_or_init(|| self.compile(*kernel, meter));
                    // A kernel that gets no thread is compiled when it is first used.
                    _ = (thread::Builder::new().stack_size(STACK_BYTES))
                        .spawn_scoped(scope, compile);
                }
            });
            self.save();
        };
        thread::scope(|scope| {
            let compiler = thread::Builder::new().spawn_scoped(scope, compile_all);
            let value = work();
            meter
                .setup
                .timing(|| compiler.map(|compiler| compiler.join()).ok());
            value
        })
    }

    pub fn get(&self, kernel: Kernel, meter: &Meter) -> Result<wgpu::ComputePipeline> {
        let is_foreseen = lock(&self.compiled).contains_key(&kernel);
        let entry = self.entry(kernel);
        let compiled = entry.get().unwrap_or_else(|| {
            meter.late_pipelines.add(usize::from(!is_foreseen));
            (meter.setup).timing(|| entry.get_or_init(|| self.compile(kernel, meter)))
        });
        compiled.clone().map_err(|why| {
            // The cause may pass, as a lack of memory does.
            lock(&self.compiled).remove(&kernel);
            Error::Device(why)
        })
    }

    fn compile(&self, kernel: Kernel, meter: &Meter) -> Result<wgpu::ComputePipeline, String> {
        meter.pipelines.add(1);
        let mut source = match self.context.device.features().contains(COHERENT) {
            true => kernel.coherent_source(),
            false => kernel.source(),
        };
        for (right, wrong) in &*lock(&self.faults) {
            source = source.replace(right, wrong);
        }
        let compiled = self
            .context
            .guarded(|| Ok(self.compile_source(kernel.entry_point(), source)));
        compiled.map_err(|error| error.to_string())
    }

    fn compile_source(&self, entry_point: &str, source: String) -> wgpu::ComputePipeline {
        let (label, source) = (Some(entry_point), wgpu::ShaderSource::Wgsl(source.into()));
        let descriptor = wgpu::ShaderModuleDescriptor { label, source };
        // Loop counters stop Mesa's AMD compiler from unrolling, and gradients then spill from
        // registers to memory. Bounds checks stay on.
        let checks = wgpu::ShaderRuntimeChecks {
            force_loop_bounding: false,
            ..wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: every loop in the shaders counts up to a bound far below 2^32, in positive steps.
        let module = unsafe {
            self.context
                .device
                .create_shader_module_trusted(descriptor, checks)
        };
        (self.context.device).create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label,
            layout: Some(&self.context.pipeline_layout),
            module: &module,
            entry_point: label,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                // No sum depends on workgroup memory that its kernel has not written.
                zero_initialize_workgroup_memory: false,
            },
            cache: self.cache.as_ref().map(|(cache, ..)| cache),
        })
    }
}
