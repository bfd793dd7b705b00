//! The choice between CPU and GPU.

use crate::backend::gpu::Gpu;
use crate::{DeviceInfo, DeviceKind, Result};

/// Where the sums over rows are made. Nothing is opened until a fit needs it.
#[derive(Clone, Debug, Default)]
pub struct Device {
    choice: Choice,
    name: Option<String>,
    memory_limit: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Choice {
    #[default]
    Auto,
    Cpu,
    Gpu,
}

impl Device {
    /// Whichever is expected to be faster for each fit, and never a software adapter.
    pub fn auto() -> Self {
        Self::default()
    }

    /// The CPU, in float64.
    pub fn cpu() -> Self {
        Self {
            choice: Choice::Cpu,
            ..Self::default()
        }
    }

    /// The shaders, or an error. A software adapter is taken if there is no other.
    pub fn gpu() -> Self {
        Self {
            choice: Choice::Gpu,
            ..Self::default()
        }
    }

    /// Considers only adapters whose name contains this text, in any case.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Caps the device memory that a data set uses. Rows that do not fit stream through.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = Some(bytes);
        self
    }

    /// Every adapter that wgpu reaches, the best first.
    pub fn adapters() -> Vec<DeviceInfo> {
        Gpu::adapters()
    }

    /// The GPU to use, if any. `worthwhile` says whether the work would repay opening one.
    pub(crate) fn open(&self, worthwhile: bool) -> Result<Option<Gpu>> {
        let open = || Gpu::open(self.name.as_deref());
        let gpu = match self.choice {
            Choice::Gpu => Some(open()?),
            // A name that matches nothing is the user's mistake, and no reason to fall back.
            Choice::Auto if worthwhile && self.name.is_some() => Some(open()?),
            Choice::Auto if worthwhile => open().ok(),
            Choice::Auto | Choice::Cpu => None,
        };
        let wanted =
            |gpu: &Gpu| self.choice == Choice::Gpu || gpu.info().kind != DeviceKind::Software;
        Ok(gpu.filter(wanted).map(|gpu| match self.memory_limit {
            Some(bytes) => gpu.with_memory_limit(bytes),
            None => gpu,
        }))
    }
}
