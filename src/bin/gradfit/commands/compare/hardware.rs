//! The two devices, and the speed at which each reads its memory.

use std::time::Instant;

use gradfit::internal::backend::{cpu, gpu::Gpu};
use gradfit::internal::output::counted;
use gradfit::{Device, DeviceInfo, DeviceKind};

use crate::args::device::{Backend, DeviceArgs, HardwareArgs};

pub struct Hardware {
    pub processor: String,
    pub threads: usize,
    /// In bytes a second.
    pub cpu_ceiling: f64,
    /// Or why there is none, unless none is wanted.
    pub adapter: Result<Adapter, Option<String>>,
}

pub struct Adapter {
    pub device: Device,
    pub info: DeviceInfo,
    pub opening_seconds: f64,
    /// In bytes a second.
    pub ceiling: f64,
}

impl Adapter {
    fn measure(gpu: Gpu, opened: Instant, args: &HardwareArgs) -> gradfit::Result<Self> {
        Ok(Self {
            opening_seconds: opened.elapsed().as_secs_f64(),
            device: args.apply(Device::gpu()),
            info: gpu.info().clone(),
            ceiling: match args.gpu_memory {
                Some(bytes) => gpu.with_memory_limit(bytes).read_bandwidth()?,
                None => gpu.read_bandwidth()?,
            },
        })
    }
}

impl Hardware {
    pub fn measure(args: &DeviceArgs) -> anyhow::Result<Self> {
        let (name, start) = (args.hardware.device.as_deref(), Instant::now());
        let is_needed = args.backend == Backend::Gpu || name.is_some();
        let adapter = match (args.backend != Backend::Cpu).then(|| Gpu::open(name)) {
            None => Err(None),
            Some(Ok(gpu)) => Ok(Adapter::measure(gpu, start, &args.hardware)?),
            Some(Err(error)) if is_needed => return Err(error.into()),
            Some(Err(error)) => Err(Some(error.to_string())),
        };
        Ok(Self {
            processor: processor().unwrap_or_else(|| std::env::consts::ARCH.into()),
            threads: rayon::current_num_threads(),
            cpu_ceiling: cpu::read_bandwidth(),
            adapter,
        })
    }

    pub fn is_software(&self) -> bool {
        (self.adapter.as_ref()).is_ok_and(|adapter| adapter.info.kind == DeviceKind::Software)
    }

    /// What to call the adapter in tables and legends, so that nobody takes software for a GPU.
    pub fn adapter_label(&self) -> &'static str {
        if self.is_software() {
            "software"
        } else {
            "GPU"
        }
    }

    pub fn describe_cpu(&self) -> String {
        format!("{}, {}", self.processor, counted(self.threads, "thread"))
    }
}

fn processor() -> Option<String> {
    let facts = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = facts.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().into())
}
