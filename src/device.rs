//! The choice between CPU and GPU.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use crate::backend::cost::{Demand, Load, Machine, could_repay_a_gpu};
use crate::backend::gpu::Gpu;
use crate::{DeviceInfo, DeviceKind, Error, Features, Result, Warning, WarningKind};

/// Where the sums over rows are made. Nothing is opened until a fit needs it.
#[derive(Clone, Debug, Default)]
pub struct Device {
    choice: Choice,
    name: Option<String>,
    memory_limit: Option<u64>,
    pinned: Option<Arc<AssertUnwindSafe<Gpu>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Choice {
    #[default]
    Auto,
    Cpu,
    Gpu,
}

impl Device {
    /// Whichever is expected to be faster for each fit, and never a software adapter. If a GPU
    /// fails, the CPU makes the fit, with a warning.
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

    /// Considers only the adapter with this [index](DeviceInfo::index), as in `"1"`, or if the text
    /// is no index, those whose name contains it, in any case.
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

    /// For tests: takes this device wherever a GPU may be used, however slow it is.
    #[doc(hidden)]
    pub fn pinned(mut self, gpu: Gpu) -> Self {
        self.pinned = Some(Arc::new(AssertUnwindSafe(gpu)));
        self
    }

    /// The GPU, if nothing else will do.
    pub(crate) fn demanded(&self) -> Result<Option<Gpu>> {
        (self.choice == Choice::Gpu)
            .then(|| self.open())
            .transpose()
    }

    /// The GPU for this work, if any. [`Load`] explains the two flags.
    pub(crate) fn choose(
        &self,
        features: &Features<'_>,
        demand: &Demand,
        (is_uploaded, is_open): (bool, bool),
    ) -> Result<Option<Gpu>> {
        let load = &Load {
            rows: features.rows(),
            columns: features.columns(),
            entries: features.parts().map(|parts| parts.entries()),
            is_uploaded,
            is_open,
            memory_limit: self.memory_limit,
        };
        features.meter.setup.timing(|| match self.choice {
            Choice::Auto if self.pinned.is_some() => self.open().map(Some),
            Choice::Auto if could_repay_a_gpu(load, demand) => self.if_faster(load, demand),
            _ => self.demanded(),
        })
    }

    fn if_faster(&self, load: &Load, demand: &Demand) -> Result<Option<Gpu>> {
        let name = self.name.as_deref();
        let known = Machine::recall(name);
        if known
            .as_ref()
            .is_some_and(|known| !known.prefers_gpu(load, demand))
        {
            return Ok(None);
        }
        let info = match Gpu::find(name) {
            // A name that matches nothing is the user's mistake, and no reason to fall back.
            Err(error) if name.is_some() => return Err(error),
            found => found.ok().filter(|info| info.kind != DeviceKind::Software),
        };
        let Some(gpu) = info.and_then(|_| self.open().ok()) else {
            return Ok(None);
        };
        let machine = known.filter(|known| known.describes(&gpu));
        let machine = machine.or_else(|| Machine::learn(name, &gpu).ok());
        Ok(machine
            .is_some_and(|machine| machine.prefers_gpu(load, demand))
            .then_some(gpu))
    }

    fn open(&self) -> Result<Gpu> {
        let gpu = match &self.pinned {
            Some(gpu) => gpu.0.clone(),
            None => Gpu::open(self.name.as_deref())?,
        };
        Ok(match self.memory_limit {
            Some(bytes) => gpu.with_memory_limit(bytes),
            None => gpu,
        })
    }

    /// Where the CPU may take over from a GPU that has failed, the warning that says so.
    pub(crate) fn excuse(&self, error: Error) -> Result<Warning> {
        if !(self.choice == Choice::Auto && matches!(error, Error::Device(_) | Error::Limit(_))) {
            return Err(error);
        }
        // After the cause comes advice, which is being followed.
        let text = error.to_string();
        let cause = text.rsplit_once("; ").map_or(&*text, |(cause, _)| cause);
        let message = format!("{cause}, so the CPU made the fit");
        Ok(Warning::new(WarningKind::FinishedOnCpu, message))
    }
}
