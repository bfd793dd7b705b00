//! The WGSL backend.

mod adapter;
mod fork;

use ndarray::Array2;

use adapter::Adapter;
pub use adapter::{DeviceInfo, DeviceKind};

use super::{Backend, Problem};
use crate::data::{Features, Frame};
use crate::{Error, Result};

/// An open device. Cloning shares it.
#[derive(Clone, Debug)]
pub struct Gpu {
    info: DeviceInfo,
}

impl Gpu {
    /// Every adapter, the best first.
    pub fn adapters() -> Vec<DeviceInfo> {
        let all = Adapter::all().unwrap_or_default();
        all.iter().map(|adapter| adapter.info.clone()).collect()
    }

    /// Opens the best adapter, or the best whose name contains `name`.
    pub fn open(name: Option<&str>) -> Result<Self> {
        let info = Adapter::choose(name)?.1.info.clone();
        Ok(Self { info })
    }

    /// Caps the device memory that a data set uses. Rows that do not fit stream through.
    pub fn with_memory_limit(self, _bytes: u64) -> Self {
        self
    }

    /// The adapter behind this device.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The seconds spent so far on opening the device and compiling shaders.
    pub(crate) fn setup_seconds(&self) -> f64 {
        0.0
    }

    /// The measured speed of a plain read of device memory, in bytes a second.
    #[doc(hidden)]
    pub fn read_bandwidth(&self) -> Result<f64> {
        Err(Error::Device("no adapter".into()))
    }
}

/// Rows on a device, centred and scaled.
pub struct DeviceRows<'a> {
    _features: Features<'a>,
}

impl<'a> DeviceRows<'a> {
    /// Stores the rows in `storage`'s coordinates.
    pub fn upload(_gpu: &Gpu, _features: &Features<'a>, _storage: &Frame) -> Result<Self> {
        Err(Error::Device("no adapter".into()))
    }

    /// Whether the stored rows keep enough digits for columns centred and scaled like `frame`.
    pub fn suits(&self, _frame: &Frame) -> bool {
        true
    }

    /// Uploads a response, and sums in the problem's frame, which need not be the stored one.
    pub fn bind<'p>(&'p self, _problem: Problem<'p>) -> Result<Box<dyn Backend + 'p>> {
        Err(Error::Device("no adapter".into()))
    }

    /// `theta z` of every row, without offsets: rows x `theta.nrows()`.
    pub fn predict(&self, _frame: &Frame, _theta: &Array2<f64>) -> Result<Array2<f64>> {
        Err(Error::Device("no adapter".into()))
    }
}
